//! Calls to a name with several addresses, which come and go.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use ferrule_service::{Channel, RECONCILER_NAME};
use parking_lot::Mutex;
use tokio::{net::TcpListener, time::sleep};

use crate::fixture::{Authority, Running, call, complaint};

const NAME: &str = "service.test";

/// What DNS says. Without addresses, it fails.
type Records = Arc<Mutex<Vec<SocketAddr>>>;

fn behind_a_name<const N: usize>(authority: &Authority) -> ([Running; N], Records, Channel) {
    let servers = std::array::from_fn(|_| Running::start(authority.issue(NAME)));
    let records = Arc::new(Mutex::new(servers.iter().map(|it: &Running| it.address).collect()));
    let answers: Records = records.clone();
    let resolve = move |host: &str, _| {
        assert_eq!(host, NAME);
        Some(answers.lock().clone())
            .filter(|it| !it.is_empty())
            .ok_or(io::Error::other("no such name"))
    };
    let tls = authority.issue(RECONCILER_NAME);
    (servers, records, Channel::with_resolver(&format!("https://{NAME}"), &tls, resolve).unwrap())
}

async fn calls(channel: &Channel, count: usize) {
    for _ in 0..count {
        call(channel, "").await.unwrap();
    }
}

#[tokio::test]
async fn calls_spread_evenly_and_follow_the_name() {
    let ([old, kept, new], records, channel) = behind_a_name(&Authority::new());
    records.lock().pop();
    calls(&channel, 10).await;
    assert_eq!([old.calls(), kept.calls(), new.calls()], [5, 5, 0]);

    *records.lock() = vec![kept.address, new.address];
    sleep(Duration::from_millis(2100)).await;
    calls(&channel, 10).await;
    assert_eq!([old.calls(), kept.calls(), new.calls()], [5, 10, 5]);
}

#[tokio::test]
async fn no_call_fails_while_each_replica_is_replaced_and_dns_lags() {
    let authority = Authority::new();
    let (servers, records, channel) = behind_a_name::<2>(&authority);
    let mut successors = Vec::new();
    for server in servers {
        calls(&channel, 4).await;
        successors.push(Running::start(authority.issue(NAME)));
        records.lock().extend(successors.last().map(|it| it.address));
        server.shutdown.cancel();
        calls(&channel, 20).await;
    }
    assert!(successors.iter().all(|it| it.calls() > 0));
}

#[tokio::test]
async fn a_replica_that_never_answers_costs_one_call_some_time_and_no_more() {
    let ([server], records, channel) = behind_a_name(&Authority::new());
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    records.lock().push(silent.local_addr().unwrap());
    calls(&channel, 2).await;
    calls(&channel.with_deadline(Duration::from_secs(3)), 10).await;
    assert_eq!(server.calls(), 12);
}

#[tokio::test]
async fn a_busy_replica_is_passed_over() {
    let (servers, _, channel) = behind_a_name::<2>(&Authority::new());
    let waiting = channel.clone();
    let in_flight = tokio::spawn(async move { call(&waiting, "wait").await });
    let busy = tokio::select! {
        () = servers[0].script.entered.notified() => 0,
        () = servers[1].script.entered.notified() => 1,
    };
    calls(&channel, 6).await;
    assert_eq!((servers[busy].calls(), servers[1 - busy].calls()), (1, 6));
    in_flight.abort();
}

#[tokio::test]
async fn known_replicas_outlast_dns() {
    let ([server], records, channel) = behind_a_name(&Authority::new());
    records.lock().clear();
    assert_eq!(complaint(&channel, "").await, "is unavailable: its name does not resolve");

    records.lock().push(server.address);
    calls(&channel, 1).await;
    records.lock().clear();
    // A failed call has the name looked up again.
    assert_eq!(complaint(&channel, "down").await, "is unavailable");
    calls(&channel, 1).await;
}
