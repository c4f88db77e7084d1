//! What a host's facts mean, whichever machine asks.

use ferrule_proto::selector::v1::{ConsumerKind, Host, RejectionReason};

/// Whether someone holds the host. Only a cluster's hold on a host with a reuse group is a mere
/// reservation: any other holder may be running on it, whatever its labels say.
pub fn is_claimed(host: &Host) -> bool {
    host.consumer.as_ref().is_some_and(|consumer| {
        consumer.kind() != ConsumerKind::Cluster || host.reuse_group.is_empty()
    })
}

/// The first thing about the host that someone has to mend before any machine can have it.
pub fn fault(host: &Host) -> Option<RejectionReason> {
    let faults = [
        (host.deleting, RejectionReason::Deleting),
        (host.in_maintenance, RejectionReason::InMaintenance),
        (host.in_error, RejectionReason::InError),
        (host.unhealthy, RejectionReason::Unhealthy),
        (host.paused, RejectionReason::Paused),
        (host.detached, RejectionReason::Detached),
        (host.has_image, RejectionReason::HasImage),
        (host.awaits_cleaning, RejectionReason::AwaitsCleaning),
        (host.named_by_machine, RejectionReason::NamedByMachine),
        (host.refused_claim, RejectionReason::RefusedClaim),
    ];
    faults.into_iter().find_map(|(present, reason)| present.then_some(reason))
}

/// Whether the host's state lets it be provisioned now.
pub fn is_ready(host: &Host) -> bool {
    matches!(host.state.as_str(), "available" | "ready")
}

/// Whether the baremetal operator will make the host ready unaided, given that it has no fault
/// and so no image. A machine must not wait for one that is, say, `unmanaged`.
pub fn is_becoming_ready(host: &Host) -> bool {
    matches!(
        host.state.as_str(),
        "" | "registering"
            | "match profile"
            | "inspecting"
            | "preparing"
            | "provisioning"
            | "provisioned"
            | "deprovisioning"
    )
}

/// A reuse group in today's spelling: before v1.6, CAPM3 wrote `kcp-` for `cp-`.
pub fn reuse_group(written: &str) -> &str {
    written.strip_prefix('k').filter(|rest| rest.starts_with("cp-")).unwrap_or(written)
}

/// Whether the host is kept for this group of this cluster. An empty cluster stands for any.
pub fn is_reserved_for(host: &Host, group: &str, cluster: &str) -> bool {
    !group.is_empty()
        && reuse_group(&host.reuse_group) == reuse_group(group)
        && (cluster.is_empty() || host.consumer.as_ref().is_none_or(|it| it.name == cluster))
}

pub fn has_interface(host: &Host, name: &String) -> bool {
    host.hardware.as_ref().is_some_and(|hardware| hardware.interface_names.contains(name))
}

/// Orders hosts from small to large. One of unknown size may be the largest, so it comes last.
pub fn size(host: &Host) -> (u64, u32, u64) {
    let Some(hardware) = &host.hardware else { return (u64::MAX, u32::MAX, 0) };
    let memory = if hardware.memory_bytes == 0 { u64::MAX } else { hardware.memory_bytes };
    let cpus = if hardware.cpus == 0 { u32::MAX } else { hardware.cpus };
    (memory, cpus, hardware.storage_bytes)
}
