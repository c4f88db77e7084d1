//! Finds misspelt fields in other projects' kinds, of which Ferrule knows only what it reads.

use serde_json::{Map, Value as Schema, json};

use super::{Fault, nearest, suggest};
use crate::yaml::{Entry, Node};

/// The rest of a host's fields, where all are known: the schema's place, and their names.
const HOST_FIELDS: [(&str, &str); 5] = [
    (
        "/properties/spec",
        "bootMode description firmware hardwareProfile networkInterfaces \
         preprovisioningNetworkDataName taints",
    ),
    ("/properties/spec/properties/bmc", "disableCertificateVerification"),
    ("/properties/spec/properties/consumerRef", "fieldPath resourceVersion uid"),
    ("/properties/spec/properties/customDeploy", ""),
    ("/properties/spec/properties/image", "ociAuthSecretName"),
];
/// Marks a schema that has every field of the other project's.
const COMPLETE: &str = "x-complete";

#[derive(Default)]
pub(super) struct Found {
    pub(super) faults: Vec<Fault>,
    /// Fields that are like none that is known. A later release of their project may have them.
    pub(super) doubts: Vec<Fault>,
}

/// What is known of a kind's fields, unless it is Ferrule's own.
pub(super) fn view(api_version: &str, kind: &str) -> Option<Schema> {
    let mut view = ferrule_api::view_schema(api_version, kind)?;
    view[COMPLETE] = json!(true);
    view["properties"].as_object_mut()?.entry("status").or_insert(json!({}));
    for (place, names) in HOST_FIELDS.iter().filter(|_| kind == "BareMetalHost") {
        let part = view.pointer_mut(place)?;
        part[COMPLETE] = json!(true);
        let fields = part["properties"].as_object_mut()?;
        for name in names.split_whitespace() {
            fields.entry(name).or_insert(json!({}));
        }
    }
    Some(view)
}

pub(super) fn check(object: &Node, view: &Schema) -> Found {
    let mut found = Found::default();
    found.visit("", object, view, &Schema::Null);
    found
}

impl Found {
    fn visit(&mut self, path: &str, node: &Node, schema: &Schema, parent: &Schema) {
        for (i, item) in node.items().unwrap_or_default().iter().enumerate() {
            self.visit(&format!("{path}[{i}]"), item, &schema["items"], &Schema::Null);
        }
        let Some(fields) = schema["properties"].as_object() else { return };
        for Entry { key, line, node, .. } in node.entries().unwrap_or_default() {
            let path = if path.is_empty() { key.to_string() } else { format!("{path}.{key}") };
            let (list, advice) = match fields.get(&**key) {
                Some(field) => {
                    self.visit(&path, node, field, schema);
                    continue;
                }
                None if schema[COMPLETE] != true => match slip(key, fields) {
                    Some(name) => (&mut self.faults, format!("did you mean {name}?")),
                    None => continue,
                },
                None => match (suggest::field(key, fields), parent["properties"].get(&**key)) {
                    ((Some(_), advice), _) => (&mut self.faults, advice),
                    (_, Some(_)) => (&mut self.faults, "it belongs one level up".to_owned()),
                    ((None, advice), None) => (&mut self.doubts, advice),
                },
            };
            list.push((*line, format!("{path}: unknown field; {advice}")));
        }
    }
}

/// The field that `key` is too like to be another one.
fn slip<'a>(key: &str, fields: &'a Map<String, Schema>) -> Option<&'a str> {
    nearest(key, fields.keys().map(String::as_str), (key.len() / 5).min(2))
}
