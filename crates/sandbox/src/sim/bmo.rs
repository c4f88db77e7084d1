//! The baremetal operator: a host's states, its hardware and its power. No BMC is ever dialled.

mod broken;
mod hardware;
mod power;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use super::Simulator;
use super::object::{Object, Write, create};
use super::world::View;
use crate::kind::{self, Kind};

const PAUSED: &str = "baremetalhost.metal3.io/paused";
const DETACHED: &str = "baremetalhost.metal3.io/detached";
const SAVED_STATUS: &str = "baremetalhost.metal3.io/status";
const INSPECT: &str = "inspect.metal3.io";
/// Makes provisioning fail, with the value as the message.
const FAIL: &str = "ferrule.io/sim-fail";

const INSPECTION_ERROR: &str = "inspection error";
const PROVISIONING_ERROR: &str = "provisioning error";

pub struct Bmo;

impl Simulator for Bmo {
    const USER: &'static str = "simulated-bmo";
    const SUBJECTS: &'static [Kind] = &[kind::HOST];
    const READS: &'static [Kind] = &[kind::HARDWARE_DATA, kind::SECRET];

    fn decide(&self, host: &Value, view: &View) -> Option<Write> {
        let has_a_driver = host["metadata"]["labels"].get("ferrule.io/driver").is_some();
        if has_a_driver || host.annotation(PAUSED).is_some() {
            return None;
        }
        let recorded = view.get(kind::HARDWARE_DATA, host.namespace(), host.name());
        if state(host).is_empty() {
            return host.patch_status(first_status(host, recorded));
        }
        if host.annotation(SAVED_STATUS).is_some() {
            return host.patch(json!({"metadata": {"annotations": {SAVED_STATUS: null}}}));
        }
        if host.annotation(DETACHED).is_some() {
            return host.patch_status(json!({"operationalStatus": "detached"}));
        }
        if host.text("/status/operationalStatus") == "detached" {
            let status = if host.text("/status/errorMessage").is_empty() { "OK" } else { "error" };
            return host.patch_status(json!({"operationalStatus": status}));
        }
        if state(host) == "inspecting" && wants_inspection(host) {
            return host.patch(json!({"metadata": {"annotations": {INSPECT: null}}}));
        }
        power::decide(host)
            .or_else(|| record_hardware(host, recorded))
            .or_else(|| host.patch_status(next_status(host, recorded, view)?))
    }
}

fn state(host: &Value) -> &str {
    host.text("/status/provisioning/state")
}

fn wants_inspection(host: &Value) -> bool {
    host.annotation(INSPECT).is_some_and(|request| request != "disabled")
}

/// The fields that the schema requires, under whatever the user wrote or a move saved.
fn first_status(host: &Value, recorded: Option<&Value>) -> Value {
    let mut status = json!({
        "errorCount": 0,
        "errorMessage": "",
        "operationalStatus": "OK",
        "poweredOn": false,
        "provisioning": {"ID": host.uid()},
        "provisioningFailCount": 0,
    });
    let saved =
        host.annotation(SAVED_STATUS).and_then(|text| serde_json::from_str::<Value>(text).ok());
    if let Some(saved) = saved.filter(Value::is_object) {
        json_patch::merge(&mut status, &saved);
        if let Some(recorded) = recorded {
            status["hardware"] = recorded["spec"]["hardware"].clone();
        }
    }
    if host["status"].is_object() {
        json_patch::merge(&mut status, &host["status"]);
    }
    if status.text("/provisioning/state").is_empty() {
        json_patch::merge(&mut status, &enter("registering"));
    }
    status
}

fn record_hardware(host: &Value, recorded: Option<&Value>) -> Option<Write> {
    let hardware = &host["status"]["hardware"];
    (recorded.is_none() && hardware.is_object() && !host.is_deleting()).then(|| {
        let metadata =
            json!({"name": host.name(), "namespace": host.namespace(), "ownerReferences": [host.as_owner(true)]});
        create(kind::HARDWARE_DATA, json!({"metadata": metadata, "spec": {"hardware": hardware}}))
    })
}

/// The state machine: a patch of the status, or none where the host rests.
fn next_status(host: &Value, recorded: Option<&Value>, view: &View) -> Option<Value> {
    let state = state(host);
    // An error that the user wrote stays, and so does a host that is not yet enrolled.
    let stuck = !host.text("/status/errorMessage").is_empty()
        && host.text("/status/errorType") != INSPECTION_ERROR;
    let (external, wanted) =
        (host.flag("/spec/externallyProvisioned"), deployment(&host["spec"]) != ("", ""));
    let next = match state {
        "provisioning" if wanted && host.annotation(FAIL).is_some() => {
            let message = host.annotation(FAIL).filter(|message| !message.is_empty());
            return Some(failure(PROVISIONING_ERROR, message.unwrap_or("simulated failure")));
        }
        _ if host.holds(state) || power::is_interrupted(host) => return None,
        "registering" | "inspecting" if stuck => return None,
        "registering" => enter("inspecting"),
        // The record is written before the host moves on, so that an available host has one.
        "inspecting" => match hardware::inspect(host, recorded) {
            Ok(Some(hardware)) => return Some(json!({"hardware": hardware})),
            Ok(None) if external => enter("externally provisioned"),
            Ok(None) => enter("available"),
            Err(message) => return Some(failure(INSPECTION_ERROR, &message)),
        },
        "available" | "ready" if external => enter("externally provisioned"),
        "available" | "ready" if wants_inspection(host) => enter("inspecting"),
        "available" | "ready" if !wanted => return broken::reset(host),
        "available" | "ready" if host.flag("/spec/online") => enter("provisioning"),
        "provisioning" if wanted => match (missing_secret(host, view), broken::cause(host)) {
            (Some(message), _) => return Some(failure(PROVISIONING_ERROR, &message)),
            (None, Some(message)) if host.text("/status/errorMessage").is_empty() => {
                return Some(broken::count(host, failure(PROVISIONING_ERROR, message)));
            }
            (None, Some(_)) => broken::may_retry(host).then(|| enter("deprovisioning"))?,
            (None, None) => provisioned(host),
        },
        "provisioned" if wanted && !is_replaced(host) => return None,
        "externally provisioned" if external => return None,
        "externally provisioned" if wanted => provisioned(host),
        "provisioning" | "provisioned" | "externally provisioned" => enter("deprovisioning"),
        "deprovisioning" => {
            json!({"provisioning": {"state": "available", "image": null, "customDeploy": null}})
        }
        _ => return None,
    };
    Some(without_own_error(host, next))
}

fn enter(state: &str) -> Value {
    json!({"provisioning": {"state": state}})
}

fn provisioned(host: &Value) -> Value {
    let spec = &host["spec"];
    let provisioning = json!({"state": "provisioned", "image": spec["image"], "customDeploy": spec["customDeploy"]});
    json!({"provisioning": provisioning, "provisioningFailCount": 0})
}

/// The image URL and the deploy method, from a host's `spec` or `status.provisioning`.
fn deployment(part: &Value) -> (&str, &str) {
    (part.text("/image/url"), part.text("/customDeploy/method"))
}

fn is_replaced(host: &Value) -> bool {
    let running = deployment(&host["status"]["provisioning"]);
    running != ("", "") && running != deployment(&host["spec"])
}

fn missing_secret(host: &Value, view: &View) -> Option<String> {
    ["userData", "metaData", "networkData"].into_iter().find_map(|field| {
        let name = host["spec"][field]["name"].as_str().filter(|name| !name.is_empty())?;
        let missing = view.get(kind::SECRET, host.namespace(), name).is_none();
        missing.then(|| format!("the {field} Secret {}/{name} does not exist", host.namespace()))
    })
}

fn failure(error_type: &str, message: &str) -> Value {
    json!({"errorType": error_type, "errorMessage": message, "errorCount": 1, "operationalStatus": "error"})
}

/// Leaving a state ends the error that belongs to it.
fn without_own_error(host: &Value, mut status: Value) -> Value {
    let error = (state(host), host.text("/status/errorType"));
    if matches!(error, ("inspecting", INSPECTION_ERROR) | ("provisioning", PROVISIONING_ERROR)) {
        status["errorType"] = Value::Null;
        status["errorMessage"] = "".into();
        status["errorCount"] = 0.into();
        status["operationalStatus"] = "OK".into();
    }
    status
}
