//! A write that outlives the process that sent it leaves no record behind.

use std::{sync::Arc, time::Duration};

use ferrule_netbox_testkit::{Fault, Gate, Method};
use ferrule_proto::ipam::v1::LeaseRelease;
use tokio::time::{sleep, timeout};

use crate::fixture::{Adapter, Site};

/// Kills an adapter whose write for the key `a` waits at the gate.
async fn crash(site: &Site) -> Arc<Gate> {
    let (adapter, gate) = (site.adapter(&[]).await, Arc::<Gate>::default());
    site.proxy.once(Method::POST, Fault::Hold(gate.clone()));
    let mut client = adapter.client();
    tokio::select! {
        answer = client.allocate(Adapter::request(&site.pool(), &["a"])) => panic!("{answer:?}"),
        () = gate.reached() => gate,
    }
}

/// The release of a deleted claim, which has learned this address or none.
fn of_claim(key: &str, address: &str) -> LeaseRelease {
    LeaseRelease {
        lease_key: key.into(),
        claim_name: format!("claim-{key}"),
        address: address.into(),
        ..LeaseRelease::default()
    }
}

#[tokio::test]
async fn a_claim_that_had_no_answer_is_held_until_its_record_lands_through_any_restarts() {
    let site = Site::new().await;
    let (gate, pool) = (crash(&site).await, site.pool());
    for _ in 0..2 {
        let failure = site.adapter(&[]).await.end(&pool, of_claim("a", "")).await.unwrap();
        assert!(failure.unwrap().contains("may yet"));
    }
    gate.open().await;
    assert_eq!(site.addresses().await, ["192.0.2.1/24"]);
    assert_eq!(site.adapter(&[]).await.end(&pool, of_claim("a", "")).await.unwrap(), None);
    assert!(site.addresses().await.is_empty());
}

#[tokio::test]
async fn it_is_held_only_for_the_settling_time_and_not_once_it_has_been_answered() {
    let site = Site::new().await;
    let (adapter, pool) = (site.adapter(&[]).await, site.pool());
    assert_eq!(adapter.allocate(&pool, &["a=198.51.100.1"]).await, ["Requested IP out of bounds"]);
    assert_eq!(adapter.end(&pool, of_claim("a", "")).await.unwrap(), None);

    let adapter = site.adapter(&["--settle-seconds=1"]).await;
    sleep(Duration::from_secs(1)).await;
    assert_eq!(adapter.end(&pool, of_claim("b", "")).await.unwrap(), None);
}

#[tokio::test]
async fn a_record_that_lands_after_its_release_is_deleted() {
    let site = Site::new().await;
    let (gate, pool) = (crash(&site).await, site.pool());
    let adapter = site.adapter(&[]).await;
    assert_eq!(adapter.allocate(&pool, &["a", "b"]).await, ["192.0.2.1/24", "192.0.2.2/24"]);
    assert_eq!(adapter.end(&pool, of_claim("a", "192.0.2.1")).await.unwrap(), None);
    // A key that was released is new again, and its new record is no late one.
    assert_eq!(adapter.end(&pool, of_claim("b", "192.0.2.2")).await.unwrap(), None);
    assert_eq!(adapter.allocate(&pool, &["b=192.0.2.7"]).await, ["192.0.2.7/24"]);

    gate.open().await;
    let deleted = async {
        while site.proxy.count(&Method::DELETE) < 3 || site.addresses().await.len() > 1 {
            sleep(Duration::from_millis(250)).await;
        }
    };
    timeout(Duration::from_secs(30), deleted).await.unwrap();
    assert_eq!(adapter.list(&pool).await, ["b"]);
}
