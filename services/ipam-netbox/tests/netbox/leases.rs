//! Which addresses a pool gets, and which records the adapter touches.

use ferrule_conformance::Verdict;
use ferrule_netbox_testkit::{FIELD, Fault, Method, unique};
use ferrule_proto::ipam::v1::{Lease, Pool, PoolRange};
use ferrule_service::CancellationToken;
use serde_json::json;

use crate::fixture::{PREFIX, Site, range};

#[tokio::test]
async fn it_passes_every_rule_of_conformance_beside_a_foreign_record() {
    let site = Site::new().await;
    site.netbox.add(&site.vrf, "192.0.2.2/24").await;
    let pool = Pool { ranges: vec![range("192.0.2.1", "192.0.2.12")], ..site.pool() };
    let (adapter, stop) = (site.adapter(&[]).await, CancellationToken::new());
    let report = ferrule_conformance::run(adapter.channel.clone(), &pool, &stop, |_| {}).await;
    let all_passed = report.findings.iter().all(|found| found.verdict == Verdict::Passed);
    assert!(report.conforms() && all_passed, "{report:#?}");
    assert_eq!(site.addresses().await, ["192.0.2.2/24"]);
}

#[tokio::test]
async fn a_lease_is_a_marked_record_with_the_pools_gateway_and_dns() {
    let site = Site::new().await;
    let adapter = site.adapter(&[]).await;
    let dns_servers = vec!["198.51.100.53".to_owned()];
    let pool =
        Pool { gateway: "192.0.2.1".into(), dns_servers: dns_servers.clone(), ..site.pool() };
    let lease = Lease {
        lease_key: "a".into(),
        address: "192.0.2.2".into(),
        prefix: 24,
        gateway: "192.0.2.1".into(),
        dns_servers,
    };
    assert_eq!(adapter.lease(&pool, "a").await, lease);
    // Another process knows only what NetBox does.
    assert_eq!(site.adapter(&[]).await.lease(&pool, "a").await, lease);

    let [record] = &site.netbox.records(&site.vrf).await[..] else { panic!("not one record") };
    assert_eq!(record["address"], "192.0.2.2/24");
    assert_eq!(record["custom_fields"][FIELD], format!("{}/p/a", site.namespace));
    assert_eq!(record["description"], "Ferrule: machine m, host h, claim claim-a");
    assert_eq!(adapter.usage(&pool).await, ["1", "252"]);
    // A long claim name is more than a description takes.
    assert_eq!(adapter.allocate(&pool, &[&"b".repeat(253)]).await, ["192.0.2.3/24"]);
}

#[tokio::test]
async fn it_leases_from_an_ip_range_an_ipv6_prefix_and_the_global_table() {
    let site = Site::new().await;
    let adapter = site.adapter(&[]).await;
    let ends = json!({"start_address": "192.0.2.50/25", "end_address": "192.0.2.51/25", "vrf": site.vrf.id});
    site.netbox.create("ipam/ip-ranges", ends).await;
    let pool = site.pool_with(&[("range", "192.0.2.50-192.0.2.51")]);
    let got = adapter.allocate(&pool, &["a", "b", "c"]).await;
    assert_eq!(got, ["192.0.2.50/25", "192.0.2.51/25", "Exhausted IP Pools"]);

    site.netbox
        .create("ipam/prefixes", json!({"prefix": "2001:db8::/64", "vrf": site.vrf.id}))
        .await;
    let pool = site.pool_with(&[("prefix", "2001:DB8::/64")]);
    let got = adapter.allocate(&pool, &["d", "e=2001:DB8::0:ff"]).await;
    assert_eq!(got, ["2001:db8::1/64", "2001:db8::ff/64"]);
    assert_eq!(adapter.usage(&pool).await, ["2", "18446744073709551613"]);

    // The record in the VRF is no obstacle.
    site.netbox.add(&site.vrf, "203.0.113.1/24").await;
    site.netbox.create("ipam/prefixes", json!({"prefix": "203.0.113.0/24"})).await;
    let global =
        Pool { provider_parameters: [("prefix".into(), "203.0.113.0/24".into())].into(), ..pool };
    assert_eq!(adapter.allocate(&global, &["f"]).await, ["203.0.113.1/24"]);
    let records = site.netbox.list("ipam/ip-addresses/?vrf_id=null&parent=203.0.113.0/24").await;
    assert_eq!(records[0]["custom_fields"][FIELD], format!("{}/p/f", site.namespace));
    assert_eq!(adapter.release(&global, "f").await.unwrap(), None);
}

#[tokio::test]
async fn a_pool_that_names_no_prefix_draws_on_the_smallest_around_each_range() {
    let site = Site::new().await;
    site.netbox
        .create("ipam/prefixes", json!({"prefix": "192.0.2.248/29", "vrf": site.vrf.id}))
        .await;
    let adapter = site.adapter(&[]).await;
    let endless = PoolRange { gateway: "192.0.2.253".into(), ..range("192.0.2.253", "") };
    let pool =
        Pool { ranges: vec![range("192.0.2.10", "192.0.2.10"), endless], ..site.pool_with(&[]) };
    let got = adapter.allocate(&pool, &["a", "b", "c"]).await;
    assert_eq!(got, ["192.0.2.10/24", "192.0.2.254/29", "Exhausted IP Pools"]);
    assert_eq!(adapter.lease(&pool, "b").await.gateway, "192.0.2.253");

    // A lease outlasts a change of its pool, but is not given a gateway of another network.
    site.netbox
        .create("ipam/prefixes", json!({"prefix": "198.51.100.0/24", "vrf": site.vrf.id}))
        .await;
    let moved =
        Pool { gateway: "198.51.100.1".into(), ..site.pool_with(&[("prefix", "198.51.100.0/24")]) };
    let lease = adapter.lease(&moved, "a").await;
    assert_eq!((&*lease.address, lease.prefix, &*lease.gateway), ("192.0.2.10", 24, ""));
}

#[tokio::test]
async fn what_netbox_holds_is_not_leased_whatever_its_mask() {
    let site = Site::with_vrf(false).await;
    let id = site.netbox.add(&site.vrf, "192.0.2.1/32").await;
    site.netbox.add(&site.vrf, "192.0.2.2/16").await;
    let dhcp = json!({
        "start_address": "192.0.2.3/24", "end_address": "192.0.2.9/24",
        "vrf": site.vrf.id, "mark_populated": true,
    });
    site.netbox.create("ipam/ip-ranges", dhcp).await;
    let adapter = site.adapter(&[]).await;
    let got = adapter.allocate(&site.pool(), &["a", "b=192.0.2.1", "c=192.0.2.5"]).await;
    let taken = format!("Requested IP not available: NetBox has it as record {id}");
    let populated = "Requested IP not available: NetBox has 192.0.2.3-192.0.2.9 as populated";
    assert_eq!(got, ["192.0.2.10/24", &taken, populated]);
    assert_eq!(adapter.usage(&site.pool()).await, ["10", "244"]);
}

#[tokio::test]
async fn no_address_is_leased_in_a_range_or_prefix_that_is_utilized_or_reserved() {
    let site = Site::new().await;
    let (adapter, netbox, vrf) = (site.adapter(&[]).await, &site.netbox, &site.vrf);
    assert_eq!(adapter.allocate(&site.pool(), &["old=192.0.2.9"]).await, ["192.0.2.9/24"]);
    for prefix in [
        json!({"prefix": "192.0.2.0/30", "vrf": vrf.id, "mark_utilized": true}),
        json!({"prefix": "192.0.2.4/30", "vrf": vrf.id, "status": "reserved"}),
        // These say nothing of the pool's prefix.
        json!({"prefix": "192.0.2.0/23", "vrf": vrf.id, "mark_utilized": true}),
        json!({"prefix": "192.0.2.0/25", "vrf": vrf.id}),
    ] {
        netbox.create("ipam/prefixes", prefix).await;
    }
    netbox.add_range(vrf, "192.0.2.8", "192.0.2.19", json!({"mark_utilized": true})).await;
    netbox.add_range(vrf, "192.0.2.20", "192.0.2.29", json!({"status": "reserved"})).await;
    netbox.add_range(vrf, "192.0.2.30", "192.0.2.39", json!({})).await;

    let got = adapter.allocate(&site.pool(), &["a", "b=192.0.2.10", "old"]).await;
    let utilized = "NetBox has 192.0.2.8-192.0.2.19 as utilized";
    let refused = format!("Requested IP not available: {utilized}");
    assert_eq!(got, ["192.0.2.30/24", &refused, "192.0.2.9/24"]);
    // 192.0.2.0 to 192.0.2.30 are used.
    assert_eq!(adapter.usage(&site.pool()).await, ["31", "224"]);

    // A reservation of all of a pool's range is for that pool. A full range is full for anyone.
    let on = |range| site.pool_with(&[("range", range)]);
    assert_eq!(adapter.allocate(&on("192.0.2.20-192.0.2.29"), &["c"]).await, ["192.0.2.20/24"]);
    let got = adapter.allocate(&on("192.0.2.8-192.0.2.19"), &["d"]).await;
    assert_eq!(got, [format!("Exhausted IP Pools: {utilized}")]);
    assert_eq!(adapter.release(&site.pool(), "old").await.unwrap(), None);
}

#[tokio::test]
async fn only_a_record_with_the_whole_mark_is_adopted_listed_or_deleted() {
    let site = Site::new().await;
    let ns = &site.namespace;
    let near = [format!("{ns}/p2/k"), format!("{ns}/P/k"), format!("x{ns}/p/k"), format!("{ns}k")];
    for (index, mark) in near.iter().enumerate() {
        let record = json!({
            "address": format!("192.0.2.{}/24", index + 1), "vrf": site.vrf.id,
            "custom_fields": {FIELD: mark}, "description": format!("{ns}/p/k"),
        });
        site.netbox.create("ipam/ip-addresses", record).await;
    }
    let other = site.netbox.vrf(true, &[PREFIX]).await;
    site.netbox.add(&other, "192.0.2.5/24").await;
    let (adapter, pool) = (site.adapter(&[]).await, site.pool());
    let before = site.netbox.records(&site.vrf).await.len();

    for _ in ["with filters", "without"] {
        assert_eq!(adapter.allocate(&pool, &["k1", "k"]).await, ["192.0.2.5/24", "192.0.2.6/24"]);
        assert_eq!(adapter.list(&pool).await, ["k1", "k"]);
        assert_eq!(adapter.release(&pool, "k").await.unwrap(), None);
        assert_eq!(adapter.list(&pool).await, ["k1"]);
        assert_eq!(adapter.release(&pool, "k1").await.unwrap(), None);
        assert_eq!(site.addresses().await.len(), before);
        site.proxy.always(Method::GET, Fault::IgnoreFilters);
    }
    assert_eq!(site.proxy.count(&Method::DELETE), 4);
    assert_eq!(site.netbox.addresses(&other).await, ["192.0.2.5/24"]);
}

#[tokio::test]
async fn a_fault_in_the_pool_names_its_field_and_records_nothing() {
    let site = Site::new().await;
    let container = json!({"prefix": "198.51.100.0/24", "vrf": site.vrf.id, "status": "container"});
    site.netbox.create("ipam/prefixes", container).await;
    let twin = unique("twin-");
    for _ in 0..2 {
        site.netbox.create("ipam/vrfs", json!({"name": twin})).await;
    }
    let adapter = site.adapter(&[]).await;
    let with = |parameters: &[(&str, &str)]| site.pool_with(parameters);
    let elsewhere = vec![range("198.51.100.1", "198.51.100.9")];
    for (pool, parameter, words) in [
        (with(&[]), "prefix", "is required"),
        (with(&[("prefix", "192.0.2.1/24")]), "prefix", "must be a network"),
        (with(&[("prefix", "192.0.2.0/25")]), "prefix", "NetBox has no such prefix"),
        (with(&[("prefix", "198.51.100.0/24")]), "prefix", "NetBox has no such prefix"),
        (with(&[("range", "192.0.2.9-192.0.2.1")]), "range", "must be a range"),
        (with(&[("range", "192.0.2.1-192.0.2.9")]), "range", "NetBox has no such IP range"),
        (with(&[("prefix", PREFIX), ("range", "::1-::2")]), "range", "cannot be combined"),
        (with(&[("prefix", PREFIX), ("VRF", "blue")]), "VRF", "is not known"),
        (with(&[("prefix", PREFIX), ("vrf", "")]), "vrf", "must not be empty"),
        (with(&[("prefix", PREFIX), ("vrf", "nowhere")]), "vrf", "NetBox has no VRF"),
        (with(&[("prefix", PREFIX), ("vrf", &twin)]), "vrf", "NetBox has several"),
        (
            Pool { ranges: elsewhere.clone(), ..site.pool() },
            "prefix",
            "has no address of the pool's",
        ),
    ] {
        let fault = adapter.fault(&pool).await;
        assert!(
            fault.starts_with(&format!("provider_parameters[{parameter:?}]: {words}")),
            "{fault}"
        );
    }
    let fault = adapter.fault(&Pool { ranges: elsewhere, ..with(&[]) }).await;
    assert!(fault.starts_with("ranges[0]: NetBox has no prefix around it"), "{fault}");
    let fault = adapter.fault(&Pool { prefix: 64, ..site.pool() }).await;
    assert_eq!(fault, "prefix: 64 is too long for IPv4");
    assert_eq!(site.proxy.count(&Method::POST), 0);
}
