//! One kind of fault at a time.

use std::time::Duration;

use rustix::process::Signal;

use crate::api_proxy::Fault;
use crate::rig::{Rig, add_machines};
use crate::service_proxy::Mood;
use crate::{random, size};
use ferrule_harness::*;

tests! {
    a_crash_at_the_kth_write_of_provisioning_and_of_deletion,
    every_reply_is_lost,
    a_host_is_not_taken_from_a_rival_however_late_the_watch,
    without_the_compare_and_swap_the_watcher_sees_it_taken,
    a_claimed_host_or_a_used_address_is_not_accepted,
    a_leader_that_was_frozen_in_a_batch_harms_nothing,
}

/// The long run tries each k in turn, until a machine's life has no k-th write.
async fn a_crash_at_the_kth_write_of_provisioning_and_of_deletion(t: &T) {
    let (rig, mut random) = (Rig::start(t).await, random());
    t.site(2).await;
    let some = vec![
        (random.usize(1..8), true),
        (random.usize(8..14), false),
        (random.usize(1..14), false),
    ];
    let every = (1..100).flat_map(|k| [(k, true), (k, false)]).collect();
    for (k, is_answered) in size(some, every) {
        let restarts = rig.restarts.get();
        rig.crashing(async {
            rig.at_write(k, Fault::Crash { is_answered });
            rig.exactly_these_run(&add_machines(t, 1).await).await;
            rig.at_write(k, Fault::Crash { is_answered });
            rig.finish().await;
        })
        .await;
        if rig.restarts.get() == restarts {
            assert!(k > 14, "no crash at write {k}");
            eprintln!("crashed {} times, at each write up to {}", restarts, k - 1);
            break;
        }
    }
}

async fn every_reply_is_lost(t: &T) {
    let rig = Rig::start(t).await;
    t.site(2).await;
    rig.api.script().on_write = Box::new(|| Some(Fault::LoseReply));
    rig.api.script().lag = Duration::from_millis(200);
    rig.exactly_these_run(&add_machines(t, 2).await).await;
    rig.finish().await;
}

/// Has a rival claim the only host while the reconciler, which cannot see that, claims it too.
async fn race_for_a_host(rig: &Rig<'_>) -> Vec<String> {
    let t = rig.t;
    t.site(1).await;
    rig.services.moods[0].send_replace(Mood::Hung);
    t.add_machine("m", json!({})).await;
    t.wait(MACHINE, "m", |it| it.at("/spec/bootstrap/dataSecretName").is_string()).await;
    t.settled().await;

    rig.api.stalled.send_replace(true);
    t.patch(HOST, "h0", json!({"spec": {"consumerRef": {"kind": "Rival", "name": "rival"}}})).await;
    rig.services.moods[0].send_replace(Mood::Honest);
    eventually("the claim", async || {
        t.writes().iter().find(|it| it.is(HOST)).map(drop).ok_or("none")
    })
    .await;
    rig.heal();
    rig.watcher.breaches(t).await
}

async fn a_host_is_not_taken_from_a_rival_however_late_the_watch(t: &T) {
    let rig = Rig::start(t).await;
    assert_eq!(race_for_a_host(&rig).await, [""; 0]);
    t.blocked("m", NO_HOST, "1 claimed").await;
}

async fn without_the_compare_and_swap_the_watcher_sees_it_taken(t: &T) {
    let rig = Rig::start(t).await;
    rig.api.script().strips_versions = true;
    let breaches = race_for_a_host(&rig).await;
    assert!(breaches.iter().any(|it| it.ends_with("m took the host from rival")), "{breaches:?}");
    t.running("m").await;
}

async fn a_claimed_host_or_a_used_address_is_not_accepted(t: &T) {
    let rig = Rig::start(t).await;
    t.site(2).await;
    let mut machines = add_machines(t, 1).await;
    rig.exactly_these_run(&machines).await;

    let [selector, ipam, renderer] = &rig.services.moods;
    for mood in &rig.services.moods {
        mood.send_replace(Mood::Lying);
    }
    t.add_machine("m", json!({})).await;
    for (liar, reason, cause) in [
        (selector, NO_HOST, "which is not a free host"),
        (renderer, "WaitingForMetal3Data", "did not give one result"),
        (ipam, "WaitingForMetal3Data", "offered \"192.0.2.10\""),
    ] {
        t.blocked("m", reason, cause).await;
        liar.send_replace(Mood::Honest);
    }
    machines.push("m".into());
    rig.exactly_these_run(&machines).await;
    rig.finish().await;
}

/// The write that it was sending arrives after its successor has done all the work.
async fn a_leader_that_was_frozen_in_a_batch_harms_nothing(t: &T) {
    let lease = [
        "--leader-elect-lease-duration=11s",
        "--leader-elect-renew-deadline=10s",
        "--leader-elect-retry-period=500ms",
    ];
    let (rig, mut random) = (Rig::with(t, &lease).await, random());
    t.site(4).await;
    let shard = [&lease.map(String::from)[..], &[format!("--namespace={}", t.ns)]].concat();
    for round in 0..size(1, 8) {
        t.wait_eq(METAL3_CLUSTER, "c", "/status/initialization/provisioned", true).await;
        rig.logs("serving machines").await;
        let successor = Replica::start(t, &format!("{}-successor-{round}", t.ns), &shard);
        rig.at_write(random.usize(5..50), Fault::Withhold);
        let machines = add_machines(t, 4).await;
        rig.api.crashed.notified().await;
        rig.reconciler.borrow().signal(Signal::STOP);
        rig.exactly_these_run(&machines).await;

        rig.api.thaw.notify_one();
        rig.reconciler.borrow().signal(Signal::CONT);
        rig.logs("lost the Lease").await;
        rig.exactly_these_run(&machines).await;
        rig.finish().await;
        successor.signal(Signal::TERM);
        successor.logs("shutting down").await;
        rig.restart();
    }
}
