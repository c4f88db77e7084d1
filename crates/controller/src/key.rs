//! Names for objects and kinds.

use std::{
    fmt,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use kube::{
    Resource,
    core::{ApiResource, DynamicObject, ObjectMeta},
};

/// The namespace and name of an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// The object's namespace. Empty for a cluster-scoped kind.
    pub namespace: Arc<str>,
    /// The object's name.
    pub name: Arc<str>,
}

impl Key {
    /// The key with this namespace and name.
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The key of the object that has this metadata.
    pub fn of(meta: &ObjectMeta) -> Self {
        Self::new(
            meta.namespace.as_deref().unwrap_or_default(),
            meta.name.as_deref().unwrap_or_default(),
        )
    }

    /// The key of another object in the same namespace.
    #[must_use]
    pub fn sibling(&self, name: &str) -> Self {
        Self { namespace: self.namespace.clone(), name: name.into() }
    }

    /// The key that `<name>` or `<namespace>/<name>` stands for in the namespace `home`.
    pub fn resolve(home: &str, text: &str) -> Self {
        let (namespace, name) = text.split_once('/').unwrap_or((home, text));
        Self::new(namespace, name)
    }

    /// Whether the key is safe to put in a URL path. A name from a user's reference might contain
    /// `/` or `?`, and so address another object.
    pub fn is_addressable(&self) -> bool {
        self.namespace.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && self.name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.namespace {
            "" => f.write_str(&self.name),
            namespace => write!(f, "{namespace}/{}", self.name),
        }
    }
}

/// A Kubernetes kind as a run-time value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kind(pub ApiResource);

impl Kind {
    /// The kind of the Rust type `K`.
    pub fn of<K: Resource<DynamicType = ()>>() -> Self {
        Self(ApiResource::erase::<K>(&()))
    }

    /// `<plural>.<group>`, which is also the name of the kind's CRD.
    pub fn resource(&self) -> String {
        format!("{}.{}", self.0.plural, self.0.group).trim_end_matches('.').to_owned()
    }

    /// The URL path of the kind's collection in `namespace`, or in all namespaces if that is empty.
    pub fn url(&self, namespace: &str) -> String {
        DynamicObject::url_path(&self.0, Some(namespace).filter(|name| !name.is_empty()))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.kind)
    }
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_could_leave_its_namespace_is_not_addressable() {
        for name in ["", "..", "../../other/secrets/x", "a/b", "a?watch=1", "a%2Fb"] {
            assert!(!Key::new("ns", name).is_addressable(), "{name}");
        }
        assert!(!Key::new("ns?watch=1", "a").is_addressable());
        assert!(Key::new("ns", "rack1.u-07").is_addressable());
    }
}
