//! Deletes a machine: deprovision the host, free the addresses and data, then release the host.
//!
//! This works without the Machine, the Cluster, the template and the workload cluster.

use ferrule_api::{
    ObjectReference,
    bmo::BareMetalHost,
    names::{
        annotation,
        phrase::{CANNOT_POWER_OFF, CRD_REMOVED},
    },
};
use ferrule_controller::{Edit, Meta, Plan};
use ferrule_hosts::{Blocked, Reservation, copies};

use super::{binding, boot, credentials, data_claim, observed::Observed, stage::Wait};

/// Adds the next writes to `plan`. `Ok` means that the finalizer can be removed after them.
pub fn decide(observed: &Observed, plan: &mut Plan) -> Result<(), Wait> {
    let duplicates = binding::free_duplicates(observed, plan);
    let host = observed.binding.claimed();
    if let Some(host) = host.filter(|host| !host.is_idle()) {
        binding::unpause(observed, host, plan)?;
        return Err(deprovision(observed, host, plan));
    }
    credentials::unlabel(observed, plan);
    for copy in &observed.leftover_copies {
        plan.add(copies::delete(copy));
    }
    duplicates.map_err(Wait::DeletionBlocked)?;
    data_claim::release(observed, plan)?;
    let reservation =
        observed.deletion.reserve_for.as_ref().zip(observed.owners.cluster.as_deref());
    let reservation = reservation.map(|(group, cluster)| Reservation {
        group: group.label(),
        holder: ObjectReference::to(cluster),
    });
    plan.add(observed.binding.release(&boot::teardown(observed), reservation));
    Ok(())
}

fn deprovision(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Wait {
    let name = host.name().to_owned();
    if let Some(kind) = &observed.deletion.removed_crd {
        plan.patch("record why the deletion is held", &*observed.metal3_machine, |machine| {
            machine.metadata.set_annotation(annotation::HELD_BY_CRD, kind)
        });
        return Wait::DeletionBlocked(format!(
            "host {name} is not deprovisioned, because the {kind} {CRD_REMOVED}, or has been; to leave the host running, annotate it {} and remove this object's finalizer; to have it wiped, annotate this object {}=true",
            annotation::PROTECTED,
            annotation::DELETION_CONFIRMED
        ));
    }
    match observed.binding.deprovision(&boot::teardown(observed), observed.limit_use()) {
        Ok(write) => _ = plan.add(write),
        Err(blocked) => return wait(blocked, name),
    }
    match host.error() {
        None if host.spec.externally_provisioned && host.spec.disable_power_off => {
            Wait::DeletionBlocked(format!(
                "host {name} is externally provisioned and has {CANNOT_POWER_OFF}, so nothing can stop it"
            ))
        }
        Some(error) => Wait::DeletionBlocked(format!(
            "host {name} is not deprovisioned yet, and reports an error: {error}"
        )),
        None => Wait::Deprovisioning(format!(
            "waiting for host {name} to be deprovisioned; it is {}",
            host.state_in_words()
        )),
    }
}

fn wait(blocked: Blocked, host: String) -> Wait {
    match blocked {
        Blocked::Detached => Wait::Detached(host),
        Blocked::Paused => Wait::DeletionBlocked(format!(
            "host {host} cannot be deprovisioned while it has the annotation {}",
            annotation::HOST_PAUSED
        )),
        Blocked::Protected => Wait::Protected(host),
        Blocked::Limit(limit) => Wait::Limited { host, limit },
    }
}
