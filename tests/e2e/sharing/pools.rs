//! One pool for several namespaces.

use super::*;

tests! {
    tenants_and_owner_draw_on_one_ledger => own().sharing(),
    a_tenants_address_outlives_a_forced_removal_and_a_restore => own().sharing(),
}

async fn refused(tenant: &T, claim: Value, why: &str) -> String {
    let name = claim.name().to_owned();
    tenant.apply(claim).await;
    let claim =
        tenant.wait(IP_CLAIM, &name, |it| it.text("/status/errorMessage").contains(why)).await;
    claim.text("/status/errorMessage").to_owned()
}

async fn tenants_and_owner_draw_on_one_ledger(t: &T) {
    let Parties { owner, a, b } = &Parties::start(t, 0).await;
    let own_ranges = pool_from("q", &t.ns).with(ending_at(20));
    assert_eq!(a.post(&own_ranges, &[]).await.blamed(), ["spec.pools"]);
    assert_eq!(a.merge(&pool_from("p", "elsewhere"), &[]).await.blamed(), ["spec.sharedFrom"]);
    owner.patch(IP_POOL, "p", spec(json!({"dnsServers": ["192.0.2.99"]}))).await;
    b.patch(METAL3_CLUSTER, "c", spec(json!({"controlPlaneEndpoint": {"host": "192.0.2.10"}})))
        .await;
    owner.wait_eq(IP_POOL, "p", "/status/free", "88").await;

    let claims = [owner, a, b]
        .into_iter()
        .flat_map(|it| [it.lease(ip_claim("x", "p")), it.lease(capi_claim("x", "p"))]);
    let mut addresses = join_all(claims).await;
    addresses.sort();
    assert_eq!(addresses, (11..17).map(|it| format!("192.0.2.{it}")).collect::<Vec<_>>());
    let copy = a.address_of(IP_CLAIM, "x").await;
    let settings = ["/spec/prefix", "/spec/gateway", "/spec/dnsServers"].map(|it| copy.at(it));
    assert_eq!(json!(settings), json!([24, "192.0.2.1", ["192.0.2.99"]]));
    owner.wait_eq(IP_POOL, "p", "/status/used", "6").await;
    a.wait_eq(IP_POOL, "p", "/status/used", "2").await;

    let asking = |name, address| ip_claim(name, "p").with(annotated("ipAddress", address));
    let held = b.address_of(IP_CLAIM, "x").await;
    assert!(
        !refused(a, asking("taken", held.text("/spec/address")), "cannot give")
            .await
            .contains(&b.ns)
    );
    refused(a, asking("dns", "192.0.2.99"), "cannot give").await;
    refused(a, asking("endpoint", "192.0.2.10"), "cannot give").await;
    assert_eq!(b.lease(asking("endpoint", "192.0.2.10")).await, "192.0.2.10");
    assert_eq!(a.lease(asking("free", "192.0.2.50")).await, "192.0.2.50");
    tokio::join!(owner.stays_quiet(), a.stays_quiet());

    owner.patch(IP_POOL, "p", spec(json!({"sharedWith": [b.ns]}))).await;
    a.condition(IP_POOL, "p", "Ready", "InvalidConfiguration", NOT_SHARED).await;
    a.apply(pool_from("q", "nowhere")).await;
    let closed = refused(a, ip_claim("closed", "p"), NOT_SHARED).await;
    assert_eq!(
        refused(a, ip_claim("absent", "q"), NOT_SHARED).await.replace("nowhere", &t.ns),
        closed
    );
    assert_eq!(a.address_of(IP_CLAIM, "x").await.uid(), copy.uid());

    for party in [a, b, owner] {
        for kind in [IP_CLAIM, CAPI_IP_CLAIM] {
            party.try_delete(kind, "", &[]).await.accepted();
        }
        party.holds_nothing().await;
        party.wait_all(CAPI_IP_ADDRESS, <[_]>::is_empty).await;
    }
}

async fn a_tenants_address_outlives_a_forced_removal_and_a_restore(t: &T) {
    let Parties { owner, a, b } = &Parties::start(t, 0).await;
    assert_eq!(a.lease(ip_claim("x", "p")).await, "192.0.2.10");
    a.wait(IP_CLAIM, "x", |it| it.annotation("ferrule.io/address").is_some()).await;
    let proxy = owner.names(IP_CLAIM).await.remove(0);

    let backup = a.move_out(&[(IP_CLAIM, "x")]).await;
    a.wait_all(IP_ADDRESS, <[_]>::is_empty).await;
    assert_eq!(b.lease(ip_claim("x", "p")).await, "192.0.2.11");
    a.move_in(backup).await;
    assert_eq!(a.address_of(IP_CLAIM, "x").await.text("/spec/address"), "192.0.2.10");

    // The owner's deletion waits for the tenant's claim, and then needs nothing of the tenant.
    owner.delete(IP_CLAIM, &proxy).await;
    owner.settled().await;
    assert_eq!(b.lease(ip_claim("y", "p")).await, "192.0.2.12");
    a.move_out(&[(IP_CLAIM, "x")]).await;
    owner.gone(IP_CLAIM, &proxy).await;
    assert_eq!(b.lease(ip_claim("z", "p")).await, "192.0.2.10");

    // A quota would not count these.
    for name in (0..10).map(|it| format!("gone-{it}")) {
        a.lease(ip_claim(&name, "p")).await;
        a.move_out(&[(IP_CLAIM, &name)]).await;
    }
    refused(a, ip_claim("more", "p"), "10 addresses of the shared pool are held").await;
    for proxy in owner.names(IP_CLAIM).await.iter().filter(|it| it.contains("gone-")) {
        owner.delete(IP_CLAIM, proxy).await;
    }
    a.address_of(IP_CLAIM, "more").await;
}
