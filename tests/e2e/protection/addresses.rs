//! Edits that would give an address in use a second job, or put it outside its pool.

use futures::{StreamExt, stream};

use ferrule_harness::*;

tests! {
    no_setting_of_a_pool_moves_onto_a_held_address,
    an_address_counts_before_the_pools_status_shows_it,
    a_reservation_can_be_put_to_use,
    an_endpoint_does_not_move_onto_another_claims_address,
    a_range_past_its_gateways_subnet_is_refused_unless_it_was_stored,
    the_last_address_of_a_large_pool_counts,
}

async fn edit(t: &T, pool: &str, spec: Value) -> Reply {
    t.merge(&with_spec(IP_POOL, pool, spec), &[]).await
}

fn starting_at(first: u8) -> Value {
    json!({"pools": [{"start": format!("192.0.2.{first}"), "end": "192.0.2.99"}]})
}

fn endpoint(cluster: &str, host: &str) -> Value {
    metal3_cluster(cluster).with(json!({"spec": {"controlPlaneEndpoint": {"host": host}}}))
}

/// An IPAddress of pool `p`, as its controller makes one.
fn address(ip: &str, claim: &str) -> Value {
    let spec = json!({"address": ip, "pool": {"name": "p"}, "claim": {"name": claim}});
    with_spec(IP_ADDRESS, &format!("p-{}", ip.replace('.', "-")), spec)
}

async fn no_setting_of_a_pool_moves_onto_a_held_address(t: &T) {
    t.one_running().await;
    assert_eq!(t.lease(capi_claim("ingress", "p")).await, "192.0.2.11");
    let range = |more| json!({"pools": [starting_at(10)["pools"][0].take().with(more)]});
    for (ip, holder) in [("192.0.2.10", "IPClaim t-0-p"), ("192.0.2.11", "IPAddressClaim ingress")]
    {
        for (spec, field) in [
            (json!({"gateway": ip}), "spec.gateway"),
            (json!({"dnsServers": ["192.0.2.98", ip]}), "spec.dnsServers[1]"),
            (range(json!({"gateway": ip})), "spec.pools[0].gateway"),
            (range(json!({"dnsServers": [ip]})), "spec.pools[0].dnsServers[0]"),
            (json!({"preAllocations": {"other": ip}}), r#"spec.preAllocations["other"]"#),
        ] {
            let reply = edit(t, "p", spec).await;
            assert_eq!(reply.blamed(), [field]);
            assert!(reply.message().contains(holder), "{reply:?}");
        }
    }
    t.apply(pool("q").with(json!({"spec": starting_at(50)}))).await;
    assert_eq!(edit(t, "q", json!({"gateway": "192.0.2.10"})).await.blamed(), ["spec.gateway"]);

    let harmless = json!({"gateway": "192.0.2.12", "preAllocations": {"t-0-p": "192.0.2.10"}});
    edit(t, "p", harmless).await.accepted();
}

async fn an_address_counts_before_the_pools_status_shows_it(t: &T) {
    // A paused pool's status stands still.
    t.apply(pool("p").with(annotated(PAUSED, ""))).await;
    t.apply(address("192.0.2.20", "just-served")).await;
    t.apply(ip_claim("restored", "p").with(annotated("ferrule.io/address", "192.0.2.30"))).await;
    let resting = annotated(REUSABLE_AFTER, "2100-01-01T00:00:00Z");
    t.apply(address("192.0.2.10", "gone").with(resting)).await;

    let reply = edit(t, "p", starting_at(31)).await;
    assert_eq!(reply.blamed(), ["spec.pools"; 2]);
    assert!(["just-served", "restored"].iter().all(|it| reply.message().contains(it)), "{reply:?}");
    assert_eq!(edit(t, "p", json!({"gateway": "192.0.2.30"})).await.blamed(), ["spec.gateway"]);
    edit(t, "p", starting_at(20)).await.accepted();
    t.remove(IP_ADDRESS, "p-192-0-2-20").await;
    t.remove(IP_ADDRESS, "p-192-0-2-10").await;
    t.remove(IP_CLAIM, "restored").await;
}

async fn a_reservation_can_be_put_to_use(t: &T) {
    t.apply(pool("p")).await;
    t.lease(ip_claim("asked", "p").with(annotated("ipAddress", "192.0.2.20"))).await;
    t.post(&endpoint("c", "192.0.2.20"), &[]).await.accepted();

    let ip = t.lease(ip_claim("dns", "p")).await;
    let reply = edit(t, "p", json!({"dnsServers": [ip]})).await;
    assert!(reply.blamed().len() == 1 && reply.message().contains("preallocate"), "{reply:?}");
    edit(t, "p", json!({"dnsServers": [ip], "preAllocations": {"dns": ip}})).await.accepted();
}

async fn an_endpoint_does_not_move_onto_another_claims_address(t: &T) {
    const HOST_FIELD: [&str; 1] = ["spec.controlPlaneEndpoint.host"];
    t.one_running().await;
    let pooled =
        json!({"controlPlaneEndpoint": null, "controlPlaneEndpointFromPool": {"name": "p"}});
    t.add_cluster("pooled", json!({"spec": pooled})).await;
    t.wait_eq(METAL3_CLUSTER, "pooled", "/spec/controlPlaneEndpoint/host", "192.0.2.11").await;

    for held in ["192.0.2.10", "192.0.2.11"] {
        assert_eq!(t.merge(&endpoint("c", held), &[]).await.blamed(), HOST_FIELD);
        assert_eq!(t.post(&endpoint("new", held), &[]).await.blamed(), HOST_FIELD);
    }
    t.merge(&endpoint("c", "192.0.2.12"), &[DRY_RUN]).await.accepted();
    let restored = finalized_by(&["metal3cluster.infrastructure.cluster.x-k8s.io"]);
    t.post(&endpoint("old", "192.0.2.10").with(restored), &[DRY_RUN]).await.accepted();
}

async fn a_range_past_its_gateways_subnet_is_refused_unless_it_was_stored(t: &T) {
    let (past, fine) = (
        json!({"start": "192.0.2.254", "end": "192.0.3.40"}),
        json!({"start": "192.0.2.10", "end": "192.0.2.19"}),
    );
    let faulty = |name| pool(name).with(json!({"spec": {"pools": [past]}}));
    assert_eq!(t.post(&faulty("p"), &[]).await.blamed(), ["spec.pools[0].end"]);
    t.apply(pool("p")).await;
    assert_eq!(edit(t, "p", json!({"pools": [past]})).await.blamed(), ["spec.pools[0].end"]);
    assert_eq!(edit(t, "p", json!({"prefix": 26})).await.blamed(), ["spec.pools[0].end"]);
    t.remove(IP_POOL, "p").await;

    let restored = faulty("old").with(finalized_by(&["ippool.ipam.metal3.io"]));
    t.post(&restored, &[]).await.accepted();
    edit(t, "old", json!({"reuseDelaySeconds": 5, "pools": [fine, past]})).await.accepted();
    t.remove(IP_POOL, "old").await;

    let bare = t.post(&pool("q").with(json!({"spec": {"prefix": null}})), &[DRY_RUN]).await;
    assert!(bare.code == 201 && bare.warns("spec.pools[0].prefix"), "{bare:?}");
}

/// More addresses than one page of a list has. `FERRULE_E2E_ADDRESSES` tries another number.
async fn the_last_address_of_a_large_pool_counts(t: &T) {
    let count = std::env::var("FERRULE_E2E_ADDRESSES").map_or(600, |it| it.parse().unwrap());
    let ip = |number: u32| std::net::Ipv4Addr::from_bits(0xc612_0001 + number).to_string();
    let ranges = json!({"prefix": 15, "gateway": null, "pools": [{"subnet": "198.18.0.0/15"}]});
    t.apply(pool("p").with(json!({"spec": ranges})).with(annotated(PAUSED, ""))).await;
    let fill = stream::iter(0..count).for_each_concurrent(16, async |number| {
        let (ip, claim) = (ip(number), format!("c{number}"));
        t.post(&ip_claim(&claim, "p"), &[]).await.accepted();
        t.post(&address(&ip, &claim), &[]).await.accepted();
    });
    fill.await;

    let last = (0..count).map(ip).max_by_key(|ip| ip.replace('.', "-")).unwrap();
    let started = std::time::Instant::now();
    let reply = edit(t, "p", json!({"gateway": last})).await;
    assert_eq!(reply.blamed(), ["spec.gateway"]);
    println!("an edit of a pool with {count} addresses took {:?}", started.elapsed());
}
