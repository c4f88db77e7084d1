//! Deleting OpenShift's Machines. Each test plays the kubelet and the disruption controller.

use super::*;

tests! {
    hooks_a_budget_and_a_protection_each_hold_a_deletion_and_say_so => own().openshift(),
    no_more_hosts_than_the_limit_are_deprovisioned_at_once =>
        own().openshift().arg("--max-concurrent-deprovisions=1"),
}

async fn hooks_a_budget_and_a_protection_each_hold_a_deletion_and_say_so(t: &T) {
    let hook = |name: &str| json!([{"name": name, "owner": "backup"}]);
    let hooks = |hooks: Value| spec(Value::from_iter([("lifecycleHooks", hooks)]));
    let machine =
        run_on(t, 0, hooks(json!({"preDrain": hook("one"), "preTerminate": hook("two")}))).await;
    assert_eq!(machine.condition("Drainable").text("/reason"), "HookPresent");
    t.annotate(HOST, "h0", "ferrule.io/protected", "").await;
    t.apply(pod("plain", "n0", 0)).await;
    t.apply(pod("mirror", "n0", 0).with(annotated("kubernetes.io/config.mirror", "x"))).await;
    t.apply(pod("db", "n0", 3600).with(labelled("app", "db"))).await;
    t.patch_status(
        POD,
        "db",
        json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}),
    )
    .await;
    let budget = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}});
    t.apply(with_spec(POD_DISRUPTION_BUDGET, "keep-db", budget)).await;
    let allowing = |count: u32| json!({"observedGeneration": 1, "disruptionsAllowed": count, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1});
    t.patch_status(POD_DISRUPTION_BUDGET, "keep-db", allowing(0)).await;

    t.delete(MACHINE, "h0").await;
    t.condition(MACHINE, "h0", "Drained", "DrainBlocked", "one of backup").await;
    assert_eq!(t.get(MACHINE, "h0").await.text("/status/phase"), "Deleting");
    assert!(t.get(NODE, "n0").await.at("/spec/unschedulable").is_null());
    t.patch(MACHINE, "h0", hooks(json!({"preDrain": null}))).await;
    t.condition(MACHINE, "h0", "Drained", "DrainRequeued", "/db (The disruption budget keep-db")
        .await;
    t.gone(POD, "plain").await;
    assert_eq!(t.get(NODE, "n0").await["spec"]["unschedulable"], true);

    // A budget holds on an unreachable Node too, but there nothing waits for a Pod to end.
    t.patch_status(NODE, "n0", json!({"conditions": [{"type": "Ready", "status": "Unknown"}]}))
        .await;
    let refusals = || t.writes().iter().filter(|it| it.code == 429).count();
    let so_far = refusals();
    eventually("another refusal", async || if refusals() > so_far { Ok(()) } else { Err("none") })
        .await;
    assert!(!t.get(POD, "db").await.is_deleting());
    t.patch_status(POD_DISRUPTION_BUDGET, "keep-db", allowing(1)).await;
    waits(t, "h0", "HookPresent", "two of backup").await;
    assert_eq!(t.get(POD, "db").await["metadata"]["deletionGracePeriodSeconds"], 1);
    assert!(!t.get(POD, "mirror").await.is_deleting());

    t.patch(MACHINE, "h0", hooks(json!({"preTerminate": null}))).await;
    waits(t, "h0", "DeprovisioningBlocked", "ferrule.io/protected").await;
    t.host_is("h0", "provisioned").await;
    t.patch(HOST, "h0", json!({"metadata": {"annotations": {"ferrule.io/protected": null}}})).await;
    t.gone(MACHINE, "h0").await;
    let host = t.host_is("h0", "available").await;
    for field in ["consumerRef", "customDeploy", "userData"] {
        assert!(host["spec"][field].is_null(), "{host}");
    }
    assert_eq!(host["spec"]["online"], false);
    assert!(t.writes_to(NODE, "n0").iter().any(|it| it.verb == "delete" && it.succeeded()));
    for reason in ["DrainBlocked", "DrainProceeds", "DrainRequeued", "DrainSucceeded"] {
        t.events_for(reason).await;
    }
}

async fn no_more_hosts_than_the_limit_are_deprovisioned_at_once(t: &T) {
    let names = ["h0", "h1", "h2"];
    for (number, name) in names.into_iter().enumerate() {
        run_on(t, number, annotated("machine.openshift.io/exclude-node-draining", "")).await;
        t.annotate(HOST, name, SIM_HOLD, "deprovisioning").await;
    }
    t.try_delete(MACHINE, "", &[]).await.accepted();
    let is_held = |it: &&Value| it.condition("Ready").text("/message").contains("at most 1");
    t.wait_all(MACHINE, |all| all.iter().filter(is_held).count() == 2).await;
    let hosts = t.list(HOST).await;
    assert_eq!(hosts.iter().filter(|it| it.at("/spec/customDeploy").is_null()).count(), 1);
    for name in names {
        t.annotate(HOST, name, SIM_HOLD, None).await;
    }
    t.wait_all(MACHINE, <[_]>::is_empty).await;
    assert!(!t.writes().iter().any(|it| it.body.at("/spec/unschedulable") == true));
}
