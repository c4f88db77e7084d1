//! The way down: deprovision the host, then free addresses and data, then the host.
//!
//! It needs neither the Machine, the Cluster, the template nor the workload cluster.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::{annotation, label},
};

use super::{host_edits, observe::Observed, provision, stage::Wait};
use crate::{
    condition::some_of,
    engine::{Plan, Write},
    host,
    meta::{Edit, Meta},
};

/// Adds the next writes to `plan`. `Ok` means that only those stand before the finalizer's removal.
pub fn decide(observed: &Observed, plan: &mut Plan) -> Result<(), Wait> {
    let spare = provision::free_spare_hosts(observed, plan);
    let host = observed.hosts.held();
    if let Some(host) = host.filter(|host| !host::is_idle(host)) {
        provision::unpause(observed, host, plan)?;
        return Err(deprovision(observed, host, plan));
    }
    unlabel_credentials(observed, plan);
    spare.map_err(Wait::Held)?;
    release_data(observed, plan)?;
    if let Some(host) = host {
        plan.patch("release the host", &**host, |host| {
            host_edits::deprovision(host, observed);
            host_edits::release(host);
            if let (Some(group), Some(cluster)) =
                (&observed.deletion.reserve_for, &observed.lineage.cluster)
            {
                host_edits::reserve(host, &group.label(), cluster);
            }
        });
    }
    Ok(())
}

fn deprovision(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Wait {
    let name = host.name().to_owned();
    if host.has_annotation(annotation::HOST_DETACHED) {
        return Wait::Detached(name);
    }
    if host.has_annotation(annotation::HOST_PAUSED) {
        let key = annotation::HOST_PAUSED;
        return Wait::Held(format!(
            "host {name} cannot be deprovisioned while it has the annotation {key}"
        ));
    }
    if host.has_deployment() || *host.state() == HostState::ExternallyProvisioned {
        if let Err(wait) = brake(observed, host) {
            return wait;
        }
        plan.patch("deprovision the host", host, |host| host_edits::deprovision(host, observed));
    }
    match host::error(host) {
        Some(error) => Wait::Held(format!(
            "host {name} is not deprovisioned yet, and reports an error: {error}"
        )),
        None => Wait::Deprovisioning(format!(
            "waiting for host {name} to be deprovisioned; it is {}",
            host::state(host)
        )),
    }
}

/// Everything that can stop a deprovisioning before it begins.
fn brake(observed: &Observed, host: &BareMetalHost) -> Result<(), Wait> {
    let name = host.name().to_owned();
    if let Some(kind) = observed.deletion.uninstalling {
        return Err(Wait::Held(format!(
            "host {name} is not deprovisioned, because the {kind} CRD is being removed; to leave the host running, remove this object's finalizer"
        )));
    }
    if host.has_annotation(annotation::PROTECTED) {
        return Err(Wait::Protected(name));
    }
    match observed.deprovision_limit() {
        Some(limit) if host.has_deployment() && observed.deletion.deprovisions >= limit => {
            Err(Wait::Limited { host: name, limit })
        }
        _ => Ok(()),
    }
}

fn unlabel_credentials(observed: &Observed, plan: &mut Plan) {
    if let Some(secret) = &observed.credentials
        && secret.label(label::CLUSTER_NAME) == observed.lineage.cluster_name.as_deref()
        && !observed.deletion.credentials_shared
    {
        plan.patch("unlabel the BMC Secret", &**secret, |it| {
            it.metadata.remove_label(label::CLUSTER_NAME)
        });
    }
}

fn release_data(observed: &Observed, plan: &mut Plan) -> Result<(), Wait> {
    // The machine may go, but a host that it has lost still runs on these addresses. The claim
    // stays, and says so, until that host is deprovisioned.
    if observed.deletion.data_in_use {
        plan.add(
            observed
                .claim
                .as_deref()
                .and_then(|claim| Write::delete("delete the data claim", claim)),
        );
        return Ok(());
    }
    if let Some(claim) = &observed.claim {
        return Err(Wait::DataRelease(provision::release_claim(claim, plan)));
    }
    if observed.all_data.is_empty() {
        return Ok(());
    }
    for data in &observed.all_data {
        plan.add(Write::delete("delete data that has no claim", &**data));
    }
    let names = some_of(observed.all_data.iter().map(|data| data.name()));
    Err(Wait::DataRelease(format!("waiting for Metal3Data {names} to go")))
}
