//! Hosts and images with which every attempt at provisioning fails, and the operator's count of those.

use serde_json::{Value, json};

use crate::sim::object::Object;

/// On a host, with the message as its value.
pub const HOST: &str = "ferrule.io/sim-broken";
/// In an image's URL.
const IMAGE: &str = "sim-broken";
/// The real operator's default for `--max-provisioning-retries`.
const MAX_ATTEMPTS: u64 = 5;

/// The error that an attempt ends in.
pub fn cause(host: &Value) -> Option<&str> {
    let own = host.annotation(HOST).map(|it| if it.is_empty() { "simulated failure" } else { it });
    own.or(host.text("/spec/image/url").contains(IMAGE).then_some("the image's URL gave 404"))
}

fn failures(host: &Value) -> u64 {
    host["status"]["provisioningFailCount"].as_u64().unwrap_or(0)
}

/// Adds the new count to the status of a failure.
pub fn count(host: &Value, mut failure: Value) -> Value {
    failure["provisioningFailCount"] = failures(host).saturating_add(1).into();
    failure
}

pub fn may_retry(host: &Value) -> bool {
    failures(host) < MAX_ATTEMPTS
}

/// The status of a host that no longer has an image, if that changes.
pub fn reset(host: &Value) -> Option<Value> {
    (failures(host) > 0).then(|| json!({"provisioningFailCount": 0}))
}
