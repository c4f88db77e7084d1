//! The server side of a gRPC service.

mod guard;
mod incoming;

use std::{convert::Infallible, io, net::SocketAddr, time::Duration};

use futures::{FutureExt, StreamExt};
use tokio_util::sync::CancellationToken;
use tonic::{body::Body, server::NamedService};
use tonic_health::ServingStatus;
use tower::{Service, layer::layer_fn};

use self::guard::Guard;
use crate::{
    Error, KEEPALIVE_INTERVAL, Listener, PEER_TIMEOUT, TlsArgs, listen, listen_address,
    serve_health, shutdown_signal, tls::Tls,
};

/// Connections that have carried a call, and as many that have not. A reconciler needs one.
const CONNECTIONS: usize = 256;
/// Calls at a time on one connection. A client holds further ones back until a slot is free.
const CALLS_PER_CONNECTION: u32 = 128;
/// Calls at a time on all connections. Further ones are refused.
const CALLS_PER_SERVER: usize = 512;
/// How long calls in flight get to finish at shutdown. Every call is safe to repeat.
const DRAIN: Duration = Duration::from_secs(5);

/// How long a connection lasts. Its successor meets the certificates of that day, and perhaps
/// another replica.
const CONNECTION_AGE: Duration = Duration::from_mins(5);

/// The flags of a gRPC server.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ServerArgs {
    /// The address and port to serve gRPC on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:50051", value_parser = listen_address)]
    pub listen: SocketAddr,
    /// The server's certificate, and who signs the reconciler's.
    #[command(flatten)]
    pub tls: TlsArgs,
    /// Where to serve /healthz, /readyz and /metrics over HTTP [default: nowhere]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    pub health_addr: Option<SocketAddr>,
}

impl ServerArgs {
    /// The flags of a server that serves only gRPC.
    pub fn new(listen: SocketAddr, tls: TlsArgs) -> Self {
        Self { listen, tls, health_addr: None }
    }
}

/// Serves a generated gRPC server until SIGINT or SIGTERM. See [`Server`].
pub async fn serve<S>(args: &ServerArgs, service: S) -> Result<(), Error>
where
    S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
    S: NamedService + Clone + Send + Sync + 'static,
    S::Future: Send,
{
    let shutdown = shutdown_signal()?;
    let server = Server::bind(args)?;
    if let Some(address) = args.health_addr {
        serve_health(address)?;
    }
    server.serve(service, shutdown).await
}

/// A listening socket that will serve one service, with health and reflection beside it.
///
/// Over TLS, only the reconciler may call. Every call has a span and a deadline.
#[derive(Debug)]
pub struct Server {
    listener: Listener,
    address: SocketAddr,
    tls: Option<Tls>,
}

impl Server {
    /// Loads the certificates and starts to listen. Call this inside a runtime.
    pub fn bind(args: &ServerArgs) -> Result<Self, Error> {
        let tls = args.tls.load()?;
        let (listener, address) = listen(args.listen)?;
        Ok(Self { listener: Listener::new(listener, CONNECTIONS), address, tls })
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
        let plaintext = self.tls.is_none();
        let router = tonic::transport::Server::builder()
            .max_concurrent_streams(CALLS_PER_CONNECTION)
            .max_connection_age(CONNECTION_AGE)
            .http2_keepalive_interval(Some(KEEPALIVE_INTERVAL))
            .http2_keepalive_timeout(Some(PEER_TIMEOUT))
            .layer(layer_fn(move |routes| Guard::new(routes, plaintext, CALLS_PER_SERVER)))
            .add_service(service)
            .add_service(health)
            .add_service(reflection().build_v1().map_err(Error::Reflection)?)
            .add_service(reflection().build_v1alpha().map_err(Error::Reflection)?);
        let accepted = incoming::accepted(self.listener);
        let serving = match self.tls {
            None => {
                let incoming = accepted.map(io::Result::Ok);
                router.serve_with_incoming_shutdown(incoming, stop).left_future()
            }
            Some(tls) => {
                let incoming = incoming::handshaken(accepted, tls).map(io::Result::Ok);
                router.serve_with_incoming_shutdown(incoming, stop).right_future()
            }
        };

        tracing::info!(service = S::NAME, address = %self.address, tls = !plaintext, "serving");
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
