//! Constraints that fields attach to their schemas with `#[schemars(transform = ...)]`.

use schemars::{Schema, SchemaGenerator, json_schema, transform::transform_subschemas};
use serde_json::{Value, json};

pub(crate) const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
pub(crate) const DNS_SUBDOMAIN: &str =
    r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
pub(crate) const KIND: &str = "^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$";
pub(crate) const INTERFACE_NAME: &str = "^[a-zA-Z][a-zA-Z0-9._-]*$";
/// The shape of an address, a CIDR or `first-last`. The IPAM service parses the addresses.
pub(crate) const ADDRESS_SPAN: &str = "^[0-9a-fA-F:.]+(/[0-9]{1,3}| *- *[0-9a-fA-F:.]+)?$";
/// Refuses two spellings that the API server's address formats admit: `010.0.0.1`, which some
/// programs read as octal, and `::ffff:192.0.2.1`, which passes for either family.
const ADDRESS: &str = r"([0-9a-fA-F:]+|(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){3})";

/// A list whose entries are unique in `key`, and are merged by it under server-side apply.
pub(crate) fn keyed(key: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| {
        schema.insert("x-kubernetes-list-type".into(), json!("map"));
        schema.insert("x-kubernetes-list-map-keys".into(), json!([key]));
    }
}

/// A list without repeats.
pub(crate) fn set(schema: &mut Schema) {
    schema.insert("x-kubernetes-list-type".into(), json!("set"));
}

/// An object that server-side apply replaces as a whole.
pub(crate) fn atomic(schema: &mut Schema) {
    schema.insert("x-kubernetes-map-type".into(), json!("atomic"));
}

/// An address of either family, or a list or map of them.
pub(crate) fn ip(schema: &mut Schema) {
    if schema.get("items").or(schema.get("additionalProperties")).is_some() {
        transform_subschemas(&mut ip, schema);
    } else {
        schema.insert("anyOf".into(), json!([{"format": "ipv4"}, {"format": "ipv6"}]));
        schema.insert("pattern".into(), json!(format!("^{ADDRESS}$")));
    }
}

/// An address with a prefix length.
pub(crate) fn cidr(schema: &mut Schema) {
    schema.insert("format".into(), json!("cidr"));
    schema.insert("pattern".into(), json!(format!("^{ADDRESS}/[0-9]+$")));
}

/// Limits every address and prefix length below this schema to IPv4.
pub(crate) fn ipv4_only(schema: &mut Schema) {
    if schema.remove("anyOf").is_some() {
        schema.insert("format".into(), json!("ipv4"));
    }
    if let Some(maximum) = schema.pointer_mut("/properties/prefix/maximum") {
        *maximum = json!(32);
    }
    transform_subschemas(&mut ipv4_only, schema);
}

/// Limits every address below this schema to IPv6.
pub(crate) fn ipv6_only(schema: &mut Schema) {
    if schema.remove("anyOf").is_some() {
        schema.insert("format".into(), json!("ipv6"));
    }
    transform_subschemas(&mut ipv6_only, schema);
}

/// Fits a type that both versions share to v1beta1, which has fewer limits, and whose clients
/// send `""` for what they leave unset.
pub(crate) fn v1beta1(schema: &mut Schema) {
    for limit in ["minLength", "minimum", "x-kubernetes-list-type", "x-kubernetes-list-map-keys"] {
        schema.remove(limit);
    }
    // Addresses, interface names and slots are as strict in both versions.
    let pattern = schema.get("pattern").and_then(Value::as_str);
    let is_pool_name = matches!(pattern, Some(DNS_SUBDOMAIN | KIND));
    if pattern.is_none() || is_pool_name {
        schema.remove("pattern");
        schema.remove("maxLength");
    }
    for source in ["fromAnnotation", "fromPoolAnnotation"] {
        let path = format!("/properties/{source}/properties/object/enum");
        if let Some(Value::Array(values)) = schema.pointer_mut(&path) {
            values.push(json!(""));
        }
    }
    transform_subschemas(&mut v1beta1, schema);
}

/// An endpoint whose port has no upper bound, as in v1beta1.
pub(crate) fn any_port(schema: &mut Schema) {
    if let Some(Value::Object(port)) = schema.pointer_mut("/properties/port") {
        port.remove("maximum");
    }
}

/// An enum that also admits `""`.
pub(crate) fn or_blank(schema: &mut Schema) {
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.push(json!(""));
    }
}

/// A map whose values are of any JSON type.
pub(crate) fn any_map(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "additionalProperties": any(generator)})
}

/// A value of any JSON type.
pub(crate) fn any(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}

/// A list of standard conditions.
pub(crate) fn conditions(_: &mut SchemaGenerator) -> Schema {
    let mut schema = json_schema!({
        "type": "array",
        "maxItems": 32,
        "items": {
            "type": "object",
            "required": ["type", "status", "reason", "message", "lastTransitionTime"],
            "properties": {
                "type": {"description": "What is reported on.", "type": "string", "maxLength": 316},
                "status": {
                    "description": "Whether it holds.",
                    "type": "string",
                    "enum": ["True", "False", "Unknown"],
                },
                "reason": {
                    "description": "The cause, as one CamelCase word.",
                    "type": "string",
                    "minLength": 1,
                    "maxLength": 1024,
                    "pattern": "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$",
                },
                "message": {
                    "description": "The cause, for people. May be empty.",
                    "type": "string",
                    "maxLength": 32768,
                },
                "lastTransitionTime": {
                    "description": "When the status last changed.",
                    "type": "string",
                    "format": "date-time",
                },
                "observedGeneration": {
                    "description": "The generation of the object that was judged.",
                    "type": "integer",
                    "format": "int64",
                    "minimum": 0,
                },
            },
        },
    });
    keyed("type")(&mut schema);
    schema
}
