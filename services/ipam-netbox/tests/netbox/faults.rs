//! Lost replies, late writes and races end with one address, or none.

use std::{sync::Arc, time::Duration};

use ferrule_netbox_testkit::{Fault, Gate, Method, unique};
use serde_json::json;
use tonic::Code;

use crate::fixture::{Adapter, Site};

const IN_DOUBT: &str = "NetBox did not answer a request to record this lease, and may yet do so";

fn down() -> Fault {
    Fault::Answer(503, String::new())
}

#[tokio::test]
async fn lost_replies_end_with_one_record_and_then_none() {
    let site = Site::new().await;
    let (adapter, pool) = (site.adapter(&[]).await, site.pool());
    site.proxy.once(Method::POST, Fault::LoseReply);
    assert_eq!(adapter.allocate(&pool, &["a", "b"]).await, ["192.0.2.1/24", "192.0.2.2/24"]);
    assert_eq!(site.proxy.count(&Method::POST), 2);

    site.proxy.once(Method::DELETE, Fault::LoseReply);
    assert_eq!(adapter.release(&pool, "a").await.unwrap(), None);
    assert_eq!(site.addresses().await, ["192.0.2.2/24"]);
}

#[tokio::test]
async fn a_release_is_not_confirmed_while_a_write_may_still_land() {
    let site = Site::new().await;
    let (adapter, pool, gate) = (site.adapter(&[]).await, site.pool(), Arc::<Gate>::default());
    site.proxy.once(Method::POST, Fault::Hold(gate.clone()));
    let mut client = adapter.client();
    tokio::select! {
        answer = client.allocate(Adapter::request(&pool, &["a"])) => panic!("{answer:?}"),
        // The caller hangs up.
        () = gate.reached() => {}
    }
    assert_eq!(adapter.release(&pool, "a").await.unwrap().unwrap(), IN_DOUBT);
    assert_eq!(adapter.release(&pool, "other").await.unwrap(), None);

    gate.open().await;
    assert_eq!(site.addresses().await, ["192.0.2.1/24"]);
    assert_eq!(adapter.release(&pool, "a").await.unwrap(), None);
    assert!(site.addresses().await.is_empty());
}

#[tokio::test]
async fn a_write_that_a_repeat_overtook_is_still_waited_for() {
    let site = Site::new().await;
    let (adapter, pool, gate) = (site.adapter(&[]).await, site.pool(), Arc::<Gate>::default());
    site.proxy.once(Method::POST, Fault::GiveUp(gate.clone()));
    assert_eq!(adapter.allocate(&pool, &["a"]).await, ["192.0.2.1/24"]);
    assert_eq!(adapter.release(&pool, "a").await.unwrap().unwrap(), IN_DOUBT);
    gate.open().await;
    assert_eq!(site.addresses().await, ["192.0.2.1/24"]);
    adapter.release(&pool, "a").await.unwrap();
    assert!(site.addresses().await.is_empty());
}

#[tokio::test]
async fn a_write_that_never_lands_is_given_up_after_the_settling_time() {
    let site = Site::new().await;
    let (adapter, pool) = (site.adapter(&["--settle-seconds=1"]).await, site.pool());
    site.proxy.always(Method::POST, down());
    assert_eq!(adapter.call(&pool, &["a"]).await.unwrap_err().code(), Code::Unavailable);
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(adapter.release(&pool, "a").await.unwrap(), None);
}

#[tokio::test]
async fn whoever_records_an_address_first_keeps_it_even_where_duplicates_are_allowed() {
    for enforce_unique in [true, false] {
        let site = Site::with_vrf(enforce_unique).await;
        let (adapter, pool, gate) = (site.adapter(&[]).await, site.pool(), Arc::<Gate>::default());
        site.proxy.once(Method::POST, Fault::Hold(gate.clone()));
        let (got, ()) = tokio::join!(adapter.allocate(&pool, &["a"]), async {
            gate.reached().await;
            site.netbox.add(&site.vrf, "192.0.2.1/32").await;
            gate.open().await;
        });
        assert_eq!(got, ["192.0.2.2/24"]);
        assert_eq!(site.addresses().await, ["192.0.2.1/32", "192.0.2.2/24"]);
    }
}

#[tokio::test]
async fn two_adapters_agree_on_one_key_even_if_the_field_is_not_unique() {
    let site = Site::new().await;
    let name = unique("loose_");
    let field = json!({"name": name, "type": "text", "object_types": ["ipam.ipaddress"]});
    site.netbox.create("extras/custom-fields", field).await;
    let args = ["--lease-field", &name];
    let (one, two, pool) = (site.adapter(&args).await, site.adapter(&args).await, site.pool());
    let gate = Arc::<Gate>::default();
    site.proxy.once(Method::POST, Fault::Hold(gate.clone()));
    let (slow, quick) = tokio::join!(one.allocate(&pool, &["a"]), async {
        gate.reached().await;
        let got = two.allocate(&pool, &["a=192.0.2.7"]).await;
        gate.open().await;
        got
    });
    assert_eq!([slow, quick], [["192.0.2.7/24"]; 2]);
    assert_eq!(site.addresses().await, ["192.0.2.7/24"]);
}

#[tokio::test]
async fn pools_that_share_a_prefix_never_share_an_address() {
    let site = Site::with_vrf(false).await;
    let adapter = site.adapter(&[]).await;
    let calls = ["p", "q", "r"].map(async |name| {
        let mut pool = site.pool();
        pool.name = name.into();
        adapter.allocate(&pool, &["a", "b"]).await
    });
    let (mut got, mut recorded) =
        (futures::future::join_all(calls).await.concat(), site.addresses().await);
    got.sort();
    got.dedup();
    recorded.sort();
    assert_eq!((got.len(), got), (6, recorded));
}

#[tokio::test]
async fn a_refusal_fails_one_claim_and_an_outage_fails_the_call() {
    let site = Site::new().await;
    let (adapter, pool) = (site.adapter(&[]).await, site.pool());
    site.proxy.once(Method::POST, Fault::Answer(400, json!({"tenant": ["Required."]}).to_string()));
    let got = adapter.allocate(&pool, &["a", "b"]).await;
    assert_eq!(got, ["NetBox refused to record 192.0.2.1: tenant: Required.", "192.0.2.2/24"]);

    site.proxy.once(Method::DELETE, Fault::Answer(409, json!({"detail": "In use."}).to_string()));
    assert!(adapter.release(&pool, "b").await.unwrap().unwrap().ends_with(": In use."));
    for (method, fault, code) in [
        (Method::GET, down(), Code::Unavailable),
        (Method::DELETE, down(), Code::Unavailable),
        (Method::GET, Fault::Answer(200, "<html>Log in</html>".into()), Code::FailedPrecondition),
        // Not NetBox's own, so it does not mean that the record is gone.
        (Method::DELETE, Fault::Answer(404, "no such route".into()), Code::FailedPrecondition),
    ] {
        site.proxy.always(method, fault);
        assert_eq!(adapter.release(&pool, "b").await.unwrap_err().code(), code);
        site.proxy.mend();
    }
    assert_eq!(site.addresses().await, ["192.0.2.2/24"]);
}

#[tokio::test]
async fn a_hung_request_holds_up_no_other_pool() {
    let site = Site::new().await;
    let (adapter, gate) = (site.adapter(&[]).await, Arc::<Gate>::default());
    site.proxy.once(Method::POST, Fault::Hold(gate.clone()));
    let request = Adapter::request(&site.pool(), &["a"]);
    let mut client = adapter.client();
    let hung = tokio::spawn(async move { client.allocate(request).await });
    gate.reached().await;
    let mut other = site.pool();
    other.name = "other".into();
    assert_eq!(adapter.allocate(&other, &["b"]).await, ["192.0.2.1/24"]);
    assert!(!hung.is_finished());
}

#[tokio::test]
async fn without_its_custom_field_it_neither_records_nor_confirms_a_release() {
    let site = Site::new().await;
    site.netbox.add(&site.vrf, "192.0.2.1/24").await;
    let (adapter, pool) = (site.adapter(&["--lease-field=undefined"]).await, site.pool());
    let statuses = [
        adapter.call(&pool, &["a"]).await.unwrap_err(),
        adapter.release(&pool, "a").await.unwrap_err(),
    ];
    for status in statuses {
        assert_eq!(status.code(), Code::FailedPrecondition);
        assert_eq!(status.message(), "NetBox's IP addresses have no custom text field undefined");
    }
    assert_eq!(site.addresses().await, ["192.0.2.1/24"]);
}
