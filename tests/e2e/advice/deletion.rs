//! Deletions that are held, and keeping a host for good.

use super::*;

tests! {
    every_brake_is_released_in_turn,
    a_protected_host_is_kept_for_good_and_freed_later,
    a_host_that_nothing_can_stop,
    a_removed_crd => own(),
}

const PROTECTED: &str = "ferrule.io/protected";

async fn every_brake_is_released_in_turn(t: &T) {
    t.one_running().await;
    t.annotate(MACHINE, "m", PAUSED, "").await;
    t.delete(MACHINE, "m").await;
    t.patch(METAL3_CLUSTER, "c", spec(json!({"maxConcurrentDeprovisions": 0}))).await;
    t.annotate(HOST, "h0", PROTECTED, "").await;
    t.annotate(HOST, "h0", HOST_DETACHED, "").await;
    t.annotate(HOST, "h0", SIM_HOLD, "deprovisioning").await;
    let ours = "metal3machine.infrastructure.cluster.x-k8s.io";
    t.patch(METAL3_MACHINE, "m", finalized_by(&[ours, "example.com/backup"])).await;

    let warns =
        async |action| assert_eq!(t.told("m", "", action).await["wipes"], true, "{action:?}");
    warns(Action::FinishDrain).await;
    let release = t.annotate(MACHINE, "m", PAUSED, None);
    t.heed("m", "Machine m is being deleted", Action::FinishDrain, release).await;
    for (cause, action) in [
        ("detached", Action::ResumeHost),
        (PROTECTED, Action::Unprotect),
        ("maxConcurrentDeprovisions", Action::RaiseLimit),
    ] {
        warns(action).await;
        t.follow("m", cause, action, &[]).await;
    }
    t.heed("m", "it is deprovisioning", Action::Wait, t.annotate(HOST, "h0", SIM_HOLD, None)).await;
    let clear = t.patch(METAL3_MACHINE, "m", finalized_by(&[]));
    t.heed("m", "example.com/backup", Action::ClearFinalizer, clear).await;
    t.nothing_is_left().await;
}

async fn a_protected_host_is_kept_for_good_and_freed_later(t: &T) {
    t.one_running().await;
    t.annotate(HOST, "h0", PROTECTED, "").await;
    t.delete(METAL3_MACHINE, "m").await;
    t.follow("m", PROTECTED, Action::KeepHost, &[]).await;
    t.remove(MACHINE, "m").await;
    t.settled().await;
    t.still_runs("h0", "m").await;
    let report = t.ferrule("check").await.success();
    assert!(report.contains("Warning: HostKept") && report.contains("which wipes it"), "{report}");

    // A move neither waits for it, nor takes it without its status.
    t.pause(true).await;
    let host = t.wait(HOST, "h0", |host| host.annotation(BLOCK_MOVE).is_none()).await;
    assert!(
        host.annotation(HOST_PAUSED).is_some() && host.to_string().contains("metal3.io/status")
    );
    t.pause(false).await;
    t.wait(HOST, "h0", |host| host.annotation(HOST_PAUSED).is_none()).await;
    t.still_runs("h0", "m").await;

    t.annotate(HOST, "h0", PROTECTED, None).await;
    check::free_the_orphan(t, "h0").await;
    t.nothing_is_left().await;
}

async fn a_host_that_nothing_can_stop(t: &T) {
    t.one_running().await;
    let external = json!({"provisioning": {"state": "externally provisioned"}});
    t.patch(HOST, "h0", spec(json!({"externallyProvisioned": true, "disablePowerOff": true})))
        .await;
    t.patch_status(HOST, "h0", external).await;
    t.delete(MACHINE, "m").await;
    t.follow("m", "disablePowerOff", Action::AllowPowerOff, &[]).await;
    t.gone(MACHINE, "m").await;
}

async fn a_removed_crd(t: &T) {
    t.site(2).await;
    for name in ["kept", "wiped"] {
        t.add_machine(name, json!({})).await;
        t.running(name).await;
        t.annotate(MACHINE, name, PAUSED, "").await;
    }
    let host = t.host_of("kept").await;
    // The Machines' finalizers keep it terminating.
    t.delete(CRD, "machines.cluster.x-k8s.io").await;
    for (name, action) in [("kept", Action::KeepHost), ("wiped", Action::ConfirmDeletion)] {
        t.delete(METAL3_MACHINE, name).await;
        t.follow(name, "the Machine CRD", action, &[]).await;
        t.gone(METAL3_MACHINE, name).await;
    }
    t.still_runs(&host, "kept").await;
    t.ferrule("check").await.success();
    t.tolerate(Rule::HostKept);
}
