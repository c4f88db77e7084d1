use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use ferrule_api::{ipam::IPClaim, names::label::CLUSTER_NAME};
use futures::FutureExt;
use http::{Method, Request, Response};
use kube::{Client, Config, client::Body};
use serde_json::json;
use tokio::time::timeout;

use super::*;
use crate::{
    Edit, Key, Scope,
    writer::{CALLER, Caller},
};

/// The writer of an API server that answers at once, except to a write of the object `hung`.
fn writer() -> Writer {
    let connect = |_| {
        let serve = async |request: Request<Body>| {
            if request.method() != Method::GET && request.uri().path().ends_with("/hung") {
                pending::<()>().await;
            }
            let object = json!({"metadata": {"resourceVersion": "2"}, "spec": {"pool": {}}});
            Ok::<_, Infallible>(Response::new(Body::from(object.to_string().into_bytes())))
        };
        Ok::<_, Infallible>(Client::new(tower::service_fn(serve), "ns"))
    };
    Writer::new(Config::new("http://127.0.0.1".parse().unwrap()), connect).unwrap()
}

fn claim(name: &str, cluster: &str) -> IPClaim {
    let metadata = json!({"namespace": "ns", "name": name, "labels": {CLUSTER_NAME: cluster}});
    serde_json::from_value(json!({"metadata": metadata, "spec": {"pool": {}}})).unwrap()
}

fn change(claim: &IPClaim) -> Plan {
    Plan::of(Write::patch("change it", claim, |it| it.metadata.set_label("a", "b")))
}

fn report(claim: &IPClaim) -> Plan {
    Plan::of(Write::status("report", claim, |it| it.metadata.set_label("a", "b")))
}

fn pass(due: bool) -> Pass {
    Pass::new(Key::new("ns", "p"), due, Arc::default())
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_is_due_postpones_only_the_waits_of_a_bursting_cluster() {
    let (management, pass) = (&writer(), &pass(true));
    let bursting = Scope::new("ns", Some("bursting"));
    let _burst: Vec<_> = (0..100).map(|_| management.status_delay.add(bursting)).collect();
    for (cluster, wait, is_written) in
        [("bursting", Some("wait"), false), ("bursting", None, true), ("calm", Some("wait"), true)]
    {
        let report = |_: Option<&str>| report(&claim("a", cluster)).reporting(wait);
        let executor = Executor { pass, management, workload: None };
        match executor.apply_and_report(Plan::default(), report).await {
            Requeue::Again => assert!(is_written),
            Requeue::Postponed(_) => assert!(!is_written),
            other => panic!("{other:?}"),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_glance_writes_only_a_status() {
    let (management, mut pass, claim) = (&writer(), pass(false), claim("a", "c"));
    pass.is_glance = true;
    let executor = Executor { pass: &pass, management, workload: None };
    assert_eq!(executor.apply(report(&claim)).await, Requeue::Again);
    assert_eq!(executor.apply(change(&claim)).await, Requeue::Retry);
    assert!(pass.is_held_back.load(std::sync::atomic::Ordering::Relaxed));
}

#[tokio::test(start_paused = true)]
async fn a_clusters_hung_writes_hold_up_neither_its_reads_nor_another_cluster() {
    let management = &writer();
    let caller = |cluster| Caller {
        lane: ("test", Scope::new("ns", Some(cluster))),
        pass: Arc::new(pass(false)),
    };
    let write = |name, cluster| {
        CALLER.scope(caller(cluster), async move {
            let executor = Executor { pass: &pass(false), management, workload: None };
            executor.apply(change(&claim(name, cluster))).await
        })
    };
    let mut hung = join_all((0..100).map(|_| write("hung", "c"))).boxed_local();
    let moment = Duration::from_secs(1);
    assert!(timeout(moment, &mut hung).await.is_err());

    assert!(timeout(moment, write("a", "c")).await.is_err());
    assert_eq!(timeout(moment, write("a", "other")).await, Ok(Requeue::Again));
    let key = Key::new("ns", "a");
    let read = CALLER.scope(caller("c"), management.read::<IPClaim>(&key));
    assert!(timeout(moment, read).await.unwrap().unwrap().is_some());
}
