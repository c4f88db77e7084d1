//! The two brakes on deprovisioning.

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    a_protected_host_is_not_deprovisioned,
    a_cluster_deprovisions_no_more_hosts_at_a_time_than_its_limit,
}

async fn a_protected_host_is_not_deprovisioned(t: &T) {
    t.site(1).await;
    t.annotate(HOST, "h0", "ferrule.io/protected", "").await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    t.delete(METAL3_MACHINE, "m").await;
    t.delete(CLUSTER, "c").await;
    t.blocked("m", "HostProtected", "ferrule.io/protected").await;
    t.stays_quiet().await;
    t.still_runs("h0", "m").await;
    assert_eq!(t.events_for("HostProtected").await.len(), 1);

    t.annotate(HOST, "h0", "ferrule.io/protected", None).await;
    t.nothing_is_left().await;
}

async fn a_cluster_deprovisions_no_more_hosts_at_a_time_than_its_limit(t: &T) {
    const NAMES: [&str; 5] = ["h0", "h1", "h2", "h3", "h4"];
    let limit = |limit: u8| json!({"spec": {"maxConcurrentDeprovisions": limit}});
    t.add_cluster("c", limit(0)).await;
    join_all(NAMES.map(async |name| {
        t.add_host(name, annotated(SIM_HOLD, "deprovisioning")).await;
        t.add_machine(name, no_template().with(t.on(name))).await;
        t.running(name).await;
    }))
    .await;
    let wiped = async || {
        let hosts = t.list(HOST).await.into_iter().filter(|host| host.at("/spec/image").is_null());
        hosts.map(|host| host.name().to_owned()).collect::<Vec<_>>()
    };
    let only = async |count: usize| {
        t.wait_all(HOST, |all| {
            all.iter().filter(|it| it.at("/spec/image").is_null()).count() >= count
        })
        .await;
        t.settled().await;
        assert_eq!(wiped().await.len(), count);
    };

    t.delete(CLUSTER, "c").await;
    for name in NAMES {
        t.blocked(name, "DeprovisionLimitReached", "maxConcurrentDeprovisions is 0").await;
    }
    // All five race for two places.
    t.patch(METAL3_CLUSTER, "c", limit(2)).await;
    only(2).await;
    t.annotate(HOST, &wiped().await[0], SIM_HOLD, None).await;
    only(3).await;
    for name in NAMES {
        t.annotate(HOST, name, SIM_HOLD, None).await;
    }
    t.nothing_is_left().await;
}
