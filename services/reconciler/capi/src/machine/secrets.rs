//! Secrets that a host is to boot with, and that do not exist.
//!
//! The machine goes on without them, as something may make one for the host that it gets. The
//! baremetal operator writes no image until all are there.

use ferrule_api::{
    ObjectRef,
    bmo::{BareMetalHost, HostState},
    names,
};

use super::{host_edits::DataRefs, observe::Observed, stage::Wait};
use crate::{
    context::Context,
    engine::{ApiError, Pass, Plan},
    host,
    meta::Meta,
    note,
};

const FIELDS: [&str; 3] = ["userData", "metaData", "networkData"];

#[derive(Clone, Debug)]
pub struct Missing {
    /// Its position among the host's three.
    field: usize,
    name: String,
}

/// Looks for those that the host has been given, or else for those that the user has named.
pub async fn find_missing(
    observed: &Observed,
    context: &Context,
    pass: &Pass,
) -> Result<Vec<Missing>, ApiError> {
    let (machine, host) = (&observed.metal3_machine, observed.hosts.held());
    // A Secret without a cluster's label costs a request, and in a burst few machines ever wait.
    let has_waited = machine.status.is_some() || host.is_some_and(|it| host::error(it).is_some());
    let secrets = match host {
        _ if machine.spec.provider_id.is_some() || !has_waited => return Ok(Vec::new()),
        Some(host) if *host.state() == HostState::Provisioned => return Ok(Vec::new()),
        Some(host) if host.has_deployment() => DataRefs::given_to(host).into_array(),
        _ => named(observed),
    };
    let mut missing = Vec::new();
    for (field, secret) in secrets.into_iter().enumerate() {
        if let Some(ObjectRef { name, .. }) = secret.filter(|it| it.is_within(machine.namespace()))
            && !name.is_empty()
            && context.secret(pass, &name).await?.is_none()
        {
            missing.push(Missing { field, name });
        }
    }
    Ok(missing)
}

/// CAPM3 releases a host without clearing its references to the Secrets that it rendered.
pub async fn find_stale(
    observed: &Observed,
    context: &Context,
    pass: &Pass,
) -> Result<Vec<String>, ApiError> {
    let Some(host) = observed.hosts.paired().filter(|it| !it.has_deployment()) else {
        return Ok(Vec::new());
    };
    let mut stale = Vec::new();
    for secret in [&host.spec.meta_data, &host.spec.network_data].into_iter().flatten() {
        if names::is_rendered_secret(&secret.name)
            && secret.is_within(host.namespace())
            && context.secret(pass, &secret.name).await?.is_none()
        {
            stale.push(secret.name.clone());
        }
    }
    Ok(stale)
}

fn bootstrap(observed: &Observed) -> Option<&str> {
    observed.lineage.machine.as_ref()?.spec.bootstrap.data_secret_name.as_deref()
}

/// Leaves out those that are yet to be made in due course.
fn named(observed: &Observed) -> [Option<ObjectRef>; 3] {
    let (machine, wanted) = (&observed.metal3_machine, DataRefs::of(observed));
    let own = |secret: &Option<ObjectRef>, rendered: fn(&str) -> String| {
        let is_rendered = |it: &ObjectRef| it.name == rendered(machine.name());
        secret.clone().filter(|it| machine.spec.data_template.is_none() || !is_rendered(it))
    };
    [
        bootstrap(observed).and(wanted.user_data),
        own(&machine.spec.meta_data, names::meta_data_secret),
        own(&machine.spec.network_data, names::network_data_secret),
    ]
}

/// The wait for the first that is missing.
pub fn wait(observed: &Observed) -> Option<Wait> {
    let Missing { field, name } = observed.missing_secrets.first()?;
    let spec = &observed.metal3_machine.spec;
    let own = [&spec.user_data, &spec.meta_data, &spec.network_data][*field];
    let says = |by: &str| format!("Secret {name}, named in {by}, does not exist");
    Some(if *field == 0 && bootstrap(observed) == Some(name) {
        Wait::BootstrapSecret(says("the Machine's bootstrap.dataSecretName"))
    } else if own.as_ref().is_some_and(|it| it.name == *name) {
        Wait::Secret(says(&format!("the Metal3Machine's spec.{}", FIELDS[*field])))
    } else {
        Wait::Secret(says(&format!("the host's spec.{}", FIELDS[*field])))
    })
}

/// Passes a corrected name on to the host, which cannot have booted with the one that it has.
pub fn correct(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) {
    let status = observed.metal3_machine.status.clone().unwrap_or_default();
    let ours = [status.user_data, status.meta_data, status.network_data];
    let wanted = DataRefs::of(observed).into_array();
    // Data that is named only now is not rendered for a host that has its image.
    let needs_none = observed.metal3_machine.spec.data_template.is_none()
        && !host.has_annotation(note::DISPLACED);
    plan.patch("correct the name of a Secret", host, |host| {
        let fields = DataRefs::fields_of(host);
        for Missing { field, name } in &observed.missing_secrets {
            let is_ours = ours[*field].as_ref().is_some_and(|it| it.name == *name);
            if wanted[*field].is_some() || is_ours && needs_none {
                fields[*field].clone_from(&wanted[*field]);
            }
        }
    });
}
