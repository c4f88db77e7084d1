//! The plain HTTP port, for probes and Prometheus.

use std::{io, net::SocketAddr};

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use tokio::task::spawn_blocking;

use crate::{Connection, Error, Listener, listen, metrics};

/// None is recorded as used: a probe connects anew each time, and Prometheus when it has to.
const CONNECTIONS: usize = 256;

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
    tokio::spawn(axum::serve(Listener::new(listener, CONNECTIONS), routes).into_future());
    Ok(bound)
}

impl axum::serve::Listener for Listener {
    type Io = Connection;
    type Addr = ();

    async fn accept(&mut self) -> (Connection, ()) {
        (Listener::accept(self).await, ())
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
