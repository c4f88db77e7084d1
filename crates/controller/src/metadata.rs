//! Reading and editing object metadata.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, core::ObjectMeta};

use crate::key::Key;

/// The garbage collector's finalizer during a foreground deletion.
pub const FOREGROUND_DELETION: &str = "foregroundDeletion";
/// The garbage collector's finalizer during a deletion that orphans dependents.
const ORPHAN: &str = "orphan";

/// Reads an object's metadata. A missing string, map or list reads as empty.
pub trait Meta {
    /// The object's `metadata`.
    fn object_meta(&self) -> &ObjectMeta;

    /// `metadata.name`.
    fn name(&self) -> &str {
        self.object_meta().name.as_deref().unwrap_or_default()
    }

    /// `metadata.namespace`. Empty for a cluster-scoped object.
    fn namespace(&self) -> &str {
        self.object_meta().namespace.as_deref().unwrap_or_default()
    }

    /// The object's namespace and name.
    fn key(&self) -> Key {
        Key::of(self.object_meta())
    }

    /// `metadata.uid`. Empty until the API server has stored the object.
    fn uid(&self) -> &str {
        self.object_meta().uid.as_deref().unwrap_or_default()
    }

    /// `metadata.creationTimestamp`, which has whole seconds only.
    fn created(&self) -> Option<Timestamp> {
        Some(self.object_meta().creation_timestamp.as_ref()?.0)
    }

    /// All of the object's labels.
    fn labels(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.object_meta().labels.as_ref().unwrap_or(&NONE)
    }

    /// All of the object's annotations.
    fn annotations(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.object_meta().annotations.as_ref().unwrap_or(&NONE)
    }

    /// The value of one label.
    fn label(&self, key: &str) -> Option<&str> {
        self.labels().get(key).map(String::as_str)
    }

    /// The value of one annotation.
    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations().get(key).map(String::as_str)
    }

    /// Whether the annotation is present, even with an empty value.
    fn has_annotation(&self, key: &str) -> bool {
        self.annotations().contains_key(key)
    }

    /// Whether the object has a `deletionTimestamp`.
    fn is_deleting(&self) -> bool {
        self.object_meta().deletion_timestamp.is_some()
    }

    /// Whether the object has this finalizer.
    fn has_finalizer(&self, name: &str) -> bool {
        self.object_meta().finalizers.iter().flatten().any(|held| held == name)
    }

    /// Other controllers' finalizers: all except `own` and the garbage collector's, which protect
    /// nothing of ours.
    fn foreign_finalizers(&self, own: &str) -> Vec<&str> {
        let harmless = [own, FOREGROUND_DELETION, ORPHAN];
        let all = self.object_meta().finalizers.iter().flatten().map(String::as_str);
        all.filter(|name| !harmless.contains(name)).collect()
    }

    /// All of the object's ownerRefs.
    fn owners(&self) -> &[OwnerReference] {
        self.object_meta().owner_references.as_deref().unwrap_or_default()
    }

    /// The owner of kind `K`, in any API version.
    fn owner<K: Resource<DynamicType = ()>>(&self) -> Option<&OwnerReference> {
        self.owners()
            .iter()
            .find(|owner| owner.kind == K::kind(&()) && group(owner) == K::group(&()))
    }
}

impl<K: Resource> Meta for K {
    fn object_meta(&self) -> &ObjectMeta {
        self.meta()
    }
}

/// The API group of an ownerRef. Empty for the core group.
pub fn group(owner: &OwnerReference) -> &str {
    owner.api_version.split_once('/').map_or("", |(group, _)| group)
}

/// An ownerRef to `owner` that does not make it the controller.
pub fn owned_by<K: Resource<DynamicType = ()>>(owner: &K) -> OwnerReference {
    OwnerReference {
        api_version: K::api_version(&()).into_owned(),
        kind: K::kind(&()).into_owned(),
        name: Meta::name(owner).to_owned(),
        uid: Meta::uid(owner).to_owned(),
        ..OwnerReference::default()
    }
}

/// A controller ownerRef to `owner`.
pub fn controlled_by<K: Resource<DynamicType = ()>>(owner: &K) -> OwnerReference {
    OwnerReference { controller: Some(true), ..owned_by(owner) }
}

/// The metadata of a new object, with `parent`'s namespace and labels. The finalizers are set at
/// creation, so that a crash cannot leave the object without them.
pub fn child_of(
    parent: &impl Meta,
    name: &str,
    owners: impl IntoIterator<Item = OwnerReference>,
    finalizers: &[&str],
) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.to_owned()),
        namespace: Some(parent.namespace().to_owned()),
        labels: parent.object_meta().labels.clone(),
        owner_references: Some(owners.into_iter().collect()),
        finalizers: Some(finalizers.iter().map(|&name| name.to_owned()).collect()),
        ..ObjectMeta::default()
    }
}

/// Idempotent edits of an object's metadata.
pub trait Edit {
    /// Adds a label, or replaces its value.
    fn set_label(&mut self, key: &str, value: &str);
    /// Removes a label, if present.
    fn remove_label(&mut self, key: &str);
    /// Adds an annotation, or replaces its value.
    fn set_annotation(&mut self, key: &str, value: &str);
    /// Removes an annotation, if present.
    fn remove_annotation(&mut self, key: &str);
    /// Adds a finalizer, unless the object is being deleted: the API server would reject that.
    fn add_finalizer(&mut self, name: &str);
    /// Removes a finalizer, if present.
    fn remove_finalizer(&mut self, name: &str);
    /// Adds an ownerRef, replacing any of the same kind with another UID. Does nothing if the
    /// object is being deleted, because the garbage collector may be removing its ownerRefs.
    fn set_owner(&mut self, owner: OwnerReference);
    /// Removes the ownerRef with this UID, if present.
    fn remove_owner(&mut self, uid: &str);
}

impl Edit for ObjectMeta {
    fn set_label(&mut self, key: &str, value: &str) {
        self.labels.get_or_insert_default().insert(key.to_owned(), value.to_owned());
    }

    fn remove_label(&mut self, key: &str) {
        self.labels.iter_mut().for_each(|labels| drop(labels.remove(key)));
    }

    fn set_annotation(&mut self, key: &str, value: &str) {
        self.annotations.get_or_insert_default().insert(key.to_owned(), value.to_owned());
    }

    fn remove_annotation(&mut self, key: &str) {
        self.annotations.iter_mut().for_each(|annotations| drop(annotations.remove(key)));
    }

    fn add_finalizer(&mut self, name: &str) {
        let finalizers = self.finalizers.get_or_insert_default();
        if self.deletion_timestamp.is_none() && !finalizers.iter().any(|held| held == name) {
            finalizers.push(name.to_owned());
        }
    }

    fn remove_finalizer(&mut self, name: &str) {
        self.finalizers.iter_mut().for_each(|finalizers| finalizers.retain(|held| held != name));
    }

    fn set_owner(&mut self, mut owner: OwnerReference) {
        let owners = self.owner_references.get_or_insert_default();
        if self.deletion_timestamp.is_some() || owners.iter().any(|held| held.uid == owner.uid) {
            return;
        }
        owners.retain(|held| held.kind != owner.kind || group(held) != group(&owner));
        // An object may have only one controller.
        if owners.iter().any(|held| held.controller == Some(true)) {
            owner.controller = None;
        }
        owners.push(owner);
    }

    fn remove_owner(&mut self, uid: &str) {
        self.owner_references.iter_mut().for_each(|owners| owners.retain(|held| held.uid != uid));
    }
}
