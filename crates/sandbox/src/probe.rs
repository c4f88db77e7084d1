//! Ways to learn that something has come up.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::Error;
use crate::pki::Identity;

/// How long anything may take to come up. Generous, for a small machine that is busy with other work.
pub const PATIENCE: Duration = Duration::from_mins(2);

/// Repeats `probe` until it holds. False if it still does not after [`PATIENCE`].
pub async fn until<F: Future<Output = bool>>(probe: impl Fn() -> F) -> bool {
    let repeat = async {
        // A stranger that won the race for a port may accept and never answer.
        while timeout(Duration::from_secs(10), probe()).await != Ok(true) {
            sleep(Duration::from_millis(50)).await;
        }
    };
    timeout(PATIENCE, repeat).await.is_ok()
}

/// A TLS handshake, which only a server of this very sandbox can complete.
pub struct Handshake(TlsConnector);

impl Handshake {
    pub fn new(client: &Identity) -> Result<Self, Error> {
        let (certificate, key, roots) = client.parse()?;
        let config =
            rustls::ClientConfig::builder_with_provider(Arc::new(ferrule_service::crypto()))
                .with_safe_default_protocol_versions()
                .map_err(Error::client)?
                .with_root_certificates(roots)
                .with_client_auth_cert(vec![certificate], key)
                .map_err(Error::client)?;
        Ok(Self(Arc::new(config).into()))
    }

    pub async fn succeeds(&self, port: u16) -> bool {
        self.connect(port).await.is_ok()
    }

    /// Whether `/readyz` answers 200 over TLS.
    pub async fn readyz(&self, port: u16) -> bool {
        ask_readyz(self.connect(port)).await.unwrap_or(false)
    }

    async fn connect(&self, port: u16) -> io::Result<TlsStream<TcpStream>> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        self.0.connect(Ipv4Addr::LOCALHOST.into(), stream).await
    }
}

/// Whether `/readyz` answers 200 over plain HTTP.
pub async fn readyz(port: u16) -> bool {
    ask_readyz(TcpStream::connect((Ipv4Addr::LOCALHOST, port))).await.unwrap_or(false)
}

/// By hand, because kube's client logs each "not yet" as an error.
async fn ask_readyz<S: AsyncRead + AsyncWrite + Unpin>(
    connect: impl Future<Output = io::Result<S>>,
) -> io::Result<bool> {
    const OK: &[u8] = b"HTTP/1.1 200";
    let mut stream = connect.await?;
    stream
        .write_all(b"GET /readyz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        .await?;
    stream.flush().await?;
    let mut reply = [0; OK.len()];
    stream.read_exact(&mut reply).await?;
    Ok(reply == OK)
}
