//! Pairs a machine with its host, or says what prevents that.

use ferrule_api::{
    bmo::BareMetalHost,
    names::{annotation, label, phrase::SECOND_HOST},
    v1beta2::Metal3Machine,
};
use ferrule_controller::{Edit, Meta, Plan};
use ferrule_hosts::BindingState;

use super::{boot, claim, observed::Observed, stage::Wait};

/// The value that tells Ferrule's block-move annotation on a machine from a user's.
const SHARED_HOST: &str = "ferrule.io/shared-host";

/// The host that is paired with the machine, or `None` if one has yet to be chosen. If only one of
/// the two names the other, adds the write that completes the pair.
pub fn pair<'a>(
    observed: &'a Observed,
    plan: &mut Plan,
) -> Result<Option<&'a BareMetalHost>, Wait> {
    match &observed.binding.state {
        BindingState::Paired(host) => Ok(Some(host)),
        BindingState::None => Ok(None),
        BindingState::Claimed(host) => {
            plan.patch("record the host", &*observed.metal3_machine, |machine| {
                machine.metadata.set_annotation(annotation::HOST, &host.key().to_string());
            });
            Err(Wait::Claiming)
        }
        BindingState::Unclaimed(host) => Err(claim::named(observed, host, plan)),
        BindingState::Taken(host)
            if host.user_namespace() != observed.metal3_machine.namespace() =>
        {
            Err(Wait::HostConflict(format!(
                "host {} is held from another namespace, so this machine leaves it alone",
                host.name()
            )))
        }
        BindingState::Taken(host) => {
            let consumer = host.spec.consumer_ref.clone().unwrap_or_default();
            Err(Wait::HostConflict(format!(
                "host {} is held by {} {}, so this machine leaves it alone",
                host.name(),
                consumer.kind.unwrap_or_default(),
                consumer.name
            )))
        }
        BindingState::Missing(host) => Err(Wait::HostMissing(host.name.to_string())),
        BindingState::Foreign(host) => {
            let machine = &*observed.metal3_machine;
            Err(if machine.shared_namespace() == Some(&host.namespace) {
                Wait::not_shared(&host.namespace, machine)
            } else {
                Wait::Invalid(format!(
                    "annotation {}: {host} is in another namespace, which hostSelector.inNamespace does not name",
                    annotation::HOST
                ))
            })
        }
    }
}

/// Makes `clusterctl move` wait for a tenant's machine, as a shared host would stay behind.
pub fn block_move(machine: &mut Metal3Machine) {
    match (machine.shared_namespace(), machine.annotation(annotation::BLOCK_MOVE)) {
        (Some(_), None) => machine.metadata.set_annotation(annotation::BLOCK_MOVE, SHARED_HOST),
        (None, Some(SHARED_HOST)) => {
            machine.metadata.remove_annotation(annotation::BLOCK_MOVE);
        }
        _ => {}
    }
}

/// Frees any other hosts whose `consumerRef` names the machine. Fails if one may be running.
pub fn free_duplicates(observed: &Observed, plan: &mut Plan) -> Result<(), String> {
    let Some(running) = observed.binding.free_duplicates(plan) else { return Ok(()) };
    Err(format!(
        "host {} {SECOND_HOST}, and may be running; clear its image or its consumerRef",
        running.name()
    ))
}

/// Removes the pause that this machine's Cluster put on the host. If the Cluster is gone, the host
/// may have moved to another management cluster, so it stays paused.
pub fn unpause(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Result<(), Wait> {
    let cluster = observed.owners.cluster.as_ref().filter(|_| host.tenant().is_none());
    let ours =
        cluster.is_some_and(|cluster| host.label(label::CLUSTER_NAME) == Some(cluster.name()));
    if ours && plan.add(observed.binding.unpause(&boot::spec(observed))) {
        return Err(Wait::Unpausing);
    }
    Ok(())
}
