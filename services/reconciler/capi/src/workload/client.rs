//! A client that costs little while it only watches, as there is one for each workload cluster.
//!
//! `kube`'s default client keeps room for 256 TLS sessions, and holds an idle connection for 90 s.

use std::time::Duration;

use http::Response;
use http_body_util::BodyExt;
use hyper::body::{Bytes, Incoming};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt},
};
use rustls::client::Resumption;
use tower::{BoxError, ServiceBuilder};

/// Keeps a quiet watch open through a firewall, and ends it if the server is gone.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// How long an idle connection stays open for the next write. The watch has a separate one.
const IDLE: Duration = Duration::from_secs(10);
/// The smallest that hyper allows. It would grow to the size of the largest list, and stay so.
const BUFFER: usize = 8 << 10;

pub fn new(config: Config) -> Result<Client, BoxError> {
    if config.proxy_url.is_some() {
        return Ok(Client::try_from(config)?);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    tcp.set_keepalive(Some(KEEPALIVE));
    tcp.set_keepalive_interval(Some(KEEPALIVE / 6));

    let mut tls = config.rustls_client_config()?;
    tls.resumption = Resumption::disabled();
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }

    let pool = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE)
        .http1_max_buf_size(BUFFER)
        .build::<_, Body>(https.enable_http1().wrap_connector(tcp));
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .map_response(|reply: Response<_>| reply.map(copied))
        .service(pool);
    Ok(Client::new(service, config.default_namespace))
}

/// A watch keeps its last chunk. If that is part of hyper's buffer, hyper allocates a second one.
fn copied(body: Incoming) -> impl hyper::body::Body<Data = Bytes, Error = hyper::Error> {
    body.map_frame(|frame| frame.map_data(|chunk| Bytes::copy_from_slice(&chunk)))
}
