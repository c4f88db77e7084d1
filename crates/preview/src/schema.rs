//! Checks an object against its kind's schema, as the API server would, but with line numbers.

mod foreign;
mod suggest;

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    rc::Rc,
};

use regex::Regex;
use serde_json::{Map, Value as Schema, json};

pub(crate) use self::suggest::{did_you_mean, nearest};
use crate::yaml::{Entry, Node, Value};

/// A line, and what is wrong on it.
pub(crate) type Fault = (usize, String);

/// Keeps the schemas and patterns that it has needed.
#[derive(Default)]
pub(crate) struct Checker {
    schemas: HashMap<(String, String), Rc<Schema>>,
    views: HashMap<(String, String), Option<Schema>>,
    patterns: HashMap<String, Option<Regex>>,
    faults: Vec<Fault>,
}

impl Checker {
    /// Every fault of an object, by line, and what only looks like one.
    pub(crate) fn check(
        &mut self,
        api_version: &str,
        kind: &str,
        object: &Node,
    ) -> (Vec<Fault>, Vec<Fault>) {
        let key = (api_version.to_owned(), kind.to_owned());
        let view =
            self.views.entry(key.clone()).or_insert_with(|| foreign::view(api_version, kind));
        let found = view.as_ref().map(|view| foreign::check(object, view)).unwrap_or_default();
        let schema = self.schemas.entry(key).or_insert_with(|| schema(api_version, kind).into());
        let schema = Rc::clone(schema);
        self.faults = found.faults;
        self.node("", object.line, object, &schema);
        let mut faults = std::mem::take(&mut self.faults);
        faults.sort_by_key(|(line, _)| *line);
        (faults, found.doubts)
    }

    fn fault(&mut self, path: &str, line: usize, problem: impl AsRef<str>) {
        self.faults.push((line, format!("{path}: {}", problem.as_ref())));
    }

    fn node(&mut self, path: &str, line: usize, node: &Node, schema: &Schema) {
        let problem = match (&node.value, schema["type"].as_str()) {
            (Value::Map(entries), Some("object") | None) => {
                return self.object(path, line, node, entries, schema);
            }
            (Value::List(items), Some("array") | None) => {
                return self.list(path, line, items, schema);
            }
            (Value::Text(text), Some("string")) => self.text_problem(text, schema),
            (Value::Number(number), Some("integer")) if number.is_i64() => {
                number.as_i64().and_then(|number| range_problem(number, schema))
            }
            (Value::Bool(_), Some("boolean")) | (_, None) => None,
            (found, Some(expected)) => Some(type_problem(expected, found)),
        };
        if let Some(problem) = problem {
            self.fault(path, line, problem);
        }
    }

    fn object(&mut self, path: &str, line: usize, node: &Node, entries: &[Entry], schema: &Schema) {
        let child =
            |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        let fields = schema["properties"].as_object();
        let is_closed = schema.get("additionalProperties").is_none();
        let mut meant = Vec::new();
        for Entry { key, line, repeats, node } in entries {
            if let Some(first) = repeats {
                self.fault(&child(key), *line, format!("is already set on line {first}"));
            }
            let field = fields.and_then(|fields| fields.get(&**key));
            if let (None, Some(fields), true) = (field, fields, is_closed) {
                let (name, advice) = suggest::field(key, fields);
                meant.extend(name);
                self.fault(&child(key), *line, format!("unknown field; {advice}"));
            } else if !matches!(node.value, Value::Null) {
                self.node(
                    &child(key),
                    *line,
                    node,
                    field.unwrap_or(&schema["additionalProperties"]),
                );
            }
        }
        for name in texts(&schema["required"]) {
            let has_default = schema["properties"][name].get("default").is_some();
            if node.get(name).is_none() && !has_default && !meant.contains(&name) {
                self.fault(&child(name), line, "is required");
            }
        }
    }

    fn list(&mut self, path: &str, line: usize, items: &[Node], schema: &Schema) {
        if let Some(most) = schema["maxItems"].as_u64().filter(|&most| items.len() as u64 > most) {
            self.fault(path, line, format!("has {} entries; at most {most} fit", items.len()));
        }
        let key = schema["x-kubernetes-list-map-keys"][0].as_str();
        let is_set = schema["x-kubernetes-list-type"] == "set";
        let mut seen = HashMap::new();
        for (i, item) in items.iter().enumerate() {
            let path = format!("{path}[{i}]");
            self.node(&path, item.line, item, &schema["items"]);
            let identity = if is_set { Some(item) } else { key.and_then(|key| item.get(key)) };
            if let Some(text) = identity.and_then(Node::text)
                && let Some(first) = seen.insert(text, item.line)
            {
                self.fault(
                    &path,
                    item.line,
                    format!("{} is already listed on line {first}", quoted(text)),
                );
            }
        }
    }

    fn text_problem(&mut self, text: &str, schema: &Schema) -> Option<String> {
        let length = text.chars().count() as u64;
        let allowed: Vec<_> = texts(&schema["enum"]).collect();
        let format = schema["format"].as_str().or(schema.get("anyOf").map(|_| "ip"));
        let problem = if !allowed.is_empty() && !allowed.contains(&text) {
            let named: Vec<_> = allowed.into_iter().filter(|name| !name.is_empty()).collect();
            format!("is not one of {}", named.join(", "))
        } else if let Some(expected) = format.and_then(|format| format_problem(text, format)) {
            format!("is not {expected}")
        } else if schema["minLength"].as_u64().is_some_and(|least| length < least) {
            "is too short".to_owned()
        } else if let Some(most) = schema["maxLength"].as_u64().filter(|&most| length > most) {
            format!("is longer than {most} characters")
        } else {
            let pattern = schema["pattern"].as_str()?;
            let regex =
                self.patterns.entry(pattern.into()).or_insert_with(|| Regex::new(pattern).ok());
            (!regex.as_ref()?.is_match(text)).then(|| format!("does not match {pattern}"))?
        };
        Some(format!("{} {problem}", quoted(text)))
    }
}

fn schema(api_version: &str, kind: &str) -> Schema {
    let open = || json!({"type": "object", "additionalProperties": {}});
    // Of another project's kind, only the metadata has rules that are known in full.
    let mut schema = ferrule_api::json_schema(api_version, kind).unwrap_or_else(open);
    let (any, text) = (json!({}), json!({"type": "string"}));
    let table = json!({"type": "object", "additionalProperties": text});
    let mut metadata = Map::new();
    for (schema, names) in [
        (&json!({"type": "string", "format": "name"}), "name"),
        (&text, "generateName namespace"),
        (&table, "labels annotations"),
        (&any, "uid resourceVersion generation selfLink ownerReferences finalizers managedFields"),
        (&any, "creationTimestamp deletionTimestamp deletionGracePeriodSeconds"),
    ] {
        metadata.extend(names.split(' ').map(|name| (name.to_owned(), schema.clone())));
    }
    let fields = &mut schema["properties"];
    fields["metadata"] = json!({"type": "object", "properties": metadata, "required": ["name"]});
    // A status is some controller's work, perhaps of another version, and is never applied.
    for name in ["apiVersion", "kind", "status"] {
        fields[name] = any.clone();
    }
    schema["required"] = texts(&schema["required"]).chain(["metadata"]).collect();
    schema
}

fn texts(list: &Schema) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Schema::as_str)
}

fn range_problem(number: i64, schema: &Schema) -> Option<String> {
    let is_narrow = schema["format"] == "int32";
    let least = schema["minimum"].as_i64().or(is_narrow.then_some(i32::MIN.into()));
    let most = schema["maximum"].as_i64().or(is_narrow.then_some(i32::MAX.into()));
    match (least, most) {
        (Some(least), _) if number < least => Some(format!("{number} is less than {least}")),
        (_, Some(most)) if number > most => Some(format!("{number} is more than {most}")),
        _ => None,
    }
}

/// What `text` should have been, if it is not of `format`.
fn format_problem(text: &str, format: &str) -> Option<&'static str> {
    let (is_valid, expected) = match format {
        "name" => (is_name(text), "a name: use a-z, 0-9, and - or . between them"),
        "ip" => (text.parse::<IpAddr>().is_ok(), "an IP address"),
        "ipv4" => (text.parse::<Ipv4Addr>().is_ok(), "an IPv4 address"),
        "ipv6" => (text.parse::<Ipv6Addr>().is_ok(), "an IPv6 address"),
        "cidr" => (text.parse::<ipnet::IpNet>().is_ok(), "an address with a prefix length"),
        _ => return None,
    };
    (!is_valid).then_some(expected)
}

fn is_name(text: &str) -> bool {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    text.split('.').all(|part| {
        !part.is_empty() && part.trim_matches('-') == part && part.bytes().all(is_allowed)
    })
}

fn type_problem(expected: &str, found: &Value) -> String {
    let (expected, advice) = match (expected, found) {
        ("string", Value::Bool(_) | Value::Number(_)) => ("a string", "; put it in quotes"),
        ("string", _) => ("a string", ""),
        ("integer", _) => ("an integer", ""),
        ("boolean", _) => ("true or false", ""),
        ("array", _) => ("a list", ""),
        ("object", _) => ("a mapping", ""),
        (other, _) => (other, ""),
    };
    let found = match found {
        Value::Null => "nothing".to_owned(),
        Value::Bool(value) => format!("the boolean {value}"),
        Value::Number(number) => format!("the number {number}"),
        Value::Text(text) => format!("the string {}", quoted(text)),
        Value::List(_) => "a list".to_owned(),
        Value::Map(_) => "a mapping".to_owned(),
    };
    format!("expected {expected}, found {found}{advice}")
}

fn quoted(text: &str) -> String {
    let head = &text[..text.floor_char_boundary(80)];
    format!("{head:?}{}", if head.len() < text.len() { "..." } else { "" })
}
