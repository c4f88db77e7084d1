//! Addresses that something else uses, or that no host could use.

use std::collections::BTreeSet;

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    dns_servers_and_endpoints_are_skipped_unless_they_are_asked_for,
    a_pool_skips_all_that_another_holds_or_keeps,
    a_separate_network_gives_out_the_same_addresses,
    a_pool_that_another_has_exhausted_wakes_when_that_frees_an_address,
    overlapping_pools_that_serve_at_once_give_no_address_twice,
    an_address_that_two_pools_gave_out_is_reported_and_kept,
    an_edit_onto_a_held_address_is_reported_and_renumbers_nothing,
    a_pool_of_unusable_addresses_names_the_field_and_keeps_its_claims,
}

const EXCLUSIVE: &str = "AddressesExclusive";

fn spec(spec: Value) -> Value {
    Value::from_iter([("spec", spec)])
}

fn endpoint(host: &str) -> Value {
    spec(json!({"controlPlaneEndpoint": {"host": host, "port": 6443}}))
}

async fn dns_servers_and_endpoints_are_skipped_unless_they_are_asked_for(t: &T) {
    t.apply(metal3_cluster("own").with(endpoint("192.0.2.12"))).await;
    t.apply(cluster("hosted").with(endpoint("192.0.2.13"))).await;
    let ranges =
        json!([{"start": "192.0.2.10", "end": "192.0.2.19", "dnsServers": ["192.0.2.11"]}]);
    t.apply(pool("p").with(spec(json!({"pools": ranges, "dnsServers": ["192.0.2.10"]})))).await;
    t.wait_eq(IP_POOL, "p", "/status/free", "6").await;
    assert_eq!(t.lease(ip_claim("a", "p")).await, "192.0.2.14");

    for (name, address) in [("dns", "192.0.2.10"), ("vip", "192.0.2.12")] {
        let claim = ip_claim(name, "p").with(annotated("ipAddress", address));
        assert_eq!(t.lease(claim).await, address);
    }
    let pool = t.wait_eq(IP_POOL, "p", "/status/used", "3").await;
    assert_eq!(pool.condition(EXCLUSIVE).text("/status"), "True");
    t.remove(CLUSTER, "hosted").await;
    t.wait_eq(IP_POOL, "p", "/status/free", "6").await;
}

async fn a_pool_skips_all_that_another_holds_or_keeps(t: &T) {
    let settings = json!({
        "gateway": "192.0.2.14", "dnsServers": ["192.0.2.15"], "reuseDelaySeconds": 3600,
        "preAllocations": {"later": "192.0.2.16"},
    });
    t.apply(pool("q").with(spec(settings))).await;
    t.lease(ip_claim("metal3", "q")).await;
    t.lease(capi_claim("capi", "q")).await;
    t.lease(ip_claim("resting", "q")).await;
    t.remove(IP_CLAIM, "resting").await;
    t.lease(ip_claim("lost", "q")).await;
    t.wait(IP_CLAIM, "lost", |it| it.annotation("ferrule.io/address").is_some()).await;
    t.annotate(IP_CLAIM, "lost", PAUSED, "").await;
    t.settled().await;
    t.remove_by_force(IP_ADDRESS, "q-192-0-2-13").await;

    t.apply(pool("p")).await;
    assert_eq!(t.lease(ip_claim("a", "p")).await, "192.0.2.17");
    t.wait_eq(IP_POOL, "p", "/status/free", "82").await;
    t.apply(ip_claim("greedy", "p").with(annotated("ipAddress", "192.0.2.11"))).await;
    let holder = "held by IPAddressClaim capi of IPPool q";
    t.condition(IP_CLAIM, "greedy", "Ready", "AllocationFailed", holder).await;

    t.annotate(IP_CLAIM, "lost", PAUSED, None).await;
    t.exists(IP_ADDRESS, "q-192-0-2-13").await;
    assert_eq!(t.lease(ip_claim("later", "q")).await, "192.0.2.16");
    assert_eq!(t.lease(ip_claim("next", "q")).await, "192.0.2.18");
}

async fn a_separate_network_gives_out_the_same_addresses(t: &T) {
    t.apply(pool("p")).await;
    t.apply(pool("q").with(spec(json!({"separateNetwork": true})))).await;
    for (claim, pool, address) in
        [("a", "p", "10"), ("b", "q", "10"), ("c", "q", "11"), ("d", "p", "11")]
    {
        assert_eq!(t.lease(ip_claim(claim, pool)).await, format!("192.0.2.{address}"));
    }
}

async fn a_pool_that_another_has_exhausted_wakes_when_that_frees_an_address(t: &T) {
    for name in ["p", "q"] {
        t.apply(pool(name).with(ending_at(10))).await;
    }
    t.lease(ip_claim("a", "p")).await;
    t.apply(ip_claim("b", "q")).await;
    t.condition(IP_CLAIM, "b", "Ready", "PoolExhausted", "").await;
    t.condition(IP_POOL, "q", "AddressesAvailable", "PoolExhausted", "").await;
    t.stays_quiet().await;
    t.remove(IP_CLAIM, "a").await;
    assert_eq!(t.address_of(IP_CLAIM, "b").await.name(), "q-192-0-2-10");
}

async fn overlapping_pools_that_serve_at_once_give_no_address_twice(t: &T) {
    let pools = ["p", "q", "r"];
    join_all(pools.map(|name| t.apply(pool(name)))).await;
    let claims = (0..30).map(|number| {
        let claim = if number % 2 == 0 { ip_claim } else { capi_claim };
        t.lease(claim(&format!("c{number}"), pools[number % 3]))
    });
    let addresses: BTreeSet<_> = join_all(claims).await.into_iter().collect();
    assert_eq!(addresses.len(), 30, "{addresses:?}");
}

async fn an_address_that_two_pools_gave_out_is_reported_and_kept(t: &T) {
    t.skip_admission().await;
    t.apply(pool("p")).await;
    t.apply(pool("q").with(spec(json!({"separateNetwork": true})))).await;
    t.lease(ip_claim("a", "p")).await;
    t.lease(ip_claim("b", "q")).await;
    t.patch(IP_POOL, "q", spec(json!({"separateNetwork": null}))).await;
    t.condition(IP_POOL, "p", EXCLUSIVE, "AddressConflict", "IPClaim b of IPPool q").await;
    t.condition(IP_POOL, "q", EXCLUSIVE, "AddressConflict", "IPClaim a of IPPool p").await;

    // Neither a move nor the loss of its object costs a holder its address.
    let moved = t.move_out(&[(IP_ADDRESS, "q-192-0-2-10"), (IP_CLAIM, "b")]).await;
    t.move_in(moved).await;
    t.address_of(IP_CLAIM, "b").await;
    t.remove_by_force(IP_ADDRESS, "p-192-0-2-10").await;
    for claim in ["a", "b"] {
        assert_eq!(t.address_of(IP_CLAIM, claim).await.text("/spec/address"), "192.0.2.10");
    }
    t.remove(IP_CLAIM, "b").await;
    t.condition(IP_POOL, "p", EXCLUSIVE, "NoConflicts", "").await;
}

async fn an_edit_onto_a_held_address_is_reported_and_renumbers_nothing(t: &T) {
    t.skip_admission().await;
    t.apply(pool("p")).await;
    t.lease(ip_claim("a", "p")).await;
    let held = t.address_of(IP_CLAIM, "a").await;
    for (field, value, clash) in [
        ("gateway", json!("192.0.2.10"), "a gateway of IPPool p"),
        ("dnsServers", json!(["192.0.2.10"]), "a DNS server of IPPool p"),
        ("preAllocations", json!({"b": "192.0.2.10"}), "preallocated to b"),
        ("excluded", json!(["192.0.2.8/30"]), "in spec.excluded"),
        ("pools", json!([{"start": "192.0.2.11", "end": "192.0.2.99"}]), "outside spec.pools"),
    ] {
        t.patch(IP_POOL, "p", spec(json!({field: value}))).await;
        let message = format!("192.0.2.10 of IPClaim a is {clash}");
        t.condition(IP_POOL, "p", EXCLUSIVE, "AddressConflict", &message).await;
        t.patch(IP_POOL, "p", spec(json!({field: pool("p")["spec"][field]}))).await;
        t.condition(IP_POOL, "p", EXCLUSIVE, "NoConflicts", "").await;
    }
    assert_eq!(t.address_of(IP_CLAIM, "a").await, held);
}

async fn a_pool_of_unusable_addresses_names_the_field_and_keeps_its_claims(t: &T) {
    t.skip_admission().await;
    let past = json!([{"start": "192.0.2.10", "end": "192.0.3.40"}]);
    for (edit, field) in [
        (json!({"prefix": null}), "spec.pools[0].prefix"),
        (json!({"prefix": null, "pools": [{"subnet": "0.0.0.0/0"}]}), "spec.pools[0].subnet"),
        (json!({"pools": past}), "spec.pools[0].end"),
    ] {
        t.apply(pool("p")).await;
        t.lease(ip_claim("old", "p")).await;
        t.patch(IP_POOL, "p", spec(edit)).await;
        t.condition(IP_POOL, "p", "Ready", "InvalidConfiguration", field).await;
        t.apply(ip_claim("new", "p")).await;
        t.condition(IP_CLAIM, "new", "Ready", "AllocationFailed", field).await;

        let objects = [(IP_POOL, "p"), (IP_ADDRESS, "p-192-0-2-10"), (IP_CLAIM, "old")];
        t.move_in(t.move_out(&objects).await).await;
        t.condition(IP_CLAIM, "old", "Ready", "Ready", "").await;
        assert_eq!(t.names(IP_ADDRESS).await, ["p-192-0-2-10"]);
        for (kind, name) in [(IP_CLAIM, "old"), (IP_CLAIM, "new"), (IP_POOL, "p")] {
            t.remove(kind, name).await;
        }
    }
}
