//! A machine of any front end, as plain data.

use ferrule_api::{
    ObjectReference,
    bmo::{self, BareMetalHost},
};
use ferrule_controller::{Key, Meta};
use kube::Resource;

/// A machine that has claimed a host, or needs one.
#[derive(Clone, Debug)]
pub struct Consumer {
    /// Its group, kind, namespace and name, as a host's consumerRef has them.
    pub reference: ObjectReference,
    /// The host that its annotation names.
    pub host: Option<Key>,
    /// The cluster that its host is labelled with.
    pub cluster: Option<String>,
    /// Whether it is being deleted.
    pub is_deleting: bool,
}

impl Consumer {
    /// Describes a machine of this cluster.
    pub fn new<K: Resource<DynamicType = ()>>(machine: &K, cluster: Option<&str>) -> Self {
        Self {
            reference: ObjectReference::to(machine),
            host: bmo::named_host(machine.meta()).map(|host| Key::new(host.namespace, host.name)),
            cluster: cluster.map(str::to_owned),
            is_deleting: machine.is_deleting(),
        }
    }

    pub(crate) fn is_named_by(&self, host: &BareMetalHost) -> bool {
        let kind = self.reference.kind.as_deref().unwrap_or_default();
        self.reference.is_within(host.namespace())
            && host.consumer_of_kind(self.reference.group(), kind) == Some(&self.reference.name)
    }
}
