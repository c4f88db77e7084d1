//! Who holds a host, and whether anything runs on it. The reconciler, admission and the commands
//! all ask here, so they agree. Only `ferrule check` has its own copy, to stay independent.

use kube::{Resource, ResourceExt, core::ObjectMeta};

use super::{BareMetalHost, Hardware, HardwareData, HostState};
use crate::{
    ObjectReference,
    capi::Cluster,
    names::{self, annotation, label},
};

/// The host that a machine names in its [`annotation::HOST`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedHost<'a> {
    /// The machine's own, unless the annotation gives one.
    pub namespace: &'a str,
    /// The host's name.
    pub name: &'a str,
    /// The annotation as it is written, for messages.
    pub text: &'a str,
}

/// The host that a machine names, in whichever namespace.
pub fn named_host(machine: &ObjectMeta) -> Option<NamedHost<'_>> {
    let text = machine.annotations.as_ref()?.get(annotation::HOST).filter(|it| !it.is_empty())?;
    let (namespace, name) = text.split_once('/').unwrap_or((namespace(machine), text));
    Some(NamedHost { namespace, name, text })
}

/// The name of the host that a machine names, if it is in the machine's namespace.
pub fn local_host(machine: &ObjectMeta) -> Option<&str> {
    named_host(machine).filter(|host| host.namespace == namespace(machine)).map(|host| host.name)
}

/// The number of the server, if this is a host of the Hetzner driver's.
pub fn hetzner_server(host: &ObjectMeta) -> Option<u32> {
    host.labels.as_ref()?.get(label::DRIVER).filter(|it| *it == names::HETZNER)?;
    host.annotations.as_ref()?.get(annotation::HETZNER_SERVER)?.trim().parse().ok()
}

fn namespace(object: &ObjectMeta) -> &str {
    object.namespace.as_deref().unwrap_or_default()
}

impl BareMetalHost {
    /// `status.provisioning.state`, which is `Other("")` without a status.
    pub fn state(&self) -> &HostState {
        static NONE: HostState = HostState::Other(String::new());
        self.status.as_ref().map_or(&NONE, |status| &status.provisioning.state)
    }

    /// Whether the spec has an image or a custom deploy.
    pub fn has_deployment(&self) -> bool {
        self.spec.image.is_some() || self.spec.custom_deploy.is_some()
    }

    /// Whether it is marked unhealthy, under either spelling of the annotation.
    pub fn is_unhealthy(&self) -> bool {
        self.is_annotated(annotation::UNHEALTHY) || self.is_annotated(annotation::UNHEALTHY_LEGACY)
    }

    /// Why the host is in maintenance, if it is. The reason may be empty.
    pub fn maintenance(&self) -> Option<&str> {
        self.annotations().get(annotation::MAINTENANCE).map(String::as_str)
    }

    /// What inspection found: from the status or, if that lists no NICs, from the HardwareData.
    pub fn hardware<'a>(&'a self, data: Option<&'a HardwareData>) -> Option<&'a Hardware> {
        let own = self.status.as_ref().and_then(|status| status.hardware.as_ref());
        own.filter(|it| !it.nics.is_empty()).or_else(|| data?.spec.hardware.as_ref()).or(own)
    }

    /// The name of the host's consumer, if that is a `K` in the host's namespace.
    pub fn consumer<K: Resource<DynamicType = ()>>(&self) -> Option<&str> {
        self.consumer_of_kind(&K::group(&()), &K::kind(&()))
    }

    /// Like [`Self::consumer`], for a kind without a Rust type. The API version does not count.
    pub fn consumer_of_kind(&self, group: &str, kind: &str) -> Option<&str> {
        let consumer = self.spec.consumer_ref.as_ref()?;
        let is_kind = consumer.group() == group && consumer.kind.as_deref() == Some(kind);
        (is_kind && consumer.is_within(namespace(&self.metadata))).then_some(&consumer.name)
    }

    /// The namespace and name of the host's consumer, if that is a `K` in any namespace.
    pub fn consumer_anywhere<K: Resource<DynamicType = ()>>(&self) -> Option<(&str, &str)> {
        let consumer = self.spec.consumer_ref.as_ref().filter(|it| it.is::<K>())?;
        Some((self.user_namespace(), &consumer.name))
    }

    /// The namespace of whatever has claimed or reserved the host, unless that is the host's own.
    pub fn tenant(&self) -> Option<&str> {
        let theirs = self.spec.consumer_ref.as_ref()?.namespace.as_deref();
        // A restore into another namespace leaves the old one in a reservation's consumerRef.
        let is_own_group = self.reservation().is_some_and(|it| !names::is_tenant_group(it));
        theirs.filter(|it| *it != namespace(&self.metadata) && !is_own_group)
    }

    /// The [tenant](Self::tenant), or else the host's own namespace.
    pub fn user_namespace(&self) -> &str {
        self.tenant().unwrap_or(namespace(&self.metadata))
    }

    /// The cluster of the machine that has claimed the host, in [`Self::user_namespace`].
    pub fn cluster_name(&self) -> Option<&str> {
        match self.tenant() {
            Some(_) => self.annotations().get(annotation::TENANT_CLUSTER),
            None => self.labels().get(label::CLUSTER_NAME),
        }
        .map(String::as_str)
    }

    /// The reuse group for which the host is reserved, unless a machine or anything else holds it.
    pub fn reservation(&self) -> Option<&str> {
        let is_free = self.spec.consumer_ref.as_ref().is_none_or(ObjectReference::is::<Cluster>);
        self.labels().get(label::NODE_REUSE).map(String::as_str).filter(|_| is_free)
    }

    /// Whether nothing holds the host. A reservation does not count.
    pub fn is_unclaimed(&self) -> bool {
        self.spec.consumer_ref.is_none() || self.reservation().is_some()
    }

    /// Whether the host has no image and runs none, so that its addresses are safe to free.
    pub fn is_idle(&self) -> bool {
        let status = self.status.as_ref();
        let stopped = match self.state() {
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
                state.is_empty() && !self.is_annotated(annotation::HOST_STATUS)
            }
            HostState::Provisioning
            | HostState::Provisioned
            | HostState::Deprovisioning
            | HostState::PoweringOffBeforeDelete
            | HostState::Deleting => false,
        };
        stopped && !self.has_deployment()
    }

    /// Whether the host is paused or detached. Its status may then be out of date.
    pub fn is_unattended(&self) -> bool {
        self.is_annotated(annotation::HOST_DETACHED) || self.is_annotated(annotation::HOST_PAUSED)
    }

    /// Whether claiming the host can harm nobody, whoever has chosen it.
    pub fn is_claimable(&self) -> bool {
        self.is_unclaimed()
            && matches!(self.state(), HostState::Ready | HostState::Available)
            && !self.has_deployment()
            && !self.spec.externally_provisioned
            && self.metadata.deletion_timestamp.is_none()
            && !self.is_unattended()
            && self.maintenance().is_none()
            && !self.awaits_cleaning()
    }

    /// The error that the baremetal operator reports.
    pub fn error(&self) -> Option<&str> {
        self.status.as_ref()?.error_message.as_deref()
    }

    /// The host's power, if its status can be trusted. In other states, and so just after a move,
    /// `poweredOn` is false only because nobody has asked the BMC.
    pub fn is_powered_on(&self) -> Option<bool> {
        let is_polled =
            matches!(self.state(), HostState::Provisioned | HostState::ExternallyProvisioned);
        Some(self.status.as_ref()?.powered_on).filter(|_| is_polled && !self.is_unattended())
    }

    /// The host's state, to complete "it is …" in a message.
    pub fn state_in_words(&self) -> &str {
        match self.state().as_str() {
            "" => "without a state",
            state => state,
        }
    }

    fn is_annotated(&self, key: &str) -> bool {
        self.annotations().contains_key(key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::v1beta2::Metal3Machine;

    fn merged(mut base: Value, patch: &Value) -> Value {
        json_patch::merge(&mut base, patch);
        base
    }

    /// An available host in the namespace `ns`, with a patch.
    fn host(patch: &Value) -> BareMetalHost {
        let available = json!({"metadata": {"namespace": "ns"}, "status": {"provisioning": {"state": "available"}}});
        serde_json::from_value(merged(available, patch)).unwrap()
    }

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
            assert_eq!(host(&patch).is_idle(), idle, "{patch}");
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
            let host = host(&json!({"spec": {"consumerRef": consumer}}));
            assert_eq!(host.consumer::<Metal3Machine>().is_some(), ours, "{consumer}");
        }
    }

    #[test]
    fn a_host_annotation_without_a_namespace_means_the_machines_own() {
        for (text, named, local) in [
            ("h", Some(("ns", "h")), Some("h")),
            ("ns/h", Some(("ns", "h")), Some("h")),
            ("other/h", Some(("other", "h")), None),
            ("", None, None),
        ] {
            let machine = json!({"namespace": "ns", "annotations": {annotation::HOST: text}});
            let machine = serde_json::from_value(machine).unwrap();
            assert_eq!(named_host(&machine).map(|it| (it.namespace, it.name)), named);
            assert_eq!(local_host(&machine), local);
        }
    }
}
