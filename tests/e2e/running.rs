//! The reconciler as a process: leader election, shards, CAPM3's flags, and missing CRDs.

use std::fs;

use rustix::process::Signal;

use ferrule_harness::*;

tests! {
    a_frozen_leader_is_replaced_and_writes_nothing_on_waking => short_lease(),
    a_leader_that_cannot_renew_stops_before_its_lease_ends => short_lease(),
    each_shard_has_its_own_lease_and_hands_it_over_on_shutdown =>
        own().arg("--namespace=elsewhere"),
    a_missing_crd_is_named_and_holds_up_only_its_own_work => own()
        .bare()
        .without(HOST)
        .without(HARDWARE_DATA)
        .without(CAPI_IP_CLAIM)
        .without(CAPI_IP_ADDRESS)
        .without(MACHINE_SET),
}

const RECONCILER: &str = "ferrule-reconciler";

fn short_lease() -> Setup {
    own()
        .arg("--leader-elect-lease-duration=10s")
        .arg("--leader-elect-renew-deadline=6s")
        .arg("--leader-elect-retry-period=500ms")
}

async fn reconciler_logs(t: &T, text: &str) -> String {
    eventually(&format!("the log to say {text:?}"), async || {
        let log = fs::read_to_string(t.sandbox.dir().join(format!("{RECONCILER}.log"))).unwrap();
        if log.contains(text) { Ok(log) } else { Err(log) }
    })
    .await
}

async fn leases(t: &T) -> Vec<Value> {
    let list = LEADER_LEASE
        .api(&t.client, "ferrule-system")
        .list(&kube::api::ListParams::default())
        .await
        .unwrap();
    list.iter().map(|lease| json!(lease)).collect()
}

async fn a_frozen_leader_is_replaced_and_writes_nothing_on_waking(t: &T) {
    // The frozen process is the one that serves the webhooks.
    t.skip_admission().await;
    t.site(2).await;
    let follower = Replica::start(t, "follower", &[""; 0]);
    follower.logs("waiting for the Lease").await;
    t.add_machine("a", json!({})).await;
    t.running("a").await;
    assert!(!follower.has_logged("reconcile{"));

    t.server(RECONCILER).stop();
    t.add_machine("b", json!({})).await;
    t.running("b").await;
    assert!(follower.has_logged("reconcile{"));
    t.settled().await;

    // Its watches now deliver every step of `b`, each of which calls for a write.
    let writes = t.writes().len();
    t.server(RECONCILER).resume();
    reconciler_logs(t, "lost the Lease").await;
    reconciler_logs(t, "waiting for the Lease").await;
    assert_eq!(t.writes().len(), writes, "{:#?}", &t.writes()[writes..]);
}

async fn a_leader_that_cannot_renew_stops_before_its_lease_ends(t: &T) {
    reconciler_logs(t, "serving machines").await;
    let leader = t.server(RECONCILER).pid();
    // Takes away the right to renew, and no other.
    ROLE_BINDING
        .api(&t.client, "ferrule-system")
        .delete("ferrule-leader-election", &kube::api::DeleteParams::default())
        .await
        .unwrap();
    eventually("the leader to exit", async || (!is_alive(leader)).then_some(()).ok_or("it runs"))
        .await;
    let exited = k8s_openapi::jiff::Timestamp::now();

    let renewed = leases(t).await[0].text("/spec/renewTime").parse().unwrap();
    assert!(
        exited.duration_since(renewed).as_secs() < 10,
        "renewed at {renewed}, exited at {exited}"
    );
    assert!(reconciler_logs(t, "lost the Lease").await.contains("forbidden"));

    // Its successor serves webhooks, but writes nothing.
    reconciler_logs(t, "waiting for the Lease").await;
    eventually("the webhooks", async || t.try_apply(pool("p")).await).await;
    t.stays_quiet().await;
    assert!(t.writes().is_empty());
}

async fn each_shard_has_its_own_lease_and_hands_it_over_on_shutdown(t: &T) {
    reconciler_logs(t, "serving machines").await;
    t.site(1).await;
    t.add_machine("m", json!({})).await;
    t.stays_quiet().await;
    assert!(t.writes().is_empty(), "this namespace is not the shard's");

    // With a Lease of an hour, only a resignation lets the second take over in time.
    let shard =
        [&*format!("--namespace={}", t.ns), "--leader-elect-lease-duration=1h"].map(str::to_owned);
    let mut first = Replica::start(t, "first", &shard);
    t.running("m").await;
    assert_eq!(leases(t).await.len(), 2);

    let second = Replica::start(t, "second", &shard);
    second.logs("waiting for the Lease").await;
    first.signal(Signal::TERM);
    second.logs("serving machines").await;
    assert!(first.wait().success());
    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
}

async fn a_missing_crd_is_named_and_holds_up_only_its_own_work(t: &T) {
    let pid = t.server(RECONCILER).pid();
    reconciler_logs(t, "the CRD baremetalhosts.metal3.io is not installed").await;

    t.apply(pool("p")).await;
    t.apply(object(IP_CLAIM, "alone").with(json!({"spec": {"pool": {"name": "p"}}}))).await;
    t.wait_eq(IP_CLAIM, "alone", "/status/address/name", "p-192-0-2-10").await;
    let owned_by = |owner: Value| json!({"metadata": {"ownerReferences": [owner.as_owner()]}});
    t.apply(cluster("c")).await;
    t.apply(metal3_cluster("c").with(owned_by(t.get(CLUSTER, "c").await))).await;
    t.wait_eq(METAL3_CLUSTER, "c", "/status/initialization/provisioned", true).await;
    t.patch_status(CLUSTER, "c", json!({"initialization": {"infrastructureProvisioned": true}}))
        .await;

    // Neither object has the cluster label: the Machine's spec.clusterName is enough.
    t.apply(template("t")).await;
    t.apply(
        machine("m")
            .with(json!({"spec": {"bootstrap": {"configRef": null, "dataSecretName": "boot"}}})),
    )
    .await;
    t.apply(metal3_machine("m").with(owned_by(t.get(MACHINE, "m").await))).await;
    t.stays_quiet().await;

    // The optional kinds stay missing.
    t.apply(Sandbox::crd(HOST)).await;
    eventually("hosts to be served", async || t.try_apply(host("h0")).await).await;
    let status = json!({
        "errorCount": 0, "errorMessage": "", "operationalStatus": "OK", "poweredOn": false, "provisioningFailCount": 0,
        "provisioning": {"ID": "", "state": "available"},
        "hardware": {"nics": [{"name": "eno1", "mac": "00:00:5e:00:53:00"}]},
    });
    t.patch_status(HOST, "h0", status).await;
    let host = t.wait_eq(HOST, "h0", "/spec/image/url", IMAGE_URL).await;
    assert_eq!(host.label(CLUSTER_LABEL), Some("c"));
    assert_eq!(t.server(RECONCILER).pid(), pid);
}
