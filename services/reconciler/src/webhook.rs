//! The admission and conversion webhooks, over HTTPS.
//!
//! They answer on every replica, and most from the request alone. No cache is ever waited for:
//! filling one may itself need a conversion.

mod args;
mod drain;
mod lookup;
mod review;
#[cfg(test)]
mod tests;
mod tls;

use std::{
    collections::HashMap, convert::Infallible, io, net::Ipv6Addr, path::PathBuf, sync::Arc,
    time::Duration,
};

pub use args::Args;
use bytes::Bytes;
use ferrule_admission::{DELETION_PATH, Hook, Phase, hooks};
use ferrule_api::names::webhook::CONVERT_PATH;
use ferrule_service::{Connection, Listener, Usage};
use http::{HeaderValue, Method, Request, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
pub use lookup::Lookup;
use tokio::{net::TcpListener, task::spawn_blocking, time::timeout};
use tracing::{debug, info};

use self::{drain::Traffic, tls::Tls};

/// Two objects of the API server's largest, 3 MiB, and the review around them.
const MAX_ADMISSION_BYTES: usize = 7 << 20;
/// A conversion can carry a whole list.
const MAX_CONVERSION_BYTES: usize = 64 << 20;
/// A review this small takes less time than handing it to another thread would.
const SMALL_BYTES: usize = 64 << 10;
/// Connections that have brought a review, and as many that have not. An API server opens one for
/// each review that is under way.
const CONNECTIONS: usize = 1024;
/// For a handshake or a body. No API server waits longer for a webhook.
const DEADLINE: Duration = Duration::from_secs(30);
/// Longer than the API server's 90 seconds, so that it never writes to a connection as it closes.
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

/// Returns once the webhooks listen. They answer until the process ends, since its own last writes
/// pass through them.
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

#[derive(Clone, Copy)]
enum Route {
    Admit(Phase),
    Convert,
}

struct Server {
    tls: Tls,
    routes: HashMap<String, Route>,
    lookup: Lookup,
    traffic: Arc<Traffic>,
}

impl Server {
    fn new(args: &Args, lookup: Lookup) -> Result<Arc<Self>, Error> {
        let hooks = hooks();
        let routes = hooks.iter().flat_map(Hook::routes);
        let routes = routes.chain([(DELETION_PATH.into(), Phase::Validate)]);
        let routes = routes.map(|(path, phase)| (path, Route::Admit(phase)));
        let routes = routes.chain([(CONVERT_PATH.into(), Route::Convert)]).collect();
        Ok(Arc::new(Self { tls: tls::load(args)?, routes, lookup, traffic: Arc::default() }))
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
        let service = service_fn(|request| async {
            let answer = async {
                match self.answer(request, &usage).await {
                    Ok(json) => response(StatusCode::OK, "application/json", json),
                    Err((status, text)) => response(status, "text/plain", text),
                }
            };
            Ok::<_, Infallible>(Box::pin(self.traffic.track(answer)).await)
        });
        let mut connection = http1::Builder::new();
        connection.timer(TokioTimer::new()).header_read_timeout(IDLE);
        connection.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        usage: &Usage,
    ) -> Result<String, (StatusCode, String)> {
        let Some(&route) = self.routes.get(request.uri().path()) else {
            return Err(plainly(StatusCode::NOT_FOUND));
        };
        if request.method() != Method::POST {
            return Err(plainly(StatusCode::METHOD_NOT_ALLOWED));
        }
        let limit = match route {
            Route::Admit(_) => MAX_ADMISSION_BYTES,
            Route::Convert => MAX_CONVERSION_BYTES,
        };
        let body = read(request.into_body(), limit).await.map_err(plainly)?;
        usage.record();
        let Route::Admit(phase) = route else { return parse(body, review::convert).await };
        let pools = self.lookup.pools.clone();
        let admit = move |body: &[u8]| review::admit(phase, body, |it| pools.peek_namespace(it));
        Ok(parse(body, admit).await?.conclude(&self.lookup).await)
    }
}

async fn parse<T: Send + 'static>(
    body: Bytes,
    review: impl FnOnce(&[u8]) -> serde_json::Result<T> + Send + 'static,
) -> Result<T, (StatusCode, String)> {
    let is_small = body.len() <= SMALL_BYTES;
    let review = move || review(&body);
    let review = if is_small { Ok(review()) } else { spawn_blocking(review).await };
    let review = review.map_err(|_| plainly(StatusCode::INTERNAL_SERVER_ERROR))?;
    review.map_err(|error| (StatusCode::BAD_REQUEST, format!("not a review: {error}")))
}

async fn read(body: Incoming, limit: usize) -> Result<Bytes, StatusCode> {
    if body.size_hint().lower() > limit as u64 {
        return Err(StatusCode::PAYLOAD_TOO_LARGE);
    }
    match timeout(DEADLINE, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(StatusCode::PAYLOAD_TOO_LARGE),
        Ok(Err(_)) => Err(StatusCode::BAD_REQUEST),
        Err(_) => Err(StatusCode::REQUEST_TIMEOUT),
    }
}

fn plainly(status: StatusCode) -> (StatusCode, String) {
    (status, status.to_string())
}

fn response(status: StatusCode, content_type: &'static str, body: String) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
