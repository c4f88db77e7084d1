//! TLS handshakes, each with the certificates of its moment.

use std::io;

use futures::{Stream, StreamExt};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::server::TlsStream;
use tonic::transport::server::TcpIncoming;

use crate::{PEER_TIMEOUT, tls::Tls};

/// Handshakes at a time. Further connections wait in the kernel's queue.
const HANDSHAKES: usize = 256;

/// The connections whose client showed a certificate of a trusted authority.
pub(super) fn handshaken(
    incoming: TcpIncoming,
    tls: Tls,
) -> impl Stream<Item = io::Result<TlsStream<TcpStream>>> {
    let handshake = move |connection: io::Result<TcpStream>| {
        let acceptor = tls.current().acceptor;
        async move {
            let stream = match connection {
                Ok(stream) => stream,
                Err(error) => return Some(Err(error)),
            };
            let outcome = timeout(PEER_TIMEOUT, acceptor.accept(stream)).await.ok()?;
            outcome.inspect_err(|error| tracing::debug!(%error, "a handshake failed")).ok().map(Ok)
        }
    };
    incoming.map(handshake).buffer_unordered(HANDSHAKES).filter_map(std::future::ready)
}
