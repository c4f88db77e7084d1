//! Reads object metadata.

use kube::{Resource, core::ObjectMeta};

/// A namespace and a name.
pub(crate) type Key<'a> = (&'a str, &'a str);

pub(crate) fn key(meta: &ObjectMeta) -> Key<'_> {
    (meta.namespace.as_deref().unwrap_or_default(), meta.name.as_deref().unwrap_or_default())
}

pub(crate) fn annotation_of<'a>(meta: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    meta.annotations.as_ref()?.get(key).map(String::as_str)
}

pub(crate) fn label_of<'a>(meta: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    meta.labels.as_ref()?.get(key).map(String::as_str)
}

/// The owner of kind `K`, in any version. By name, as a move changes UIDs.
pub(crate) fn owner<K: Resource<DynamicType = ()>>(meta: &ObjectMeta) -> Option<Key<'_>> {
    let found = meta.owner_references.iter().flatten().find(|owner| {
        owner.kind == K::kind(&()) && owner.api_version.split('/').next() == Some(&K::group(&()))
    })?;
    Some((key(meta).0, &found.name))
}
