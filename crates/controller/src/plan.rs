//! Writes as plain data, so that a decision can return them and a test can read them.

use std::{collections::HashSet, hash::Hash};

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, core::ObjectMeta};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{
    error::ApiError,
    key::{Key, Kind, hash},
    scope::Scope,
};

/// One write request to an API server. It has no `Debug`, because it may contain a Secret.
pub struct Write {
    /// What the write is for, such as "claim the host". It goes in logs and conditions.
    pub purpose: &'static str,
    /// The kind of the object to write.
    pub kind: Kind,
    /// The namespace and name of that object.
    pub key: Key,
    /// What to do to it.
    pub op: Op,
    /// Whether the write goes to the workload cluster instead of the management cluster.
    pub is_for_workload: bool,
    /// Whose burst the write is part of, if there is one.
    pub scope: Scope,
}

/// The operation of a [`Write`].
pub enum Op {
    /// Creates this object.
    Create(Value),
    /// A merge patch. It carries the resourceVersion that was read, so it fails on a conflict.
    Patch(Value),
    /// The same, for the status subresource.
    PatchStatus(Value),
    /// Deletes the object.
    Delete {
        /// A precondition, which protects a newer object of the same name.
        uid: String,
    },
    /// Asks for a Pod's eviction, with this Eviction. A disruption budget may refuse it.
    Evict(Value),
}

/// An object that can be written.
pub trait Object: Resource<DynamicType = ()> + Clone + PartialEq + Serialize {}

impl<K: Resource<DynamicType = ()> + Clone + PartialEq + Serialize> Object for K {}

impl Write {
    /// A write that creates `object`.
    pub fn create<K: Object>(purpose: &'static str, object: &K) -> Self {
        Self::new(purpose, object, Op::Create(json!(object)))
    }

    /// A merge patch of what `edit` changes, or `None` if it changes nothing. The patch names only
    /// the fields that differ, so fields that `K` does not model are left alone.
    pub fn patch<K: Object>(
        purpose: &'static str,
        object: &K,
        edit: impl FnOnce(&mut K),
    ) -> Option<Self> {
        let edited = edited(object, edit);
        // The edited one, as a host gets its cluster's label with the claim.
        Some(Self::new(purpose, &edited, Op::Patch(patch(object, &edited)?)))
    }

    /// Like [`Self::patch`], for an `edit` of the status.
    pub fn status<K: Object>(
        purpose: &'static str,
        object: &K,
        edit: impl FnOnce(&mut K),
    ) -> Option<Self> {
        Some(Self::new(purpose, object, Op::PatchStatus(patch(object, &edited(object, edit))?)))
    }

    /// Deletes this object, but never a newer one of the same name. `None` if it is already being
    /// deleted.
    pub fn delete<K: Object>(purpose: &'static str, object: &K) -> Option<Self> {
        let uid = object.meta().uid.clone().unwrap_or_default();
        let live = object.meta().deletion_timestamp.is_none();
        live.then(|| Self::new(purpose, object, Op::Delete { uid }))
    }

    /// Evicts this Pod, but never a newer one of the same name. Without `grace_seconds`, it has its own
    /// grace period.
    pub fn evict(purpose: &'static str, pod: &Pod, grace_seconds: Option<u32>) -> Self {
        let ObjectMeta { name, namespace, uid, .. } = &pod.metadata;
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": {"preconditions": {"uid": uid}, "gracePeriodSeconds": grace_seconds},
        });
        Self::new(purpose, pod, Op::Evict(eviction))
    }

    /// Directs the write to the workload cluster.
    #[must_use]
    pub fn in_workload_cluster(self) -> Self {
        Self { is_for_workload: true, ..self }
    }

    /// The message for logs and conditions when this write has failed with `error`.
    pub fn failure(&self, error: &ApiError) -> String {
        format!("cannot {} ({} {}): {error}", self.purpose, self.kind, self.key.name)
    }

    fn new<K: Object>(purpose: &'static str, object: &K, op: Op) -> Self {
        Self {
            purpose,
            kind: Kind::of::<K>(),
            key: Key::of(object.meta()),
            op,
            is_for_workload: false,
            scope: Scope::of(object.meta()),
        }
    }
}

fn edited<K: Object>(object: &K, edit: impl FnOnce(&mut K)) -> K {
    let mut edited = object.clone();
    edit(&mut edited);
    edited
}

fn patch<K: Object>(object: &K, edited: &K) -> Option<Value> {
    if edited == object {
        return None;
    }
    let mut patch = difference(&json!(object), &json!(edited))?;
    patch["metadata"]["resourceVersion"] = json!(object.meta().resource_version);
    Some(patch)
}

/// A JSON merge patch (RFC 7386). An empty map or list counts as absent, as it does for the API
/// server. Otherwise a patch that only adds one would be sent again on every pass.
fn difference(before: &Value, after: &Value) -> Option<Value> {
    let is_blank = |value: &Value| {
        value.is_null()
            || value.as_object().is_some_and(Map::is_empty)
            || value.as_array().is_some_and(Vec::is_empty)
    };
    if before == after || is_blank(before) && is_blank(after) {
        return None;
    }
    let (Some(old), Some(new)) = (before.as_object(), after.as_object()) else {
        return Some(after.clone());
    };
    let fields = old.keys().chain(new.keys().filter(|field| !old.contains_key(*field)));
    let patch: Map<_, _> = fields
        .filter_map(|field| Some((field.clone(), difference(&before[field], &after[field])?)))
        .collect();
    (!patch.is_empty()).then_some(Value::Object(patch))
}

/// The writes of one pass: independent sequences, each of which stops at its first failure.
#[derive(Default)]
pub struct Plan {
    pub(crate) sequences: Vec<Vec<Write>>,
    /// The hash of the wait that the plan reports, if it does nothing else.
    pub(crate) wait: Option<u64>,
    touched: HashSet<(Kind, Key)>,
}

impl Plan {
    /// A plan with one sequence: these writes, in order.
    pub fn of(writes: impl IntoIterator<Item = Write>) -> Self {
        let mut plan = Self::default();
        plan.add(writes);
        plan
    }

    /// Adds a sequence of writes to be made in order. Returns whether there were any.
    ///
    /// A second write to the same object would conflict with the first. So a sequence is left to
    /// the next pass if an earlier sequence already writes one of its objects.
    pub fn add(&mut self, writes: impl IntoIterator<Item = Write>) -> bool {
        let writes: Vec<_> = writes.into_iter().collect();
        let objects: Vec<_> = writes.iter().map(|it| (it.kind.clone(), it.key.clone())).collect();
        let any = !writes.is_empty();
        if any && !objects.iter().any(|object| self.touched.contains(object)) {
            self.touched.extend(objects);
            self.sequences.push(writes);
        }
        any
    }

    /// Adds a [`Write::patch`]. Returns whether `edit` changes anything.
    pub fn patch<K: Object>(
        &mut self,
        purpose: &'static str,
        object: &K,
        edit: impl FnOnce(&mut K),
    ) -> bool {
        self.add(Write::patch(purpose, object, edit))
    }

    /// Adds a [`Write::create`].
    pub fn create<K: Object>(&mut self, purpose: &'static str, object: &K) {
        self.add([Write::create(purpose, object)]);
    }

    /// With a `wait`, marks the plan as one that only reports it, and so may be postponed: most
    /// waits end in a moment. Two passes must give equal values while the wait is the same.
    #[must_use]
    pub fn reporting(self, wait: Option<impl Hash>) -> Self {
        Self { wait: wait.map(hash), ..self }
    }

    /// Whether the plan has no writes.
    pub fn is_empty(&self) -> bool {
        self.sequences.is_empty()
    }

    /// Every write, in the order in which it was added.
    pub fn writes(&self) -> impl Iterator<Item = &Write> {
        self.sequences.iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use ferrule_api::bmo::BareMetalHost;

    use super::*;

    fn host() -> BareMetalHost {
        serde_json::from_value(json!({
            "metadata": {"name": "h", "resourceVersion": "7", "labels": {"a": "1", "b": "2"}},
            "spec": {"online": true, "image": {"url": "http://images.example/a"}, "raid": {}},
        }))
        .unwrap()
    }

    fn patch(host: &BareMetalHost, edit: impl FnOnce(&mut BareMetalHost)) -> Option<Value> {
        super::patch(host, &edited(host, edit))
    }

    #[test]
    fn a_patch_names_only_what_changed_and_the_version_it_saw() {
        let patch = patch(&host(), |host| {
            host.spec.image = None;
            host.metadata.labels.as_mut().unwrap().remove("a");
        });
        let expected = json!({
            "metadata": {"resourceVersion": "7", "labels": {"a": null}},
            "spec": {"image": null},
        });
        assert_eq!(patch, Some(expected));
    }

    #[test]
    fn an_edit_that_changes_nothing_is_no_write() {
        assert_eq!(patch(&host(), |host| host.spec.online = true), None);
        assert_eq!(patch(&host(), |host| host.metadata.finalizers = Some(vec![])), None);
    }

    #[test]
    fn a_plan_writes_each_object_once() {
        let mut plan = Plan::default();
        assert!(plan.patch("first", &host(), |host| host.spec.online = false));
        assert!(plan.patch("second", &host(), |host| host.spec.image = None));
        assert_eq!(plan.writes().map(|write| write.purpose).collect::<Vec<_>>(), ["first"]);
    }
}
