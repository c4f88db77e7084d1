//! A server with more idle connections than it keeps.

use std::time::Duration;

use tokio::{io::AsyncReadExt, net::TcpStream, time::timeout};

use crate::fixture::{Authority, call, pair};

/// Well short of the time that a peer has for its handshake.
const SOON: Duration = Duration::from_secs(7);

#[tokio::test]
async fn idle_connections_are_bounded_and_keep_no_caller_out() {
    let (server, channel) = pair(&Authority::new());
    let mut idle = Vec::new();
    for _ in 0..300 {
        idle.push(TcpStream::connect(server.address).await.unwrap());
    }
    timeout(SOON, call(&channel, "")).await.unwrap().unwrap();
    assert_eq!(timeout(SOON, idle[0].read(&mut [0])).await.unwrap().unwrap(), 0);
}
