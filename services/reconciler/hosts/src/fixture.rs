//! Objects and caches for table tests.

pub use ferrule_fixtures::*;
use serde_json::Value;

/// Caches that hold these objects.
pub fn world(objects: impl IntoIterator<Item = Value>) -> World {
    World::new(|cache| crate::register::<Machine>(cache, |_| None), objects)
}

/// Any kind will do as a consumer.
pub type Machine = k8s_openapi::api::core::v1::ConfigMap;

pub fn machine(name: &str) -> Value {
    object("v1", "ConfigMap", name)
}

pub fn host_of(name: &str, machine: &str) -> Value {
    let consumer = serde_json::json!({"apiVersion": "v1", "kind": "ConfigMap", "name": machine});
    merged(host(name), &serde_json::json!({"spec": {"consumerRef": consumer}}))
}
