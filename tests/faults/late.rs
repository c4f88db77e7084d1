//! A write goes unanswered, the reconciler is restarted, and the write arrives after all.

use crate::api_proxy::HeldUp;
use crate::rig::{Rig, add_machines};
use ferrule_harness::*;

tests! {
    a_second_address_is_withdrawn,
    of_two_addresses_that_arrive_together_one_is_bound,
    an_address_whose_claim_is_gone_is_withdrawn,
    a_second_metal3data_is_withdrawn_and_takes_no_address,
    of_two_metal3data_that_arrive_together_one_is_rendered,
    an_earlier_machines_ip_claim_makes_way,
    an_endpoints_claim_whose_cluster_is_gone_is_released,
    a_host_that_is_claimed_for_a_machine_that_is_gone_is_freed,
    a_host_gets_no_image_once_its_addresses_are_freed,
    nor_does_a_host_that_ferrule_did_not_claim,
}

const CREATED: u16 = 201;

/// Holds up the create of `.11` for `claim`, and then frees `.10` for the retry.
async fn first_address(rig: &Rig<'_>, claim: Value) -> HeldUp {
    let preallocating = |address: Value| json!({"spec": {"preAllocations": {"other": address}}});
    rig.t.apply(pool("p").with(preallocating(json!("192.0.2.10")))).await;
    let create = rig.api.hold_up("POST ipaddresses");
    rig.t.apply(claim).await;
    let create = create.await;
    rig.t.patch(IP_POOL, "p", preallocating(Value::Null)).await;
    create
}

async fn a_second_address_is_withdrawn(t: &T) {
    let rig = Rig::start(t).await;
    for (claim, stored) in
        [(ip_claim("a", "p"), IP_ADDRESS), (capi_claim("a", "p"), CAPI_IP_ADDRESS)]
    {
        let kind = kind_of(&claim);
        let late = first_address(&rig, claim).await;
        rig.restart();
        let bound = t.address_of(kind, "a").await;
        assert_eq!(bound.name(), "p-192-0-2-10");

        assert_eq!(rig.api.land(late).await, CREATED);
        t.gone(stored, "p-192-0-2-11").await;
        assert_eq!(t.address_of(kind, "a").await, bound);
        t.remove(kind, "a").await;
        t.remove(IP_POOL, "p").await;
    }
    rig.finish().await;
}

async fn of_two_addresses_that_arrive_together_one_is_bound(t: &T) {
    let rig = Rig::start(t).await;
    let first = first_address(&rig, ip_claim("a", "p")).await;
    let second = rig.retry("POST ipaddresses").await;
    assert_eq!([rig.api.land(first).await, rig.api.land(second).await], [CREATED; 2]);
    rig.restart();
    let bound = t.address_of(IP_CLAIM, "a").await;
    t.wait_all(IP_ADDRESS, |all| matches!(all, [only] if only.uid() == bound.uid())).await;
    t.remove(IP_CLAIM, "a").await;
    rig.finish().await;
}

async fn an_address_whose_claim_is_gone_is_withdrawn(t: &T) {
    let rig = Rig::start(t).await;
    let late = first_address(&rig, ip_claim("a", "p")).await;
    t.delete(IP_CLAIM, "a").await;
    rig.restart();
    t.gone(IP_CLAIM, "a").await;
    // This one knows nothing of the claim.
    rig.restart();
    assert_eq!(rig.api.land(late).await, CREATED);
    rig.finish().await;
}

/// Holds up the create of `t-1` for the machine `m0`, and then frees `t-0` for the retry.
async fn first_data(rig: &Rig<'_>) -> HeldUp {
    let t = rig.t;
    t.site(1).await;
    let spec = json!({"template": {"name": "other"}, "claim": {"name": "other"}});
    t.apply(with_spec(DATA, "t-0", spec).with(annotated(PAUSED, ""))).await;
    let create = rig.api.hold_up("POST metal3datas");
    add_machines(t, 1).await;
    let create = create.await;
    t.remove(DATA, "t-0").await;
    create
}

async fn a_second_metal3data_is_withdrawn_and_takes_no_address(t: &T) {
    let rig = Rig::start(t).await;
    let late = first_data(&rig).await;
    rig.restart();
    t.running("m0").await;

    assert_eq!(rig.api.land(late).await, CREATED);
    t.gone(DATA, "t-1").await;
    rig.exactly_these_run(&["m0".into()]).await;
    assert!(t.writes_to(IP_CLAIM, "t-1-p").is_empty());
    rig.finish().await;
}

async fn of_two_metal3data_that_arrive_together_one_is_rendered(t: &T) {
    let rig = Rig::start(t).await;
    let first = first_data(&rig).await;
    let second = rig.retry("POST metal3datas").await;
    assert_eq!([rig.api.land(first).await, rig.api.land(second).await], [CREATED; 2]);
    rig.restart();
    rig.exactly_these_run(&["m0".into()]).await;
    assert!(t.writes_to(IP_CLAIM, "t-1-p").is_empty());
    rig.finish().await;
}

/// Holds up a write for the machine `m0`, and deletes that machine.
async fn abandoned(rig: &Rig<'_>, text: &'static str) -> HeldUp {
    let t = rig.t;
    t.site(1).await;
    let write = rig.api.hold_up(text);
    add_machines(t, 1).await;
    let write = write.await;
    t.delete(MACHINE, "m0").await;
    t.wait(METAL3_MACHINE, "m0", |it| it.at("/metadata/deletionTimestamp").is_string()).await;
    write
}

async fn an_earlier_machines_ip_claim_makes_way(t: &T) {
    let rig = Rig::start(t).await;
    let late = abandoned(&rig, "POST ipclaims").await;
    rig.restart();
    t.nothing_is_left().await;

    let own = rig.api.hold_up("POST ipclaims");
    t.add_machine("next", json!({})).await;
    own.await;
    assert_eq!(rig.api.land(late).await, CREATED);
    rig.restart();
    rig.exactly_these_run(&["next".into()]).await;
    rig.finish().await;
}

async fn an_endpoints_claim_whose_cluster_is_gone_is_released(t: &T) {
    let rig = Rig::start(t).await;
    t.apply(pool("p")).await;
    let late = rig.api.hold_up("POST ipclaims");
    let spec = json!({"controlPlaneEndpoint": null, "controlPlaneEndpointFromPool": {"name": "p"}});
    t.add_cluster("c", json!({"spec": spec})).await;
    let late = late.await;
    t.delete(METAL3_CLUSTER, "c").await;
    rig.restart();
    t.gone(METAL3_CLUSTER, "c").await;
    assert_eq!(rig.api.land(late).await, CREATED);
    rig.finish().await;
}

async fn a_host_that_is_claimed_for_a_machine_that_is_gone_is_freed(t: &T) {
    let rig = Rig::start(t).await;
    let late = abandoned(&rig, "PATCH h0").await;
    rig.restart();
    t.nothing_is_left().await;
    assert_eq!(rig.api.land(late).await, 200);
    rig.finish().await;
}

async fn a_host_gets_no_image_once_its_addresses_are_freed(t: &T) {
    let rig = Rig::start(t).await;
    let image = abandoned(&rig, r#""image":{"#).await;
    rig.retry(r#""consumerRef":null"#).await;
    assert_eq!(t.names(IP_ADDRESS).await, [""; 0]);
    assert_eq!(rig.api.land(image).await, 409);
    rig.restart();
    rig.finish().await;
}

/// As one that CAPM3 had claimed when Ferrule took over.
async fn nor_does_a_host_that_ferrule_did_not_claim(t: &T) {
    let rig = Rig::start(t).await;
    t.site(0).await;
    t.add_host("h0", annotated(UNHEALTHY, "")).await;
    t.host_is("h0", "available").await;
    add_machines(t, 1).await;
    t.blocked("m0", NO_HOST, "").await;
    let image = rig.api.hold_up(r#""image":{"#);
    t.patch(HOST, "h0", t.held_by("m0")).await;
    let image = image.await;
    t.delete(MACHINE, "m0").await;
    t.wait(METAL3_MACHINE, "m0", Json::is_deleting).await;

    rig.retry(r#""consumerRef":null"#).await;
    assert_eq!(t.names(IP_ADDRESS).await, [""; 0]);
    assert_eq!(rig.api.land(image).await, 409);
    rig.restart();
    rig.finish().await;
}
