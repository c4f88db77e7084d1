//! Objects and caches for table tests.

pub use ferrule_fixtures::*;
use serde_json::{Value, json};

pub const API: &str = "machine.openshift.io/v1beta1";

pub fn world(objects: impl IntoIterator<Item = Value>) -> World {
    World::new(crate::register, objects)
}

/// Machine `m`, with its finalizer and a valid spec.
pub fn machine() -> Value {
    let value =
        json!({"customDeploy": {"method": "install_coreos"}, "userData": {"name": "ignition"}});
    let finalizers = finalizers(&[ferrule_api::openshift::names::FINALIZER]);
    with(
        object(API, "Machine", "m"),
        &[&finalizers, &json!({"spec": {"providerSpec": {"value": value}}})],
    )
}

/// Host `h` in this state, which names Machine `m`.
pub fn its_host(state: &str) -> Value {
    let consumer = json!({"apiVersion": API, "kind": "Machine", "name": "m", "namespace": "ns"});
    let status = json!({"provisioning": {"state": state}, "poweredOn": true});
    merged(host("h"), &json!({"spec": {"consumerRef": consumer, "online": true}, "status": status}))
}
