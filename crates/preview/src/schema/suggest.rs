//! The right name for a wrong one.

use serde_json::{Map, Value};

/// Fields that v1beta2 renamed: the old name, the new one, and what else changed.
const RENAMED: [(&str, &str, &str); 7] = [
    ("format", "diskFormat", ""),
    ("noCloudProvider", "cloudProviderEnabled", ", which means the opposite"),
    ("ipAddressesFromIPPool", "ipAddressesFromPool", ""),
    ("prefixesFromIPPool", "prefixesFromPool", ""),
    ("gatewaysFromIPPool", "gatewaysFromPool", ""),
    ("dnsServersFromIPPool", "dnsServersFromPool", ""),
    ("timeout", "timeoutSeconds", ", with the value in another form"),
];

/// The field that `wrong` most likely stands for, and advice in words.
pub(super) fn field<'a>(wrong: &str, fields: &'a Map<String, Value>) -> (Option<&'a str>, String) {
    let names = || fields.keys().map(String::as_str);
    for (old, new, change) in RENAMED {
        for (given, version, right) in [(old, "v1beta2", new), (new, "v1beta1", old)] {
            if let Some(name) = names().find(|&name| wrong == given && name == right) {
                return (Some(name), format!("in {version} it is {name}{change}"));
            }
        }
    }
    if wrong == "templateReference" {
        return (None, "v1beta2 has dropped it".to_owned());
    }
    let below = fields.iter().find(|(_, schema)| schema["properties"].get(wrong).is_some());
    match (nearest(wrong, names(), 1), below, nearest(wrong, names(), (wrong.len() / 2).min(8))) {
        (None, Some((parent, _)), _) => (Some(parent), format!("it belongs under {parent}")),
        (_, _, Some(name)) => (Some(name), format!("did you mean {name}?")),
        _ => (None, format!("the fields here are {}", names().collect::<Vec<_>>().join(", "))),
    }
}

/// The name that is fewest edits from `wrong`, whatever their case, if that is at most `edits`.
pub(crate) fn nearest<'a>(
    wrong: &str,
    names: impl IntoIterator<Item = &'a str>,
    edits: usize,
) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let close = names.into_iter().filter(|name| name.len().abs_diff(wrong.len()) <= edits);
    let scored = close.map(|name| (strsim::osa_distance(&wrong, &name.to_lowercase()), name));
    scored.min().filter(|(distance, _)| *distance <= edits).map(|(_, name)| name)
}

/// `; did you mean X?`, or nothing if no name is near.
pub(crate) fn did_you_mean<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let near = nearest(wrong, names, (wrong.len() / 3).clamp(1, 3));
    near.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}
