//! One host per machine and one machine per host, whatever else writes to them and whenever it crashes.

use std::collections::BTreeSet;

use futures::{future::join_all, join};

use ferrule_harness::*;

tests! {
    a_write_conflict_on_a_host_or_node_is_only_retried,
    a_consumer_of_an_older_api_version_is_still_ours,
    a_host_that_another_holds_is_reported_and_never_written,
    a_claim_that_a_crash_left_unrecorded_is_found_again,
    a_second_host_is_freed_only_if_nothing_runs_on_it,
    a_machine_gets_no_second_image_while_its_lost_host_runs,
    a_missing_host_is_awaited_and_not_replaced,
    crashes_and_stalls_give_no_host_two_machines => own(),
}

async fn a_write_conflict_on_a_host_or_node_is_only_retried(t: &T) {
    t.one_running().await;
    t.annotate(METAL3_CLUSTER, "c", SYNC_PREFIXES, "site.example").await;
    let node = t.node_of("m").await;
    let ready = t.get(METAL3_MACHINE, "m").await.condition("Ready").clone();

    // Has the reconciler write to both while another client does, until it has lost each race.
    let mut round = 0;
    eventually("a conflict on each", async || {
        round += 1;
        let mode = ["metadata", "disabled"][round % 2];
        let meddle = async |kind, name| {
            for step in 0..8 {
                t.annotate(kind, name, "example.com/busy", &*format!("{round}.{step}")).await;
            }
        };
        let value = round.to_string();
        join!(
            t.patch(METAL3_MACHINE, "m", json!({"spec": {"automatedCleaningMode": mode}})),
            t.label(HOST, "h0", "site.example/round", &*value),
            meddle(HOST, "h0"),
            meddle(NODE, node.name()),
        );
        let writes = t.writes();
        let lost = |kind| writes.iter().any(|write| write.is(kind) && write.code == 409);
        (lost(HOST) && lost(NODE)).then_some(()).ok_or("none yet")
    })
    .await;

    t.wait_eq(HOST, "h0", "/spec/automatedCleaningMode", ["metadata", "disabled"][round % 2]).await;
    t.wait(NODE, node.name(), |it| it.label("site.example/round") == Some(&round.to_string()))
        .await;
    let machine = t.running("m").await;
    assert_eq!(machine.condition("Ready")["lastTransitionTime"], ready["lastTransitionTime"]);
    assert!(machine.at("/status/deprecated/v1beta1/failureReason").is_null());
    assert!(t.list(EVENT).await.is_empty());
}

async fn a_consumer_of_an_older_api_version_is_still_ours(t: &T) {
    t.one_running().await;
    let old = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1alpha4"});
    t.patch(HOST, "h0", json!({"spec": {"consumerRef": old}})).await;
    t.settled().await;
    assert_eq!(t.get(METAL3_MACHINE, "m").await.condition("Ready")["status"], "True");

    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
}

async fn a_host_that_another_holds_is_reported_and_never_written(t: &T) {
    t.one_running().await;
    let before = t.writes_to(HOST, "h0").len();
    let disabled = json!({"spec": {"automatedCleaningMode": "disabled"}});
    t.add_machine("late", t.on("h0").with(disabled)).await;
    t.blocked("late", "HostConflict", "held by Metal3Machine m").await;

    t.delete(MACHINE, "late").await;
    t.gone(MACHINE, "late").await;
    assert_eq!(t.writes_to(HOST, "h0").len(), before);
    t.still_runs("h0", "m").await;
    assert_eq!(t.get(SECRET, "h0-bmc").await.label(CLUSTER_LABEL), Some("c"));
}

/// Even if the host no longer matches the selector, or the machine is deleted meanwhile.
async fn a_claim_that_a_crash_left_unrecorded_is_found_again(t: &T) {
    const PAUSED: &str = "cluster.x-k8s.io/paused";
    t.site(2).await;
    for (name, host) in [("kept", "h0"), ("deleted", "h1")] {
        t.add_machine(name, json!({"spec": {"hostSelector": {"matchLabels": {"no": "host"}}}}))
            .await;
        t.blocked(name, NO_HOST, "").await;
        t.annotate(METAL3_MACHINE, name, PAUSED, "").await;
        t.condition(METAL3_MACHINE, name, "Paused", "Paused", "").await;
        t.patch(HOST, host, t.held_by(name)).await;
    }
    t.delete(MACHINE, "deleted").await;
    t.wait(METAL3_MACHINE, "deleted", Json::is_deleting).await;
    for name in ["kept", "deleted"] {
        t.annotate(METAL3_MACHINE, name, PAUSED, None).await;
    }
    t.running("kept").await;
    assert_eq!(t.host_of("kept").await, "h0");
    t.gone(MACHINE, "deleted").await;
    assert!(t.get(HOST, "h1").await.at("/spec/consumerRef").is_null());
}

async fn a_second_host_is_freed_only_if_nothing_runs_on_it(t: &T) {
    t.one_running().await;
    t.add_host("h1", json!({})).await;
    t.host_is("h1", "available").await;
    t.patch(HOST, "h1", t.held_by("m")).await;
    t.wait_eq(HOST, "h1", "/spec/consumerRef", Value::Null).await;

    let deployed = json!({"spec": {"customDeploy": {"method": "install_coreos"}}});
    t.patch(HOST, "h1", t.held_by("m").with(deployed)).await;
    t.blocked("m", "HostConflict", "host h1 also names this machine").await;
    t.still_runs("h0", "m").await;
    t.delete(MACHINE, "m").await;
    t.blocked("m", "DeletionHeld", "host h1 also names this machine").await;
    t.holds_an_address().await;
    assert!(t.get(HOST, "h1").await.at("/spec/customDeploy").is_object());

    t.patch(HOST, "h1", json!({"spec": {"customDeploy": null}})).await;
    t.nothing_is_left().await;
}

async fn a_machine_gets_no_second_image_while_its_lost_host_runs(t: &T) {
    t.one_running().await;
    // As on a claim that CAPM3 made.
    t.label(DATA_CLAIM, "m", "ferrule.io/host", None).await;
    t.patch(
        HOST,
        "h0",
        json!({"spec": {"consumerRef": null}, "metadata": {"annotations": {BLOCK_MOVE: null}}}),
    )
    .await;
    t.blocked("m", "HostConflict", "no longer names this machine").await;
    t.add_host("h1", annotated(SIM_KUBELET, "off")).await;
    t.annotate(METAL3_MACHINE, "m", HOST_ANNOTATION, None).await;
    t.blocked("m", "HostConflict", "host h0 still runs as this machine").await;
    assert!(t.get(HOST, "h1").await.at("/spec/image").is_null());

    // The machine can go, but the address stays with the host that uses it.
    t.delete(MACHINE, "m").await;
    t.gone(MACHINE, "m").await;
    t.settled().await;
    t.holds_an_address().await;
    assert_eq!(t.get(HOST, "h0").await.text("/spec/image/url"), IMAGE_URL);
    let wiped = json!({"image": null, "userData": null, "metaData": null, "networkData": null});
    t.patch(HOST, "h0", json!({"spec": wiped})).await;
    t.nothing_is_left().await;
}

async fn a_missing_host_is_awaited_and_not_replaced(t: &T) {
    t.one_running().await;
    t.add_host("h1", json!({})).await;
    t.host_is("h1", "available").await;
    t.delete(HOST, "h0").await;
    t.blocked("m", "HostNotFound", "h0").await;
    t.settled().await;
    t.holds_an_address().await;
    assert!(t.writes_to(HOST, "h1").is_empty());

    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
}

async fn crashes_and_stalls_give_no_host_two_machines(t: &T) {
    t.skip_admission().await;
    t.site(6).await;
    let reconciler = t.server("ferrule-reconciler");
    // Its cache falls behind while another consumer takes a host and the machines arrive.
    reconciler.stop();
    let foreign = json!({"apiVersion": "example.com/v1", "kind": "Lab", "name": "bench"});
    join_all((0..8).map(async |number| t.add_machine(&format!("m{number}"), json!({})).await))
        .await;
    t.patch(HOST, "h0", json!({"spec": {"consumerRef": foreign}})).await;
    reconciler.resume();

    // It is killed in the middle of work, with writes in flight whose replies it never sees.
    let is_ready = |machine: &&Value| machine.condition("Ready")["status"] == "True";
    let mut seen = t.writes().len();
    for _ in 0..5 {
        eventually("more writes", async || {
            let is_done = t.list(METAL3_MACHINE).await.iter().filter(is_ready).count() == 5;
            (is_done || t.writes().len() > seen + 3).then_some(()).ok_or("none")
        })
        .await;
        reconciler.kill().await;
        seen = t.writes().len();
    }
    let machines = t.wait_all(METAL3_MACHINE, |all| all.iter().filter(is_ready).count() == 5).await;
    let hosts: BTreeSet<_> =
        machines.iter().filter_map(|it| it.annotation(HOST_ANNOTATION)).collect();
    assert_eq!(hosts.len(), 5, "{hosts:?}");
    assert!(t.writes_to(HOST, "h0").is_empty());
    let gave_image =
        |it: &Write| it.is(HOST) && it.succeeded() && it.body.at("/spec/image").is_object();
    let mut imaged: Vec<_> = t.writes().into_iter().filter(gave_image).map(|it| it.name).collect();
    let count = imaged.len();
    imaged.sort();
    imaged.dedup();
    assert_eq!(imaged.len(), count, "a host got two images");
}
