//! AdmissionReviews and ConversionReviews. Their v1 and v1beta1 have one shape, so an answer just
//! repeats the version that asked.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrule_admission::{Phase, Request, defaults, validate};
use ferrule_api::ipam::IPPool;
use ferrule_service::error_chain;
use kube::{Resource, core::Status};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::{Value, json, value::RawValue};

use crate::engine::Raw;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<R> {
    api_version: String,
    kind: String,
    request: R,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Admission {
    uid: String,
    operation: String,
    namespace: Option<String>,
    dry_run: Option<bool>,
    #[serde(default)]
    object: Object,
    old_object: Option<Object>,
}

#[derive(Deserialize)]
struct Conversion<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
}

#[derive(Default)]
struct Object(Value);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let object = <&RawValue>::deserialize(deserializer)?;
        trimmed(object, |text| serde_json::from_str(text)).map(Self).map_err(D::Error::custom)
    }
}

/// Reads an object without its `managedFields`, which would take longer to parse than all the rest.
/// No rule reads them, and after a conversion the API server puts back its own.
fn trimmed<T>(object: &RawValue, read: impl FnOnce(&str) -> T) -> T {
    // What is no object is left for `read` to refuse.
    read(<Raw>::new(object.get()).as_ref().map_or(object.get(), Raw::json))
}

/// Answers an AdmissionReview. `pools` gives those of a namespace.
pub fn admit(
    phase: Phase,
    body: &[u8],
    pools: impl FnOnce(&str) -> Vec<Arc<IPPool>>,
) -> serde_json::Result<String> {
    let Review::<Admission> { api_version, kind, request } = serde_json::from_slice(body)?;
    let mut response = json!({"uid": request.uid, "allowed": true});
    match (request.operation.as_str(), phase) {
        ("CREATE" | "UPDATE", Phase::Mutate) => mutate(&request.object.0, &mut response),
        ("CREATE" | "UPDATE", Phase::Validate) => judge(request, pools, &mut response),
        _ => {}
    }
    Ok(json!({"apiVersion": api_version, "kind": kind, "response": response}).to_string())
}

fn mutate(object: &Value, response: &mut Value) {
    let patch = defaults(object);
    if !patch.is_empty() {
        response["patchType"] = json!("JSONPatch");
        response["patch"] = json!(BASE64_STANDARD.encode(json!(patch).to_string()));
    }
}

fn judge(request: Admission, pools: impl FnOnce(&str) -> Vec<Arc<IPPool>>, response: &mut Value) {
    let Admission { object: Object(mut object), old_object, namespace, dry_run, .. } = request;
    let namespace = namespace.unwrap_or_default();
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.entry("namespace").or_insert_with(|| json!(namespace));
    }
    let text = |path| object.pointer(path).and_then(Value::as_str).unwrap_or_default();
    let pools = if text("/kind") == IPPool::kind(&()) { pools(&namespace) } else { Vec::new() };
    let (old, dry_run) = (old_object.as_ref().map(|it| &it.0), dry_run == Some(true));
    let verdict = validate(&Request { object: &object, old, dry_run, pools: &pools });

    let group = text("/apiVersion").split('/').next().unwrap_or_default();
    if let Some(status) = verdict.refusal(group, text("/kind"), text("/metadata/name")) {
        response["allowed"] = json!(false);
        response["status"] = json!(status);
    }
    if !verdict.warnings.is_empty() {
        response["warnings"] = json!(verdict.warnings);
    }
}

/// Answers a ConversionReview. The protocol has no way to fail one object alone.
pub fn convert(body: &[u8]) -> serde_json::Result<String> {
    let Review::<Conversion> { api_version, kind, request } = serde_json::from_slice(body)?;
    let converted = request.objects.iter().map(|object| {
        trimmed(object, |text| ferrule_api::convert_text(text, &request.desired_api_version))
            .map_err(|error| format!("{}: {}", name_of(object), error_chain(&error)))
    });
    let (result, objects) = match converted.collect::<Result<Vec<_>, _>>() {
        Ok(objects) => (Status::success(), objects.join(",")),
        Err(message) => (Status::failure(&message, "Invalid"), String::new()),
    };
    // As text, since the objects are. To have serde take them would mean parsing them again.
    let [api_version, kind, uid] = [api_version, kind, request.uid].map(Value::String);
    let result = json!(result);
    Ok(format!(
        r#"{{"apiVersion":{api_version},"kind":{kind},"response":{{"uid":{uid},"result":{result},"convertedObjects":[{objects}]}}}}"#
    ))
}

fn name_of(object: &RawValue) -> Value {
    json!(<Raw>::new(object.get()).ok().and_then(|it| it.meta().name.clone()))
}
