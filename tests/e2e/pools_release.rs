//! When an address becomes free, and when it must not.

use ferrule_harness::*;

tests! {
    a_deleted_claim_keeps_its_address_while_it_has_a_foreign_finalizer,
    every_cascade_mode_releases_a_claim,
    a_deleted_pool_only_releases_and_names_what_holds_it,
    an_orphan_is_reported_and_reserved_until_it_is_deleted,
    a_claim_never_inherits_a_terminating_address,
    a_deleted_or_lost_address_stays_with_its_claim,
    a_copied_claim_gets_a_lease_of_its_own,
    claims_find_their_addresses_after_a_move_and_after_a_restore,
    a_claim_that_arrives_ahead_of_its_address_gets_no_other,
    a_reuse_delay_survives_a_restart_and_a_template_outgrows_its_status => own().bare(),
}

const FIRST: &str = "p-192-0-2-10";
const FOREIGN: &str = "example.com/user";

/// 192.0.2.10 of pool `p`, as CAPM3 would have stored it for `claim`.
fn capm3_address(claim: &str) -> Value {
    let spec = json!({"address": "192.0.2.10", "prefix": 24, "pool": {"name": "p"}, "claim": {"name": claim}});
    let address = object(IP_ADDRESS, FIRST).with(json!({"spec": spec}));
    address.with(finalized_by(&["ipaddress.ipam.metal3.io"]))
}

async fn a_deleted_claim_keeps_its_address_while_it_has_a_foreign_finalizer(t: &T) {
    t.apply(pool("p")).await;
    t.lease(ip_claim("a", "p").with(finalized_by(&[FOREIGN]))).await;
    t.delete(IP_CLAIM, "a").await;
    assert_eq!(t.lease(ip_claim("b", "p")).await, "192.0.2.11");

    t.patch(IP_CLAIM, "a", finalized_by(&["ipclaim.ipam.metal3.io"])).await;
    t.gone(IP_CLAIM, "a").await;
    assert_eq!(t.lease(ip_claim("c", "p")).await, "192.0.2.10");
}

async fn every_cascade_mode_releases_a_claim(t: &T) {
    t.apply(pool("p")).await;
    for policy in [Foreground, Orphan] {
        for (kind, claim, addresses) in [
            (IP_CLAIM, ip_claim("a", "p"), IP_ADDRESS),
            (CAPI_IP_CLAIM, capi_claim("a", "p"), CAPI_IP_ADDRESS),
        ] {
            assert_eq!(t.lease(claim).await, "192.0.2.10");
            t.delete_with(kind, "a", policy.clone()).await;
            t.gone(kind, "a").await;
            assert!(t.names(addresses).await.is_empty());
        }
    }
}

async fn a_deleted_pool_only_releases_and_names_what_holds_it(t: &T) {
    t.apply(pool("p").with(json!({"spec": {"preAllocations": {"never": "192.0.2.50"}}}))).await;
    t.lease(ip_claim("a", "p")).await;
    t.delete_with(IP_POOL, "p", Foreground).await;
    t.condition(IP_POOL, "p", "Ready", "Deleting", FIRST).await;
    t.apply(ip_claim("b", "p")).await;
    t.condition(IP_CLAIM, "b", "Ready", "AllocationFailed", "is being deleted").await;
    assert_eq!(t.names(IP_ADDRESS).await, [FIRST]);

    t.remove(IP_CLAIM, "a").await;
    t.gone(IP_POOL, "p").await;
    t.remove(IP_CLAIM, "b").await;
}

async fn an_orphan_is_reported_and_reserved_until_it_is_deleted(t: &T) {
    t.apply(capm3_address("moved-away")).await;
    t.apply(pool("p")).await;
    t.condition(IP_POOL, "p", "AddressesClaimed", "OrphanedAddresses", FIRST).await;
    // A claim with a lease key is a new one, whatever its name.
    let namesake = ip_claim("moved-away", "p").with(annotated(LEASE, "new"));
    assert_eq!(t.lease(namesake).await, "192.0.2.11");

    t.remove(IP_ADDRESS, FIRST).await;
    t.condition(IP_POOL, "p", "AddressesClaimed", "NoOrphans", "").await;
    assert_eq!(t.lease(ip_claim("next", "p")).await, "192.0.2.10");
}

async fn a_claim_never_inherits_a_terminating_address(t: &T) {
    t.apply(pool("p")).await;
    t.apply(capm3_address("a").with(finalized_by(&[FOREIGN]))).await;
    t.delete(IP_ADDRESS, FIRST).await;
    t.condition(IP_POOL, "p", "AddressesClaimed", "OrphanedAddresses", "has no finalizer").await;
    assert_eq!(t.lease(ip_claim("a", "p")).await, "192.0.2.11");
    t.patch(IP_ADDRESS, FIRST, finalized_by(&[])).await;
}

async fn a_deleted_or_lost_address_stays_with_its_claim(t: &T) {
    t.apply(pool("p")).await;
    t.lease(ip_claim("a", "p")).await;
    t.delete(IP_ADDRESS, FIRST).await;
    assert_eq!(t.lease(ip_claim("b", "p")).await, "192.0.2.11");

    // The claim cannot get it back for now, and one that asks in the same pass must not have it.
    t.annotate(IP_POOL, "p", PAUSED, "").await;
    t.patch(IP_POOL, "p", json!({"spec": {"preAllocations": {"a": "192.0.2.50"}}})).await;
    t.condition(IP_POOL, "p", "Paused", "Paused", "").await;
    t.patch(IP_ADDRESS, FIRST, finalized_by(&[])).await;
    t.apply(ip_claim("c", "p")).await;
    t.annotate(IP_POOL, "p", PAUSED, None).await;
    assert_eq!(t.address_of(IP_CLAIM, "c").await.name(), "p-192-0-2-12");
    t.condition(IP_CLAIM, "a", "Ready", "AllocationFailed", "conflicting").await;

    t.patch(IP_POOL, "p", json!({"spec": {"preAllocations": null}})).await;
    assert_eq!(t.exists(IP_ADDRESS, FIRST).await.text("/spec/claim/name"), "a");
    t.condition(IP_CLAIM, "a", "Ready", "Ready", "").await;
}

async fn a_copied_claim_gets_a_lease_of_its_own(t: &T) {
    t.apply(pool("p")).await;
    let claim = |name| ip_claim(name, "p").with(annotated(LEASE, "copied"));
    assert_eq!(t.lease(claim("original")).await, "192.0.2.10");
    assert_eq!(t.lease(claim("copy")).await, "192.0.2.11");
    assert_ne!(t.address_of(IP_CLAIM, "copy").await.annotation(LEASE), Some("copied"));
}

async fn claims_find_their_addresses_after_a_move_and_after_a_restore(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.apply(capm3_address("old")).await;
    t.apply(pool("p").with(json!({"spec": {"clusterName": "c"}}))).await;
    t.wait_eq(IP_POOL, "p", "/status/used", "1").await;
    assert_eq!(t.lease(ip_claim("old", "p")).await, "192.0.2.10");
    // Not the lowest free addresses, which a new lease would give too.
    t.lease(ip_claim("gap", "p")).await;
    assert_eq!(t.lease(ip_claim("new", "p")).await, "192.0.2.12");
    assert_eq!(t.lease(capi_claim("new", "p")).await, "192.0.2.13");
    t.remove(IP_CLAIM, "gap").await;
    let claims = [(IP_CLAIM, "old"), (IP_CLAIM, "new"), (CAPI_IP_CLAIM, "new")];
    let addresses =
        [(IP_ADDRESS, FIRST), (IP_ADDRESS, "p-192-0-2-12"), (CAPI_IP_ADDRESS, "p-192-0-2-13")];

    for lost in [json!({}), json!({"ownerReferences": null, "finalizers": null})] {
        t.patch(CLUSTER, "c", json!({"spec": {"paused": true}})).await;
        t.condition(IP_POOL, "p", "Paused", "Paused", "").await;
        let objects = t.move_out(&[&[(IP_POOL, "p")][..], &claims, &addresses].concat()).await;
        t.move_in(objects.into_iter().map(|it| it.with(json!({"metadata": lost}))).collect()).await;
        t.patch(CLUSTER, "c", json!({"spec": {"paused": false}})).await;

        for ((kind, claim), (address_kind, name)) in claims.into_iter().zip(addresses) {
            assert_eq!(t.address_of(kind, claim).await.name(), name);
            t.wait(address_kind, name, |it| it.owners().len() == 2 && it.finalizers().len() == 1)
                .await;
        }
        t.wait_eq(IP_POOL, "p", "/status/used", "3").await;
    }
}

async fn a_claim_that_arrives_ahead_of_its_address_gets_no_other(t: &T) {
    t.apply(pool("p")).await;
    t.lease(ip_claim("gap", "p")).await;
    assert_eq!(t.lease(capi_claim("vip", "p")).await, "192.0.2.11");
    t.remove(IP_CLAIM, "gap").await;
    // No Cluster's pause covers this claim, and no owner would take it along.
    let moves = |claim: &Value| claim.label("clusterctl.cluster.x-k8s.io/move").is_some();
    t.wait(CAPI_IP_CLAIM, "vip", moves).await;

    let backup = t.move_out(&[(CAPI_IP_CLAIM, "vip")]).await;
    t.remove(CAPI_IP_ADDRESS, "p-192-0-2-11").await;
    t.move_in(backup).await;
    assert_eq!(t.address_of(CAPI_IP_CLAIM, "vip").await.name(), "p-192-0-2-11");
}

/// Each of the two would disturb other tests, and a sandbox is costly.
async fn a_reuse_delay_survives_a_restart_and_a_template_outgrows_its_status(t: &T) {
    the_reuse_delay_survives_a_restart(t).await;
    crate::data::a_template_serves_more_claims_than_its_status_shows(t).await;
}

async fn the_reuse_delay_survives_a_restart(t: &T) {
    t.skip_admission().await;
    t.apply(pool("p").with(ending_at(11)).with(json!({"spec": {"reuseDelaySeconds": 3600}}))).await;
    t.lease(ip_claim("a", "p")).await;
    t.remove(IP_CLAIM, "a").await;
    assert!(t.get(IP_ADDRESS, FIRST).await.annotation(REUSABLE_AFTER).is_some());

    t.server("ferrule-reconciler").kill().await;
    // Not even a claim of the same name gets it back.
    t.patch(IP_POOL, "p", json!({"spec": {"reuseDelaySeconds": 1}})).await;
    assert_eq!(t.lease(ip_claim("a", "p")).await, "192.0.2.11");
    t.apply(ip_claim("b", "p")).await;
    t.condition(IP_CLAIM, "b", "Ready", "PoolExhausted", "").await;
    t.wait_eq(IP_POOL, "p", "/status/indexes", json!({"a": "192.0.2.11"})).await;
    t.condition(IP_POOL, "p", "AddressesClaimed", "NoOrphans", "").await;

    // A delay ends by itself, or when its object is deleted.
    t.remove(IP_CLAIM, "a").await;
    assert_eq!(t.address_of(IP_CLAIM, "b").await.name(), "p-192-0-2-11");
    t.remove(IP_ADDRESS, FIRST).await;
    assert_eq!(t.lease(ip_claim("c", "p")).await, "192.0.2.10");
}
