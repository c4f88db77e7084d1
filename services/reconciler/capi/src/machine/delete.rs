//! The way down: deprovision the host, then free addresses and data, then the host.
//!
//! It needs neither the Machine, the Cluster, the template nor the workload cluster.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::annotation,
};

use super::{data_claim, holding, host_edits, observe::Observed, stage::Wait};
use crate::{
    engine::Plan,
    host,
    meta::{Edit, Meta},
    note,
};

/// Adds the next writes to `plan`. `Ok` means that only those stand before the finalizer's removal.
pub fn decide(observed: &Observed, plan: &mut Plan) -> Result<(), Wait> {
    let spare = holding::free_spare_hosts(observed, plan);
    let host = observed.hosts.held();
    if let Some(host) = host.filter(|host| !host::is_idle(host)) {
        holding::unpause(observed, host, plan)?;
        return Err(deprovision(observed, host, plan));
    }
    holding::unlabel_credentials(observed, plan);
    spare.map_err(Wait::Held)?;
    data_claim::release(observed, plan)?;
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
    if let Some(kind) = &observed.deletion.removed_crd {
        plan.patch("record why the deletion is held", &*observed.metal3_machine, |machine| {
            machine.metadata.set_annotation(note::HELD_BY_CRD, kind)
        });
        return Wait::Held(format!(
            "host {name} is not deprovisioned, because the {kind} CRD is being removed, or has been; to leave the host running, annotate it {} and remove this object's finalizer; to have it wiped, annotate this object {}=true",
            annotation::PROTECTED,
            annotation::DELETION_CONFIRMED
        ));
    }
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
        None if host.spec.externally_provisioned && host.spec.disable_power_off => {
            Wait::Held(format!(
                "host {name} is externally provisioned and has disablePowerOff, so nothing can stop it"
            ))
        }
        Some(error) => Wait::Held(format!(
            "host {name} is not deprovisioned yet, and reports an error: {error}"
        )),
        None => Wait::Deprovisioning(format!(
            "waiting for host {name} to be deprovisioned; it is {}",
            host::state(host)
        )),
    }
}

/// What a user has set to stop a deprovisioning before it begins.
fn brake(observed: &Observed, host: &BareMetalHost) -> Result<(), Wait> {
    let name = host.name().to_owned();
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
