//! Finds where one schema refuses, prunes or defaults what another does not.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use regex::Regex;
use serde_json::{Value, json};

use crate::list;

const OCTETS: &[&str] = &["0", "9", "10", "199", "249", "255", "256", "010"];
const IPV6: &[&str] = &[
    "::",
    "::1",
    "2001:db8::",
    "2001:DB8::05",
    "1:2:3:4:5:6:7::",
    "::2:3:4:5:6:7:8",
    "2001:0db8:0:0:0:0:0:FFFF",
    "::ffff:192.0.2.1",
    "1::2::3",
];

pub fn compare(path: &str, ours: &Value, theirs: &Value, faults: &mut Vec<String>) {
    let Some(keywords) = ours.as_object() else { return faults.push(format!("{path}: missing")) };
    let takes_anything = |it: &Value| it["x-kubernetes-preserve-unknown-fields"] == true;
    if takes_anything(ours) && ours["type"].is_null() {
        return;
    }
    if takes_anything(theirs) || ours["type"] != theirs["type"] {
        faults.push(format!("{path}: type"));
    }
    if ours["default"] != theirs["default"] && !is_new_default(path, theirs) {
        faults.push(format!("{path}: default"));
    }
    let narrower = keywords.keys().filter(|keyword| !is_as_wide(keyword, ours, theirs));
    faults.extend(narrower.map(|keyword| format!("{path}: {keyword}")));

    for (name, child) in theirs["properties"].as_object().into_iter().flatten() {
        compare(&format!("{path}.{name}"), &ours["properties"][name], child, faults);
    }
    for key in ["items", "additionalProperties"].into_iter().filter(|key| theirs[key].is_object()) {
        compare(&format!("{path}[]"), &ours[key], &theirs[key], faults);
    }
}

/// v1beta1 defaults a pool's group and kind itself, where CAPM3 leaves that to v1beta2.
fn is_new_default(path: &str, theirs: &Value) -> bool {
    let field = path.rsplit('.').next();
    path.contains("/v1beta1 ")
        && theirs["default"].is_null()
        && matches!(field, Some("apiGroup" | "kind"))
}

fn is_as_wide(keyword: &str, ours: &Value, theirs: &Value) -> bool {
    let (our, their) = (&ours[keyword], &theirs[keyword]);
    let bounds = our.as_f64().zip(their.as_f64());
    let subset = |a: &Value, b: &Value| list(a).iter().all(|item| list(b).contains(item));
    match keyword {
        "description" | "type" | "default" | "properties" | "items" => true,
        "additionalProperties" => their.is_object(),
        "required" => subset(our, their),
        "enum" => their.is_array() && subset(their, our),
        "minimum" | "minLength" | "minItems" => bounds.is_some_and(|(our, their)| our <= their),
        "maximum" | "maxLength" | "maxItems" => bounds.is_some_and(|(our, their)| our >= their),
        // Where no width is published, numbers still have to fit that of the stored version.
        "format" if ours["type"] == "integer" => our == their || their.is_null(),
        "format" | "pattern" | "anyOf" => our == their || takes_the_same_addresses(ours, theirs),
        _ => our == their,
    }
}

/// Patterns cannot be compared in general, so the address patterns are compared on samples.
fn takes_the_same_addresses(ours: &Value, theirs: &Value) -> bool {
    let pattern = |schema: &Value| Regex::new(schema["pattern"].as_str().unwrap_or("")).unwrap();
    let (our_pattern, their_pattern) = (pattern(ours), pattern(theirs));
    let formats =
        if ours["anyOf"].is_array() { list(&ours["anyOf"]) } else { std::slice::from_ref(ours) };
    let ipv4 = OCTETS.iter().map(|octet| format!("{octet}.0.2.{octet}"));
    let addresses = ipv4.chain(IPV6.iter().map(ToString::to_string));
    let mut samples = addresses
        .flat_map(|address| ["", "/0", "/32", "/128"].map(|suffix| format!("{address}{suffix}")))
        .filter(|sample| their_pattern.is_match(sample))
        .peekable();
    samples.peek().is_some()
        && samples.all(|sample| {
            our_pattern.is_match(&sample)
                && formats.iter().any(|it| has_format(&sample, &it["format"]))
        })
}

/// A model of the API server's formats, which are no stricter than these parsers.
fn has_format(text: &str, format: &Value) -> bool {
    match format.as_str() {
        Some("ipv4") => text.parse::<Ipv4Addr>().is_ok(),
        Some("ipv6") => text.parse::<Ipv6Addr>().is_ok(),
        Some("cidr") => text.split_once('/').is_some_and(|(ip, _)| ip.parse::<IpAddr>().is_ok()),
        _ => false,
    }
}

#[test]
fn each_way_of_being_narrower_is_found() {
    for (ours, theirs) in [
        (json!({}), json!({"properties": {"a": {}}})),
        (json!({"required": ["a"]}), json!({})),
        (json!({"enum": ["a"]}), json!({"enum": ["a", "b"]})),
        (json!({"items": {"maximum": 1}}), json!({"items": {"maximum": 2}})),
        (json!({"minLength": 1}), json!({})),
        (json!({}), json!({"default": 1})),
        (
            json!({"type": "object"}),
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
        ),
        (json!({"x-kubernetes-list-type": "set"}), json!({})),
        (json!({"format": "ipv4"}), json!({"pattern": "^[0-9.:]+$"})),
        (json!({"pattern": "^a$"}), json!({"pattern": "^[ab]$"})),
    ] {
        let mut faults = Vec::new();
        compare("", &ours, &theirs, &mut faults);
        assert_eq!(faults.len(), 1, "{ours} against {theirs}");
    }
}
