//! What a burst of writes means for a bystander, and for a machine of the bursting cluster.

use std::time::{Duration, Instant};

use futures::future::join_all;
use tokio::time::sleep;

use ferrule_harness::*;

tests! {
    a_burst_postpones_only_its_own_clusters_reports_and_not_for_long => own(),
}

/// More than the reconciler takes for a burst.
const CLAIMS: usize = 12;
const BOOTSTRAP: &str = "WaitingForBootstrapData";

async fn a_burst_postpones_only_its_own_clusters_reports_and_not_for_long(t: &T) {
    for name in ["c", "other"] {
        t.add_cluster(name, json!({})).await;
        t.wait_eq(CLUSTER, name, "/status/phase", "Provisioned").await;
    }
    let _stall = stall_the_writes_of_cluster_c(t).await;

    let (held, started) = (annotated(SIM_HOLD, "bootstrap"), Instant::now());
    t.add_machine_with("own", held.clone(), json!({})).await;
    let of_other = held.with(json!({"spec": {"clusterName": "other"}}));
    t.add_machine_with("bystander", of_other, json!({})).await;
    t.blocked("bystander", BOOTSTRAP, "").await;

    sleep(Duration::from_secs(1)).await;
    let said = t.ferrule("explain own -o json").await.json();
    let depth = t.metrics("ferrule-reconciler");
    // On a computer that is very busy, the report may be due already.
    if started.elapsed() < Duration::from_secs(9) {
        assert!(t.get(METAL3_MACHINE, "own").await["status"].is_null());
        assert!(depth.contains("ferrule_queue_depth{controller=\"machine\"} 1\n"), "{depth}");
    }
    assert_eq!([&said["blocker"]["step"], &said["blocker"]["reason"]], ["bootstrap", BOOTSTRAP]);

    t.blocked("own", BOOTSTRAP, "").await;
    assert!(t.list(IP_ADDRESS).await.is_empty(), "the burst has ended");
}

/// Makes a burst that lasts until the listener is dropped: IP claims of the cluster, whose IPAddresses
/// wait for a webhook that never answers.
async fn stall_the_writes_of_cluster_c(t: &T) -> std::net::TcpListener {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let rule = json!({"apiGroups": [IP_ADDRESS.group()], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [IP_ADDRESS.plural]});
    let webhook = json!({
        "name": "stall.example.com",
        "clientConfig": {"url": format!("https://{}", listener.local_addr().unwrap())},
        "rules": [rule],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    });
    t.apply(object(VALIDATING_WEBHOOKS, "stall").with(json!({"webhooks": [webhook]}))).await;
    t.apply(pool("p").with(annotated(PAUSED, ""))).await;
    let claim = |number| ip_claim(&format!("c{number}"), "p").with(labelled(CLUSTER_LABEL, "c"));
    join_all((0..CLAIMS).map(|number| t.apply(claim(number)))).await;
    t.settled().await;
    t.annotate(IP_POOL, "p", PAUSED, None).await;
    t.wait_all(IP_CLAIM, |all| all.iter().all(|it| !it.finalizers().is_empty())).await;
    listener
}
