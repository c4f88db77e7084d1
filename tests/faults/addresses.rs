//! Addresses under restores and late writes.

use crate::rig::{Rig, add_machines};
use crate::service_proxy::Mood;
use ferrule_harness::*;

tests! {
    a_lost_address_that_is_replaced_after_its_claim_has_gone_is_withdrawn,
    an_address_that_arrives_after_another_pool_gave_it_out_is_withdrawn,
    a_shard_that_has_not_heard_of_another_pool_does_not_repeat_its_address,
    an_address_that_an_edit_has_overtaken_is_not_bound,
    a_pool_that_is_restored_first_keeps_its_addresses_for_their_claims,
    a_claim_that_restored_data_makes_again_waits_for_its_address,
    a_restored_pool_waits_for_the_pool_that_it_overlaps,
    an_address_that_never_comes_back_is_given_up_as_the_pool_says,
}

const CREATED: u16 = 201;
const TEN: &str = "p-192-0-2-10";
const RESTORED: &str = "AddressesRestored";
const WAITING: &str = "WaitingForRestore";

async fn a_lost_address_that_is_replaced_after_its_claim_has_gone_is_withdrawn(t: &T) {
    let rig = Rig::start(t).await;
    t.apply(pool("p")).await;
    t.lease(ip_claim("a", "p")).await;
    t.settled().await;
    let lose = async {
        let late = rig.api.hold_up("POST ipaddresses");
        t.remove_by_force(IP_ADDRESS, TEN).await;
        let late = late.await;
        t.delete(IP_CLAIM, "a").await;
        rig.restart();
        t.gone(IP_CLAIM, "a").await;
        assert_eq!(rig.api.land(late).await, CREATED);
    };
    rig.watcher.incomplete_during(t, lose).await;
    rig.finish().await;
}

async fn an_address_that_arrives_after_another_pool_gave_it_out_is_withdrawn(t: &T) {
    let rig = Rig::start(t).await;
    for name in ["p", "q"] {
        t.apply(pool(name)).await;
    }
    let late = rig.api.hold_up("POST ipaddresses");
    t.apply(ip_claim("a", "p")).await;
    let late = late.await;
    t.annotate(IP_CLAIM, "a", PAUSED, "").await;
    rig.restart();
    assert_eq!(t.lease(ip_claim("b", "q")).await, "192.0.2.10");

    assert_eq!(rig.api.land(late).await, CREATED);
    t.annotate(IP_CLAIM, "a", PAUSED, None).await;
    assert_eq!(t.address_of(IP_CLAIM, "a").await.name(), "p-192-0-2-11");
    finish(&rig).await;
}

async fn a_shard_that_has_not_heard_of_another_pool_does_not_repeat_its_address(t: &T) {
    let shard = |name| labelled("cluster.x-k8s.io/watch-filter", name);
    let rig = Rig::with(t, &["--leader-elect=false", "--watch-filter=one"]).await;
    let flags = ["--leader-elect=false", "--watch-filter=two", &format!("--namespace={}", t.ns)];
    let _other = Replica::start(t, &format!("{}-two", t.ns), &flags);
    t.apply(pool("p").with(shard("one"))).await;
    ask_and_hang(&rig).await;

    t.apply(pool("q").with(shard("two"))).await;
    assert_eq!(t.lease(capi_claim("b", "q")).await, "192.0.2.10");
    rig.services.moods[1].send_replace(Mood::Honest);
    assert_eq!(t.address_of(IP_CLAIM, "a").await.name(), "p-192-0-2-11");
    rig.heal();
    finish(&rig).await;
}

/// Applies the claim `a`, holds back the ipam service's answer, and stalls the reconciler's watches.
async fn ask_and_hang(rig: &Rig<'_>) {
    rig.t.condition(IP_POOL, "p", "Ready", "Ready", "").await;
    rig.t.settled().await;
    rig.services.moods[1].send_replace(Mood::Hung);
    rig.t.apply(ip_claim("a", "p")).await;
    rig.t.wait(IP_CLAIM, "a", |it| it.annotation(LEASE).is_some()).await;
    rig.api.stalled.send_replace(true);
}

async fn an_address_that_an_edit_has_overtaken_is_not_bound(t: &T) {
    let rig = Rig::start(t).await;
    for edit in [
        json!({"gateway": "192.0.2.10"}),
        json!({"dnsServers": ["192.0.2.10"]}),
        json!({"preAllocations": {"b": "192.0.2.10"}}),
        json!({"excluded": ["192.0.2.10"]}),
        json!({"pools": [{"start": "192.0.2.11", "end": "192.0.2.99"}]}),
    ] {
        t.apply(pool("p")).await;
        ask_and_hang(&rig).await;
        t.patch(IP_POOL, "p", json!({"spec": edit})).await;
        rig.services.moods[1].send_replace(Mood::Honest);
        assert_eq!(t.address_of(IP_CLAIM, "a").await.name(), "p-192-0-2-11", "{edit}");
        rig.heal();
        t.remove(IP_CLAIM, "a").await;
        t.remove(IP_POOL, "p").await;
    }
    rig.finish().await;
}

async fn finish(rig: &Rig<'_>) {
    for kind in [IP_CLAIM, CAPI_IP_CLAIM] {
        for name in rig.t.names(kind).await {
            rig.t.remove(kind, &name).await;
        }
    }
    rig.finish().await;
}

/// The objects as they are now, with nothing paused, for a restore that keeps no ownerRefs.
async fn back_up(t: &T, kinds: &[Kind]) -> Vec<Value> {
    let mut backup = Vec::new();
    for &kind in kinds {
        backup.extend(t.list(kind).await);
    }
    backup.into_iter().map(|it| it.with(json!({"metadata": {"ownerReferences": null}}))).collect()
}

/// Restores objects of `source` into another namespace, which stands in for another cluster.
async fn restore(source: &T, target: &T, objects: &[Value]) {
    for object in objects {
        let object: Value =
            serde_json::from_str(&object.to_string().replace(&source.ns, &target.ns)).unwrap();
        target.move_in(vec![object.clone()]).await;
        if kind_of(&object) == HOST {
            target.patch_status(HOST, object.name(), object["status"].clone()).await;
        }
    }
}

async fn elsewhere(t: &T) -> T {
    t.in_namespace(&format!("restored-{}", fastrand::u32(..))).await
}

async fn a_pool_that_is_restored_first_keeps_its_addresses_for_their_claims(t: &T) {
    let (rig, target) = (Rig::start(t).await, elsewhere(t).await);
    let endpoint = json!({"spec": {"controlPlaneEndpoint": {"host": "192.0.2.13"}}});
    t.apply(metal3_cluster("c").with(endpoint)).await;
    t.apply(pool("p")).await;
    t.lease(ip_claim("a", "p")).await;
    t.lease(capi_claim("b", "p")).await;
    // At once: the pool must know of an address by the time that a claim has it.
    let pools = back_up(t, &[IP_POOL]).await;
    let rest =
        back_up(t, &[IP_CLAIM, CAPI_IP_ADDRESS, CAPI_IP_CLAIM, IP_ADDRESS, METAL3_CLUSTER]).await;
    finish(&rig).await;

    let rig = Rig::start(&target).await;
    restore(t, &target, &pools).await;
    assert_eq!(target.lease(ip_claim("new", "p")).await, "192.0.2.12");
    target.condition(IP_POOL, "p", RESTORED, WAITING, "192.0.2.10 of a, 192.0.2.11 of b").await;
    rig.restart();
    assert_eq!(target.lease(capi_claim("newer", "p")).await, "192.0.2.14");

    rig.watcher.incomplete_during(&target, restore(t, &target, &rest)).await;
    assert_eq!(target.address_of(IP_CLAIM, "a").await.name(), TEN);
    assert_eq!(target.address_of(CAPI_IP_CLAIM, "b").await.name(), "p-192-0-2-11");
    target.condition(IP_POOL, "p", RESTORED, "NothingAwaited", "").await;
    target.remove(IP_CLAIM, "a").await;
    assert_eq!(target.lease(ip_claim("last", "p")).await, "192.0.2.10");
    finish(&rig).await;
    target.finish().await;
}

async fn a_claim_that_restored_data_makes_again_waits_for_its_address(t: &T) {
    let (rig, target) = (Rig::start(t).await, elsewhere(t).await);
    t.site(1).await;
    t.lease(ip_claim("gap", "p")).await;
    let machines = add_machines(t, 1).await;
    t.running("m0").await;
    t.remove(IP_CLAIM, "gap").await;
    t.settled().await;
    let kinds =
        [IP_POOL, HOST, DATA_TEMPLATE, DATA, DATA_CLAIM, METAL3_MACHINE, MACHINE, METAL3_CLUSTER];
    let (mut first, last) = (back_up(t, &kinds).await, back_up(t, &[IP_ADDRESS]).await);
    let secrets = back_up(t, &[SECRET]).await.into_iter();
    first.extend(secrets.filter(|it| it.name() == "h0-bmc" || it.name() == "m0-bootstrap"));
    first.extend(back_up(t, &[CLUSTER]).await);
    rig.finish().await;

    let rig = Rig::start(&target).await;
    let in_stages = async {
        restore(t, &target, &first).await;
        target.condition(IP_CLAIM, "t-0-p", "Ready", WAITING, "192.0.2.11").await;
        restore(t, &target, &last).await;
        assert_eq!(target.address_of(IP_CLAIM, "t-0-p").await.name(), "p-192-0-2-11");
    };
    rig.watcher.incomplete_during(&target, in_stages).await;
    rig.exactly_these_run(&machines).await;
    rig.finish().await;
    target.finish().await;
}

async fn a_restored_pool_waits_for_the_pool_that_it_overlaps(t: &T) {
    let (rig, target) = (Rig::start(t).await, elsewhere(t).await);
    for name in ["p", "q"] {
        t.apply(pool(name)).await;
    }
    t.lease(ip_claim("b", "q")).await;
    t.settled().await;
    let backup = back_up(t, &[IP_POOL, IP_CLAIM]).await;
    finish(&rig).await;

    let rig = Rig::start(&target).await;
    restore(t, &target, &backup[..1]).await;
    target.apply(ip_claim("a", "p")).await;
    target.condition(IP_CLAIM, "a", "Ready", WAITING, "IPPool q").await;
    restore(t, &target, &backup[1..2]).await;
    assert_eq!(target.address_of(IP_CLAIM, "a").await.name(), "p-192-0-2-11");
    restore(t, &target, &backup[2..]).await;
    assert_eq!(target.address_of(IP_CLAIM, "b").await.name(), "q-192-0-2-10");
    finish(&rig).await;
    target.finish().await;
}

async fn an_address_that_never_comes_back_is_given_up_as_the_pool_says(t: &T) {
    let (rig, target) = (Rig::start(t).await, elsewhere(t).await);
    t.apply(pool("p").with(ending_at(10))).await;
    t.lease(ip_claim("a", "p")).await;
    let backup = back_up(t, &[IP_POOL]).await;
    finish(&rig).await;

    let rig = Rig::start(&target).await;
    restore(t, &target, &backup).await;
    target.apply(ip_claim("new", "p")).await;
    target.condition(IP_CLAIM, "new", "Ready", "PoolExhausted", "restore").await;
    target.condition(IP_POOL, "p", RESTORED, WAITING, "annotation ferrule.io/awaited").await;
    target.annotate(IP_POOL, "p", "ferrule.io/awaited", None).await;
    assert_eq!(target.address_of(IP_CLAIM, "new").await.name(), TEN);
    finish(&rig).await;
    target.finish().await;
}
