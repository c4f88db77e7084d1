//! A backup that is put back in any order, under new UIDs.

use std::collections::HashMap;

use kube::api::{Patch, PatchParams};

use crate::rig::{Rig, add_machines};
use crate::{etcd, random, size};
use ferrule_harness::*;

tests! {
    a_restore_in_any_order_keeps_every_host_address_and_secret,
    a_spare_metal3data_in_a_backup_does_not_displace_the_one_in_use,
    a_host_that_is_back_long_before_its_cluster_stays_reserved_or_claimed,
}

const KINDS: [Kind; 12] = [
    CLUSTER,
    METAL3_CLUSTER,
    MACHINE,
    METAL3_MACHINE,
    HOST,
    DATA_TEMPLATE,
    DATA_CLAIM,
    DATA,
    IP_POOL,
    IP_CLAIM,
    IP_ADDRESS,
    SECRET,
];

async fn a_restore_in_any_order_keeps_every_host_address_and_secret(t: &T) {
    let rig = Rig::start(t).await;
    t.site(4).await;
    let machines = add_machines(t, 3).await;
    rig.exactly_these_run(&machines).await;
    let backup = back_up(t, "t-0", 9).await;

    let mut random = random();
    for round in 0..size(2, 12) {
        let name = format!("restored-{round}-{}", random.u32(..));
        let (target, mut objects) = elsewhere(t, &name, &backup).await;
        random.shuffle(&mut objects);

        let rig = Rig::start(&target).await;
        rig.logs("serving machines").await;
        rig.watcher.incomplete_during(&target, restore(&target, &objects, round % 2 == 0)).await;
        unpause(&target).await;
        rig.exactly_these_run(&machines).await;
        for object in objects.iter().filter(|it| it.name() != "t-9") {
            let kind = Kind::of(object).unwrap();
            if [HOST, METAL3_MACHINE, DATA, IP_ADDRESS, SECRET].contains(&kind) {
                let now = target.get(kind, object.name()).await;
                assert_eq!((&now["spec"], &now["data"]), (&object["spec"], &object["data"]));
            }
        }
        rig.finish().await;
        target.finish().await;
    }
    unpause(t).await;
    rig.finish().await;
}

/// The worst case: the spare has the lower index and is back first, nothing is paused until the
/// Cluster is back last, and there are neither ownerRefs nor IP claims to tell the two apart.
async fn a_spare_metal3data_in_a_backup_does_not_displace_the_one_in_use(t: &T) {
    let rig = Rig::start(t).await;
    t.site(1).await;
    t.remove(DATA_TEMPLATE, "t").await;
    t.apply(template("t").with(json!({"spec": {"networkData": null}}))).await;
    let spec = json!({"template": {"name": "other"}, "claim": {"name": "other"}});
    t.apply(with_spec(DATA, "t-0", spec).with(annotated(PAUSED, ""))).await;
    add_machines(t, 1).await;
    t.running("m0").await;
    t.remove(DATA, "t-0").await;
    let backup = back_up(t, "t-1", 0).await;

    let (target, objects) = elsewhere(t, &format!("restored-{}", random().u32(..)), &backup).await;
    let stage = |object: &Value| match (Kind::of(object).unwrap(), object.name()) {
        (DATA, "t-0") | (DATA_TEMPLATE, _) => 0,
        (DATA_CLAIM, _) => 1,
        (DATA, _) => 2,
        (CLUSTER, _) => 4,
        _ => 3,
    };
    let restored = Rig::start(&target).await;
    restored.logs("serving machines").await;
    let in_stages = async {
        for now in 0..=4 {
            let part: Vec<_> = objects.iter().filter(|it| stage(it) == now).cloned().collect();
            restore(&target, &part, false).await;
            target.settled().await;
        }
    };
    restored.watcher.incomplete_during(&target, in_stages).await;
    unpause(&target).await;
    target.running("m0").await;
    target.wait_all(DATA, |all| all.len() == 1).await;
    assert_eq!(target.names(DATA).await, ["t-1"]);
    restored.finish().await;
    target.finish().await;
    unpause(t).await;
    rig.finish().await;
}

async fn a_host_that_is_back_long_before_its_cluster_stays_reserved_or_claimed(t: &T) {
    const REUSE: &str = "infrastructure.cluster.x-k8s.io/node-reuse";
    let rig = Rig::start(t).await;
    let held_for = |kind: Kind, name: &str| {
        let consumer = json!({"apiVersion": kind.api_version, "kind": kind.name, "name": name, "namespace": t.ns});
        json!({"spec": {"consumerRef": consumer}})
    };
    let reserved = labelled(REUSE, "md-workers");
    let claimed = held_for(METAL3_MACHINE, "m")
        .with(annotated("ferrule.io/unused", ""))
        .with(labelled("cluster.x-k8s.io/cluster-name", "c"));
    let seen_before = reserved.clone().with(annotated("ferrule.io/reserved-as", "an earlier UID"));
    let hosts = [
        ("h0", reserved.clone().with(held_for(CLUSTER, "c"))),
        ("h1", reserved),
        ("h2", claimed),
        ("h3", seen_before),
    ];
    let held = |host: &Value| (host["spec"]["consumerRef"].clone(), host.label(REUSE).is_some());
    let ahead_of_the_cluster = async {
        for (name, patch) in &hosts {
            t.add_host(name, patch.clone()).await;
            t.host_is(name, "available").await;
            etcd::age(t, HOST, name).await;
        }
        t.stays_quiet().await;
        for (name, patch) in &hosts {
            assert_eq!(held(&t.get(HOST, name).await), held(patch), "{name}");
        }
        // With the Cluster there and not paused, all is back that will be.
        t.site(0).await;
        let is_free = |host: &Value| held(host) == (Value::Null, false);
        for name in ["h0", "h1", "h2"] {
            t.wait(HOST, name, is_free).await;
        }
        // But a group that was there before the backup is awaited, as it may be another Cluster's.
        t.settled().await;
        assert!(!is_free(&t.get(HOST, "h3").await));
        let spec =
            json!({"clusterName": "c", "selector": {}, "template": {"spec": machine("m")["spec"]}});
        t.apply(with_spec(MACHINE_DEPLOYMENT, "workers", spec)).await;
        t.wait(HOST, "h3", |it| it.annotation("ferrule.io/reserved-as") == Some(it.uid())).await;
        t.delete(MACHINE_DEPLOYMENT, "workers").await;
        t.wait(HOST, "h3", is_free).await;
    };
    rig.watcher.incomplete_during(t, ahead_of_the_cluster).await;
    rig.finish().await;
}

/// Pauses everything and reads it, just as a late create has put a spare beside `data`.
async fn back_up(t: &T, data: &str, spare_index: u32) -> Vec<Value> {
    t.pause(true).await;
    t.annotate(IP_POOL, "p", PAUSED, "").await;
    t.settled().await;
    let spare = json!({
        "metadata": {"name": format!("t-{spare_index}")},
        "spec": {"index": spare_index},
    });
    t.apply(bare(t.get(DATA, data).await).with(spare)).await;
    let mut backup = Vec::new();
    for kind in KINDS {
        backup.extend(t.list(kind).await.into_iter().filter(|it| it.name() != "c-kubeconfig"));
    }
    backup
}

async fn unpause(t: &T) {
    t.annotate(IP_POOL, "p", PAUSED, None).await;
    t.pause(false).await;
}

/// Another namespace, which stands in for another cluster, and the backup as it would be there.
async fn elsewhere(t: &T, name: &str, backup: &[Value]) -> (T, Vec<Value>) {
    let target = t.in_namespace(name).await;
    let rehome =
        |json: &Value| serde_json::from_str(&json.to_string().replace(&t.ns, &target.ns)).unwrap();
    let objects = backup.iter().map(rehome).collect();
    (target, objects)
}

/// Without what the API server has added, and without status.
fn bare(object: Value) -> Value {
    object.with(json!({"metadata": {
        "uid": null, "resourceVersion": null, "creationTimestamp": null, "generation": null,
        "managedFields": null,
    }, "status": null}))
}

async fn restore(t: &T, objects: &[Value], remaps_owners: bool) {
    let mut uids = HashMap::new();
    for object in objects {
        let kind = Kind::of(object).unwrap();
        t.apply(bare(object.clone()).with(json!({"metadata": {"ownerReferences": null}}))).await;
        if kind == HOST {
            t.patch_status(HOST, object.name(), object["status"].clone()).await;
        }
        uids.insert(object.uid(), t.get(kind, object.name()).await["metadata"]["uid"].clone());
    }
    for object in objects.iter().filter(|_| remaps_owners) {
        let mut owners = object.items("/metadata/ownerReferences").to_vec();
        for owner in &mut owners {
            owner["uid"] = uids[owner.text("/uid")].clone();
        }
        let api = Kind::of(object).unwrap().api(&t.client, &t.ns);
        let patch = Patch::Merge(with_metadata("ownerReferences", &owners));
        match api.patch(object.name(), &PatchParams::default(), &patch).await {
            // The spare is withdrawn at once if its claim has chosen before the Cluster is back.
            Err(kube::Error::Api(error)) if error.code == 404 && object.name() == "t-9" => {}
            patched => _ = patched.unwrap(),
        }
    }
}
