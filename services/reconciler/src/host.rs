//! What a BareMetalHost says about who holds it and whether anything runs on it.

pub mod kept;
pub mod pause;
pub mod still_running;

use ferrule_api::{
    ObjectReference,
    bmo::{BareMetalHost, HostState},
    capi::Cluster,
    names::{annotation, label},
    v1beta2::Metal3Machine,
};

use crate::meta::Meta;

/// The Metal3Machine that the host names.
pub fn machine(host: &BareMetalHost) -> Option<&str> {
    let consumer = host.spec.consumer_ref.as_ref()?;
    (consumer.is::<Metal3Machine>() && consumer.is_within(host.namespace()))
        .then_some(&consumer.name)
}

/// The reuse group for which the host is kept, if no machine or other consumer holds it.
pub fn reservation(host: &BareMetalHost) -> Option<&str> {
    let free = host.spec.consumer_ref.as_ref().is_none_or(ObjectReference::is::<Cluster>);
    host.label(label::NODE_REUSE).filter(|_| free)
}

/// Whether nothing holds the host. A reservation does not.
pub fn is_unclaimed(host: &BareMetalHost) -> bool {
    host.spec.consumer_ref.is_none() || reservation(host).is_some()
}

/// Whether the host has no image and runs none: its addresses are safe to give to another.
pub fn is_idle(host: &BareMetalHost) -> bool {
    let status = host.status.as_ref();
    let stopped = match host.state() {
        HostState::Ready | HostState::Available => true,
        HostState::ExternallyProvisioned => status.is_some_and(|status| !status.powered_on),
        // A running host passes through these too, when it is moved or registered again.
        HostState::Unmanaged
        | HostState::Registering
        | HostState::MatchProfile
        | HostState::Inspecting
        | HostState::Preparing => status.is_none_or(|status| {
            status.provisioning.image.is_none() && status.provisioning.custom_deploy.is_none()
        }),
        HostState::Other(state) => {
            state.is_empty() && !host.has_annotation(annotation::HOST_STATUS)
        }
        HostState::Provisioning
        | HostState::Provisioned
        | HostState::Deprovisioning
        | HostState::PoweringOffBeforeDelete
        | HostState::Deleting => false,
    };
    stopped && !host.has_deployment()
}

/// Whether a machine has taken its image back, and the host has yet to finish with it.
pub fn is_deprovisioning(host: &BareMetalHost) -> bool {
    machine(host).is_some() && !host.has_deployment() && !is_idle(host)
}

/// Whether the baremetal operator is leaving the host alone, so that its status may be outdated.
pub fn is_unattended(host: &BareMetalHost) -> bool {
    host.has_annotation(annotation::HOST_DETACHED) || host.has_annotation(annotation::HOST_PAUSED)
}

/// Whether claiming the host can harm nobody. This checks the selector's advice, and a user's.
pub fn is_claimable(host: &BareMetalHost) -> bool {
    is_unclaimed(host)
        && matches!(host.state(), HostState::Ready | HostState::Available)
        && !host.has_deployment()
        && !host.spec.externally_provisioned
        && !host.is_deleting()
        && !is_unattended(host)
}

pub fn error(host: &BareMetalHost) -> Option<&str> {
    host.status.as_ref()?.error_message.as_deref()
}

/// The host's power, if its status can be believed. In other states, and so just after a move,
/// `poweredOn` is false merely because the BMC has not been asked.
pub fn is_powered_on(host: &BareMetalHost) -> Option<bool> {
    let is_polled =
        matches!(host.state(), HostState::Provisioned | HostState::ExternallyProvisioned);
    Some(host.status.as_ref()?.powered_on).filter(|_| is_polled && !is_unattended(host))
}

/// The host's state, for a message.
pub fn state(host: &BareMetalHost) -> String {
    match host.state().as_str() {
        "" => "without a state".to_owned(),
        state => state.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::{self, merged, parsed};

    #[test]
    fn a_host_is_idle_only_when_nothing_can_be_running_on_it() {
        let state = |state: &str| json!({"status": {"provisioning": {"state": state}}});
        let moved =
            json!({"status": null, "metadata": {"annotations": {annotation::HOST_STATUS: "{}"}}});
        let registering_again =
            |with| merged(state("registering"), &json!({"status": {"provisioning": with}}));
        let external = |on| json!({"status": {"poweredOn": on, "provisioning": {"state": "externally provisioned"}}});
        for (patch, idle) in [
            (state("available"), true),
            (state("inspecting"), true),
            (json!({"status": null}), true),
            (external(false), true),
            (external(true), false),
            (json!({"spec": {"customDeploy": {"method": "m"}}}), false),
            (state("provisioning"), false),
            (state("deprovisioning"), false),
            (state("a state from the future"), false),
            (moved, false),
            (registering_again(json!({"image": {"url": "u"}})), false),
            (registering_again(json!({"customDeploy": {"method": "m"}})), false),
            (registering_again(json!({"image": {"url": ""}})), true),
        ] {
            assert_eq!(is_idle(&parsed(fixture::host("h"), &patch)), idle, "{patch}");
        }
    }

    #[test]
    fn a_consumer_is_compared_by_group_kind_and_namespace_but_not_version() {
        for (api_version, namespace, ours) in [
            ("infrastructure.cluster.x-k8s.io/v1alpha4", "ns", true),
            ("infrastructure.cluster.x-k8s.io/v1beta2", "other", false),
            ("example.com/v1beta2", "ns", false),
        ] {
            let consumer = json!({"apiVersion": api_version, "kind": "Metal3Machine", "name": "m", "namespace": namespace});
            let host = parsed(fixture::host("h"), &json!({"spec": {"consumerRef": consumer}}));
            assert_eq!(machine(&host).is_some(), ours, "{consumer}");
        }
    }
}
