//! What inspection finds.

use serde_json::{Value, json};

use crate::sim::object::Object;

const DETAILS: &str = "inspect.metal3.io/hardwaredetails";

/// The hardware to add to the host's status: none if it has some, or wants no inspection.
pub fn inspect(host: &Value, recorded: Option<&Value>) -> Result<Option<Value>, String> {
    if host["status"]["hardware"].is_object() {
        return Ok(None);
    }
    if let Some(details) = host.annotation(DETAILS) {
        let parsed = serde_json::from_str::<serde_json::Map<_, _>>(details);
        let details = parsed
            .map_err(|error| format!("the annotation {DETAILS} is not a JSON object: {error}"))?;
        return Ok(Some(details).filter(|details| !details.is_empty()).map(Value::Object));
    }
    if let Some(hardware) = recorded.and_then(|record| record["spec"]["hardware"].as_object()) {
        return Ok((!hardware.is_empty()).then(|| hardware.clone().into()));
    }
    let disabled = host.annotation("inspect.metal3.io") == Some("disabled")
        || host["spec"]["inspectionMode"] == "disabled";
    Ok((!disabled).then(|| invent(host)))
}

fn invent(host: &Value) -> Value {
    let boot = match host.text("/spec/bootMACAddress") {
        "" => mac_from_uid(host.uid()),
        given => given.to_lowercase(),
    };
    // Changing the first octet keeps it apart from the boot addresses of hosts numbered in the last.
    let (first, rest) = boot.split_once(':').unwrap_or_default();
    let second = format!("{:02x}:{rest}", u8::from_str_radix(first, 16).unwrap_or_default() ^ 0x02);
    json!({
        "hostname": hostname(host),
        "cpu": {"arch": "x86_64", "count": 16},
        "ramMebibytes": 65536,
        "nics": [{"name": "eno1", "mac": boot, "pxe": true}, {"name": "eno2", "mac": second}],
    })
}

fn mac_from_uid(uid: &str) -> String {
    let digits = format!("{:0<10}", uid.replace(|digit: char| !digit.is_ascii_hexdigit(), ""));
    (0..5).fold("06".into(), |mac, octet| format!("{mac}:{}", &digits[2 * octet..2 * octet + 2]))
}

/// Unique across namespaces, whose Nodes share one API server, and short enough for a label.
fn hostname(host: &Value) -> String {
    let name = format!("{}.{}", host.name(), host.namespace());
    if name.len() <= 63 { name } else { format!("host-{}", host.uid()) }
}
