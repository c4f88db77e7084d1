//! The plain HTTP port, for probes and Prometheus.

use std::net::SocketAddr;

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use tokio::task::spawn_blocking;

use crate::{Error, listen, metrics};

/// Serves `/healthz`, `/readyz` and `/metrics` until the process ends. Returns the real address.
pub fn serve_health(address: SocketAddr) -> Result<SocketAddr, Error> {
    let (listener, bound) = listen(address)?;
    let scrape = async || {
        // A scrape may count a whole fleet.
        let text = spawn_blocking(metrics::encode).await.unwrap_or_default();
        ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
    };
    let routes = Router::new()
        .route("/healthz", get("ok"))
        .route("/readyz", get("ok"))
        .route("/metrics", get(scrape));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(bound)
}
