//! Has a spec that was written in v1beta1 read back as it was written.
//!
//! Conversion drops empty values and respells others. To `kubectl` and GitOps tools that looks like
//! an edit, which they would undo for ever. So the difference is stored in an annotation.

use std::{collections::HashMap, slice, sync::LazyLock};

use json_patch::{Patch, PatchOperation};
use serde_json::{Value, json};

use crate::{
    ConversionError, convert, convert_text, names::annotation::V1BETA1_SPELLING, v1beta1, v1beta2,
};

/// An eighth of what an object's annotations may hold. A longer difference is not stored.
const MAX_BYTES: usize = 32 << 10;

/// Like [`convert_text`], for the API server.
pub fn convert_as_written(object: &str, api_version: &str) -> Result<String, ConversionError> {
    let is_going_up = api_version.ends_with(v1beta2::VERSION);
    let converted = convert_text(object, api_version)?;
    if !is_going_up && !object.contains(V1BETA1_SPELLING) {
        return Ok(converted);
    }
    let parse = |text| serde_json::from_str::<Value>(text).map_err(ConversionError::Read);
    let mut converted = parse(&converted)?;
    if is_going_up {
        note(&parse(object)?, &mut converted);
    } else {
        restore(&mut converted);
    }
    Ok(converted.to_string())
}

fn note(written: &Value, stored: &mut Value) {
    if written["apiVersion"] == stored["apiVersion"] {
        return;
    }
    take(stored);
    let Some(read) = as_read(written).filter(|_| written["spec"].is_object()) else { return };
    let mut patch = json_patch::diff(&read, &written["spec"]);
    // It always reads as the opposite of `cloudProviderEnabled`, which is the one that has effect.
    patch.0.retain(|step| !step.path().as_str().ends_with("/noCloudProvider"));
    let text = json!(patch).to_string();
    if !patch.is_empty() && text.len() <= MAX_BYTES {
        stored["metadata"]["annotations"][V1BETA1_SPELLING] = text.into();
    }
}

/// Anyone can edit the annotation, and the spec in v1beta2. So it counts only if it changes no meaning.
fn restore(object: &mut Value) {
    let Some(patch) = take(object).filter(|text| text.len() <= MAX_BYTES) else { return };
    let Some(read) = as_read(object) else { return };
    let mut written = object.clone();
    written["spec"] = read.clone();
    for step in serde_json::from_str::<Patch>(&patch).unwrap_or_default().iter() {
        // A copy could double the object with each step.
        if !matches!(step, PatchOperation::Copy(_)) {
            _ = json_patch::patch(&mut written["spec"], slice::from_ref(step));
        }
    }
    if as_read(&written) == Some(read) {
        *object = written;
    }
}

fn take(object: &mut Value) -> Option<String> {
    let metadata = object.get_mut("metadata")?.as_object_mut()?;
    let annotations = metadata.get_mut("annotations")?.as_object_mut()?;
    let text = annotations.remove(V1BETA1_SPELLING)?;
    if annotations.is_empty() {
        metadata.remove("annotations");
    }
    text.as_str().map(str::to_owned)
}

/// The spec of a v1beta1 object once it has been stored, given v1beta2's defaults, and converted back.
fn as_read(object: &Value) -> Option<Value> {
    static SCHEMAS: LazyLock<HashMap<String, Value>> = LazyLock::new(|| {
        let kinds = crate::crds().into_iter().map(|crd| crd.spec.names.kind);
        let newer = api_version(v1beta2::VERSION);
        kinds.filter_map(|kind| Some((kind.clone(), crate::json_schema(&newer, &kind)?))).collect()
    });
    let mut stored = convert(object.clone(), &api_version(v1beta2::VERSION)).ok()?;
    fill(&mut stored, SCHEMAS.get(object["kind"].as_str()?)?);
    Some(convert(stored, &api_version(v1beta1::VERSION)).ok()?["spec"].take())
}

fn api_version(version: &str) -> String {
    format!("{}/{version}", v1beta2::GROUP)
}

fn fill(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, &schema["items"])),
        Value::Object(fields) => {
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = field.get("default") {
                    fields.entry(name).or_insert_with(|| default.clone());
                }
                fields.get_mut(name).into_iter().for_each(|child| fill(child, field));
            }
        }
        _ => {}
    }
}
