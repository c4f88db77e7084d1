//! A machine of any front end, as plain data.

use ferrule_api::{
    ObjectReference,
    bmo::{self, BareMetalHost},
};
use ferrule_common::lifecycle::CrdMeta;
use ferrule_controller::{Cache, Key, Kind, Meta};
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
    /// Whether `clusterctl move` could take it, which its host must then hold up until it is paused.
    pub is_movable: bool,
    /// Set if it takes its host from another namespace.
    pub tenancy: Option<Tenancy>,
}

/// A machine's use of another namespace's hosts.
#[derive(Clone, Debug)]
pub struct Tenancy {
    /// That namespace.
    pub owner: String,
    pub(crate) crd_uid: String,
    pub(crate) machine_uid: String,
}

impl Consumer {
    /// Describes a machine of this cluster.
    pub fn new<K: Resource<DynamicType = ()>>(machine: &K, cluster: Option<&str>) -> Self {
        Self {
            reference: ObjectReference::to(machine),
            host: bmo::named_host(machine.meta()).map(|host| Key::new(host.namespace, host.name)),
            cluster: cluster.map(str::to_owned),
            is_deleting: machine.is_deleting(),
            is_movable: true,
            tenancy: None,
        }
    }

    pub(crate) fn namespace(&self) -> &str {
        self.reference.namespace.as_deref().unwrap_or_default()
    }

    /// Whether the machine has opted in to the hosts of this namespace. A host of any other is none of
    /// its business, or whoever made one could ask for the machine's Secrets.
    pub(crate) fn accepts(&self, namespace: &str) -> bool {
        namespace == self.namespace() || self.tenancy.iter().any(|it| it.owner == namespace)
    }

    /// Whether the host is in another namespace than the machine.
    pub(crate) fn is_tenant_of(&self, host: &BareMetalHost) -> bool {
        host.namespace() != self.namespace()
    }

    pub(crate) fn is_named_by(&self, host: &BareMetalHost) -> bool {
        let own = &self.reference;
        host.spec.consumer_ref.as_ref().is_some_and(|it| {
            (it.group(), &it.kind, &it.name) == (own.group(), &own.kind, &own.name)
                && host.user_namespace() == self.namespace()
        })
    }
}

impl Tenancy {
    /// For a machine that asks for the hosts of the namespace `owner`.
    pub fn new<K: Resource<DynamicType = ()>>(cache: &Cache, machine: &K, owner: &str) -> Self {
        let crd = cache.store::<CrdMeta>().peek(&Key::new("", &Kind::of::<K>().resource()));
        Self {
            owner: owner.to_owned(),
            crd_uid: crd.map(|it| it.uid().to_owned()).unwrap_or_default(),
            machine_uid: machine.uid().to_owned(),
        }
    }
}
