//! The server side of a gRPC service.

mod guard;

use std::{convert::Infallible, net::SocketAddr, time::Duration};

use tokio_util::sync::CancellationToken;
use tonic::{
    body::Body,
    server::NamedService,
    transport::{ServerTlsConfig, server::TcpIncoming},
};
use tonic_health::ServingStatus;
use tower::{Service, layer::layer_fn};

use self::guard::Guard;
use crate::{Error, KEEPALIVE_INTERVAL, PEER_TIMEOUT, TlsArgs, shutdown_signal};

/// Calls at a time on one connection. A client holds further ones back until a slot is free.
const CALLS_PER_CONNECTION: u32 = 128;
/// Calls at a time on all connections. Further ones are refused.
const CALLS_PER_SERVER: usize = 512;
/// How long calls in flight get to finish at shutdown. Every call is safe to repeat.
const DRAIN: Duration = Duration::from_secs(5);

/// The flags of a gRPC server.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ServerArgs {
    /// The address and port to serve gRPC on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:50051")]
    pub listen: SocketAddr,
    /// The server's certificate, and who signs the reconciler's.
    #[command(flatten)]
    pub tls: TlsArgs,
}

/// Serves a generated gRPC server until SIGINT or SIGTERM. See [`Server`].
pub async fn serve<S>(args: &ServerArgs, service: S) -> Result<(), Error>
where
    S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
    S: NamedService + Clone + Send + Sync + 'static,
    S::Future: Send,
{
    let shutdown = shutdown_signal()?;
    Server::bind(args)?.serve(service, shutdown).await
}

/// A listening socket that will serve one service, with health and reflection beside it.
///
/// Over TLS, only the reconciler may call. Every call has a span and a deadline.
#[derive(Debug)]
pub struct Server {
    transport: tonic::transport::Server,
    incoming: TcpIncoming,
    address: SocketAddr,
    plaintext: bool,
}

impl Server {
    /// Loads the certificates and starts to listen. Call this inside a runtime.
    pub fn bind(args: &ServerArgs) -> Result<Self, Error> {
        let mut transport = tonic::transport::Server::builder()
            .max_concurrent_streams(CALLS_PER_CONNECTION)
            .http2_keepalive_interval(Some(KEEPALIVE_INTERVAL))
            .http2_keepalive_timeout(Some(PEER_TIMEOUT));
        if let Some(credentials) = args.tls.load()? {
            let tls = ServerTlsConfig::new()
                .identity(credentials.identity)
                .client_ca_root(credentials.ca)
                .timeout(PEER_TIMEOUT);
            transport = transport.tls_config(tls).map_err(Error::Tls)?;
        }
        let cannot_listen = |source| Error::Listen { address: args.listen, source };
        let incoming =
            TcpIncoming::bind(args.listen).map_err(cannot_listen)?.with_nodelay(Some(true));
        let address = incoming.local_addr().map_err(cannot_listen)?;
        Ok(Self { transport, incoming, address, plaintext: args.tls.plaintext })
    }

    /// Where the server listens, with the real port if port 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `shutdown` is cancelled, then gives calls in flight a few seconds to finish.
    pub async fn serve<S>(self, service: S, shutdown: CancellationToken) -> Result<(), Error>
    where
        S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
        S: NamedService + Clone + Send + Sync + 'static,
        S::Future: Send,
    {
        let (reporter, health) = tonic_health::server::health_reporter();
        reporter.set_serving::<S>().await;
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(ferrule_proto::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // The descriptors hold every contract, but only these are served here.
                .with_service_name(S::NAME)
                .with_service_name(tonic_health::pb::health_server::SERVICE_NAME)
        };
        let stop = async {
            shutdown.cancelled().await;
            for name in ["", S::NAME] {
                reporter.set_service_status(name, ServingStatus::NotServing).await;
            }
        };
        let serving = self
            .transport
            .layer(layer_fn(move |routes| Guard::new(routes, self.plaintext, CALLS_PER_SERVER)))
            .add_service(service)
            .add_service(health)
            .add_service(reflection().build_v1().map_err(Error::Reflection)?)
            .add_service(reflection().build_v1alpha().map_err(Error::Reflection)?)
            .serve_with_incoming_shutdown(self.incoming, stop);

        tracing::info!(service = S::NAME, address = %self.address, tls = !self.plaintext, "serving");
        let drained = async {
            shutdown.cancelled().await;
            tokio::time::sleep(DRAIN).await;
        };
        tokio::select! {
            outcome = serving => outcome.map_err(Error::Serve),
            () = drained => {
                tracing::warn!("stopping with connections still open");
                Ok(())
            }
        }
    }
}
