//! Each rule's cases. The end-to-end tests show that the API server applies them.

#![cfg(test)]

mod creates;
mod defaults;
mod in_use;
mod updates;

use ferrule_admission::{Request, Verdict, validate};
use serde_json::{Value, json};

const OLDER: &str = "infrastructure.cluster.x-k8s.io/v1beta1";

/// An object `ns/x` in the stored version, with a spec in YAML.
fn object(kind: &str, spec: &str) -> Value {
    let version = if kind.starts_with("IP") {
        "ipam.metal3.io/v1alpha1"
    } else {
        "infrastructure.cluster.x-k8s.io/v1beta2"
    };
    let metadata = json!({"namespace": "ns", "name": "x"});
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": yaml(spec)})
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(&format!("{{{text}}}")).unwrap()
}

/// `object` with a merge patch in YAML.
fn with(object: &Value, patch: &str) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, &yaml(patch));
    object
}

fn older(object: &Value) -> Value {
    with(object, &format!("apiVersion: {OLDER}"))
}

fn judge(object: &Value, old: Option<&Value>) -> Verdict {
    validate(&Request { object, old, dry_run: false, pools: &[] })
}

/// The fields at fault without their `spec.`, separated by spaces.
fn blamed(object: &Value, old: Option<&Value>) -> String {
    let faults = judge(object, old).faults;
    faults.iter().map(|it| it.field.trim_start_matches("spec.")).collect::<Vec<_>>().join(" ")
}
