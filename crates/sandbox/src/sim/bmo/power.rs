//! A host's power, which follows `spec.online` and the reboot annotations.

use serde_json::{Value, json};

use super::state;
use crate::sim::object::{Object, Write};

/// Alone, it asks for one power cycle. With `/suffix`, it keeps the host off for as long as it is there.
const REBOOT: &str = "reboot.metal3.io";
/// Keeps `status.poweredOn` as it is, like a BMC that ignores its orders.
pub const HOLD_POWER: &str = "ferrule.io/sim-hold-power";

pub fn decide(host: &Value) -> Option<Write> {
    if host.annotation(HOLD_POWER).is_some() {
        return None;
    }
    let always_on = host.flag("/spec/disablePowerOff");
    let cycled = always_on || !host.flag("/status/poweredOn");
    if cycled && reboots(host).any(|key| key == REBOOT) {
        return host.patch(json!({"metadata": {"annotations": {REBOOT: null}}}));
    }
    let on = always_on || (host.flag("/spec/online") && reboots(host).next().is_none());
    host.patch_status(json!({"poweredOn": on}))
}

/// Whether a forced reboot holds up inspection or provisioning.
pub fn is_interrupted(host: &Value) -> bool {
    matches!(state(host), "inspecting" | "provisioning") && reboots(host).next().is_some()
}

/// The reboot annotations that count in the host's state.
fn reboots(host: &Value) -> impl Iterator<Item = &str> {
    let running = matches!(state(host), "provisioned" | "externally provisioned");
    let annotations = host["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.filter_map(move |(key, value)| {
        let suffix = key.strip_prefix(REBOOT)?;
        let forced = || {
            serde_json::from_str::<Value>(value.text(""))
                .is_ok_and(|request| request.flag("/force"))
        };
        ((suffix.is_empty() || suffix.starts_with('/')) && (running || forced()))
            .then_some(key.as_str())
    })
}
