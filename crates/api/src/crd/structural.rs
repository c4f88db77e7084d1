//! Turns a type's JSON Schema into the structural form that the API server demands.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

pub(super) fn of<K: JsonSchema>() -> Value {
    let mut schema = SchemaSettings::draft07()
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        })
        .with_transform(RecursiveTransform(tidy))
        .into_generator()
        .into_root_schema_for::<K>()
        .to_value();
    let properties = &mut schema["properties"];
    properties["apiVersion"] = json!({"type": "string", "description": "The group and version."});
    properties["kind"] = json!({"type": "string", "description": "The kind."});
    properties["metadata"] = json!({"type": "object"});
    schema
}

fn tidy(schema: &mut Schema) {
    schema.remove("title");
    // The API server drops nulls before it validates, so an `Option` is just an optional field.
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null").cloned()
    {
        schema.insert("type".into(), only);
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
