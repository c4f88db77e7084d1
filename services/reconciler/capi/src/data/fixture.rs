//! The object chain of machine `m`, for table tests. Each link takes patches.

use ferrule_api::names::{annotation, finalizer, label};
use serde_json::{Value, json};

use crate::fixture::{CAPI, INFRA, IPAM, claimed_host, merged, object, owner};

pub fn owned_by(kind: &str, name: &str) -> Value {
    json!({"metadata": {"ownerReferences": [owner(INFRA, kind, name)]}})
}

pub use crate::fixture::{annotated, finalizers, with};

/// A patch that makes an earlier object of this name the owner.
pub fn owned_by_earlier(kind: &str, name: &str) -> Value {
    let owner = merged(owner(INFRA, kind, name), &json!({"uid": "earlier"}));
    json!({"metadata": {"ownerReferences": [owner]}})
}

pub fn ownerless() -> Value {
    json!({"metadata": {"ownerReferences": null}})
}

/// A patch that labels an object as made for this machine.
pub fn made_for(machine: &str) -> Value {
    json!({"metadata": {"labels": {label::MACHINE: machine}}})
}

/// The template `t`, which has only networkData.
pub fn template() -> Value {
    merged(object(INFRA, "Metal3DataTemplate", "t"), &json!({"spec": {"networkData": {}}}))
}

pub fn metal3_machine(patches: &[&Value]) -> Value {
    let metadata = json!({"ownerReferences": [owner(CAPI, "Machine", "m")]});
    let own = json!({"metadata": metadata, "spec": {}});
    let machine =
        with(object(INFRA, "Metal3Machine", "m"), &[&own, &annotated(annotation::HOST, "ns/h")]);
    with(machine, patches)
}

/// The host `h`, provisioned for this machine.
pub fn running(machine: &str) -> Value {
    merged(
        claimed_host("h", machine),
        &json!({"status": {"provisioning": {"state": "provisioned"}}}),
    )
}

pub fn data_claim(patches: &[&Value]) -> Value {
    let spec = json!({"spec": {"template": {"name": "t"}}});
    let guarded = finalizers(&[finalizer::MACHINE, finalizer::DATA_CLAIM]);
    with(with(object(INFRA, "Metal3DataClaim", "m"), &[&spec, &guarded]), patches)
}

/// The Metal3Data `t-0`.
pub fn data(patches: &[&Value]) -> Value {
    let named = |name| json!({"name": name, "namespace": "ns"});
    let spec = json!({"spec": {"index": 0, "template": named("t"), "claim": named("m"), "networkData": named("m-networkdata")}});
    let guarded = finalizers(&[finalizer::DATA_CLAIM, finalizer::DATA]);
    let owned = owned_by("Metal3DataClaim", "m");
    with(with(object(INFRA, "Metal3Data", "t-0"), &[&spec, &guarded, &owned]), patches)
}

/// The IPClaim `t-0-p`.
pub fn ip_claim(patches: &[&Value]) -> Value {
    let spec = json!({"spec": {"pool": {"name": "p"}}});
    let guarded = finalizers(&[finalizer::DATA, finalizer::IP_CLAIM]);
    let owned = owned_by("Metal3Data", "t-0");
    with(with(object(IPAM, "IPClaim", "t-0-p"), &[&spec, &guarded, &owned]), patches)
}
