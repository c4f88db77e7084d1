//! The objects that have been read, and what could not be.

use std::collections::{BTreeMap, BTreeSet};

use ferrule_api::{Condition, bmo, capi, ipam, openshift, v1beta1, v1beta2};
use jiff::Timestamp;
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Node};
use kube::Resource;
use serde::Deserialize;
use serde_json::Value;

/// By namespace, then name.
type Store<K> = BTreeMap<String, BTreeMap<String, K>>;

/// A type that [`Objects`] holds.
pub(crate) trait Stored: Resource<DynamicType = ()> + Sized + 'static {
    const KIND: Kind;

    fn store(objects: &Objects) -> &Store<Self>;
}

macro_rules! kinds {
    ($($kind:ident: $field:ident of $type:ty,)*) => {
        /// A kind that is read. Secrets are not among them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[allow(missing_docs, reason = "each is named after its kind")]
        pub enum Kind { $($kind,)* }

        /// Some or all of a cluster's objects.
        #[derive(Debug, Default)]
        pub struct Objects {
            $($field: Store<$type>,)*
            /// Whether the machines to read are OpenShift's, and not Cluster API's.
            pub is_openshift: bool,
            /// The kinds that could not be read, and why.
            pub unseen: BTreeMap<Kind, Unseen>,
            /// The namespaces that share hosts with the one that is read, and are closed to the user.
            pub closed: BTreeSet<String>,
            /// What the parser said of an object, by kind, namespace and name.
            pub(crate) unreadable: BTreeMap<(Kind, String, String), String>,
        }

        $(impl Stored for $type {
            const KIND: Kind = Kind::$kind;

            fn store(objects: &Objects) -> &Store<Self> {
                &objects.$field
            }
        })*

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            /// The path of its objects in one namespace, or in all.
            pub fn url_path(self, namespace: Option<&str>) -> String {
                match self { $(Self::$kind => <$type>::url_path(&(), namespace),)* }
            }

            /// As `<plural>.<group>/<version>`.
            pub fn resource(self) -> String {
                match self {
                    $(Self::$kind => format!("{}.{}", <$type>::plural(&()), <$type>::api_version(&())),)*
                }
            }

            /// As `kubectl` takes it. Other projects have a Machine, a Cluster or an IPPool too.
            pub(crate) fn for_kubectl(self) -> String {
                let (name, group) = match self {
                    $(Self::$kind => (self.name().to_lowercase(), <$type>::group(&())),)*
                };
                let is_unique = name.starts_with("metal3") || self == Self::Host;
                if is_unique { name } else { format!("{name}.{group}") }
            }

            /// Such as `BareMetalHost`.
            pub fn name(self) -> String {
                match self { $(Self::$kind => <$type>::kind(&()).into_owned(),)* }
            }
        }

        impl Objects {
            /// Adds or replaces an object. One that cannot be parsed is noted, and left out.
            pub fn put(&mut self, kind: Kind, mut object: Value) {
                self.remove(kind, &object);
                let (namespace, name) = key(&object);
                if let Some(meta) = object.get_mut("metadata").and_then(Value::as_object_mut) {
                    meta.remove("managedFields");
                }
                let stored = match kind {
                    $(Kind::$kind => <$type>::deserialize(object).map(|object| {
                        self.$field.entry(namespace.clone()).or_default().insert(name.clone(), object);
                    }),)*
                };
                if let Err(error) = stored {
                    self.unreadable.insert((kind, namespace, name), error.to_string());
                }
            }

            /// Whether a namespace is given, and nothing has been found in it.
            pub fn has_none_in(&self, namespace: Option<&str>) -> bool {
                namespace.is_some_and(|name| $(!self.$field.contains_key(name))&&*)
            }

            /// Forgets an object.
            pub fn remove(&mut self, kind: Kind, object: &Value) {
                let (namespace, name) = key(object);
                match kind {
                    $(Kind::$kind => drop(self.$field.get_mut(&namespace).map(|it| it.remove(&name))),)*
                }
                self.unreadable.remove(&(kind, namespace, name));
            }

            /// Takes the objects of one kind from `fresh`, in place of its own in `namespace`, or in all.
            pub fn replace(&mut self, kind: Kind, namespace: Option<&str>, fresh: Self) {
                let stays = |name: &String| namespace.is_some_and(|it| it != name);
                match kind {
                    $(Kind::$kind => {
                        self.$field.retain(|name, _| stays(name));
                        self.$field.extend(fresh.$field);
                    })*
                }
                self.unreadable.retain(|key, _| key.0 != kind || stays(&key.1));
                self.unreadable.extend(fresh.unreadable);
                self.unseen.remove(&kind);
                self.unseen.extend(fresh.unseen);
            }
        }
    };
}

kinds! {
    Metal3Machine: metal3_machines of v1beta2::Metal3Machine,
    MachineTemplate: machine_templates of v1beta2::Metal3MachineTemplate,
    Machine: machines of capi::Machine,
    Cluster: clusters of capi::Cluster,
    Metal3Cluster: metal3_clusters of v1beta2::Metal3Cluster,
    Host: hosts of bmo::BareMetalHost,
    HardwareData: hardware_data of bmo::HardwareData,
    DataClaim: data_claims of v1beta2::Metal3DataClaim,
    Data: data of v1beta2::Metal3Data,
    Pool: pools of ipam::IPPool,
    IpClaim: ip_claims of ipam::IPClaim,
    IpAddress: ip_addresses of ipam::IPAddress,
    CapiClaim: capi_claims of capi::IPAddressClaim,
    CapiAddress: capi_addresses of capi::IPAddress,
    Remediation: remediations of v1beta2::Metal3Remediation,
    Lease: leases of Lease,
    OpenShiftMachine: openshift_machines of openshift::Machine,
    OpenShiftRemediation: openshift_remediations of v1beta1::Metal3Remediation,
    Node: nodes of Node,
}

/// Why a kind could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unseen {
    /// Its CRD is not installed, or lacks the version.
    NotServed,
    /// The user may not list it.
    Forbidden,
    /// A request failed with this error. What was read before is still there.
    Failed(String),
}

impl Objects {
    /// None yet, of a cluster whose machines are OpenShift's or else Cluster API's.
    pub fn new(is_openshift: bool) -> Self {
        Self { is_openshift, ..Self::default() }
    }

    /// The kind that a host names as its consumer. Without it, no report means anything.
    pub fn machine_kind(&self) -> Kind {
        if self.is_openshift { Kind::OpenShiftMachine } else { Kind::Metal3Machine }
    }

    /// The namespace and name of the host's consumer, if that is of [`Self::machine_kind`].
    pub fn consumer_of<'a>(&self, host: &'a bmo::BareMetalHost) -> Option<(&'a str, &'a str)> {
        if self.is_openshift {
            Some((host.namespace(), host.consumer::<openshift::Machine>()?))
        } else {
            host.consumer_anywhere::<v1beta2::Metal3Machine>()
        }
    }

    pub(crate) fn get<K: Stored>(&self, namespace: &str, name: &str) -> Option<&K> {
        K::store(self).get(namespace)?.get(name)
    }

    pub(crate) fn all<K: Stored>(&self) -> impl Iterator<Item = &K> {
        K::store(self).values().flat_map(BTreeMap::values)
    }

    /// The machine that a host names, in whichever namespace.
    pub(crate) fn machine_on(&self, host: &bmo::BareMetalHost) -> Option<&v1beta2::Metal3Machine> {
        let (namespace, name) = host.consumer_anywhere::<v1beta2::Metal3Machine>()?;
        let is_its = |it: &&v1beta2::Metal3Machine| {
            host.tenant().is_none() || it.shared_namespace() == Some(host.namespace())
        };
        self.get(namespace, name).filter(is_its)
    }

    /// Whether an object that is not here is known not to exist.
    pub(crate) fn would_see(&self, kind: Kind, namespace: &str, name: &str) -> bool {
        !self.unseen.contains_key(&kind)
            && !self.closed.contains(namespace)
            && !self.unreadable.contains_key(&(kind, namespace.to_owned(), name.to_owned()))
    }
}

fn key(object: &Value) -> (String, String) {
    let text = |field| object["metadata"][field].as_str().unwrap_or_default().to_owned();
    (text("namespace"), text("name"))
}

/// Metadata, read without the `Option`s.
pub(crate) trait Meta: Resource {
    fn name(&self) -> &str {
        self.meta().name.as_deref().unwrap_or_default()
    }

    fn namespace(&self) -> &str {
        self.meta().namespace.as_deref().unwrap_or_default()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.meta().labels.as_ref()?.get(key).map(String::as_str)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.meta().annotations.as_ref()?.get(key).map(String::as_str)
    }

    fn created(&self) -> Option<Timestamp> {
        Some(self.meta().creation_timestamp.as_ref()?.0)
    }

    fn deleted(&self) -> Option<Timestamp> {
        Some(self.meta().deletion_timestamp.as_ref()?.0)
    }

    /// The name of the owner of kind `K`, in any version.
    fn owner<K: Stored>(&self) -> Option<&str> {
        let mut owners = self.meta().owner_references.iter().flatten();
        let owner = owners.find(|it| {
            it.kind == K::kind(&()) && it.api_version.split('/').next() == Some(&K::group(&()))
        });
        Some(&owner?.name)
    }
}

impl<K: Resource> Meta for K {}

/// A kind with conditions.
pub(crate) trait Conditions {
    fn conditions(&self) -> &[Condition];

    fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions().iter().find(|it| it.type_ == type_)
    }

    /// The condition, if it is there and is not true.
    fn failing(&self, type_: &str) -> Option<&Condition> {
        self.condition(type_).filter(|it| it.status != "True")
    }
}

macro_rules! with_conditions {
    ($($type:ty),*) => {$(
        impl Conditions for $type {
            fn conditions(&self) -> &[Condition] {
                self.status.as_ref().map_or(&[], |status| &status.conditions)
            }
        }
    )*};
}

with_conditions!(
    v1beta2::Metal3Machine,
    v1beta2::Metal3Cluster,
    v1beta2::Metal3DataClaim,
    v1beta2::Metal3Data,
    v1beta2::Metal3Remediation,
    capi::Machine,
    capi::IPAddressClaim,
    ipam::IPPool,
    ipam::IPClaim
);

/// What a condition says. Other controllers may give only a reason.
pub(crate) fn words(condition: &Condition) -> &str {
    if condition.message.is_empty() { &condition.reason } else { &condition.message }
}
