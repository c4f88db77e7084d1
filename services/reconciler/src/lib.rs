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
mod telemetry;
mod trail;
mod webhook;
mod workload;

use std::{error::Error as StdError, sync::Arc};

pub use args::Args;
use ferrule_api::kubeconfig;
use ferrule_service::{metrics, serve_health};
pub use leader::ElectionError;
use prometheus_client::metrics::gauge::Gauge;
use tokio::time::timeout;
use tracing::info;

use crate::{
    cache::Cache, context::Context, engine::Writer, leader::Election, services::Services,
    webhook::Lookup,
};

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
    #[error("cannot serve health checks and metrics")]
    Health(#[source] ferrule_service::Error),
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
    let cache = Arc::new(Cache::default());
    let services = Services::new(&args, cache.clone())?;
    let config = kubeconfig::find(args.kubeconfig.as_deref()).await;
    let config = config.map_err(|error| Error::Kubernetes(error.into()))?;
    let connect = || {
        Writer::new(config.clone(), kube::Client::try_from)
            .map_err(|error| Error::Kubernetes(error.into()))
    };
    let mut writer = connect()?;
    cache.connect(&mut writer);
    let known = cache.clone();
    writer.attribute = Box::new(move |write| telemetry::of_write(&known, write));
    let writer = Arc::new(writer);

    // Before the health checks, so that a ready replica is one whose webhooks answer.
    let watched = args.settings.namespace().map(Into::into);
    let lookup = Lookup { client: connect()?.client(), pools: cache.pools.clone(), watched };
    let webhooks = webhook::start(&args.webhook, lookup);
    let webhooks = webhooks.map_err(|error| Error::Webhooks(error.into()))?;
    // Readiness waits for neither the Lease nor a cache: filling one may need the conversion webhook.
    // The port is held until the process ends, which the leader's identity relies on.
    let health = serve_health(args.health_addr).map_err(Error::Health)?;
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
    webhooks.drain().await;
    Ok(())
}

/// Waits to be elected, and then runs the controllers on caches that are listed afresh.
async fn lead(context: Context, election: Option<&Election>) -> ElectionError {
    let (client, namespace) = (context.writer.client(), context.settings.namespace());
    let leading =
        metrics::register("leader", "1 on the replica that writes", Gauge::<i64>::default());
    if let Some(election) = election {
        tokio::select! {
            () = election.win() => {}
            never = context.cache.follow(&client, namespace) => match never {},
        }
        context.cache.pools.distrust();
    }
    leading.set(1);
    context.cache.watch(&client, namespace);
    tokio::spawn(controllers::start(Arc::new(context)));
    match election {
        Some(election) => election.keep().await,
        None => std::future::pending().await,
    }
}
