//! Hosts and selectors on their way to host-selector, and its answers in words.
#![cfg(test)]

use ferrule_proto::selector::v1::{
    AwaitedHost, ConsumerKind, Host, InvalidSelector, NoHost, Rejection, RejectionReason as Reason,
    Selector,
};
use ferrule_wire::selector::{explain, explain_invalid, host, selector};
use serde_json::{Value, from_value, json};

fn view(object: Value) -> Host {
    host(&from_value(object).unwrap())
}

#[test]
fn each_bar_to_selection_sets_its_own_flag() {
    let annotated = |key: &str| json!({"metadata": {"annotations": {key: ""}}});
    let clean = Host::default;
    let cases = [
        (json!({"status": {"errorMessage": ""}, "spec": {"consumerRef": {}}}), clean()),
        (annotated("capm3.metal3.io/unhealthy"), Host { unhealthy: true, ..clean() }),
        (annotated("capi.metal3.io/unhealthy"), Host { unhealthy: true, ..clean() }),
        (annotated("baremetalhost.metal3.io/paused"), Host { paused: true, ..clean() }),
        (annotated("baremetalhost.metal3.io/detached"), Host { detached: true, ..clean() }),
        (json!({"status": {"errorMessage": "no BMC"}}), Host { in_error: true, ..clean() }),
        (json!({"spec": {"image": {"url": "u"}}}), Host { has_image: true, ..clean() }),
        (json!({"spec": {"customDeploy": {"method": "m"}}}), Host { has_image: true, ..clean() }),
        (
            json!({"metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z"}}),
            Host { deleting: true, ..clean() },
        ),
        (
            json!({"spec": {"externallyProvisioned": true},
                   "status": {"provisioning": {"state": "available"}}}),
            Host { state: "externally provisioned".into(), ..clean() },
        ),
    ];
    for (object, expected) in cases {
        assert_eq!(view(object.clone()), expected, "{object}");
    }
}

#[test]
fn domain_and_reuse_group_come_from_labels() {
    let host = view(json!({
        "metadata": {"name": "h", "labels": {
            "infrastructure.cluster.x-k8s.io/failure-domain": "rack-1",
            "infrastructure.cluster.x-k8s.io/node-reuse": "md-x",
        }},
        "status": {"provisioning": {"state": "available"}},
    }));
    let facts = [host.name, host.state, host.failure_domain, host.reuse_group];
    assert_eq!(facts, ["h", "available", "rack-1", "md-x"]);
    assert_eq!(host.labels.len(), 2);
}

#[test]
fn a_consumer_is_known_by_group_and_kind_in_any_version() {
    for (api_version, kind, expected) in [
        ("infrastructure.cluster.x-k8s.io/v1alpha4", "Metal3Machine", ConsumerKind::Machine),
        ("cluster.x-k8s.io/v1beta1", "Cluster", ConsumerKind::Cluster),
        ("example.com/v1", "Cluster", ConsumerKind::Unspecified),
        ("", "", ConsumerKind::Unspecified),
    ] {
        let reference = json!({"apiVersion": api_version, "kind": kind, "name": "c"});
        let consumer = view(json!({"spec": {"consumerRef": reference}})).consumer.unwrap();
        assert_eq!((consumer.kind(), consumer.name.as_str()), (expected, "c"));
    }
}

#[test]
fn a_selector_goes_as_written() {
    let written = json!({
        "matchLabels": {"tier": "gold"},
        "matchExpressions": [{"key": "rack", "operator": "NotIn", "values": ["a"]}],
    });
    let sent = selector(Some(&from_value(written).unwrap()));
    assert_eq!(sent.match_labels["tier"], "gold");
    let expression = &sent.match_expressions[0];
    assert_eq!(
        [&expression.key, &expression.operator, &expression.values[0]],
        ["rack", "NotIn", "a"]
    );
    assert_eq!(selector(None), Selector::default());
}

#[test]
fn rejections_read_as_a_sentence() {
    let sentence = |counts: &[(u32, Reason, &str)]| {
        let rejections = counts.iter().map(|&(count, reason, detail)| Rejection {
            reason: reason.into(),
            detail: detail.into(),
            count,
            ..Rejection::default()
        });
        let total_hosts = counts.iter().map(|count| count.0).sum();
        explain(&NoHost { total_hosts, rejections: rejections.collect(), awaited_host: None })
    };
    let label = Reason::LabelMismatch;
    assert_eq!(
        sentence(&[(31, Reason::Claimed, ""), (6, label, "tier=gold"), (3, Reason::InError, "")]),
        "40 hosts: 31 claimed, 6 lack label tier=gold, 3 in error"
    );
    assert_eq!(
        sentence(&[(1, label, "gpu"), (2, label, "!spare"), (1, Reason::NotReady, "")]),
        "4 hosts: 1 lacks label gpu, 2 do not match !spare, 1 unregistered"
    );
    assert_eq!(sentence(&[(1, Reason::NotReady, "inspecting")]), "1 host: 1 inspecting");
    assert_eq!(
        sentence(&[
            (1, Reason::HardwareMismatch, "at least 8 CPUs"),
            (2, Reason::HardwareUnknown, "the vendor Dell"),
        ]),
        "3 hosts: 1 does not have at least 8 CPUs, 2 lack the inspection data to show the vendor Dell"
    );
    assert_eq!(sentence(&[]), "there are no hosts in the namespace");
}

#[test]
fn a_wait_for_reuse_names_the_host() {
    let awaited_host = Some(AwaitedHost { name: "h-3".into(), state: "deprovisioning".into() });
    assert_eq!(
        explain(&NoHost { total_hosts: 9, rejections: vec![], awaited_host }),
        "waiting for reuse host h-3, still deprovisioning"
    );
}

#[test]
fn a_fault_names_the_field_as_the_user_spells_it() {
    for (field, path) in [
        ("match_labels", "hostSelector.matchLabels"),
        ("match_expressions[1].key", "hostSelector.matchExpressions[1].key"),
        ("hardware.disks[0].min_size", "hostSelector.hardware.disks[0].minSize"),
        ("spread.host_label", "placement.spread.hostLabel"),
    ] {
        let invalid = InvalidSelector { field: field.into(), message: "bad".into() };
        assert_eq!(explain_invalid(&invalid), format!("spec.{path}: bad"));
    }
}
