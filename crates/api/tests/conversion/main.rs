//! Conversion between v1beta1 and v1beta2.

#![cfg(test)]

mod arbitrary;
mod examples;
mod round_trip;
mod spelling;

use ferrule_api::ConversionError;
use serde_json::Value;

const OLD: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
const NEW: &str = "infrastructure.cluster.x-k8s.io/v1beta2";

/// Converts the object both as a tree and as text, and requires one outcome.
fn convert(object: Value, api_version: &str) -> Result<Value, ConversionError> {
    let as_text = ferrule_api::convert_text(&object.to_string(), api_version);
    let as_text = as_text.map(|text| serde_json::from_str::<Value>(&text).unwrap());
    let as_tree = ferrule_api::convert(object, api_version);
    let [one, other] = [&as_text, &as_tree].map(|it| it.as_ref().map_err(ToString::to_string));
    assert_eq!(one, other);
    as_tree
}
