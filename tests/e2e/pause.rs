//! Being told to keep off: pause, a move, and `--watch-filter`.

use std::collections::HashMap;

use ferrule_harness::*;

tests! {
    a_paused_cluster_pauses_its_hosts_and_lets_a_move_start,
    a_host_that_someone_else_paused_stays_so_and_moves_with_its_status,
    a_paused_machine_alone_stands_still,
    a_move_keeps_hosts_addresses_and_provider_ids,
    a_deletion_for_a_move_releases_nothing,
    a_host_whose_cluster_is_gone_stays_paused,
    every_controller_obeys_the_watch_filter => own().arg("--watch-filter=mine"),
}

const PAUSED: &str = "cluster.x-k8s.io/paused";
const FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";

async fn movable(t: &T, host: &str) -> Value {
    t.wait(HOST, host, |host| host.annotation(BLOCK_MOVE).is_none()).await
}

/// A released host does not block a move either.
async fn a_paused_cluster_pauses_its_hosts_and_lets_a_move_start(t: &T) {
    t.one_running().await;
    let running = t.get(HOST, "h0").await;
    assert_eq!(running.annotation(BLOCK_MOVE), Some(""));
    t.pause(true).await;
    let host = movable(t, "h0").await;
    assert_eq!(host.annotation(HOST_PAUSED), Some("metal3.io/capm3"));
    let saved: Value =
        serde_json::from_str(host.annotation("baremetalhost.metal3.io/status").unwrap()).unwrap();
    assert_eq!(saved, running["status"].clone().with(json!({"hardware": null})));
    t.condition(METAL3_MACHINE, "m", "Paused", "Paused", "").await;

    t.delete(METAL3_MACHINE, "m").await;
    t.settled().await;
    t.still_runs("h0", "m").await;
    t.delete(MACHINE, "m").await;
    t.pause(false).await;
    t.nothing_is_left().await;
    assert_eq!(t.get(HOST, "h0").await.at("/metadata/annotations"), &Value::Null);
}

async fn a_host_that_someone_else_paused_stays_so_and_moves_with_its_status(t: &T) {
    t.one_running().await;
    t.annotate(HOST, "h0", HOST_PAUSED, "mine").await;
    t.pause(true).await;
    assert!(movable(t, "h0").await.annotation("baremetalhost.metal3.io/status").is_some());
    t.settled().await;
    move_everything(t).await;
    t.pause(false).await;
    let host = t.wait(HOST, "h0", |host| host.annotation(BLOCK_MOVE).is_some()).await;
    assert_eq!(host.annotation(HOST_PAUSED), Some("mine"));

    let moved = t.audit().len();
    t.annotate(HOST, "h0", HOST_PAUSED, None).await;
    t.running("m").await;
    let states = t.audit().split_off(moved).into_iter().filter(|it| it.is(HOST));
    let states: Vec<_> =
        states.map(|it| it.body.at("/status/provisioning/state").clone()).collect();
    assert!(states.iter().all(|it| it.is_null() || it == "provisioned"), "{states:?}");
}

async fn a_paused_machine_alone_stands_still(t: &T) {
    t.site(2).await;
    t.add_machine("paused", annotated(PAUSED, "")).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    let paused = t.blocked("paused", "Paused", "").await;
    assert!(paused.finalizers().is_empty() && paused.annotation(HOST_ANNOTATION).is_none());

    t.annotate(METAL3_MACHINE, "paused", PAUSED, None).await;
    assert_eq!(t.running("paused").await.condition("Paused")["reason"], "NotPaused");
}

/// Does what `clusterctl move` does to a paused cluster, with the namespace as source and target:
/// every object comes back with a new UID and no status.
async fn move_everything(t: &T) {
    let owners_first = [
        CLUSTER,
        METAL3_CLUSTER,
        IP_POOL,
        DATA_TEMPLATE,
        MACHINE,
        METAL3_MACHINE,
        HOST,
        HARDWARE_DATA,
        DATA_CLAIM,
        DATA,
        IP_CLAIM,
        IP_ADDRESS,
        SECRET,
    ];
    let mut objects = Vec::new();
    for kind in owners_first {
        objects.extend(t.list(kind).await.into_iter().map(|object| (kind, object)));
    }
    for (kind, object) in objects.iter().rev() {
        t.annotate(*kind, object.name(), FOR_MOVE, "").await;
        t.remove_by_force(*kind, object.name()).await;
    }
    let mut uids: HashMap<String, Value> = HashMap::new();
    for (kind, object) in objects {
        let mut owners = object.items("/metadata/ownerReferences").to_vec();
        for owner in &mut owners {
            owner["uid"] = uids[owner.text("/uid")].clone();
        }
        let uid = object.uid().to_owned();
        let metadata = json!({"uid": null, "resourceVersion": null, "managedFields": null, "ownerReferences": owners});
        let copy =
            serde_json::from_value(object.with(json!({"metadata": metadata, "status": null})))
                .unwrap();
        let created =
            kind.api(&t.client, &t.ns).create(&kube::api::PostParams::default(), &copy).await;
        uids.insert(uid, json!(created.unwrap().metadata.uid));
    }
}

/// All of the status is derived again, and a providerID of either form is kept.
async fn a_move_keeps_hosts_addresses_and_provider_ids(t: &T) {
    t.site(2).await;
    let endpoint = json!({"controlPlaneEndpoint": {"host": "192.0.2.50"}, "controlPlaneEndpointFromPool": {"name": "p"}});
    t.patch(METAL3_CLUSTER, "c", json!({"spec": endpoint})).await;
    let legacy = format!("metal3://{}", t.get(HOST, "h1").await.uid());
    t.add_machine("h0", t.on("h0")).await;
    t.running("h0").await;
    t.add_machine("h1", json!({"spec": {"providerID": legacy}})).await;
    let before = [t.running("h0").await, t.running("h1").await];
    t.exists(IP_ADDRESS, "p-192-0-2-50").await;
    t.pause(true).await;
    for host in ["h0", "h1"] {
        movable(t, host).await;
    }
    t.settled().await;
    let (addresses, writes) = (t.names(IP_ADDRESS).await, t.writes().len());

    move_everything(t).await;
    t.pause(false).await;
    for old in before {
        t.running(old.name()).await;
        let new = t
            .wait_eq(
                METAL3_MACHINE,
                old.name(),
                "/status/addresses",
                old.at("/status/addresses").clone(),
            )
            .await;
        assert_ne!(new.uid(), old.uid());
        assert_eq!(new["spec"], old["spec"]);
        for field in ["initialization", "userData", "metaData", "networkData", "renderedData"] {
            assert_eq!(new["status"][field], old["status"][field], "{field}");
        }
        t.still_runs(old.name(), old.name()).await;
        t.wait(HOST, old.name(), |it| {
            it.annotation(HOST_PAUSED).is_none() && it.annotation(BLOCK_MOVE).is_some()
        })
        .await;
    }
    t.condition(METAL3_CLUSTER, "c", "Ready", "Ready", "").await;
    assert_eq!(t.names(IP_ADDRESS).await, addresses);
    let is_harmful = |it: &Write| {
        it.verb == "delete"
            || it.verb == "create" && !it.is(EVENT)
            || it.is(NODE)
            || it.is(HOST) && it.body.get("spec").is_some()
    };
    let harmful: Vec<_> = t.writes().split_off(writes).into_iter().filter(is_harmful).collect();
    assert!(harmful.is_empty(), "{harmful:#?}");

    t.delete(CLUSTER, "c").await;
    t.nothing_is_left().await;
}

/// Even if the Cluster is not paused.
async fn a_deletion_for_a_move_releases_nothing(t: &T) {
    t.one_running().await;
    t.annotate(METAL3_MACHINE, "m", FOR_MOVE, "").await;
    t.delete(METAL3_MACHINE, "m").await;
    t.gone(METAL3_MACHINE, "m").await;
    t.wait(DATA_CLAIM, "m", Json::is_deleting).await;
    t.settled().await;
    t.still_runs("h0", "m").await;
    t.tolerate(Rule::OrphanHost);
    t.tolerate(Rule::DanglingData);
}

/// A move that stopped halfway, after which the garbage collector deletes what was left behind.
async fn a_host_whose_cluster_is_gone_stays_paused(t: &T) {
    t.one_running().await;
    t.pause(true).await;
    movable(t, "h0").await;
    t.remove_by_force(CLUSTER, "c").await;
    t.blocked("m", "DeletionHeld", HOST_PAUSED).await;
    t.still_runs("h0", "m").await;
    assert_eq!(t.get(HOST, "h0").await.annotation(HOST_PAUSED), Some("metal3.io/capm3"));
}

async fn every_controller_obeys_the_watch_filter(t: &T) {
    const REUSE: &str = "infrastructure.cluster.x-k8s.io/node-reuse";
    const ORPHANED: &str = "reboot.metal3.io/metal3-remediation-gone";
    let hand = async |objects: &[(Kind, &str)], to: &str| {
        for (kind, name) in objects {
            t.label(*kind, name, "cluster.x-k8s.io/watch-filter", to).await;
        }
    };
    t.site(1).await;
    t.add_machine("m", cloned_from("workers")).await;
    t.settled().await;
    assert!(t.writes().is_empty(), "{:#?}", t.writes());
    let site = [
        (IP_POOL, "p"),
        (DATA_TEMPLATE, "t"),
        (METAL3_CLUSTER, "c"),
        (METAL3_MACHINE, "m"),
        (MACHINE, "m"),
        (CLUSTER, "c"),
    ];
    hand(&site, "mine").await;
    t.running("m").await;
    let node = t.node_of("m").await;

    // Work for each controller, on objects that are another shard's.
    hand(&site, "theirs").await;
    t.settled().await;
    let writes = t.writes().len();
    t.patch(METAL3_CLUSTER, "c", annotated(SYNC_PREFIXES, "site.example")).await;
    t.patch(HOST, "h0", labelled("site.example/rack", "r1").with(annotated(ORPHANED, ""))).await;
    let disabled = json!({"template": {"spec": {"automatedCleaningMode": "disabled"}}});
    t.apply(machine_template("workers", disabled)).await;
    t.apply(remediation(&t.get(MACHINE, "m").await)).await;
    let consumer = json!({"apiVersion": CLUSTER.api_version, "kind": "Cluster", "name": "c", "namespace": t.ns});
    t.add_host("h1", labelled(REUSE, "md-gone").with(json!({"spec": {"consumerRef": consumer}})))
        .await;
    t.stays_quiet().await;
    assert_eq!(t.writes().len(), writes, "{:#?}", t.writes().split_off(writes));

    hand(&site, "mine").await;
    hand(&[(METAL3_MACHINE_TEMPLATE, "workers")], "mine").await;
    t.condition(METAL3_CLUSTER, "c", "LabelSyncReady", "Ready", "").await;
    t.wait(NODE, node.name(), |node| node.label("site.example/rack").is_some()).await;
    t.wait_eq(HOST, "h0", "/spec/automatedCleaningMode", "disabled").await;
    t.condition(REMEDIATION, "m", "Remediating", "WaitingForRecovery", "").await;
    assert_eq!(t.get(HOST, "h0").await.annotation(ORPHANED), None);
    t.wait(HOST, "h1", |host| host.label(REUSE).is_none()).await;
}
