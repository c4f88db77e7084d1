//! Calls that fail, or whose answers cannot be right.

use ferrule_proto::ipam::v1::{AllocateResponse, Lease, allocate_result::Outcome};

use super::*;

pub async fn all(t: &T) {
    tokio::join!(
        an_unanswered_call_ends_with_one_address_or_none(
            t,
            "lost",
            Fault::LostReply,
            "unavailable"
        ),
        an_unanswered_call_ends_with_one_address_or_none(t, "slow", Fault::Silent, "in time"),
        a_failed_release_keeps_the_finalizer_and_says_why(t),
        nonsense_is_refused(t),
        a_refused_claim_holds_up_no_other_and_is_retried(t),
        a_move_releases_nothing(t),
    );
}

async fn an_unanswered_call_ends_with_one_address_or_none(
    t: &T,
    pool: &str,
    fault: Fault,
    why: &str,
) {
    let (kept, dropped) = (format!("{pool}-kept"), format!("{pool}-dropped"));
    A.fail(pool, fault);
    t.apply(pool_on(pool, "a")).await;
    t.apply(ip_claim(&kept, pool)).await;
    A.holds(pool, &[100]).await;
    t.apply(capi_claim(&dropped, pool)).await;
    A.holds(pool, &[100, 101]).await;
    t.condition(IP_CLAIM, &kept, "Ready", "AllocationFailed", why).await;
    t.remove(CAPI_IP_CLAIM, &dropped).await;
    assert_eq!(A.held(pool), [100]);

    A.fail(pool, Fault::None);
    assert_eq!(t.address_of(IP_CLAIM, &kept).await.text("/spec/address"), "192.0.2.100");
    assert_eq!(A.held(pool), [100]);
}

pub async fn a_crash_between_the_call_and_the_write_loses_nothing(t: &T) {
    t.apply(pool("half")).await;
    t.lease(ip_claim("half", "half")).await;
    t.apply(pool_on("crash", "alias")).await;
    B.fail("crash", Fault::Silent);
    B.fail("half", Fault::Silent);
    // Paused, so that both claims are in the one call that is never answered.
    t.annotate(IP_POOL, "crash", PAUSED, "").await;
    t.condition(IP_POOL, "crash", "Paused", "Paused", "").await;
    t.apply(ip_claim("crash-1", "crash")).await;
    t.apply(ip_claim("crash-2", "crash")).await;
    t.annotate(IP_POOL, "crash", PAUSED, None).await;
    switch(t, "half", "alias").await;
    B.holds("crash", &[100, 101]).await;
    B.holds("half", &[10]).await;
    let leased = B.state().leases.clone();

    t.server(RECONCILER)
        .down_during(async {
            assert_eq!(t.get(IP_ADDRESS, "crash-192-0-2-100").await, Value::Null);
            t.delete(IP_CLAIM, "crash-2").await;
            B.fail("crash", Fault::None);
            B.fail("half", Fault::None);
        })
        .await;
    t.gone(IP_CLAIM, "crash-2").await;
    let address = t.address_of(IP_CLAIM, "crash-1").await;
    let lease = ("crash".to_owned(), address.annotation(LEASE).unwrap().to_owned());
    assert_eq!(address.text("/spec/address"), leased[&lease]);
    all_record(t, "half", "alias", 1).await;
    assert_eq!((B.held("crash").len(), B.held("half")), (1, vec![10]));
}

async fn a_failed_release_keeps_the_finalizer_and_says_why(t: &T) {
    t.apply(pool_on("keep", "a").with(json!({"spec": {"reuseDelaySeconds": 3600}}))).await;
    t.lease(ip_claim("keep-1", "keep")).await;
    t.remove(IP_CLAIM, "keep-1").await;
    assert_eq!(A.held("keep"), [100], "a resting address keeps its lease");
    t.patch(IP_POOL, "keep", json!({"spec": {"reuseDelaySeconds": 0}})).await;
    t.lease(ip_claim("keep-2", "keep")).await;

    A.fail("keep", Fault::Keep);
    t.delete(IP_CLAIM, "keep-2").await;
    t.delete(IP_ADDRESS, "keep-192-0-2-100").await;
    t.condition(IP_CLAIM, "keep-2", "Ready", "ReleaseFailed", "the record is locked").await;
    t.condition(IP_POOL, "keep", "AddressesClaimed", "ReleaseFailed", "the record is locked").await;
    assert!(!t.get(IP_ADDRESS, "keep-192-0-2-101").await.is_deleting());
    A.fail("keep", Fault::None);
    t.gone(IP_CLAIM, "keep-2").await;
    t.gone(IP_ADDRESS, "keep-192-0-2-100").await;
    assert!(A.held("keep").is_empty());
}

pub fn first(response: &mut AllocateResponse) -> &mut Lease {
    match &mut response.results[0].outcome {
        Some(Outcome::Lease(lease)) => lease,
        other => panic!("{other:?}"),
    }
}

async fn nonsense_is_refused(t: &T) {
    let lies = [
        (Fault::Lie(|it| first(it).address = "192.0.2.101/24".into()), "is not an address"),
        (Fault::Lie(|it| first(it).address = "2001:db8::1".into()), "wrong family"),
        (Fault::Lie(|it| first(it).address = "192.0.2.100".into()), "in use"),
        (Fault::Lie(|it| it.results.clear()), "one result for each item"),
    ];
    futures::future::join_all(lies.into_iter().enumerate().map(async |(number, (lie, why))| {
        let (pool, claim) = (format!("lie{number}"), format!("lie{number}-2"));
        t.apply(pool_on(&pool, "b").with(json!({"spec": {"gateway": "192.0.2.1"}}))).await;
        t.lease(ip_claim(&pool, &pool)).await;
        B.fail(&pool, lie);
        t.apply(ip_claim(&claim, &pool)).await;
        t.condition(IP_CLAIM, &claim, "Ready", "AllocationFailed", why).await;
        B.fail(&pool, Fault::None);
        assert_eq!(t.address_of(IP_CLAIM, &claim).await.text("/spec/address"), "192.0.2.101");
        assert_eq!(B.held(&pool), [100, 101]);
    }))
    .await;
}

async fn a_refused_claim_holds_up_no_other_and_is_retried(t: &T) {
    // They fill a batch.
    for last in [7, 8] {
        let address = format!("192.0.2.{last}");
        A.add("taken", &address, &address);
        t.apply(ip_claim(&format!("taken-{last}"), "taken").with(annotated("ipAddress", &address)))
            .await;
    }
    let preallocated = json!({"spec": {"preAllocations": {"taken-9": "192.0.2.9"}}});
    t.apply(pool_on("taken", "a").with(preallocated)).await;
    t.condition(IP_CLAIM, "taken-8", "Ready", "AllocationFailed", "it is taken").await;
    assert_eq!(t.lease(ip_claim("taken-9", "taken")).await, "192.0.2.9");
    t.wait_eq(IP_POOL, "taken", "/status/used", "3").await;

    A.remove("taken", "192.0.2.7");
    A.remove("taken", "192.0.2.8");
    all_record(t, "taken", "a", 3).await;
    assert_eq!(A.held("taken"), [7, 8, 9]);
}

async fn a_move_releases_nothing(t: &T) {
    const ADDRESS: &str = "moved-192-0-2-100";
    t.apply(pool_on("moved", "a")).await;
    t.lease(ip_claim("moved", "moved")).await;
    t.wait(IP_CLAIM, "moved", |claim| claim.annotation("ferrule.io/address").is_some()).await;
    t.annotate(IP_POOL, "moved", PAUSED, "").await;
    t.condition(IP_POOL, "moved", "Paused", "Paused", "").await;
    let objects =
        t.move_out(&[(IP_POOL, "moved"), (IP_CLAIM, "moved"), (IP_ADDRESS, ADDRESS)]).await;
    t.move_in(objects).await;
    t.annotate(IP_POOL, "moved", PAUSED, None).await;
    assert_eq!(t.address_of(IP_CLAIM, "moved").await.name(), ADDRESS);
    // If the watch of IPAddresses lags, the provider is asked once more, for the same lease.
    let mut keys: Vec<_> = A.requests("moved").into_iter().map(|it| it.lease_key).collect();
    keys.dedup();
    assert_eq!((A.held("moved"), keys.len()), (vec![100], 1));

    t.remove(IP_CLAIM, "moved").await;
    assert!(A.held("moved").is_empty());
}
