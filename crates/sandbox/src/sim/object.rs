//! Reading objects as JSON, and describing writes to them.

use serde_json::{Value, json};

use crate::kind::Kind;

/// Names an object. The namespace is empty for kinds that have none.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self {
            kind,
            namespace: if kind.namespaced { namespace.into() } else { String::new() },
            name: name.into(),
        }
    }

    pub fn of(object: &Value) -> Option<Self> {
        Some(Self::new(Kind::of(object)?, object.namespace(), object.name()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub key: Key,
    pub change: Change,
}

/// Patches are JSON merge patches. They and deletions hold only for the object that was seen.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Create(Value),
    Patch(Value),
    PatchStatus(Value),
    Delete { uid: String },
}

/// Creates `object`, which needs no `apiVersion` or `kind`.
pub fn create(kind: Kind, mut object: Value) -> Write {
    object["apiVersion"] = kind.api_version.into();
    object["kind"] = kind.name.into();
    Write { key: Key::new(kind, object.namespace(), object.name()), change: Change::Create(object) }
}

pub trait Object {
    /// The string at a JSON pointer, empty if there is none.
    fn text(&self, pointer: &str) -> &str;
    /// Whether the value at a JSON pointer is `true`.
    fn flag(&self, pointer: &str) -> bool;
    /// The list at a JSON pointer, empty if there is none.
    fn list(&self, pointer: &str) -> &[Value];
    fn annotation(&self, key: &str) -> Option<&str>;
    /// An ownerRef to this object.
    fn as_owner(&self, controller: bool) -> Value;
    /// The write that makes the object agree with a merge patch, unless it does already.
    fn patch(&self, patch: Value) -> Option<Write>;
    /// Likewise for a merge patch of what is under `status`.
    fn patch_status(&self, status: Value) -> Option<Write>;
    /// The write that deletes the object, unless that is under way.
    fn delete(&self) -> Option<Write>;

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    fn is_deleting(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    /// Whether the hold annotation lists `what`.
    fn holds(&self, what: &str) -> bool {
        self.annotation(super::HOLD)
            .is_some_and(|list| list.split(',').any(|item| item.trim() == what))
    }
}

impl Object for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn flag(&self, pointer: &str) -> bool {
        self.pointer(pointer).is_some_and(|value| value == true)
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn as_owner(&self, controller: bool) -> Value {
        let mut owner = json!({"apiVersion": self["apiVersion"], "kind": self["kind"], "name": self.name(), "uid": self.uid()});
        if controller {
            owner["controller"] = true.into();
            owner["blockOwnerDeletion"] = true.into();
        }
        owner
    }

    fn patch(&self, patch: Value) -> Option<Write> {
        guarded(self, patch, Change::Patch)
    }

    fn patch_status(&self, status: Value) -> Option<Write> {
        guarded(self, Value::from_iter([("status", status)]), Change::PatchStatus)
    }

    fn delete(&self) -> Option<Write> {
        let key = Key::of(self).filter(|_| !self.is_deleting())?;
        Some(Write { key, change: Change::Delete { uid: self.uid().into() } })
    }
}

fn guarded(object: &Value, mut patch: Value, change: fn(Value) -> Change) -> Option<Write> {
    if agrees(object, &patch) {
        return None;
    }
    patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
    Some(Write { key: Key::of(object)?, change: change(patch) })
}

/// Whether a merge patch would change nothing. The API server stores an empty list as none.
fn agrees(value: &Value, patch: &Value) -> bool {
    match patch {
        Value::Object(fields) => fields.iter().all(|(key, patch)| agrees(&value[key], patch)),
        Value::Array(items) if items.is_empty() && value.is_null() => true,
        _ => value == patch,
    }
}
