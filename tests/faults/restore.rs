//! A backup that is put back in any order, under new UIDs.

use std::collections::HashMap;

use crate::harness::*;
use crate::rig::{Rig, add_machines};
use crate::{random, size};

tests! {
    a_restore_in_any_order_keeps_every_host_address_and_secret,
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
    t.pause(true).await;
    t.annotate(IP_POOL, "p", PAUSED, "").await;
    t.settled().await;
    let mut backup = Vec::new();
    for kind in KINDS {
        backup.extend(t.list(kind).await.into_iter().filter(|it| it.name() != "c-kubeconfig"));
    }

    let mut random = random();
    for round in 0..size(2, 12) {
        // Another namespace stands in for another cluster.
        let target = t.in_namespace(&format!("restored-{round}-{}", random.u32(..))).await;
        let rehome = |json: &Value| {
            serde_json::from_str(&json.to_string().replace(&t.ns, &target.ns)).unwrap()
        };
        let mut objects: Vec<Value> = backup.iter().map(rehome).collect();
        random.shuffle(&mut objects);

        let rig = Rig::start(&target).await;
        rig.logs("serving machines").await;
        rig.watcher.incomplete_during(&target, restore(&target, &objects, round % 2 == 0)).await;
        target.annotate(IP_POOL, "p", PAUSED, None).await;
        target.pause(false).await;
        rig.exactly_these_run(&machines).await;
        for object in &objects {
            let kind = Kind::of(object).unwrap();
            if [HOST, METAL3_MACHINE, DATA, IP_ADDRESS, SECRET].contains(&kind) {
                let now = target.get(kind, object.name()).await;
                assert_eq!((&now["spec"], &now["data"]), (&object["spec"], &object["data"]));
            }
        }
        rig.finish().await;
        target.finish().await;
    }
    t.annotate(IP_POOL, "p", PAUSED, None).await;
    t.pause(false).await;
    rig.finish().await;
}

async fn restore(t: &T, objects: &[Value], remaps_owners: bool) {
    let mut uids = HashMap::new();
    for object in objects {
        let kind = Kind::of(object).unwrap();
        let bare = json!({"metadata": {
            "ownerReferences": null, "uid": null, "resourceVersion": null, "creationTimestamp": null,
            "generation": null, "managedFields": null,
        }, "status": null});
        t.apply(object.clone().with(bare)).await;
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
        t.patch(
            Kind::of(object).unwrap(),
            object.name(),
            with_metadata("ownerReferences", &owners),
        )
        .await;
    }
}
