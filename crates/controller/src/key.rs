//! Names for objects and kinds.

use std::{fmt, sync::Arc};

use kube::{
    Resource,
    core::{ApiResource, DynamicObject, ObjectMeta},
};

/// Names one object of some kind. The namespace is empty for a cluster-wide kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(meta: &ObjectMeta) -> Self {
        Self::new(
            meta.namespace.as_deref().unwrap_or_default(),
            meta.name.as_deref().unwrap_or_default(),
        )
    }

    /// Another object in the same namespace.
    pub fn sibling(&self, name: &str) -> Self {
        Self { namespace: self.namespace.clone(), name: name.into() }
    }

    /// Whether the name can stand in a URL. One taken from a user's reference might hold a `/` or
    /// a `?`, and so lead to another object.
    pub fn is_addressable(&self) -> bool {
        self.name.starts_with(|c: char| c.is_ascii_alphanumeric())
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

/// A kind, without its Rust type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kind(pub ApiResource);

impl Kind {
    pub fn of<K: Resource<DynamicType = ()>>() -> Self {
        Self(ApiResource::erase::<K>(&()))
    }

    /// `<plural>.<group>`, which is also the name of the kind's CRD.
    pub fn resource(&self) -> String {
        format!("{}.{}", self.0.plural, self.0.group).trim_end_matches('.').to_owned()
    }

    pub fn url(&self, namespace: &str) -> String {
        DynamicObject::url_path(&self.0, Some(namespace).filter(|name| !name.is_empty()))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_could_leave_its_namespace_is_not_addressable() {
        for name in ["", "..", "../../other/secrets/x", "a/b", "a?watch=1", "a%2Fb"] {
            assert!(!Key::new("ns", name).is_addressable(), "{name}");
        }
        assert!(Key::new("ns", "rack1.u-07").is_addressable());
    }
}
