//! Pools that change their provider while in use.

use super::*;

pub async fn all(t: &T) {
    tokio::join!(
        every_kind_of_address_is_registered_before_a_new_one(t),
        an_interrupted_switch_leaks_nothing(t),
        a_switch_back_clears_the_leases_that_lost_replies_left(t),
        another_name_for_the_same_server_keeps_its_leases(t),
    );
}

/// An address as CAPM3 stores it.
fn capm3_address(pool: &str, claim: &str, last: u8) -> Value {
    let address = format!("192.0.2.{last}");
    let spec =
        json!({"address": address, "prefix": 24, "pool": {"name": pool}, "claim": {"name": claim}});
    with_spec(IP_ADDRESS, &format!("{pool}-192-0-2-{last}"), spec)
        .with(finalized_by(&["ipaddress.ipam.metal3.io"]))
}

async fn every_kind_of_address_is_registered_before_a_new_one(t: &T) {
    t.apply(capm3_address("mix", "mix-capm3", 10)).await;
    t.apply(capm3_address("mix", "mix-orphan", 11)).await;
    t.apply(pool("mix").with(json!({"spec": {"reuseDelaySeconds": 3600}}))).await;
    t.lease(ip_claim("mix-capm3", "mix")).await;
    t.lease(capi_claim("mix-capi", "mix")).await;
    t.lease(ip_claim("mix-resting", "mix")).await;
    t.remove(IP_CLAIM, "mix-resting").await;
    t.lease(ip_claim("mix-paused", "mix")).await;
    t.annotate(IP_CLAIM, "mix-paused", PAUSED, "").await;
    assert!(t.get(IP_ADDRESS, "mix-192-0-2-10").await.at("/metadata/annotations").is_null());

    A.add("mix", "printer", "192.0.2.10");
    let changes =
        json!({"provider": {"name": "a"}, "reuseDelaySeconds": 0, "excluded": ["192.0.2.12"]});
    t.patch(IP_POOL, "mix", json!({"spec": changes})).await;
    t.condition(IP_POOL, "mix", "Ready", "RegistrationRefused", "mix-192-0-2-10: it is taken")
        .await;
    t.apply(ip_claim("mix-new", "mix")).await;
    t.condition(IP_CLAIM, "mix-new", "Ready", "AllocationFailed", "mix-192-0-2-10").await;
    assert_eq!(A.held("mix"), [10, 11, 12, 13]);
    A.remove("mix", "printer");
    t.condition(IP_POOL, "mix", "Ready", "SwitchingProvider", "mix-192-0-2-14 is paused").await;
    assert!(A.requests("mix").iter().all(|request| !request.requested_address.is_empty()));

    t.annotate(IP_CLAIM, "mix-paused", PAUSED, None).await;
    all_record(t, "mix", "a", 6).await;
    assert_eq!(A.held("mix"), [10, 11, 12, 13, 14, 100]);
    for claim in ["mix-capm3", "mix-paused", "mix-new"] {
        t.remove(IP_CLAIM, claim).await;
    }
    t.remove(CAPI_IP_CLAIM, "mix-capi").await;
    t.remove(IP_ADDRESS, "mix-192-0-2-11").await;
    t.remove(IP_ADDRESS, "mix-192-0-2-13").await;
    assert!(A.held("mix").is_empty());
}

async fn an_interrupted_switch_leaks_nothing(t: &T) {
    t.apply(pool_on("hop", "a")).await;
    for claim in ["hop-1", "hop-2"] {
        t.lease(ip_claim(claim, "hop")).await;
    }
    B.fail("hop", Fault::LostReply);
    switch(t, "hop", "b").await;
    B.holds("hop", &[100, 101]).await;
    t.remove(IP_CLAIM, "hop-2").await;
    assert_eq!((A.held("hop"), B.held("hop")), (vec![100], vec![100]));

    // On to the built-in service, which has no such address until the pool has ranges.
    t.patch(IP_POOL, "hop", json!({"spec": {"provider": null}})).await;
    t.condition(IP_POOL, "hop", "Ready", "RegistrationRefused", "out of bounds").await;
    t.patch(IP_POOL, "hop", ending_at(120).with(json!({"spec": {"prefix": 24}}))).await;
    all_record(t, "hop", "default", 1).await;
    assert_eq!((A.held("hop"), B.held("hop")), (vec![100], vec![100]), "it is still in use");

    A.fail("hop", Fault::Down);
    t.delete(IP_CLAIM, "hop-1").await;
    t.condition(IP_CLAIM, "hop-1", "Ready", "ReleaseFailed", "the a ipam service").await;
    A.fail("hop", Fault::None);
    t.gone(IP_CLAIM, "hop-1").await;
    assert!(A.held("hop").is_empty() && B.held("hop").is_empty());
}

async fn a_switch_back_clears_the_leases_that_lost_replies_left(t: &T) {
    A.fail("back", Fault::LostReply);
    t.apply(pool_on("back", "a")).await;
    t.apply(ip_claim("back-1", "back")).await;
    A.holds("back", &[100]).await;
    t.apply(ip_claim("back-2", "back")).await;
    A.holds("back", &[100, 101]).await;

    // At b, the second claim gets nothing, the first gets the second's address, and a third the first's.
    B.add("back", "printer", "192.0.2.7");
    t.annotate(IP_CLAIM, "back-1", "ipAddress", "192.0.2.101").await;
    t.annotate(IP_CLAIM, "back-2", "ipAddress", "192.0.2.7").await;
    switch(t, "back", "b").await;
    assert_eq!(t.lease(ip_claim("back-3", "back")).await, "192.0.2.100");
    all_record(t, "back", "b", 2).await;
    B.fail("back", Fault::Down);
    B.remove("back", "printer");

    A.fail("back", Fault::None);
    switch(t, "back", "a").await;
    all_record(t, "back", "a", 3).await;
    assert_eq!(A.held("back"), [7, 100, 101]);
    assert_eq!(t.address_of(IP_CLAIM, "back-1").await.text("/spec/address"), "192.0.2.101");
    B.fail("back", Fault::None);
}

async fn another_name_for_the_same_server_keeps_its_leases(t: &T) {
    t.apply(pool_on("same", "b")).await;
    t.lease(ip_claim("same", "same")).await;
    switch(t, "same", "alias").await;
    all_record(t, "same", "alias", 1).await;
    assert_eq!(B.held("same"), [100]);
    assert!(B.state().releases.iter().all(|call| call.pool.as_ref().unwrap().name != "same"));
}

pub async fn the_default_changes_and_a_provider_goes_for_good(t: &T) {
    t.apply(pool("site")).await;
    t.lease(ip_claim("site-1", "site")).await;
    t.apply(pool_on("dead", "a")).await;
    t.lease(ip_claim("dead", "dead")).await;
    t.skip_admission().await;
    t.server(RECONCILER).stop();

    // The new default keeps no records at first, so it has nothing to learn.
    let (first, second) = (Backend::start(), Backend::start());
    first.state().is_stateless = true;
    let stand_in = StandIn::start(t, "name=a,", &[first.flag("default", "")]);
    t.delete(IP_CLAIM, "dead").await;
    t.condition(IP_CLAIM, "dead", "Ready", "ReleaseFailed", "named a is registered").await;
    switch(t, "dead", "b").await;
    t.gone(IP_CLAIM, "dead").await;
    assert_eq!(t.lease(ip_claim("site-2", "site")).await, "192.0.2.100");
    assert_eq!(first.held("site"), [100]);

    // Another server takes its place at the same URL.
    first.state().leases.clear();
    first.state().is_stateless = false;
    assert_eq!(t.lease(ip_claim("site-3", "site")).await, "192.0.2.101");
    assert_eq!(first.held("site"), [10, 100, 101]);
    assert_eq!(first.requests("site").pop().unwrap().claim_name, "site-3");
    drop(stand_in);

    // The built-in service gets two names, each with TLS settings of its own.
    let line = command_line(t);
    let flag = |name| line.iter().find_map(|arg| arg.strip_prefix(name)).unwrap();
    let secure =
        |name, ca| format!("--ipam-provider=name={name},url={},ca={}", flag("--ipam="), flag(ca));
    let flags =
        [second.flag("default", ""), secure("trusted", "--tls-ca="), secure("wary", "--tls-cert=")];
    let stand_in = StandIn::start(t, "name=a,", &flags);
    second.holds("site", &[10, 100, 101]).await;
    t.apply(pool("tls").with(json!({"spec": {"provider": {"name": "wary"}}}))).await;
    t.condition(IP_POOL, "tls", "Ready", "ServiceUnavailable", "not signed by a trusted").await;
    switch(t, "tls", "trusted").await;
    assert_eq!(t.lease(ip_claim("tls", "tls")).await, "192.0.2.10");
    drop(stand_in);
    t.server(RECONCILER).resume();
}
