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
mod cluster;
mod condition;
mod context;
mod control_planes;
mod controllers;
mod data;
mod data_template;
mod engine;
#[cfg(test)]
mod fixture;
mod host;
mod index;
mod janitor;
mod label_sync;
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
mod workload;

use std::{error::Error as StdError, net::SocketAddr, path::Path, sync::Arc};

pub use args::Args;
use axum::{Router, routing::get};
use kube::config::{KubeConfigOptions, Kubeconfig};
use tokio::{net::TcpListener, time::timeout};
use tracing::info;

use crate::{cache::Cache, context::Context, engine::Writer, services::Services};

/// Why the reconciler could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("cannot set up a client for the management cluster")]
    Kubernetes(#[source] Box<dyn StdError + Send + Sync>),
    #[error("cannot set up a client for the {service} service")]
    Service { service: &'static str, source: ferrule_service::Error },
    #[error("cannot serve health checks on {address}")]
    Health { address: SocketAddr, source: std::io::Error },
    #[error(transparent)]
    Signals(ferrule_service::Error),
}

/// Reconciles until SIGINT or SIGTERM.
pub async fn run(args: Args) -> Result<(), Error> {
    let shutdown = ferrule_service::shutdown_signal().map_err(Error::Signals)?;
    let services = Services::new(&args)?;
    let cache = Arc::new(Cache::default());
    let mut writer = connect(args.kubeconfig.as_deref()).await.map_err(Error::Kubernetes)?;
    cache.connect(&mut writer);
    let writer = Arc::new(writer);

    let address = args.health_addr;
    let health_error = |source| Error::Health { address, source };
    let listener = TcpListener::bind(address).await.map_err(health_error)?;
    // Readiness waits for no cache: filling one may need a webhook that this process serves.
    let health = Router::new().route("/healthz", get("ok")).route("/readyz", get("ok"));

    info!(version = env!("CARGO_PKG_VERSION"), health = %address, "starting");
    cache.watch(&writer.client(), args.settings.namespace());
    tokio::spawn(controllers::start(Arc::new(Context {
        workloads: workload::Workloads::new(cache.clone(), writer.clone()),
        control_planes: control_planes::ControlPlanes::new(
            writer.clone(),
            args.settings.namespace(),
        ),
        placement: placement::Placement::default(),
        brakes: machine::Brakes::default(),
        settings: args.settings,
        writer: writer.clone(),
        cache,
        services,
    })));

    tokio::select! {
        served = axum::serve(listener, health).into_future() => served.map_err(health_error)?,
        () = shutdown.cancelled() => {}
    }
    // Stopping between any two writes is safe. This only spares the next start a lost reply.
    drop(timeout(engine::DEADLINE / 2, writer.close()).await);
    Ok(())
}

async fn connect(kubeconfig: Option<&Path>) -> Result<Writer, Box<dyn StdError + Send + Sync>> {
    let config = match kubeconfig {
        Some(path) => {
            let options = KubeConfigOptions::default();
            kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
        }
        None => kube::Config::infer().await?,
    };
    Ok(Writer::new(config)?)
}
