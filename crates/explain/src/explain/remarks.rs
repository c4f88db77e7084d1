//! What is amiss without holding the machine up.

use ferrule_api::{
    ObjectRef,
    bmo::BareMetalHost,
    names::{annotation, condition_type, reason},
    progress::Stage,
    v1beta2::Metal3Machine,
};

use crate::{
    blocker::{Blocker, is_stale},
    chain::Chain,
    objects::{Conditions, Meta, words},
    warning::{Warning, WarningReason},
};

/// What the conditions and the objects have to add, unless the blocker says it.
pub(super) fn of(chain: &Chain, blocker: Option<&Blocker>) -> Vec<Warning> {
    let Some(metal3) = chain.metal3 else { return vec![] };
    let mut warnings = Vec::new();
    if is_stale(metal3) && blocker.is_none_or(|it| it.reason != reason::NOT_RECONCILED) {
        let message = "the machine has changed since the reconciler last reported on it";
        warnings.push(Warning::new(WarningReason::StaleStatus, message));
    }
    let own = [Stage::Host, Stage::Data, Stage::Node].map(|it| metal3.condition(it.condition()));
    // A deletion leaves these as they were.
    let own =
        own.into_iter().flatten().filter(|it| it.status == "True" && metal3.deleted().is_none());
    let unpausable =
        metal3.failing(condition_type::PAUSED).filter(|it| it.reason != reason::NOT_PAUSED);
    let said = own.chain(unpausable).chain(metal3.failing(condition_type::SECRETS_FOUND));
    let mut remarks: Vec<_> = said.map(|it| it.message.clone()).collect();
    if let Some(host) = chain.host().filter(|it| it.has_deployment() && metal3.deleted().is_none())
    {
        remarks.extend(unapplied(chain, metal3, host));
    }
    if let Some(machine) = chain.machine {
        let sick = machine.node_name().zip(machine.failing(condition_type::NODE_READY));
        remarks.extend(sick.map(|(node, it)| format!("Node {node} is not ready: {}", words(it))));
        if machine.annotation(annotation::PAUSED).is_some() {
            remarks
                .push(format!("Machine {} is paused, so Cluster API leaves it alone", chain.name));
        }
    }
    remarks.retain(|it| !it.is_empty() && blocker.is_none_or(|blocker| blocker.message != *it));
    warnings.extend(remarks.into_iter().map(|it| Warning::new(WarningReason::Remark, it)));
    warnings
}

/// Edits that came after the host had its image, which is written once.
fn unapplied(chain: &Chain, metal3: &Metal3Machine, host: &BareMetalHost) -> Option<String> {
    fn name(reference: Option<&ObjectRef>) -> Option<&str> {
        reference.map(|it| it.name.as_str())
    }
    let (spec, given) = (&metal3.spec, &host.spec);
    let differs = |wanted: Option<&str>, given| wanted.is_some() && wanted != name(given);
    let [user_data, meta_data, network_data] = chain.given_secrets();
    let template = name(spec.data_template.as_ref());
    let rendered = chain.rendered_template();
    let knows_data = rendered.is_some() || chain.would_see_data_claim();
    let image = spec.image.as_ref().map(|it| &it.url);
    let fields = [
        ("bootstrap.dataSecretName", differs(chain.bootstrap_secret(), user_data)),
        (
            "spec.customDeploy",
            spec.custom_deploy.is_some() && spec.custom_deploy != given.custom_deploy,
        ),
        ("spec.dataTemplate", knows_data && template != rendered),
        ("spec.image", image.is_some() && image != given.image.as_ref().map(|it| &it.url)),
        ("spec.metaData", differs(name(spec.meta_data.as_ref()), meta_data)),
        ("spec.networkData", differs(name(spec.network_data.as_ref()), network_data)),
    ];
    let changed: Vec<_> = fields.into_iter().filter(|it| it.1).map(|it| it.0).collect();
    (!changed.is_empty()).then(|| {
        format!(
            "not applied, as host {} already has its image: {}. Only a new machine gets that; to replace this one wipes the host",
            host.name(),
            changed.join(", ")
        )
    })
}
