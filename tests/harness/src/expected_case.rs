//! What a reference case has to render to.

use std::{fs, path::Path};

use serde_json::{Value, json};

/// The case's `expected.json`, which is CAPM3's output, with Ferrule's one departure from it.
pub fn expected(case: &Path) -> Value {
    let text = fs::read(case.join("expected.json")).unwrap();
    let mut expected: Value = serde_json::from_slice(&text).unwrap();
    // cloud-init 22.4 ignores a route's DNS servers, so its network repeats them.
    if case.ends_with("vlans-on-bond") {
        expected["networkData"]["networks"][0]["dns_nameservers"] =
            json!(["192.0.2.53", "203.0.113.53"]);
    }
    expected
}
