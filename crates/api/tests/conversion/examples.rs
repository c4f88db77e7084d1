//! Where each field goes. A round trip cannot see a mistake that is made both ways.

use ferrule_api::{ConversionError, convert_text, names::annotation::CONVERSION_DATA};
use serde_json::{Value, json};

use crate::{NEW, OLD, convert};

fn object(api_version: &str, kind: &str, mut body: Value) -> Value {
    body["apiVersion"] = json!(api_version);
    body["kind"] = json!(kind);
    body
}

fn up(kind: &str, body: Value) -> Value {
    convert(object(OLD, kind, body), NEW).unwrap()
}

fn down(kind: &str, body: Value) -> Value {
    convert(object(NEW, kind, body), OLD).unwrap()
}

#[test]
fn old_and_new_conditions_swap_places() {
    let old = json!({"type": "Old", "status": "True"});
    let new = json!({
        "type": "New",
        "status": "True",
        "reason": "R",
        "message": "",
        "lastTransitionTime": "2030-01-01T00:00:00Z",
    });
    for kind in ["Metal3Cluster", "Metal3Machine"] {
        let status = json!({
            "ready": true,
            "conditions": [old],
            "failureReason": "Why",
            "v1beta2": {"conditions": [new]},
        });
        assert_eq!(
            up(kind, json!({"status": status}))["status"],
            json!({
                "initialization": {"provisioned": true},
                "conditions": [new],
                "deprecated": {"v1beta1": {"conditions": [old], "failureReason": "Why"}},
            })
        );
        assert_eq!(up(kind, json!({"status": {"ready": false}}))["status"], json!({}));
    }
}

#[test]
fn no_cloud_provider_alone_decides() {
    let enabled = |spec| up("Metal3Cluster", json!({"spec": spec}))["spec"].take();
    assert_eq!(enabled(json!({"noCloudProvider": false})), json!({"cloudProviderEnabled": true}));
    assert_eq!(
        enabled(json!({"noCloudProvider": false, "cloudProviderEnabled": false})),
        json!({"cloudProviderEnabled": false})
    );
    assert_eq!(enabled(json!({})), json!({}));
}

#[test]
fn maps_become_sorted_lists() {
    let domains = json!({"b": {"controlPlane": false}, "a": {"controlPlane": true}});
    assert_eq!(
        up("Metal3Cluster", json!({"spec": {"failureDomains": domains}}))["spec"]["failureDomains"],
        json!([{"name": "a", "controlPlane": true}, {"name": "b"}])
    );
    let bond = json!({"parameters": {"miimon": 100, "lacp_rate": "fast"}});
    let template = up(
        "Metal3DataTemplate",
        json!({
            "spec": {"networkData": {"links": {"bonds": [bond]}}},
            "status": {"indexes": {"a": 1, "b": 0}},
        }),
    );
    assert_eq!(
        template["spec"]["networkData"]["links"]["bonds"][0]["parameters"],
        json!([{"name": "lacp_rate", "value": "fast"}, {"name": "miimon", "value": 100}])
    );
    assert_eq!(
        template["status"]["indexes"],
        json!([{"name": "b", "index": 0}, {"name": "a", "index": 1}])
    );
}

#[test]
fn pool_lists_change_their_keys() {
    for list in ["ipAddresses", "prefixes", "gateways", "dnsServers"] {
        let entries = json!([{"key": "k", "name": "p", "slot": "b"}]);
        let spec = json!({"metaData": {format!("{list}FromIPPool"): entries}});
        assert_eq!(
            up("Metal3DataTemplate", json!({"spec": spec}))["spec"],
            json!({"metaData": {format!("{list}FromPool"): entries}})
        );
    }
}

#[test]
fn no_empty_value_is_invented_or_passed_on() {
    let image = json!({"url": "oci://images.example/os"});
    let spec = json!({"spec": {"image": image}});
    assert_eq!(down("Metal3Machine", spec)["spec"], json!({"image": image}));
    let spec = json!({"image": {"url": "", "checksum": "", "format": ""}, "hostSelector": {}});
    assert_eq!(up("Metal3Machine", json!({"spec": spec}))["spec"], json!({}));
}

#[test]
fn edits_made_in_v1beta1_beat_the_saved_object() {
    let mut machine = down(
        "Metal3Machine",
        json!({
            "spec": {"image": {"url": "/os", "diskFormat": "raw"}},
            "status": {"initialization": {"provisioned": false}},
        }),
    );
    assert_eq!(machine["spec"]["image"], json!({"url": "/os", "format": "raw"}));
    machine["spec"]["image"]["checksum"] = json!("abc");
    machine["status"]["ready"] = json!(true);
    let machine = convert(machine, NEW).unwrap();
    assert_eq!(machine["spec"]["image"]["checksum"], "abc");
    assert_eq!(machine["status"]["initialization"]["provisioned"], true);
}

#[test]
fn the_saved_object_is_compact_sorted_and_without_metadata() {
    let spec = json!({"providerID": "p", "failureDomain": "f"});
    let machine = down("Metal3Machine", json!({"metadata": {"name": "m"}, "spec": spec}));
    assert_eq!(
        machine["metadata"]["annotations"][CONVERSION_DATA],
        format!(
            r#"{{"apiVersion":"{NEW}","kind":"Metal3Machine","spec":{}}}"#,
            r#"{"failureDomain":"f","providerID":"p"}"#
        )
    );
}

#[test]
fn a_timeout_becomes_whole_seconds() {
    let remediation = up("Metal3Remediation", json!({"spec": {"strategy": {"timeout": "5m0.9s"}}}));
    assert_eq!(remediation["spec"]["strategy"], json!({"timeoutSeconds": 300}));
}

#[test]
fn refusals_name_their_cause() {
    let refusal = |kind, body| convert(object(OLD, kind, body), NEW).unwrap_err().to_string();
    let template = json!({"spec": {"template": {"spec": {"strategy": {"timeout": "soon"}}}}});
    let damaged = json!({"metadata": {"annotations": {CONVERSION_DATA: "{"}}});
    for (found, expected) in [
        (
            refusal("Metal3RemediationTemplate", template),
            "spec.template.spec.strategy.timeout: \"soon\"",
        ),
        (refusal("Metal3Data", json!({"spec": {"index": "one"}})), "spec.index: invalid type"),
        (refusal("Metal3Cluster", damaged), CONVERSION_DATA),
        (refusal("Pod", json!({})), "cannot convert kind \"Pod\""),
        (convert(json!(7), NEW).unwrap_err().to_string(), "cannot convert"),
    ] {
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn text_that_cannot_be_read_is_refused_unless_no_field_is_made_of_it() {
    let machine = object(NEW, "Metal3Machine", json!({"spec": {"FIELD": 0}})).to_string();
    let deep = "[".repeat(5000) + &"]".repeat(5000);
    let nested = |field| machine.replace(r#""FIELD":0"#, &format!(r#""{field}":{deep}"#));
    for text in ["", "{", &nested("image")] {
        assert!(matches!(convert_text(text, OLD), Err(ConversionError::Read(_))), "{text:.80}");
    }
    let plain = convert_text(&machine, OLD).unwrap();
    assert_eq!(convert_text(&nested("addedLater"), OLD).unwrap(), plain);
}

#[test]
fn an_object_in_the_wanted_version_is_untouched() {
    let machine = object(NEW, "Metal3Machine", json!({"spec": {"addedLater": ""}}));
    assert_eq!(convert(machine.clone(), NEW).unwrap(), machine);
}

#[test]
fn placement_and_capacity_are_the_same_in_both_versions() {
    let spec = json!({
        "hostSelector": {"names": ["h"], "hardware": {
            "minCPUs": 8,
            "disks": [{"count": 2, "minSize": "1T", "type": "NVME"}],
            "nics": [{"minSpeedGbps": 25, "switchName": "tor-1"}],
        }},
        "placement": {
            "spread": {"hostLabel": "rack", "policy": "Required"},
            "strictFailureDomain": true,
        },
    });
    let status = json!({"capacity": {"cpu": "8"}, "nodeInfo": {"architecture": "arm64"}});
    for convert in [up, down] {
        assert_eq!(convert("Metal3Machine", json!({"spec": spec}))["spec"], spec);
        let template = json!({"spec": {"template": {"spec": spec}}, "status": status});
        let template = convert("Metal3MachineTemplate", template);
        assert_eq!((&template["spec"]["template"]["spec"], &template["status"]), (&spec, &status));
    }
}
