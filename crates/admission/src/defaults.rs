//! The defaults that a schema cannot give, because they depend on other fields.

use ferrule_api::{
    v1beta1,
    v1beta2::{RemediationStrategy, RemediationType},
};
use serde::Serialize;
use serde_json::{Value, json};

/// A JSON patch operation that sets one field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "op", rename = "add")]
pub struct Addition {
    path: String,
    value: Value,
}

/// The JSON patch that gives `object` its defaults. It touches no other field.
pub fn defaults(object: &Value) -> Vec<Addition> {
    if !object["metadata"]["deletionTimestamp"].is_null() {
        return Vec::new();
    }
    let mut draft = Draft { object: object.clone(), patch: Vec::new() };
    match object["kind"].as_str() {
        Some("Metal3Cluster") => cluster(&mut draft),
        Some("Metal3RemediationTemplate") => remediation_template(&mut draft),
        _ => {}
    }
    draft.patch
}

fn cluster(draft: &mut Draft) {
    // An endpoint that is still to come brings its own port.
    if !draft.is_blank("/spec/controlPlaneEndpoint/host") {
        draft.fill("/spec/controlPlaneEndpoint/port", json!(ferrule_api::Endpoint::DEFAULT_PORT));
    }
    // Conversion derives it from v1beta1's opposite.
    if draft.is_blank("/spec/noCloudProvider") {
        draft.fill("/spec/cloudProviderEnabled", json!(false));
    }
}

fn remediation_template(draft: &mut Draft) {
    let unset = RemediationStrategy::default();
    let at = |field| format!("/spec/template/spec/strategy/{field}");
    draft.fill(&at("type"), json!(RemediationType::Reboot));
    if draft.get(&at("retryLimit")).as_i64().is_none_or(|limit| limit < 1) {
        draft.set(&at("retryLimit"), json!(unset.retry_limit()));
    }
    let seconds = unset.timeout_seconds();
    if draft.get("/apiVersion").as_str().is_some_and(|it| it.ends_with(v1beta1::VERSION)) {
        draft.fill(&at("timeout"), json!(format!("{seconds}s")));
    } else {
        draft.fill(&at("timeoutSeconds"), json!(seconds));
    }
}

/// An object, and the patch that has been applied to it so far.
struct Draft {
    object: Value,
    patch: Vec<Addition>,
}

impl Draft {
    fn get(&self, path: &str) -> &Value {
        self.object.pointer(path).unwrap_or(&Value::Null)
    }

    /// Go clients send `""` and 0 for what they leave unset.
    fn is_blank(&self, path: &str) -> bool {
        let value = self.get(path);
        value.is_null() || value == "" || value == 0
    }

    fn fill(&mut self, path: &str, value: Value) {
        if self.is_blank(path) {
            self.set(path, value);
        }
    }

    /// Adds missing parents. One that is no object is left for the schema to refuse.
    fn set(&mut self, path: &str, value: Value) {
        let Some((parent, key)) = path.rsplit_once('/') else { return };
        if self.get(parent).is_null() {
            self.set(parent, json!({}));
        }
        if let Some(Value::Object(fields)) = self.object.pointer_mut(parent) {
            fields.insert(key.into(), value.clone());
            self.patch.push(Addition { path: path.into(), value });
        }
    }
}
