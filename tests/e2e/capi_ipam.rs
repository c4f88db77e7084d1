//! Both directions of Cluster API's IPAM contract.

use std::collections::BTreeSet;

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    an_ip_address_claim_is_served_as_the_contract_asks,
    both_claim_kinds_racing_on_one_pool_share_nothing,
    a_restored_address_is_not_withdrawn_for_its_twin,
    a_template_draws_on_another_providers_pool,
}

fn foreign_pool(name: &str) -> Value {
    json!({"apiGroup": "ipam.example.com", "kind": "ExamplePool", "name": name})
}

async fn an_ip_address_claim_is_served_as_the_contract_asks(t: &T) {
    t.apply(pool("p").with(ending_at(10))).await;
    // Another provider's pool of the same name is none of Ferrule's business.
    t.apply(capi_claim("a-foreign", "p").with(json!({"spec": {"poolRef": foreign_pool("p")}})))
        .await;
    t.lease(capi_claim("b", "p")).await;

    let (claim, address) =
        (t.get(CAPI_IP_CLAIM, "b").await, t.address_of(CAPI_IP_CLAIM, "b").await);
    let ready = claim.condition("Ready");
    assert_eq!((ready.text("/status"), ready.text("/reason")), ("True", "Ready"));
    assert_eq!(claim.finalizers(), ["ipam.metal3.io/ipaddressclaim"]);
    let spec = json!({
        "address": "192.0.2.10", "prefix": 24, "gateway": "192.0.2.1",
        "poolRef": reference(IP_POOL, "p"), "claimRef": {"name": "b"},
    });
    assert_eq!(address["spec"], spec);
    assert_eq!(address.finalizers(), ["ipam.metal3.io/ipaddress"]);
    assert_eq!(address.owners(), ["IPPool/p", "IPAddressClaim/b*"]);
    let owners = address.items("/metadata/ownerReferences");
    assert!(owners.iter().all(|owner| owner["blockOwnerDeletion"] == true), "{owners:?}");

    t.apply(capi_claim("c", "p")).await;
    t.condition(CAPI_IP_CLAIM, "c", "Ready", "PoolExhausted", "Exhausted IP Pools").await;
    t.remove(CAPI_IP_CLAIM, "b").await;
    assert_eq!(t.address_of(CAPI_IP_CLAIM, "c").await.name(), "p-192-0-2-10");
    assert!(t.writes().iter().all(|write| write.name != "a-foreign"));
}

async fn both_claim_kinds_racing_on_one_pool_share_nothing(t: &T) {
    t.apply(pool("p").with(ending_at(33))).await;
    // Each name is used by both kinds, which are still two claims.
    let names = (0..12).map(|number| format!("c{number}"));
    let claims = names.flat_map(|name| [ip_claim(&name, "p"), capi_claim(&name, "p")]);
    let leases: BTreeSet<_> =
        join_all(claims.map(|claim| t.lease(claim))).await.into_iter().collect();
    assert_eq!(leases, (10..34).map(|last| format!("192.0.2.{last}")).collect());
    t.wait_eq(IP_POOL, "p", "/status/free", "0").await;
}

async fn a_restored_address_is_not_withdrawn_for_its_twin(t: &T) {
    t.apply(pool("p")).await;
    t.lease(ip_claim("old", "p")).await;
    t.annotate(IP_CLAIM, "old", PAUSED, "").await;
    let backup = t.move_out(&[(IP_CLAIM, "old"), (IP_ADDRESS, "p-192-0-2-10")]).await;
    t.wait_eq(IP_POOL, "p", "/status/used", "0").await;
    assert_eq!(t.lease(capi_claim("new", "p")).await, "192.0.2.10");

    let stripped = |object: Value| object.with(json!({"metadata": {"ownerReferences": null}}));
    t.move_in(backup.into_iter().map(stripped).collect()).await;
    t.wait(IP_POOL, "p", |pool| pool.at("/status/indexes/old").is_string()).await;
    t.annotate(IP_CLAIM, "old", PAUSED, None).await;
    t.condition(IP_CLAIM, "old", "Ready", "AllocationFailed", "also held by IPAddressClaim new")
        .await;

    t.remove(CAPI_IP_CLAIM, "new").await;
    assert_eq!(t.address_of(IP_CLAIM, "old").await.name(), "p-192-0-2-10");
}

async fn a_template_draws_on_another_providers_pool(t: &T) {
    t.site(1).await;
    // A metaData entry's group and kind count too, even though an IPPool has the name.
    let entry = foreign_pool("p").with(json!({"key": "ip"}));
    let network = json!({"id": "lan", "link": "eno1", "fromPoolRef": foreign_pool("p")});
    let spec = json!({"metaData": {"ipAddressesFromPool": [entry]}, "networkData": {"networks": {"ipv4": [network]}}});
    t.apply(template("ext").with(json!({"spec": spec}))).await;
    t.add_machine("m", json!({"spec": {"dataTemplate": {"name": "ext"}}})).await;

    let claim = t.exists(CAPI_IP_CLAIM, "ext-0-p").await;
    assert_eq!(claim["spec"], json!({"clusterName": "c", "poolRef": foreign_pool("p")}));
    t.condition(DATA, "ext-0", "Ready", "WaitingForAddress", "ExamplePool p").await;
    let failed = json!({
        "type": "Ready", "status": "False", "reason": "PoolExhausted", "message": "the range is full",
        "lastTransitionTime": "2031-04-05T12:00:00Z",
    });
    t.patch_status(CAPI_IP_CLAIM, "ext-0-p", json!({"conditions": [failed]})).await;
    let message = "IP Allocation for p failed : the range is full";
    t.condition(DATA, "ext-0", "Ready", "AllocationFailed", message).await;

    let spec = json!({"address": "203.0.113.7", "prefix": 25, "poolRef": foreign_pool("p"), "claimRef": {"name": "ext-0-p"}});
    let metadata = json!({"ownerReferences": [claim.as_owner()]});
    t.apply(object(CAPI_IP_ADDRESS, "theirs").with(json!({"metadata": metadata, "spec": spec})))
        .await;
    let bound = json!({"addressRef": {"name": "theirs"}, "conditions": null});
    t.patch_status(CAPI_IP_CLAIM, "ext-0-p", bound).await;
    t.running("m").await;
    assert_eq!(t.secret("m-metadata", "metaData").await["ip"], "203.0.113.7");
    let rendered = t.secret("m-networkdata", "networkData").await;
    assert_eq!(rendered.text("/networks/0/netmask"), "255.255.255.128");
    assert!(t.names(IP_CLAIM).await.is_empty());

    // The machine's deletion waits for the provider, and says so.
    let finalizers = [claim.finalizers(), vec!["example.com/release"]].concat();
    t.patch(CAPI_IP_CLAIM, "ext-0-p", finalized_by(&finalizers)).await;
    t.delete(MACHINE, "m").await;
    t.wait(CAPI_IP_CLAIM, "ext-0-p", |claim| claim.finalizers() == ["example.com/release"]).await;
    t.condition(METAL3_MACHINE, "m", "Ready", "", "example.com/release").await;
    t.patch(CAPI_IP_CLAIM, "ext-0-p", finalized_by(&[])).await;
    t.nothing_is_left().await;
}
