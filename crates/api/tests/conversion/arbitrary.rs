//! Generates objects from their schemas, so that a new field is tested without being listed.

use proptest::{collection, option, prelude::*, sample::select};
use serde_json::{Value, json};

/// Objects of a kind, with no empty values but those that a field's type makes meaningful.
pub fn object(api_version: &'static str, kind: &'static str) -> impl Strategy<Value = Value> {
    let schema = ferrule_api::json_schema(api_version, kind).unwrap();
    (value("", &schema), any::<bool>()).prop_map(move |(mut object, annotated)| {
        object["apiVersion"] = json!(api_version);
        object["kind"] = json!(kind);
        object["metadata"] = json!({"name": "x", "labels": {"a": "b"}});
        if annotated {
            object["metadata"]["annotations"] = json!({"c": "d"});
        }
        object
    })
}

fn value(name: &str, schema: &Value) -> BoxedStrategy<Value> {
    if let Some(values) = schema["enum"].as_array() {
        return select(values.iter().filter(|it| *it != "").cloned().collect::<Vec<_>>()).boxed();
    }
    match schema["type"].as_str() {
        Some("object") if schema["properties"].is_object() => fields(schema),
        Some("object") => {
            let values = value(name, &schema["additionalProperties"]);
            collection::btree_map("[a-z]{8}", values, 1..3).prop_map(|map| json!(map)).boxed()
        }
        Some("array") => {
            collection::vec(value(name, &schema["items"]), 1..3).prop_map(Value::Array).boxed()
        }
        Some("boolean") => any::<bool>().prop_map(Value::Bool).boxed(),
        Some("integer") => prop_oneof![0..3, any::<i32>()].prop_map(Value::from).boxed(),
        Some(_) if schema["format"] == "date-time" => Just(json!("2030-01-02T03:04:05Z")).boxed(),
        Some(_) if name == "timeout" => {
            "([1-9]h[1-5]?[0-9]m)?[1-5]?[0-9]s".prop_map(Value::from).boxed()
        }
        // Long enough that names in a list do not collide, also while shrinking.
        Some(_) => "[a-z]{8}".prop_map(Value::from).no_shrink().boxed(),
        None => select(vec![json!(100), json!("fast"), json!(false), json!({"a": [1.5]})]).boxed(),
    }
}

fn fields(schema: &Value) -> BoxedStrategy<Value> {
    let field = |(name, child): (&String, &Value)| {
        let required = schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let (key, value) = (name.clone(), value(name, child));
        let value = if required {
            value.prop_map(Some).boxed()
        } else {
            option::weighted(0.75, value).boxed()
        };
        value.prop_map(move |value| Some((key.clone(), value?)))
    };
    let fields: Vec<_> = schema["properties"].as_object().unwrap().iter().map(field).collect();
    fields.prop_map(|fields| fields.into_iter().flatten().collect()).boxed()
}
