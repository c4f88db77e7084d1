//! Which address a claim gets, and what a pool says about itself.

use std::collections::BTreeSet;

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    every_form_of_range_gives_its_first_usable_address,
    ranges_are_used_in_order_each_with_its_own_settings,
    a_random_pool_spreads_its_claims_over_a_huge_range,
    preallocated_and_requested_addresses_go_only_to_their_claims,
    a_refused_claim_fails_alone_and_names_the_holder,
    what_admission_would_refuse_is_reported_if_it_is_stored,
    a_full_pool_serves_its_waiting_claims_once_there_is_room,
    exclusions_are_skipped_and_the_counts_are_shown,
    pools_that_share_a_name_prefix_name_their_clash,
    every_pause_is_honoured_and_a_late_cluster_is_noticed,
}

fn requesting(name: &str, address: &str) -> Value {
    ip_claim(name, "p").with(annotated("ipAddress", address))
}

async fn every_form_of_range_gives_its_first_usable_address(t: &T) {
    let (net, start, end) = ("192.0.2.0/26", "192.0.2.61", "192.0.2.70");
    // The gateway (.1), the network address and the broadcast address (.63) are never free.
    let forms = [
        (json!({"start": start, "end": end, "prefix": 24}), "192.0.2.61/24", "10"),
        (json!({"start": start, "end": end, "subnet": net}), "192.0.2.61/26", "2"),
        (json!({"start": "192.0.2.0", "subnet": net}), "192.0.2.2/26", "61"),
        (json!({"subnet": "192.0.2.40/26"}), "192.0.2.41/26", "22"),
        (json!({"subnet": net, "end": "192.0.2.5"}), "192.0.2.2/26", "4"),
        (json!({"start": "255.255.255.250", "prefix": 24}), "255.255.255.250/24", "5"),
        (json!({"start": "192.0.2.4", "subnet": "192.0.2.4/31"}), "192.0.2.4/31", "2"),
        (json!({"subnet": "2001:db8::/48"}), "2001:db8::1/48", "1208925819614629174706175"),
    ];
    join_all(forms.into_iter().enumerate().map(async |(number, (range, first, total))| {
        let name = format!("p{number}");
        t.apply(
            pool(&name)
                .with(json!({"spec": {"prefix": null, "pools": [range], "separateNetwork": true}})),
        )
        .await;
        t.apply(ip_claim(&name, &name)).await;
        let spec = &t.address_of(IP_CLAIM, &name).await["spec"];
        assert_eq!(format!("{}/{}", spec.text("/address"), spec["prefix"]), first, "{range}");
        t.wait_eq(IP_POOL, &name, "/status/total", total).await;
    }))
    .await;
}

async fn ranges_are_used_in_order_each_with_its_own_settings(t: &T) {
    let ranges = json!([
        {"start": "203.0.113.9", "end": "203.0.113.9", "prefix": 28, "gateway": "203.0.113.1", "dnsServers": ["203.0.113.2"]},
        {"start": "192.0.2.10", "end": "192.0.2.11"},
    ]);
    t.apply(pool("p").with(json!({"spec": {"pools": ranges, "dnsServers": ["192.0.2.53"]}}))).await;
    for (claim, name, prefix, gateway, dns) in [
        ("a", "p-203-0-113-9", 28, "203.0.113.1", "203.0.113.2"),
        ("b", "p-192-0-2-10", 24, "192.0.2.1", "192.0.2.53"),
    ] {
        t.apply(ip_claim(claim, "p").with(labelled("team", "blue"))).await;
        let address = t.address_of(IP_CLAIM, claim).await;
        assert_eq!((address.name(), address.label("team")), (name, Some("blue")));
        let settings = ["prefix", "gateway", "dnsServers"].map(|field| &address["spec"][field]);
        assert_eq!(json!(settings), json!([prefix, gateway, [dns]]));
    }
    // The finalizer and the lease key come before the address, so no quick deletion can leak it.
    let writes = t.writes();
    let first = |kind| writes.iter().position(|write| write.is(kind) && write.succeeded());
    let guard = writes.iter().position(|write| write.body.annotation(LEASE).is_some()).unwrap();
    assert_eq!(writes[guard].body.finalizers(), ["ipclaim.ipam.metal3.io"]);
    assert!(first(IP_POOL) < Some(guard) && Some(guard) < first(IP_ADDRESS), "{writes:#?}");
}

async fn a_random_pool_spreads_its_claims_over_a_huge_range(t: &T) {
    let ranges = json!([{"subnet": "2001:db8:0:1::/66"}]);
    let spec =
        json!({"allocationStrategy": "random", "prefix": null, "gateway": null, "pools": ranges});
    t.apply(pool("p").with(json!({"spec": spec}))).await;
    let leases = join_all(["a", "b", "c"].map(|name| t.lease(ip_claim(name, "p")))).await;
    let bits = leases.iter().map(|text| text.parse::<std::net::Ipv6Addr>().unwrap().to_bits());
    let bits: Vec<_> = bits.collect::<BTreeSet<_>>().into_iter().collect();
    assert!(bits.iter().all(|bits| bits >> 62 == 0x2001_0db8_0000_0001 << 2), "{leases:?}");
    assert!(bits.len() == 3 && bits[2] - bits[0] > 1 << 20, "{leases:?}");
}

async fn preallocated_and_requested_addresses_go_only_to_their_claims(t: &T) {
    // They are compared by value, and one at the far end of a /64 costs no search.
    let preallocations = json!({"near": "2001:DB8::01", "far": "2001:db8::ffff:ffff:ffff:fff0"});
    let ranges = json!([{"subnet": "2001:db8::/64"}]);
    let spec = json!({"prefix": 64, "gateway": "2001:db8::2", "pools": ranges, "preAllocations": preallocations});
    t.apply(pool("p").with(json!({"spec": spec}))).await;
    assert_eq!(t.lease(ip_claim("any", "p")).await, "2001:db8::3");
    assert_eq!(t.lease(ip_claim("near", "p")).await, "2001:db8::1");
    assert_eq!(t.lease(ip_claim("far", "p")).await, "2001:db8::ffff:ffff:ffff:fff0");
    assert_eq!(t.lease(requesting("router", "2001:db8:0::2")).await, "2001:db8::2");
    assert_eq!(t.address_of(IP_CLAIM, "near").await.name(), "p-2001-db8--1");

    t.remove(IP_CLAIM, "near").await;
    assert_eq!(t.lease(ip_claim("next", "p")).await, "2001:db8::4");
}

async fn a_refused_claim_fails_alone_and_names_the_holder(t: &T) {
    t.skip_admission().await;
    t.apply(pool("p")).await;
    assert_eq!(t.lease(ip_claim("first", "p")).await, "192.0.2.10");
    let preallocations = json!({"late": "192.0.2.10", "torn": "192.0.2.20"});
    t.patch(IP_POOL, "p", json!({"spec": {"preAllocations": preallocations}})).await;
    t.wait_eq(IP_POOL, "p", "/status/used", "2").await;
    for (claim, message) in [
        (ip_claim("late", "p"), "Pre-allocated IP not available; it is held by IPClaim first"),
        (
            requesting("greedy", "192.0.2.10"),
            "Requested IP not available; it is held by IPClaim first",
        ),
        (
            requesting("torn", "192.0.2.21"),
            "PreAllocation and requested ip address are conflicting",
        ),
        (requesting("astray", "198.51.100.1"), "Requested IP out of bounds"),
        (ip_claim("early", "absent"), "IPPool absent does not exist"),
    ] {
        t.apply(claim.clone()).await;
        t.wait_eq(IP_CLAIM, claim.name(), "/status/errorMessage", message).await;
        t.condition(IP_CLAIM, claim.name(), "Ready", "AllocationFailed", message).await;
    }
    assert_eq!(t.lease(ip_claim("last", "p")).await, "192.0.2.11");

    t.remove(IP_CLAIM, "first").await;
    assert_eq!(t.address_of(IP_CLAIM, "late").await.name(), "p-192-0-2-10");
}

async fn what_admission_would_refuse_is_reported_if_it_is_stored(t: &T) {
    t.skip_admission().await;
    t.apply(pool("backwards").with(ending_at(9))).await;
    t.apply(pool("p").with(json!({"spec": {"preAllocations": {"outside": "203.0.113.1"}}}))).await;
    let elsewhere = json!({"spec": {"pool": {"namespace": "other"}}});
    for (claim, message) in [
        (ip_claim("unlucky", "backwards"), "spec.pools[0]"),
        (ip_claim("outside", "p"), "Pre-allocated IP out of bounds"),
        (requesting("garbled", "ten"), "Invalid ipAddress annotation \"ten\""),
        (ip_claim("abroad", "p").with(elsewhere), "spec.pool.namespace"),
    ] {
        t.apply(claim.clone()).await;
        t.condition(IP_CLAIM, claim.name(), "Ready", "AllocationFailed", message).await;
    }
    t.condition(IP_POOL, "backwards", "Ready", "InvalidConfiguration", "spec.pools[0]").await;
    assert!(t.names(IP_ADDRESS).await.is_empty());
    t.remove(IP_CLAIM, "abroad").await;
}

async fn a_full_pool_serves_its_waiting_claims_once_there_is_room(t: &T) {
    t.apply(pool("p").with(ending_at(10))).await;
    t.lease(ip_claim("a", "p")).await;
    for name in ["b", "c"] {
        t.apply(ip_claim(name, "p")).await;
        t.condition(IP_CLAIM, name, "Ready", "PoolExhausted", "Exhausted IP Pools").await;
    }
    t.condition(IP_POOL, "p", "AddressesAvailable", "PoolExhausted", "").await;
    t.stays_quiet().await;

    t.remove(IP_CLAIM, "a").await;
    assert_eq!(t.address_of(IP_CLAIM, "b").await.name(), "p-192-0-2-10");
    t.patch(IP_POOL, "p", ending_at(12)).await;
    assert_eq!(t.address_of(IP_CLAIM, "c").await.name(), "p-192-0-2-11");
    for claim in t.list(IP_CLAIM).await {
        assert!(claim.at("/status/errorMessage").is_null(), "{claim}");
    }
    t.condition(IP_POOL, "p", "AddressesAvailable", "AddressesAvailable", "").await;
}

async fn exclusions_are_skipped_and_the_counts_are_shown(t: &T) {
    let excluded = ["192.0.2.10", "192.0.2.11-192.0.2.15", "192.0.2.16/28"];
    t.apply(pool("p").with(json!({"spec": {"excluded": excluded}}))).await;
    assert_eq!(t.lease(ip_claim("a", "p")).await, "192.0.2.32");
    t.apply(requesting("b", "192.0.2.12")).await;
    t.condition(IP_CLAIM, "b", "Ready", "AllocationFailed", "Requested IP is excluded").await;

    let pool = t.wait_eq(IP_POOL, "p", "/status/indexes", json!({"a": "192.0.2.32"})).await;
    let conditions = ["Ready", "AddressesAvailable", "AddressesClaimed", "Paused"];
    let statuses = conditions.map(|name| pool.condition(name).text("/status"));
    assert_eq!(statuses, ["True", "True", "True", "False"]);

    let row = t.row(IP_POOL, "p").await;
    let cells = ["Total", "Used", "Free", "Ready"].map(|heading| row[heading].text(""));
    assert_eq!(cells, ["68", "1", "67", "True"]);
}

async fn pools_that_share_a_name_prefix_name_their_clash(t: &T) {
    t.apply(pool("p")).await;
    t.apply(pool("q").with(json!({"spec": {"namePrefix": "p", "separateNetwork": true}}))).await;
    t.lease(ip_claim("a", "p")).await;
    t.apply(ip_claim("b", "q")).await;
    let clash = "IPAddress p-192-0-2-10 already exists, held by IPClaim a on pool p";
    t.condition(IP_CLAIM, "b", "Ready", "AllocationFailed", clash).await;
    t.condition(IP_POOL, "q", "Ready", "NameClash", clash).await;
    assert_eq!(t.lease(ip_claim("later", "q")).await, "192.0.2.11");

    t.remove(IP_CLAIM, "a").await;
    assert_eq!(t.address_of(IP_CLAIM, "b").await.name(), "p-192-0-2-10");
    t.condition(IP_POOL, "q", "Ready", "Ready", "").await;
}

async fn every_pause_is_honoured_and_a_late_cluster_is_noticed(t: &T) {
    t.apply(pool("owned").with(json!({"spec": {"clusterName": "c"}}))).await;
    t.apply(ip_claim("waiting", "owned")).await;
    t.condition(IP_POOL, "owned", "Ready", "WaitingForCluster", "Cluster c").await;
    t.condition(IP_CLAIM, "waiting", "Ready", "AllocationFailed", "waiting for Cluster c").await;
    t.add_cluster("c", json!({})).await;
    t.address_of(IP_CLAIM, "waiting").await;
    let owned = t.get(IP_POOL, "owned").await;
    assert_eq!(owned.owners(), ["Cluster/c"]);
    assert_eq!(owned.label("cluster.x-k8s.io/provider"), Some("ipam-metal3"));

    t.patch(CLUSTER, "c", json!({"spec": {"paused": true}})).await;
    t.apply(pool("paused").with(annotated(PAUSED, ""))).await;
    t.apply(pool("open")).await;
    for name in ["owned", "paused"] {
        t.condition(IP_POOL, name, "Paused", "Paused", "").await;
    }
    let claims = [
        ip_claim("by-pool", "paused"),
        ip_claim("by-pools-cluster", "owned"),
        ip_claim("by-itself", "open").with(annotated(PAUSED, "")),
        ip_claim("by-its-cluster", "open").with(labelled(CLUSTER_LABEL, "c")),
    ];
    join_all(claims.iter().map(|claim| t.apply(claim.clone()))).await;
    t.delete(IP_CLAIM, "waiting").await;
    assert_eq!(t.lease(ip_claim("free", "open")).await, "192.0.2.11");
    t.settled().await;
    assert_eq!(t.names(IP_ADDRESS).await, ["open-192-0-2-11", "owned-192-0-2-10"]);

    t.patch(CLUSTER, "c", json!({"spec": {"paused": false}})).await;
    t.annotate(IP_POOL, "paused", PAUSED, None).await;
    t.annotate(IP_CLAIM, "by-itself", PAUSED, None).await;
    join_all(claims.iter().map(|claim| t.address_of(IP_CLAIM, claim.name()))).await;
    t.gone(IP_CLAIM, "waiting").await;
}
