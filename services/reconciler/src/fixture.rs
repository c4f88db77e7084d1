//! Objects and caches for table tests of the decisions. No API server is involved.

use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    cache::{Cache, View},
    engine::{Key, Op, Pass, Plan},
};

pub const INFRA: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
pub const CAPI: &str = "cluster.x-k8s.io/v1beta2";
pub const IPAM: &str = "ipam.metal3.io/v1alpha1";
pub const CAPI_IPAM: &str = "ipam.cluster.x-k8s.io/v1beta2";

/// The time at which every table test takes place.
pub const NOW: &str = "2031-04-05T12:00:00Z";

pub fn now() -> Timestamp {
    NOW.parse().unwrap()
}

/// An object in the namespace `ns`, with the UID `<kind>-<name>`.
pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    let metadata = json!({"namespace": "ns", "name": name, "uid": format!("{kind}-{name}"), "resourceVersion": "1"});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

/// An ownerRef to such an object.
pub fn owner(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": format!("{kind}-{name}")})
}

/// A patch that marks an object as being deleted.
pub fn deleting() -> Value {
    json!({"metadata": {"deletionTimestamp": NOW}})
}

/// An available host.
pub fn host(name: &str) -> Value {
    let host = object("metal3.io/v1alpha1", "BareMetalHost", name);
    merged(host, &json!({"status": {"provisioning": {"state": "available"}}}))
}

pub fn claimed_host(name: &str, machine: &str) -> Value {
    let consumer =
        json!({"apiVersion": INFRA, "kind": "Metal3Machine", "name": machine, "namespace": "ns"});
    merged(host(name), &json!({"spec": {"consumerRef": consumer}}))
}

/// Applies a JSON merge patch.
pub fn merged(mut base: Value, patch: &Value) -> Value {
    let Some(fields) = patch.as_object() else { return patch.clone() };
    if !base.is_object() {
        base = json!({});
    }
    let target = base.as_object_mut().unwrap();
    for (name, value) in fields {
        let old = target.remove(name).unwrap_or_default();
        if !value.is_null() {
            target.insert(name.clone(), merged(old, value));
        }
    }
    base
}

pub fn parsed<K: DeserializeOwned>(base: Value, patch: &Value) -> K {
    serde_json::from_value(merged(base, patch)).unwrap()
}

pub fn pass(name: &str) -> Pass {
    Pass::new(Key::new("ns", name), true, Arc::default())
}

/// Caches that hold the given objects.
pub struct World(Cache);

impl World {
    pub fn new(objects: impl IntoIterator<Item = Value>) -> Self {
        let cache = Cache::default();
        objects.into_iter().for_each(|object| cache.load(&object));
        Self(cache)
    }

    pub fn view<'a>(&'a self, pass: &'a Pass) -> View<'a> {
        View { cache: &self.0, pass }
    }
}

pub fn purposes(plan: &Plan) -> Vec<&'static str> {
    plan.writes().map(|write| write.purpose).collect()
}

/// The object or patch that the plan sends for this purpose.
pub fn body<'a>(plan: &'a Plan, purpose: &str) -> &'a Value {
    match plan.writes().find(|write| write.purpose == purpose).map(|write| &write.op) {
        Some(Op::Create(body) | Op::Patch(body) | Op::PatchStatus(body)) => body,
        _ => panic!("nothing is sent to {purpose}, only to {:?}", purposes(plan)),
    }
}
