//! Spread over racks, and strict failure domains.

use super::site::*;
use ferrule_harness::*;

tests! {
    required_spread_counts_a_stream_of_machines_and_wakes_the_one_that_waits,
    a_deployment_that_surges_by_one_is_not_deadlocked,
    a_control_plane_that_surges_by_one_is_not_deadlocked,
    a_strict_failure_domain_waits_and_a_fallback_reports_the_real_one,
}

fn racks(hosts: &[String]) -> String {
    let mut racks: Vec<_> = hosts.iter().map(|host| &host[..1]).collect();
    racks.sort_unstable();
    racks.concat()
}

async fn required_spread_counts_a_stream_of_machines_and_wakes_the_one_that_waits(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.add_sized_hosts(&[("a1", 1), ("a2", 1), ("a3", 1), ("a4", 1), ("b1", 2), ("b2", 2)]).await;
    let add = async |name, group| {
        t.add_machine_with(name, labelled(DEPLOYMENT, group), spread_over_racks()).await
    };
    // Just over a batch apart, so that each asks while the last one's claim is under way.
    let machines = ["m1", "m2", "m3", "m4", "m5"];
    for name in machines {
        add(name, "w").await;
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    let hosts = t.hosts_of(&machines).await;
    assert_eq!(racks(&hosts), "aaabb");

    add("m6", "w").await;
    t.waits("m6", "5 claimed, 1 ruled out by the spread, which needs rack=b").await;
    for name in machines {
        t.running(name).await;
    }
    t.stays_quiet().await;

    // No host changes: the machine is woken because another has left its group.
    let leaver = machines[hosts.iter().position(|host| host.starts_with('a')).unwrap()];
    t.label(MACHINE, leaver, DEPLOYMENT, "other").await;
    assert!(t.host_of("m6").await.starts_with('a'));

    add("m7", "w").await;
    t.waits("m7", "6 claimed").await;
    t.add_sized_hosts(&[("a5", 1)]).await;
    t.waits("m7", "which needs rack=b").await;
    t.add_sized_hosts(&[("b3", 9)]).await;
    assert_eq!(t.host_of("m7").await, "b3");
}

async fn a_deployment_that_surges_by_one_is_not_deadlocked(t: &T) {
    let scale = async |replicas| t.apply(deployment("w", "w", replicas)).await;
    roll(t, labelled(DEPLOYMENT, "w"), scale).await;
}

async fn a_control_plane_that_surges_by_one_is_not_deadlocked(t: &T) {
    let scale = async |replicas| {
        t.patch_status(CLUSTER, "c", json!({"controlPlane": {"desiredReplicas": replicas}})).await
    };
    roll(t, labelled(CONTROL_PLANE, ""), scale).await;
}

/// Replaces three machines, with the only spare host in the rack that has two of them already.
async fn roll(t: &T, group: Value, scale: impl AsyncFn(usize)) {
    let add = async |name| t.add_machine_with(name, group.clone(), spread_over_racks()).await;
    t.add_cluster("c", json!({})).await;
    t.add_sized_hosts(&[("a1", 1), ("a2", 2), ("a3", 3), ("b1", 4)]).await;
    scale(4).await;
    for (name, host) in [("old1", "a1"), ("old2", "b1"), ("old3", "a2")] {
        add(name).await;
        assert_eq!(t.host_of(name).await, host);
    }
    add("new1").await;
    t.waits("new1", "which needs rack=b").await;

    // The same machine is now one too many, and so a surge.
    scale(3).await;
    assert_eq!(t.host_of("new1").await, "a3");
    for (old, new, host) in [("old2", "new2", "b1"), ("old1", "new3", "a1")] {
        t.delete(MACHINE, old).await;
        add(new).await;
        assert_eq!(t.host_of(new).await, host);
    }
    t.delete(MACHINE, "old3").await;
    t.gone(MACHINE, "old3").await;
    assert_eq!(racks(&t.hosts_of(&["new1", "new2", "new3"]).await), "aab");
}

async fn a_strict_failure_domain_waits_and_a_fallback_reports_the_real_one(t: &T) {
    const DOMAIN: &str = "infrastructure.cluster.x-k8s.io/failure-domain";
    let in_east = || json!({"spec": {"failureDomain": "east"}});
    t.add_cluster("c", json!({})).await;
    t.add_host("h1", labelled(DOMAIN, "west")).await;
    t.host_is("h1", "available").await;

    let strict =
        json!({"spec": {"dataTemplate": null, "placement": {"strictFailureDomain": true}}});
    t.add_machine_with("strict", in_east(), strict).await;
    t.waits("strict", "1 host: 1 outside the failure domain east").await;
    t.add_machine_with("lenient", in_east(), no_template()).await;
    t.wait_eq(METAL3_MACHINE, "lenient", "/status/failureDomain", "west").await;

    t.add_host("h2", labelled(DOMAIN, "east")).await;
    t.wait_eq(METAL3_MACHINE, "strict", "/status/failureDomain", "east").await;
}
