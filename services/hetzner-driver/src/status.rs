//! A host's status, as the baremetal operator would write it.

use ferrule_api::names::annotation;
use ferrule_controller::{Meta, Write};
use serde_json::{Value, json};

use crate::{
    host::Host,
    record::{Record, State},
};

const MAX_MESSAGE_BYTES: usize = 2048;

/// What a person should know of.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// With the image, the disks or the install. The reconciler counts these, and passes corrections on.
    Provisioning(String),
    /// With anything else.
    Other(String),
}

/// The write that shows the record's state. A fault stays for as long as that state.
pub fn show_state(host: &Host, record: &Record) -> Option<Write> {
    Write::status("update the status", host, |it| {
        let is_same = it.status["provisioning"]["state"] == json!(record.state);
        let mut status = if it.status.is_object() { it.status.clone() } else { json!({}) };
        if !is_same {
            set_fault(&mut status, None);
        }
        let is_deployed = matches!(record.state, State::Provisioned | State::Deprovisioning);
        let mut provisioning = json!({"ID": record.server.to_string(), "state": record.state});
        // The reconciler takes a host that has these for one that may run.
        for (field, wanted) in
            [("image", json!(host.spec.image)), ("customDeploy", json!(host.spec.custom_deploy))]
        {
            let shown =
                Some(&status["provisioning"][field]).filter(|it| !it.is_null()).unwrap_or(&wanted);
            if is_deployed && !shown.is_null() {
                provisioning[field] = shown.clone();
            }
        }
        status["provisioning"] = provisioning;
        // It cannot be held off, so it is taken to run.
        status["poweredOn"] = json!(true);
        status["errorCount"] = json!(record.failures);
        status["provisioningFailCount"] = json!(record.failures);
        if let Some(hardware) = &record.hardware {
            status["hardware"] = json!(hardware);
        }
        set_operational_status(&mut status, host);
        it.status = status;
    })
}

/// The write that shows this fault, or none.
pub fn show_fault(host: &Host, fault: Option<&Fault>) -> Option<Write> {
    Write::status("report a fault", host, |it| {
        if !it.status.is_object() {
            let provisioning = json!({"ID": "", "state": State::Unmanaged});
            it.status = json!({"provisioning": provisioning, "poweredOn": false, "errorCount": 0, "provisioningFailCount": 0});
        }
        set_fault(&mut it.status, fault);
        set_operational_status(&mut it.status, host);
    })
}

fn set_fault(status: &mut Value, fault: Option<&Fault>) {
    let (kind, message) = match (fault, status["provisioning"]["state"].as_str()) {
        (None, _) => (None, ""),
        (Some(Fault::Provisioning(it)), _) => (Some("provisioning error"), &**it),
        (Some(Fault::Other(it)), Some("unmanaged" | "registering")) => {
            (Some("registration error"), &**it)
        }
        (Some(Fault::Other(it)), Some("inspecting")) => (Some("inspection error"), &**it),
        (Some(Fault::Other(it)), _) => (Some("power management error"), &**it),
    };
    let message =
        message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].replace(char::is_control, " ");
    status["errorMessage"] = message.into();
    match (kind, status.as_object_mut()) {
        (Some(kind), Some(fields)) => drop(fields.insert("errorType".into(), kind.into())),
        (None, Some(fields)) => drop(fields.remove("errorType")),
        (_, None) => {}
    }
}

fn set_operational_status(status: &mut Value, host: &Host) {
    status["operationalStatus"] = json!(match status.get("errorType") {
        _ if host.has_annotation(annotation::HOST_DETACHED) => "detached",
        Some(_) => "error",
        None => "OK",
    });
}
