//! Deletions that would reach a protected host.

use ferrule_harness::*;

tests! {
    a_protected_host_cannot_be_deleted,
    the_machine_of_a_protected_host_cannot_be_deleted,
    a_machine_with_nothing_to_lose_can_be_deleted,
    the_garbage_collector_takes_neither,
    a_move_takes_both,
    a_namespace_with_a_protected_host_cannot_be_deleted,
    the_crd_of_a_protected_host_cannot_be_deleted => own().bare(),
    without_ferrule_hosts_stay_protected_and_all_else_can_be_deleted => own(),
}

const PROTECTED: &str = "ferrule.io/protected";

async fn one_protected(t: &T) {
    t.one_running().await;
    t.annotate(HOST, "h0", PROTECTED, "").await;
}

async fn both_are_untouched(t: &T) {
    assert!(!t.get(HOST, "h0").await.is_deleting() && !t.get(MACHINE, "m").await.is_deleting());
    t.still_runs("h0", "m").await;
}

fn way_out(t: &T) -> String {
    format!("kubectl -n {} annotate baremetalhost h0 {PROTECTED}-", t.ns)
}

/// Alone and with all of its kind, for real and as a dry run, and in every cascade mode.
async fn is_refused_every_way(t: &T, kind: Kind, name: &str) {
    for name in [name, ""] {
        for query in [DRY_RUN, "", "propagationPolicy=Foreground", "propagationPolicy=Orphan"] {
            t.try_delete(kind, name, &[query]).await.forbidden(&[&way_out(t)]);
        }
    }
}

async fn a_protected_host_cannot_be_deleted(t: &T) {
    t.add_hosts(2).await;
    t.annotate(HOST, "h0", PROTECTED, "").await;
    is_refused_every_way(t, HOST, "h0").await;
    t.try_delete(HOST, "h1", &[]).await;
    t.gone(HOST, "h1").await;
    assert!(!t.exists(HOST, "h0").await.is_deleting());

    t.annotate(HOST, "h0", PROTECTED, None).await;
    t.remove(HOST, "h0").await;
}

async fn the_machine_of_a_protected_host_cannot_be_deleted(t: &T) {
    one_protected(t).await;
    is_refused_every_way(t, MACHINE, "m").await;
    t.delete(CLUSTER, "c").await;
    eventually("Cluster API to be refused", async || {
        let audit = t.audit();
        let by_others = audit.iter().filter(|it| it.is(MACHINE) && it.user != "admin");
        by_others.map(|it| it.code).find(|code| *code == 403).ok_or("no attempt")
    })
    .await;
    both_are_untouched(t).await;
    t.node_of("m").await;

    t.annotate(HOST, "h0", PROTECTED, None).await;
    t.nothing_is_left().await;
}

async fn a_machine_with_nothing_to_lose_can_be_deleted(t: &T) {
    t.site(1).await;
    t.annotate(HOST, "h0", PROTECTED, "").await;
    t.add_machine("waiting", json!({"spec": {"dataTemplate": {"name": "absent"}}})).await;
    t.host_of("waiting").await;
    t.remove(MACHINE, "waiting").await;

    t.add_machine("m", json!({})).await;
    t.running("m").await;
    t.add_machine("rival", t.on("h0")).await;
    t.remove(MACHINE, "rival").await;

    // Its deletion has begun, and the garbage collector may repeat it.
    t.annotate(HOST, "h0", PROTECTED, None).await;
    t.pause(true).await;
    t.wait(HOST, "h0", |host| host.annotation(HOST_PAUSED).is_some()).await;
    t.delete(MACHINE, "m").await;
    t.annotate(HOST, "h0", PROTECTED, "").await;
    t.try_delete(MACHINE, "m", &[]).await.accepted();
    t.pause(false).await;
    t.blocked("m", "HostProtected", PROTECTED).await;
}

async fn the_garbage_collector_takes_neither(t: &T) {
    one_protected(t).await;
    t.apply(object(CONFIG_MAP, "owner")).await;
    let uid = t.get(CONFIG_MAP, "owner").await.uid().to_owned();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid});
    // Or Cluster API would give the Machine a second owner.
    t.pause(true).await;
    t.wait(HOST, "h0", |host| host.annotation(HOST_PAUSED).is_some()).await;
    let both = [(HOST, "h0"), (MACHINE, "m")];
    for (kind, name) in both {
        t.patch(kind, name, json!({"metadata": {"ownerReferences": [owner]}})).await;
    }
    t.remove(CONFIG_MAP, "owner").await;
    for (kind, _) in both {
        let attempt = eventually("the collector to try", async || {
            t.audit().into_iter().find(|it| it.is(kind) && it.verb == "delete").ok_or("no attempt")
        });
        assert_eq!(attempt.await.code, 403);
    }
    both_are_untouched(t).await;
}

async fn a_move_takes_both(t: &T) {
    one_protected(t).await;
    for (kind, name) in [(HOST, "h0"), (MACHINE, "m")] {
        t.try_delete(kind, name, &[DRY_RUN]).await.forbidden(&[PROTECTED]);
        t.annotate(kind, name, "clusterctl.cluster.x-k8s.io/delete-for-move", "").await;
        t.try_delete(kind, name, &[DRY_RUN]).await.accepted();
    }
}

async fn a_namespace_with_a_protected_host_cannot_be_deleted(t: &T) {
    t.add_hosts(2).await;
    t.annotate(HOST, "h0", PROTECTED, "").await;
    t.try_delete(NAMESPACE, &t.ns, &[]).await.forbidden(&[&way_out(t)]);
    t.try_delete(NAMESPACE, &t.neighbour().await.ns, &[DRY_RUN]).await.accepted();
    t.annotate(HOST, "h0", PROTECTED, None).await;
    t.try_delete(NAMESPACE, &t.ns, &[DRY_RUN]).await.accepted();
}

async fn the_crd_of_a_protected_host_cannot_be_deleted(t: &T) {
    const HOSTS: &str = "baremetalhosts.metal3.io";
    t.add_host("h0", annotated(PROTECTED, "")).await;
    t.try_delete(CRD, HOSTS, &[]).await.forbidden(&[&way_out(t)]);
    t.try_delete(CRD, "hardwaredata.metal3.io", &[DRY_RUN]).await.accepted();
    t.annotate(HOST, "h0", PROTECTED, None).await;
    t.try_delete(CRD, HOSTS, &[DRY_RUN]).await.accepted();

    // Nor can that of a claimed one, unless it is meant.
    t.patch(HOST, "h0", labelled(CLUSTER_LABEL, "c")).await;
    t.try_delete(CRD, HOSTS, &[]).await.forbidden(&["in use: 1", "deletion-confirmed=true"]);
    t.annotate(CRD, HOSTS, "ferrule.io/deletion-confirmed", "true").await;
    t.try_delete(CRD, HOSTS, &[DRY_RUN]).await.accepted();
}

async fn without_ferrule_hosts_stay_protected_and_all_else_can_be_deleted(t: &T) {
    one_protected(t).await;
    t.add_host("h1", json!({})).await;
    let doomed = t.neighbour().await;
    doomed.add_host("h0", annotated(PROTECTED, "")).await;
    let meanwhile = async {
        t.try_delete(HOST, "h0", &[]).await.forbidden(&[&way_out(t)]);
        t.remove(HOST, "h1").await;
        t.try_delete(MACHINE, "m", &[]).await.accepted();

        t.try_delete(NAMESPACE, &doomed.ns, &[]).await.accepted();
        t.wait(NAMESPACE, &doomed.ns, |it| it["status"].to_string().contains(PROTECTED)).await;
        assert!(!doomed.exists(HOST, "h0").await.is_deleting());
    };
    t.server("ferrule-reconciler").down_during(meanwhile).await;
    t.blocked("m", "HostProtected", PROTECTED).await;
    t.still_runs("h0", "m").await;
}
