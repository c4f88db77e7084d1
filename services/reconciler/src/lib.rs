//! Observes Kubernetes, asks the services, and makes every write.
//!
//! ```text
//! Cluster --> Metal3Cluster                          BareMetalHost
//!    |                                                     ^ names each other
//! Machine --> Metal3Machine -------------------------------+
//!    |             '--> Metal3DataClaim --> Metal3Data --> Secrets
//!    '--> Metal3Remediation       (by template)  '--> IPClaim --> IPAddress
//!                                                              (by pool)
//! ```
//!
//! Each controller is a module, listed in `controllers`. A pass *observes* the caches, *decides*
//! in a pure function which writes come next, and hands them to the one writer. It remembers
//! nothing, so a restart between any two writes is no different from the next pass.

mod address;
mod args;
mod cache;
mod capacity;
mod cluster;
mod condition;
mod context;
mod control_planes;
mod controllers;
mod crd_migration;
mod data;
mod data_template;
mod engine;
#[cfg(test)]
mod fixture;
mod host;
mod index;
mod janitor;
mod label_sync;
mod leader;
mod life;
mod lineage;
mod machine;
mod machine_template;
mod meta;
mod note;
mod pairing;
mod placement;
mod pool;
mod remediation;
mod reuse;
mod secret;
mod services;
mod trail;
mod webhook;
mod workload;

use std::{error::Error as StdError, net::SocketAddr, path::Path, sync::Arc};

pub use args::Args;
use axum::{Router, routing::get};
use kube::config::{KubeConfigOptions, Kubeconfig};
pub use leader::ElectionError;
use tokio::{net::TcpListener, time::timeout};
use tracing::info;

use crate::{cache::Cache, context::Context, engine::Writer, leader::Election, services::Services};

/// Why the reconciler could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("cannot set up a client for the management cluster")]
    Kubernetes(#[source] Box<dyn StdError + Send + Sync>),
    #[error("cannot set up a client for the {service} service")]
    Service { service: &'static str, source: ferrule_service::Error },
    #[error(transparent)]
    Providers(ferrule_providers::Error),
    #[error("cannot serve health checks on {address}")]
    Health { address: SocketAddr, source: std::io::Error },
    #[error("cannot serve webhooks")]
    Webhooks(#[source] Box<dyn StdError + Send + Sync>),
    #[error(transparent)]
    Election(ElectionError),
    #[error(transparent)]
    Signals(ferrule_service::Error),
}

/// Reconciles until SIGINT or SIGTERM, or until it loses its Lease.
pub async fn run(args: Args) -> Result<(), Error> {
    let shutdown = ferrule_service::shutdown_signal().map_err(Error::Signals)?;
    info!(version = env!("CARGO_PKG_VERSION"), "starting");
    args.ignored.report();
    let services = Services::new(&args)?;
    let config = configure(args.kubeconfig.as_deref()).await.map_err(Error::Kubernetes)?;
    let connect = || Writer::new(config.clone()).map_err(|error| Error::Kubernetes(error.into()));
    let (cache, mut writer) = (Arc::new(Cache::default()), connect()?);
    cache.connect(&mut writer);
    let writer = Arc::new(writer);

    // Before the health checks, so that a ready replica is one whose webhooks answer.
    let webhooks = webhook::start(&args.webhook, cache.pools.clone());
    webhooks.await.map_err(|error| Error::Webhooks(error.into()))?;
    let health = serve_health(args.health_addr).await?;
    let election =
        Election::new(args.election, &args.settings, health, connect()?, writer.tenure.clone())
            .map_err(Error::Election)?;
    let context = Context::new(args.settings, cache, writer.clone(), services);
    tokio::select! {
        lost = lead(context, election.as_ref()) => return Err(Error::Election(lost)),
        () = shutdown.cancelled() => {}
    }
    // Stopping between any two writes is safe. But the next leader must not start among them.
    if let (Ok(()), Some(election)) =
        (timeout(engine::DEADLINE / 2, writer.close()).await, election)
    {
        election.resign().await;
    }
    Ok(())
}

/// Waits to be elected, and then runs the controllers on caches that are listed afresh.
async fn lead(context: Context, election: Option<&Election>) -> ElectionError {
    let (client, namespace) = (context.writer.client(), context.settings.namespace());
    if let Some(election) = election {
        tokio::select! {
            () = election.win() => {}
            never = context.cache.follow(&client, namespace) => match never {},
        }
        context.cache.pools.distrust();
    }
    context.cache.watch(&client, namespace);
    tokio::spawn(controllers::start(Arc::new(context)));
    match election {
        Some(election) => election.keep().await,
        None => std::future::pending().await,
    }
}

/// Listens until the process ends, which the leader's identity relies on.
///
/// Readiness waits for neither the Lease nor a cache: filling one may need the conversion webhook.
async fn serve_health(address: SocketAddr) -> Result<SocketAddr, Error> {
    let failed = |source| Error::Health { address, source };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    let routes = Router::new().route("/healthz", get("ok")).route("/readyz", get("ok"));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(bound)
}

async fn configure(
    kubeconfig: Option<&Path>,
) -> Result<kube::Config, Box<dyn StdError + Send + Sync>> {
    Ok(match kubeconfig {
        Some(path) => {
            let options = KubeConfigOptions::default();
            kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
        }
        None => kube::Config::infer().await?,
    })
}
