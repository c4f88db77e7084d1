//! Both ways in which OpenShift's health check asks for a power cycle.

use super::*;

tests! {
    an_annotation_power_cycles_a_host_once_and_replaces_a_worker_that_stays_away => own().openshift(),
    a_metal3_remediation_retries_and_then_gives_the_host_up => own().openshift(),
}

const ASKED: &str = "host.metal3.io/external-remediation";

fn is_held_off(host: &Value) -> bool {
    let keys = host["metadata"]["annotations"].as_object().into_iter().flat_map(|it| it.keys());
    keys.into_iter().any(|key| key.starts_with("reboot.metal3.io"))
}

/// Machine `w-0` of a MachineSet, on host `h0`, whose Node has a label of its own.
async fn one_worker(t: &T) -> (Value, Value) {
    add_host(t, 0, json!({})).await;
    t.apply(machine_set("w", 1, json!({}))).await;
    let machine = running(t, "w-0").await;
    t.label(NODE, "n0", "example.com/team", "db").await;
    (machine, t.get(NODE, "n0").await)
}

async fn is_back(t: &T, old: &Value) {
    t.wait(NODE, "n0", |it| it.uid() != old.uid() && it.label("example.com/team") == Some("db"))
        .await;
    running(t, "w-0").await;
    assert!(!is_held_off(&t.get(HOST, "h0").await));
}

async fn an_annotation_power_cycles_a_host_once_and_replaces_a_worker_that_stays_away(t: &T) {
    let (machine, node) = one_worker(t).await;
    // A host that stays on keeps its Node, and is let go when the request is withdrawn.
    t.annotate(HOST, "h0", SIM_HOLD_POWER, "").await;
    t.annotate(MACHINE, "w-0", ASKED, "").await;
    waits(t, "w-0", "Remediating", "being switched off").await;
    t.annotate(MACHINE, "w-0", ASKED, None).await;
    t.wait(HOST, "h0", |it| !is_held_off(it)).await;
    assert_eq!(t.get(NODE, "n0").await.uid(), node.uid());
    t.annotate(HOST, "h0", SIM_HOLD_POWER, None).await;

    t.annotate(MACHINE, "w-0", ASKED, "").await;
    is_back(t, &node).await;
    let annotations = machine["metadata"]["annotations"].clone();
    t.wait_eq(MACHINE, "w-0", "/metadata/annotations", annotations).await;

    let check = json!({"selector": {"matchLabels": {"set": "w"}}, "nodeStartupTimeout": "3s",
        "unhealthyConditions": [{"type": "Ready", "status": "Unknown", "timeout": "300s"}]});
    t.apply(with_spec(OPENSHIFT_HEALTH_CHECK, "workers", check)).await;
    t.annotate(HOST, "h0", SIM_KUBELET, "off").await;
    t.annotate(MACHINE, "w-0", ASKED, "").await;
    t.wait_all(MACHINE, |all| all.iter().all(|it| it.uid() != machine.uid())).await;
    assert!(!is_held_off(&t.get(HOST, "h0").await));
}

async fn a_metal3_remediation_retries_and_then_gives_the_host_up(t: &T) {
    let kind = REMEDIATION.v1beta1();
    let (machine, node) = one_worker(t).await;
    let asking = |timeout: &str| {
        let strategy = json!({"strategy": {"type": "Reboot", "retryLimit": 1, "timeout": timeout}});
        with_spec(kind, "w-0", strategy)
            .with(json!({"metadata": {"ownerReferences": [machine.as_owner()]}}))
    };
    t.apply(asking("10m")).await;
    is_back(t, &node).await;
    let done = t.wait(kind, "w-0", |it| it.items("/metadata/finalizers").is_empty()).await;
    assert_eq!(done.text("/status/phase"), "Waiting");
    t.remove(kind, "w-0").await;

    t.apply(asking("soon")).await;
    t.wait_eq(kind, "w-0", "/status/phase", "Failed").await;
    t.remove(kind, "w-0").await;

    t.annotate(HOST, "h0", SIM_KUBELET, "off").await;
    // It need not have its Machine's name, and no timeout is under 100 s.
    t.apply(asking("0s").with(json!({"metadata": {"name": "n0"}}))).await;
    for retries in [Value::Null, json!(1)] {
        let is_waiting = |it: &Value| {
            it["status"]["phase"] == "Waiting" && it["status"]["retryCount"] == retries
        };
        t.wait(kind, "n0", is_waiting).await;
        t.settled().await;
        assert!(is_waiting(&t.get(kind, "n0").await));
        t.patch_status(kind, "n0", json!({"lastRemediated": "2001-01-01T00:00:00Z"})).await;
    }
    t.wait_all(MACHINE, |all| all.iter().all(|it| it.uid() != machine.uid())).await;
    t.gone(kind, "n0").await;
    let host = t.host_is("h0", "available").await;
    assert_eq!(host.annotation("capi.metal3.io/unhealthy"), Some("capm3/UnhealthyNode"));
    assert!(!is_held_off(&host));
    waits(t, "w-1", "InsufficientResources", "1 marked unhealthy").await;
}
