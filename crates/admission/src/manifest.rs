//! The parts that every admission manifest shares.

use ferrule_api::names::{self, label, webhook};
use serde_json::{Value, json};

pub(crate) fn configuration(kind: &str, name: &str, field: &str, content: &Value) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": name, "labels": {label::PROVIDER: names::INFRASTRUCTURE_PROVIDER}},
        field: content,
    })
}

pub(crate) fn webhook(name: &str, path: &str, rules: &Value) -> Value {
    json!({
        "name": name,
        "admissionReviewVersions": ["v1", "v1beta1"],
        "clientConfig": {
            "service": {"namespace": webhook::NAMESPACE, "name": webhook::SERVICE, "path": path},
        },
        "failurePolicy": "Fail",
        "matchPolicy": "Equivalent",
        "sideEffects": "None",
        "rules": rules,
    })
}
