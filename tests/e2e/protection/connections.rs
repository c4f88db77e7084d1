//! The reconciler's ports, with more idle connections than they keep.

use std::{io::ErrorKind, time::Duration};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{Instant, timeout_at},
};

use ferrule_harness::*;

tests! {
    idle_connections_are_bounded_and_keep_no_caller_out => own().bare(),
}

fn is_open(stream: &TcpStream) -> bool {
    stream.try_read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

async fn idle_connections_are_bounded_and_keep_no_caller_out(t: &T) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let reconciler = t.server("ferrule-reconciler");
    let (webhooks, health) = (reconciler.flag("--webhook-port"), reconciler.flag("--health-addr"));

    let mut held = Vec::new();
    for (address, limit) in [(format!("127.0.0.1:{webhooks}"), 1024), (health.clone(), 256)] {
        // Before the time for a handshake runs out, which would close them too.
        let deadline = Instant::now() + Duration::from_secs(25);
        let mut idle = Vec::new();
        for _ in 0..limit + 100 {
            idle.push(TcpStream::connect(&address).await.unwrap());
        }
        for oldest in &mut idle[..100] {
            let end = timeout_at(deadline, oldest.read(&mut [0])).await;
            assert!(matches!(end, Ok(Ok(0))), "{address} keeps more than {limit}: {end:?}");
        }
        assert!(idle[100..].iter().all(is_open), "{address} keeps fewer than {limit}");
        held.push(idle);
    }

    // More at once than the API server has connections for.
    let names: Vec<_> = (0..20).map(|number| format!("m{number}")).collect();
    let tries = names.iter().map(async |name| t.post(&object(METAL3_MACHINE, name), &[]).await);
    for reply in futures::future::join_all(tries).await {
        assert_eq!(reply.blamed(), ["spec.image.url"]);
    }
    let (mut probe, mut answer) = (TcpStream::connect(health).await.unwrap(), String::new());
    probe.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await.unwrap();
    probe.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.0 200"), "{answer}");
}
