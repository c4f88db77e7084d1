//! The way up: host, data, image, Node. Each step stops at the first thing that is missing.

use ferrule_api::{
    ObjectRef,
    bmo::{BareMetalHost, HostState},
    capi::{Cluster, Machine},
    names::{self, annotation, finalizer, label},
    v1beta2::{DiskFormat, Metal3Cluster, Metal3DataClaim, Metal3DataClaimSpec, Metal3Machine},
};
use jiff::Timestamp;

use super::{
    host_edits::{self, DataRefs},
    node,
    observe::Observed,
    stage::{Stage, Wait},
};
use crate::{
    condition,
    engine::{Plan, Write},
    host,
    meta::{self, Edit, Meta},
    pairing::Pairing,
    placement::Answer,
};

pub fn decide(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Result<Stage, Wait> {
    let (machine, owner) = (&*observed.metal3_machine, observed.lineage.machine.as_deref());
    if owner.is_some() || observed.hosts.held().is_some() {
        let domain = owner.and_then(|owner| owner.spec.failure_domain.clone());
        let unguarded = !machine.has_finalizer(finalizer::MACHINE);
        let purpose = if unguarded { "add the finalizer" } else { "copy the failure domain" };
        plan.patch(purpose, machine, |machine| {
            machine.metadata.add_finalizer(finalizer::MACHINE);
            machine.spec.failure_domain = domain.or(machine.spec.failure_domain.take());
        });
        if unguarded {
            return Err(Wait::Claiming);
        }
    }
    let spare = free_spare_hosts(observed, plan);
    let host = match &observed.hosts.pairing {
        Pairing::Paired(host) => host,
        Pairing::None => {
            return prerequisites(observed).map(|()| Stage::NeedsHost);
        }
        Pairing::Claimed(host) => {
            let name = host.key().to_string();
            plan.patch("record the host", machine, |it| {
                it.metadata.set_annotation(annotation::HOST, &name)
            });
            return Err(Wait::Claiming);
        }
        Pairing::Unclaimed(host) => return Err(claim_named_host(observed, host, plan)),
        Pairing::Taken(host) => return Err(Wait::HostConflict(taken(host))),
        Pairing::Missing(name) => return Err(Wait::HostMissing(name.clone())),
        Pairing::Foreign(text) => {
            let message =
                format!("annotation {}: {text} is in another namespace", annotation::HOST);
            return Err(Wait::Invalid(message));
        }
    };
    unpause(observed, host, plan)?;
    label_credentials(observed, plan);
    let stage = if host.has_deployment() {
        adopt_claim(observed, plan);
        boot(observed, host, plan)
    } else {
        deploy(observed, host, plan, now)
    };
    // After the image, which includes this, so that a pass writes the host once.
    plan.patch("update the host", &**host, |host| host_edits::keep(host, observed));
    spare.map_err(Wait::HostConflict).and(stage)
}

/// Acts on the selector's answer.
pub fn place(observed: &Observed, answer: Option<Answer>, plan: &mut Plan) -> Stage {
    Stage::Waiting(match answer {
        None => return Stage::Undecided,
        Some(Answer::Refused(why)) => Wait::NoHost(why),
        Some(Answer::Soon(why)) => Wait::ReusedHost(why),
        Some(Answer::Host(host)) => {
            plan.patch("claim the host", &*host, |host| host_edits::claim(host, observed));
            Wait::Claiming
        }
    })
}

/// Frees the further hosts that name the machine, and says why if one may be running.
pub fn free_spare_hosts(observed: &Observed, plan: &mut Plan) -> Result<(), String> {
    let mut outcome = Ok(());
    for host in &observed.hosts.spare {
        if host::is_idle(host) {
            plan.patch("free a second host", &**host, host_edits::release);
        } else {
            outcome = Err(format!(
                "host {} also names this machine, and may be running; clear its image or its consumerRef",
                host.name()
            ));
        }
    }
    outcome
}

/// Ends the pause that this machine's Cluster began. Without the Cluster, the host may have been
/// moved and be another's by now, so it stays paused.
pub fn unpause(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Result<(), Wait> {
    let cluster = observed.lineage.cluster.as_ref();
    let ours =
        cluster.is_some_and(|cluster| host.label(label::CLUSTER_NAME) == Some(cluster.name()));
    if ours && host_edits::is_paused_by_us(host) {
        plan.patch("unpause the host", host, |host| {
            host_edits::unpause(host);
            host_edits::keep(host, observed);
        });
        return Err(Wait::Unpausing);
    }
    Ok(())
}

/// The Machine, Cluster and Metal3Cluster, or the first that is missing.
pub fn ancestors(observed: &Observed) -> Result<(&Machine, &Cluster, &Metal3Cluster), Wait> {
    let lineage = &observed.lineage;
    let owner = observed.metal3_machine.owner::<Machine>().ok_or(Wait::Owner)?;
    let machine = lineage.machine.as_ref().ok_or_else(|| Wait::OwnerMissing(owner.name.clone()))?;
    let name = lineage.cluster_name.as_ref().ok_or_else(|| {
        let label = label::CLUSTER_NAME;
        Wait::Cluster(format!(
            "Machine {} has neither spec.clusterName nor the label {label}",
            owner.name
        ))
    })?;
    let cluster = (lineage.cluster.as_ref())
        .ok_or_else(|| Wait::Cluster(format!("Cluster {name} does not exist")))?;
    let metal3_cluster = lineage.metal3_cluster.as_ref().ok_or_else(|| {
        Wait::Metal3Cluster(match &cluster.spec.infrastructure_ref {
            Some(it) if it.is::<Metal3Cluster>() => {
                format!("Metal3Cluster {} does not exist", it.name)
            }
            _ => format!("the infrastructureRef of Cluster {name} names no Metal3Cluster"),
        })
    })?;
    Ok((machine, cluster, metal3_cluster))
}

/// What must hold before a host is claimed or given an image.
fn prerequisites(observed: &Observed) -> Result<(), Wait> {
    let (machine, cluster, metal3_cluster) = ancestors(observed)?;
    let name = cluster.name();
    if cluster.is_deleting() {
        return Err(Wait::Cluster(format!("Cluster {name} is being deleted")));
    }
    if !cluster.is_infrastructure_provisioned() {
        return Err(Wait::Cluster(format!("waiting for the infrastructure of Cluster {name}")));
    }
    if metal3_cluster.is_deleting() {
        return Err(Wait::Metal3Cluster(format!(
            "Metal3Cluster {} is being deleted",
            metal3_cluster.name()
        )));
    }
    validate(&observed.metal3_machine).map_err(Wait::Invalid)?;
    if machine.spec.bootstrap.data_secret_name.is_none() {
        return Err(Wait::Bootstrap(machine.name().to_owned()));
    }
    Ok(())
}

fn validate(machine: &Metal3Machine) -> Result<(), String> {
    let spec = &machine.spec;
    let references = [
        ("dataTemplate", &spec.data_template),
        ("userData", &spec.user_data),
        ("metaData", &spec.meta_data),
        ("networkData", &spec.network_data),
    ];
    for (field, reference) in references {
        match reference {
            Some(it) if !it.is_within(machine.namespace()) => {
                return Err(format!("spec.{field}.namespace must be the machine's own namespace"));
            }
            Some(it) if it.name.is_empty() => return Err(format!("spec.{field}.name is required")),
            _ => {}
        }
    }
    if spec.custom_deploy.is_some() {
        return Ok(());
    }
    let Some(image) = spec.image.as_ref().filter(|image| !image.url.is_empty()) else {
        return Err("spec.image.url or spec.customDeploy.method is required".into());
    };
    let is_oci = image.url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("oci://"));
    let has_checksum = image.checksum.as_ref().is_some_and(|checksum| !checksum.is_empty());
    if is_oci && (has_checksum || image.checksum_type.is_some()) {
        Err("spec.image.checksum and checksumType must be empty for an OCI image".into())
    } else if !is_oci && !has_checksum && image.disk_format != Some(DiskFormat::LiveIso) {
        Err("spec.image.checksum is required, unless the image is an OCI image or a live ISO"
            .into())
    } else {
        Ok(())
    }
}

/// Claims the host that a user has named in the annotation.
fn claim_named_host(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Wait {
    let name = host.name();
    if observed.metal3_machine.spec.provider_id.is_some() {
        return Wait::HostConflict(format!(
            "host {name} no longer names this machine in its consumerRef"
        ));
    }
    if let Err(wait) = prerequisites(observed) {
        return wait;
    }
    if !host::is_claimable(host) {
        return Wait::NoHost(format!(
            "host {name}, named in the annotation {}, is not free, available and without an image; it is {}",
            annotation::HOST,
            host::state(host),
        ));
    }
    plan.patch("claim the host", host, |host| host_edits::claim(host, observed));
    Wait::Claiming
}

fn taken(host: &BareMetalHost) -> String {
    let consumer = host.spec.consumer_ref.clone().unwrap_or_default();
    let kind = consumer.kind.unwrap_or_default();
    format!(
        "host {} is held by {kind} {}, so this machine leaves it alone",
        host.name(),
        consumer.name
    )
}

/// Hosts of several clusters may share a Secret, so the first label stays.
fn label_credentials(observed: &Observed, plan: &mut Plan) {
    if let (Some(secret), Some(cluster)) = (&observed.credentials, &observed.lineage.cluster_name)
        && secret.label(label::CLUSTER_NAME).is_none()
    {
        plan.patch("label the BMC Secret", &**secret, |it| {
            it.metadata.set_label(label::CLUSTER_NAME, cluster)
        });
    }
}

fn deploy(
    observed: &Observed,
    host: &BareMetalHost,
    plan: &mut Plan,
    now: Timestamp,
) -> Result<Stage, Wait> {
    prerequisites(observed)?;
    if !host::is_idle(host) || host.is_deleting() {
        return Err(provisioning(host));
    }
    data(observed, host, plan)?;
    let machine = &*observed.metal3_machine;
    let used = DataRefs::of(observed).user_data.unwrap_or_default().name;
    let overridden = machine.spec.user_data.as_ref().filter(|own| own.name != used).map(|own| {
        let message = format!(
            "the host boots with the bootstrap data in Secret {used}, not with spec.userData ({})",
            own.name
        );
        condition::warning(machine, "UserDataOverridden", &message, now)
    });
    let image =
        Write::patch("give the host its image", host, |host| host_edits::provision(host, observed));
    plan.add(image.into_iter().chain(overridden));
    Err(provisioning(host))
}

/// Gets the template rendered for an idle host.
fn data(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Result<(), Wait> {
    let machine = &*observed.metal3_machine;
    let template = machine.spec.data_template.as_ref().map(|template| &*template.name);
    let waiting = || Wait::Data(format!("waiting for Metal3DataClaim {}", machine.name()));
    let Some(claim) = observed.claim.as_deref() else {
        let Some(template) = template else { return Ok(()) };
        plan.create("claim data", &new_claim(observed, host, template));
        return Err(waiting());
    };
    let data = observed.data();
    // Nothing runs on this data yet, so it is safe to start again.
    let outdated = claim.is_deleting()
        || data.is_some_and(|data| data.is_deleting())
        || claim.spec.template.as_ref().map(|template| &*template.name) != template
        || claim.label(label::HOST).is_some_and(|name| name != names::label_value(host.name()))
        || claim.owner::<Metal3Machine>().is_some_and(|owner| owner.uid != machine.uid());
    if outdated {
        return Err(Wait::Data(release_claim(claim, plan)));
    }
    adopt_claim(observed, plan);
    let unready = match data.map(|data| data.status.as_ref()) {
        Some(Some(status)) if status.ready => return Ok(()),
        Some(status) => status.map(|it| (&it.conditions, it.error_message.is_some())),
        None => claim.status.as_ref().map(|it| (&it.conditions, it.error_message.is_some())),
    };
    Err(
        match unready
            .and_then(|(conditions, failed)| Some((condition::unready(conditions)?, failed)))
        {
            Some((ready, true)) => Wait::DataFailed(ready.message.clone()),
            Some((ready, false)) => Wait::Data(ready.message.clone()),
            None => waiting(),
        },
    )
}

fn new_claim(observed: &Observed, host: &BareMetalHost, template: &str) -> Metal3DataClaim {
    let machine = &*observed.metal3_machine;
    let finalizers = [finalizer::MACHINE, finalizer::DATA_CLAIM];
    let mut metadata =
        meta::child_of(machine, machine.name(), [meta::controlled_by(machine)], &finalizers);
    metadata.set_label(label::MACHINE, &names::label_value(machine.name()));
    metadata.set_label(label::HOST, &names::label_value(host.name()));
    if let Some(cluster) = &observed.lineage.cluster_name {
        metadata.set_label(label::CLUSTER_NAME, cluster);
    }
    let template = Some(ObjectRef::new(machine.namespace(), template));
    Metal3DataClaim { metadata, spec: Metal3DataClaimSpec { template }, status: None }
}

/// Takes back a claim that lost its owner, as in a restore.
fn adopt_claim(observed: &Observed, plan: &mut Plan) {
    if let Some(claim) = observed.claim.as_deref() {
        plan.patch("adopt the data claim", claim, |claim| {
            claim.metadata.set_owner(meta::controlled_by(&*observed.metal3_machine));
            claim.metadata.add_finalizer(finalizer::MACHINE);
        });
    }
}

/// Lets go of the claim, and with it the addresses. Says what is left to wait for.
pub fn release_claim(claim: &Metal3DataClaim, plan: &mut Plan) -> String {
    const PURPOSE: &str = "release the data claim";
    // Deleted first, so that a crash between the two cannot leave a live claim unguarded.
    plan.add(Write::delete(PURPOSE, claim).or_else(|| {
        Write::patch(PURPOSE, claim, |claim| claim.metadata.remove_finalizer(finalizer::MACHINE))
    }));
    let blocker = claim.status.as_ref().and_then(|status| condition::unready(&status.conditions));
    match blocker {
        Some(ready) => {
            format!("waiting for Metal3DataClaim {} to go: {}", claim.name(), ready.message)
        }
        None => format!("waiting for Metal3DataClaim {} to go", claim.name()),
    }
}

fn boot(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Result<Stage, Wait> {
    if *host.state() != HostState::Provisioned {
        return Err(provisioning(host));
    }
    node::decide(observed, host, plan)
}

fn provisioning(host: &BareMetalHost) -> Wait {
    let (name, state) = (host.name(), host::state(host));
    match host::error(host) {
        Some(message) => Wait::HostError { host: name.to_owned(), message: message.to_owned() },
        None if host.is_deleting() => Wait::Provisioning(format!("host {name} is being deleted")),
        None if host::is_unattended(host) => Wait::Provisioning(format!(
            "host {name} is {state}, and stays so while it is paused or detached"
        )),
        None => {
            Wait::Provisioning(format!("waiting for host {name} to be provisioned; it is {state}"))
        }
    }
}
