//! What the types accept, and what they write.

#![cfg(test)]

use ferrule_api::{
    ObjectReference,
    bmo::{BareMetalHost, HostState},
    capi::{self, Machine},
    v1beta2::{Metal3Data, Metal3DataTemplate, Metal3Machine, VlanLink},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

#[test]
fn missing_null_and_empty_values_read_as_unset() {
    for object in [
        json!({}),
        json!({"metadata": null, "spec": null, "status": null}),
        json!({"spec": {"providerID": "", "automatedCleaningMode": "", "dataTemplate": {}}}),
        json!({"spec": {"hostSelector": {"matchLabels": null, "matchExpressions": []}}}),
        json!({"spec": {"customDeploy": {"method": ""}, "addedLater": 1}}),
    ] {
        assert_eq!(parse::<Metal3Machine>(object), Metal3Machine::default());
    }
}

#[test]
fn husks_that_capm3_stored_read_as_unset() {
    let machine: Metal3Machine = parse(json!({"spec": {"image": {"checksum": ""}}}));
    assert_eq!(machine.spec.image, None);
    let network = json!({
        "fromPoolRef": {"name": "", "kind": "IPPool"},
        "fromPoolAnnotation": {"object": "", "annotation": ""},
    });
    assert_eq!(parse::<ferrule_api::v1beta2::StaticNetwork>(network), parse(json!({})));
}

#[test]
fn an_empty_template_section_still_asks_for_its_secret() {
    let template: Metal3DataTemplate = parse(json!({"spec": {"metaData": {}}}));
    assert_eq!(json!(template.spec), json!({"metaData": {}}));
}

#[test]
fn meaningful_zeros_are_written() {
    assert_eq!(
        json!(parse::<Metal3Data>(json!({"spec": {"index": 0}}))),
        json!({
            "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2",
            "kind": "Metal3Data",
            "metadata": {},
            "spec": {"index": 0},
        })
    );
    assert_eq!(json!(VlanLink::default())["vlanID"], 0);
    assert_eq!(json!(capi::IPAddressSpec::default())["prefix"], 0);
    assert_eq!(json!(BareMetalHost::default().spec), json!({"online": false}));
}

#[test]
fn an_unknown_host_state_keeps_its_text() {
    let state = |text| {
        parse::<BareMetalHost>(json!({"status": {"provisioning": {"state": text}}})).state().clone()
    };
    assert_eq!(state("externally provisioned"), HostState::ExternallyProvisioned);
    assert_eq!(state("levitating").to_string(), "levitating");
    assert_eq!(&state(""), BareMetalHost::default().state());
}

#[test]
fn references_match_by_group_and_kind() {
    let is_machine = |api_version, kind| {
        parse::<ObjectReference>(json!({"apiVersion": api_version, "kind": kind}))
            .is::<Metal3Machine>()
    };
    assert!(is_machine("infrastructure.cluster.x-k8s.io/v1alpha4", "Metal3Machine"));
    assert!(!is_machine("infrastructure.cluster.x-k8s.io/v1beta2", "Metal3Data"));
    assert!(!is_machine("other.example/v1beta2", "Metal3Machine"));
    assert!(ObjectReference::to(&Metal3Machine::default()).is::<Metal3Machine>());
}

#[test]
fn the_machine_view_reads_v1beta1() {
    let machine: Machine = parse(json!({
        "apiVersion": "cluster.x-k8s.io/v1beta1",
        "spec": {"infrastructureRef": {
            "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1",
            "kind": "Metal3Machine",
            "name": "m",
            "namespace": "ns",
        }},
        "status": {
            "nodeRef": {"kind": "Node", "name": "n", "uid": "u"},
            "conditions": [{
                "type": "Ready",
                "status": "False",
                "severity": "Info",
                "lastTransitionTime": "2030-01-01T00:00:00Z",
            }],
        },
    }));
    assert!(machine.spec.infrastructure_ref.is::<Metal3Machine>());
    assert_eq!(machine.node_name(), Some("n"));
}
