//! Types that several API groups share.

pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::Resource;

use crate::{macros::objects, schema};

objects! {
    /// Names an object or a Secret. The field that holds it implies the kind.
    #[schemars(transform = schema::atomic)]
    pub struct ObjectRef {
        /// The object's name.
        optional name: String,
        /// The object's namespace. If set, it must be the referrer's own.
        nonempty namespace: Option<String>,
    }

    /// Names an object of any kind, in the shape of the core `ObjectReference`.
    #[schemars(transform = schema::atomic)]
    pub struct ObjectReference {
        /// The object's group and version.
        nonempty api_version: Option<String>,
        /// The object's kind.
        nonempty kind: Option<String>,
        /// The object's name.
        optional name: String,
        /// The object's namespace. If set, it must be the referrer's own.
        nonempty namespace: Option<String>,
        /// The object's UID. Not used.
        nonempty uid: Option<String>,
        /// The object's resource version. Not used.
        nonempty resource_version: Option<String>,
        /// A field within the object. Not used.
        nonempty field_path: Option<String>,
    }

    /// Where an API server is reached.
    pub struct Endpoint {
        /// A DNS name or an IP address.
        #[schemars(length(max = 512))]
        nonempty host: Option<String>,
        /// The TCP port.
        #[schemars(range(min = 0, max = 65535))]
        nonempty port: Option<i32>,
    }

    /// A condition in the form of Cluster API v1beta1.
    pub struct DeprecatedCondition {
        /// What is reported on.
        #[serde(rename = "type")]
        required type_: String,
        /// `True`, `False` or `Unknown`.
        required status: String,
        /// `Error`, `Warning` or `Info`, when the status is `False`.
        nonempty severity: Option<String>,
        /// The cause, as one CamelCase word.
        nonempty reason: Option<String>,
        /// The cause, for people.
        nonempty message: Option<String>,
        /// When the status last changed.
        optional last_transition_time: Option<Time>,
    }
}

impl Endpoint {
    /// The port of an endpoint that gives none.
    pub const DEFAULT_PORT: i32 = 6443;
}

impl ObjectRef {
    /// A reference with both parts set.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { name: name.to_owned(), namespace: Some(namespace.to_owned()) }
    }

    /// Whether the reference stays inside `namespace`.
    pub fn is_within(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|own| own == namespace)
    }
}

impl ObjectReference {
    /// A reference by name and namespace alone.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { name: name.to_owned(), namespace: Some(namespace.to_owned()), ..Self::default() }
    }

    /// A reference to `object` with its API version and kind. It has no UID, which a move changes.
    pub fn to<K: Resource<DynamicType = ()>>(object: &K) -> Self {
        Self {
            api_version: Some(K::api_version(&()).into_owned()),
            kind: Some(K::kind(&()).into_owned()),
            name: object.meta().name.clone().unwrap_or_default(),
            namespace: object.meta().namespace.clone(),
            ..Self::default()
        }
    }

    /// The object's API group.
    pub fn group(&self) -> &str {
        group_of(self.api_version.as_deref())
    }

    /// Whether the group and kind are those of `K`, in any version.
    pub fn is<K: Resource<DynamicType = ()>>(&self) -> bool {
        self.kind.as_deref() == Some(&K::kind(&())) && self.group() == K::group(&())
    }

    /// Whether the reference stays inside `namespace`.
    pub fn is_within(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|own| own == namespace)
    }
}

/// The group in an `apiVersion`; empty for the core group.
pub(crate) fn group_of(api_version: Option<&str>) -> &str {
    api_version.and_then(|text| text.split_once('/')).map_or("", |(group, _)| group)
}
