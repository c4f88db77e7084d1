//! Generates the page of fields from the CRDs.

use serde_json::{Value, json};

const INTRODUCTION: &str = "\
# Fields

Every field of Ferrule's kinds, in the version that is stored. `kubectl explain` shows the same \
descriptions. [API versions and admission](admission.md) says how `v1beta1` differs, and has the \
defaults and rules that a schema cannot express. [Conditions](conditions.md) lists the entries of \
`status.conditions`.

A required field is required only if the object that contains it is present.
";

const HEADER: &str = "| Field | Type | Constraints | Description |\n|---|---|---|---|\n";

const BOUNDS: [(&str, &str); 6] = [
    ("minimum", "at least"),
    ("maximum", "at most"),
    ("minLength", "min. length"),
    ("maxLength", "max. length"),
    ("minItems", "min. entries"),
    ("maxItems", "max. entries"),
];

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn literal(value: &Value) -> String {
    match value.as_str() {
        Some(word) if !word.is_empty() => format!("`{word}`"),
        _ => format!("`{value}`"),
    }
}

fn type_of(schema: &Value) -> String {
    match text(&schema["type"]) {
        "array" => format!("list of {}", type_of(&schema["items"])),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        "" if schema["x-kubernetes-int-or-string"] == true => "integer or string".into(),
        "" => "any".into(),
        other => other.into(),
    }
}

fn constraints(schema: &Value, is_required: bool) -> String {
    let values: Vec<_> = list(&schema["enum"]).iter().map(literal).collect();
    let general = [
        is_required.then(|| "required".to_owned()),
        schema.get("default").map(|value| format!("default {}", literal(value))),
        (!values.is_empty()).then(|| format!("one of {}", values.join(", "))),
    ];
    let bounds = BOUNDS.map(|(key, words)| Some(format!("{words} {}", schema[key].as_f64()?)));
    general.into_iter().chain(bounds).flatten().collect::<Vec<_>>().join("; ")
}

/// A description as one table cell, in which `<name>` is no HTML tag.
fn cell(description: &Value) -> String {
    let line = text(description).replace('\n', " ").replace('|', "\\|");
    let escape = |(index, part): (usize, &str)| {
        if index.is_multiple_of(2) { part.replace('<', "&lt;") } else { part.to_owned() }
    };
    line.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}

/// Adds a row for each field below `path`.
fn add_rows(path: &str, schema: &Value, rows: &mut Vec<String>) {
    if let Some(items) = schema.get("items") {
        return add_rows(&format!("{path}[]"), items, rows);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        let constraints = constraints(field, list(&schema["required"]).contains(&json!(name)));
        let (type_, description) = (type_of(field), cell(&field["description"]));
        rows.push(format!("| `{path}` | {type_} | {constraints} | {description} |\n"));
        // Conditions have Kubernetes' usual fields.
        if name != "conditions" {
            add_rows(&path, field, rows);
        }
    }
}

fn section(crd: &Value) -> String {
    let version = list(&crd["versions"]).iter().find(|it| it["storage"] == true).unwrap();
    let schema = &version["schema"]["openAPIV3Schema"];
    let mut rows = Vec::new();
    for part in ["spec", "status"] {
        add_rows(part, &schema["properties"][part], &mut rows);
    }
    let [kind, group, version] = [&crd["names"]["kind"], &crd["group"], &version["name"]].map(text);
    let (description, rows) = (cell(&schema["description"]), rows.concat());
    format!("\n## {kind}\n\n`{group}/{version}`. {description}\n\n{HEADER}{rows}")
}

#[test]
fn the_generated_page_is_current() {
    let sections = ferrule_api::crds().into_iter().map(|crd| {
        let mut spec = json!(crd.spec);
        spec.sort_all_objects();
        section(&spec)
    });
    let page: String = [INTRODUCTION.to_owned()].into_iter().chain(sections).collect();
    crate::assert_current("docs/reference/fields.md", &page);
}
