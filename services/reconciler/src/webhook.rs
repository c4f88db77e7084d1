//! The admission and conversion webhooks, over HTTPS.
//!
//! Every replica serves them, and most reviews need only the request. They never wait for a cache,
//! because filling one may itself need the conversion webhook.

mod args;
mod drain;
mod lookup;
mod review;
mod routes;
#[cfg(test)]
mod tests;
mod tls;

use std::{convert::Infallible, io, net::Ipv6Addr, path::PathBuf, sync::Arc, time::Duration};

use axum::Router;
use ferrule_service::{Connection, Listener};
use futures::{FutureExt, TryFutureExt as _};
use http::Request;
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service as _, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, time::timeout};
use tracing::{debug, info};

use self::{drain::Traffic, tls::Tls};

pub use args::Args;
pub use lookup::Lookup;
/// The limit on connections that have sent a review, and separately on those that have not. An API
/// server opens one connection for each review in flight.
const CONNECTIONS: usize = 1024;
/// The timeout of a TLS handshake or a review. No API server waits longer for a webhook.
const DEADLINE: Duration = Duration::from_secs(30);
/// The idle timeout. It is longer than the API server's 90 s, so that the API server never sends a
/// review on a connection that is being closed.
const IDLE: Duration = Duration::from_mins(2);

/// Why the webhooks cannot be served.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {} (see --webhook-cert-dir, or --webhook-port=0)", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("tls.crt and tls.key in {} are not a certificate and its key", folder.display())]
    Certificate { folder: PathBuf, source: Box<dyn std::error::Error + Send + Sync> },
    #[error(transparent)]
    Listen(#[from] ferrule_service::Error),
}

/// Starts the webhooks, and returns once they listen. They serve until the process exits, because
/// its own last writes pass through them.
pub fn start(args: &Args, lookup: Lookup) -> Result<Arc<Traffic>, Error> {
    let port = args.webhook_port;
    if port == 0 {
        return Ok(Arc::default());
    }
    let server = Server::new(args, lookup)?;
    let traffic = server.traffic.clone();
    let host = args.webhook_host.unwrap_or(Ipv6Addr::UNSPECIFIED.into());
    let (listener, _) = ferrule_service::listen((host, port).into())?;
    tokio::spawn(server.accept(listener));
    info!(port, "serving webhooks");
    Ok(traffic)
}

struct Server {
    tls: Tls,
    routes: Router,
    traffic: Arc<Traffic>,
}

impl Server {
    fn new(args: &Args, lookup: Lookup) -> Result<Arc<Self>, Error> {
        let (tls, routes) = (tls::load(args)?, routes::router(lookup));
        Ok(Arc::new(Self { tls, routes, traffic: Arc::default() }))
    }

    async fn accept(self: Arc<Self>, socket: TcpListener) {
        let listener = Listener::new(socket, CONNECTIONS);
        loop {
            let served = self.clone().serve(listener.accept().await);
            tokio::spawn(async move {
                if let Err(error) = served.await {
                    debug!(%error, "a webhook connection failed");
                }
            });
        }
    }

    async fn serve(self: Arc<Self>, stream: Connection) -> io::Result<()> {
        let usage = stream.usage();
        let stream = timeout(DEADLINE, self.tls.current().accept(stream)).await??;
        let routes = TowerToHyperService::new(self.routes.clone());
        let service = service_fn(|mut request: Request<Incoming>| {
            request.extensions_mut().insert(usage.clone());
            let answer = routes.call(request).unwrap_or_else(|never| match never {});
            self.traffic.track(answer).map(Ok::<_, Infallible>)
        });
        let mut connection = http1::Builder::new();
        connection.timer(TokioTimer::new()).header_read_timeout(IDLE);
        connection.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }
}
