//! Reading and editing object metadata.

use std::collections::BTreeMap;

use ferrule_api::names::{annotation, finalizer};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, core::ObjectMeta};

use crate::engine::Key;

/// Metadata, read without the `Option`s.
pub trait Meta {
    fn object_meta(&self) -> &ObjectMeta;

    fn name(&self) -> &str {
        self.object_meta().name.as_deref().unwrap_or_default()
    }

    fn namespace(&self) -> &str {
        self.object_meta().namespace.as_deref().unwrap_or_default()
    }

    fn key(&self) -> Key {
        Key::of(self.object_meta())
    }

    fn uid(&self) -> &str {
        self.object_meta().uid.as_deref().unwrap_or_default()
    }

    fn created(&self) -> Option<Timestamp> {
        Some(self.object_meta().creation_timestamp.as_ref()?.0)
    }

    fn labels(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.object_meta().labels.as_ref().unwrap_or(&NONE)
    }

    fn annotations(&self) -> &BTreeMap<String, String> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        self.object_meta().annotations.as_ref().unwrap_or(&NONE)
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels().get(key).map(String::as_str)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations().get(key).map(String::as_str)
    }

    fn has_annotation(&self, key: &str) -> bool {
        self.annotations().contains_key(key)
    }

    /// Whether the object itself is annotated as paused, whatever its Cluster says.
    fn is_paused(&self) -> bool {
        self.has_annotation(annotation::PAUSED)
    }

    fn is_deleting(&self) -> bool {
        self.object_meta().deletion_timestamp.is_some()
    }

    fn has_finalizer(&self, name: &str) -> bool {
        self.object_meta().finalizers.iter().flatten().any(|held| held == name)
    }

    /// The finalizers other than `own` and the garbage collector's, which guard nothing of ours.
    fn foreign_finalizers(&self, own: &str) -> Vec<&str> {
        let harmless = [own, finalizer::FOREGROUND_DELETION, finalizer::ORPHAN];
        let all = self.object_meta().finalizers.iter().flatten().map(String::as_str);
        all.filter(|name| !harmless.contains(name)).collect()
    }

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

pub fn group(owner: &OwnerReference) -> &str {
    owner.api_version.split_once('/').map_or("", |(group, _)| group)
}

/// A plain ownerRef to `owner`.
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

/// The metadata of a new object that has `parent`'s namespace and labels. It has its finalizers
/// from the start, so that no crash can leave it unguarded.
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

/// Edits that change nothing when repeated.
pub trait Edit {
    fn set_label(&mut self, key: &str, value: &str);
    fn remove_label(&mut self, key: &str);
    fn set_annotation(&mut self, key: &str, value: &str);
    fn remove_annotation(&mut self, key: &str);
    /// Does nothing to an object that is being deleted, which can gain no finalizer.
    fn add_finalizer(&mut self, name: &str);
    fn remove_finalizer(&mut self, name: &str);
    /// Makes `owner` the owner of its kind, in place of any with another UID. Does nothing to an
    /// object that is being deleted, whose ownerRefs the garbage collector may be removing.
    fn set_owner(&mut self, owner: OwnerReference);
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
