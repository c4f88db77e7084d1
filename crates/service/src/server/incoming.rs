//! A server's connections, and their TLS handshakes, each with the certificates of its moment.

use futures::{Stream, StreamExt, stream};
use tokio::time::timeout;
use tokio_rustls::server::TlsStream;
use tonic::transport::server::Connected;

use crate::{Connection, Listener, PEER_TIMEOUT, Usage, tls::Tls};

impl Connected for Connection {
    type ConnectInfo = Usage;

    fn connect_info(&self) -> Usage {
        self.usage()
    }
}

pub(super) fn accepted(listener: Listener) -> impl Stream<Item = Connection> {
    stream::unfold(listener, |listener| async { Some((listener.accept().await, listener)) })
}

/// The connections whose client showed a certificate of a trusted authority.
pub(super) fn handshaken(
    accepted: impl Stream<Item = Connection>,
    tls: Tls,
) -> impl Stream<Item = TlsStream<Connection>> {
    let handshake = move |connection| {
        let acceptor = tls.current().acceptor;
        async move {
            let outcome = timeout(PEER_TIMEOUT, acceptor.accept(connection)).await.ok()?;
            outcome.inspect_err(|error| tracing::debug!(%error, "a handshake failed")).ok()
        }
    };
    // The listener bounds them. A limit here would let idle peers keep the reconciler waiting.
    accepted.map(handshake).buffer_unordered(usize::MAX).filter_map(std::future::ready)
}
