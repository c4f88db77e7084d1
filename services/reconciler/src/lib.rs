//! The reconciler: the one program that writes to Kubernetes.
//!
//! This crate has its flags, its start-up and its webhooks. The controllers are in `ferrule-capi`,
//! `ferrule-openshift`, `ferrule-hosts` and `ferrule-pools`, and `ferrule-controller` runs them.

mod args;
mod crd_migration;
mod openshift;
mod webhook;

use std::{convert::Infallible, error::Error as StdError, sync::Arc};

use ferrule_api::{ipam::IPPool, kubeconfig, names::phrase};
use ferrule_common::{WatchFilter, lifecycle::CrdMeta};
use ferrule_controller::{
    Cache, Kind, Manager, READ_TIMEOUT, Raw, Writer, keep_watching,
    leader::{Election, LeaseLost},
};
use ferrule_providers::Registry;
use ferrule_service::{Channel, metrics, serve_health};
use prometheus_client::metrics::gauge::Gauge;
use tokio::time::timeout;
use tracing::info;

use crate::{args::FrontEnd, crd_migration::CrdMigration, webhook::Lookup};

pub use args::Args;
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
    #[error(
        "--leader-elect-lease-duration must be longer than the renew deadline, and that longer than the retry period"
    )]
    ElectionDurations,
    #[error("--shared-hosts needs to see every namespace, so it cannot be used with --namespace")]
    SharingInOneNamespace,
    #[error("{0} has no effect with this --front-end")]
    ForeignFlag(&'static str),
    #[error(transparent)]
    LeaseLost(LeaseLost),
    #[error(transparent)]
    Signals(ferrule_service::Error),
}

/// The settings of every controller, as the flags give them.
struct Controllers {
    crd_migration: CrdMigration,
    pools: ferrule_pools::Settings,
    capi: ferrule_capi::Settings,
}

/// Reconciles until SIGINT or SIGTERM, or until it loses its Lease.
pub async fn run(args: Args) -> Result<(), Error> {
    let shutdown = ferrule_service::shutdown_signal().map_err(Error::Signals)?;
    info!(version = env!("CARGO_PKG_VERSION"), "starting");
    if let Some(flag) = args.foreign_flag() {
        return Err(Error::ForeignFlag(flag));
    }
    if args.front_end == FrontEnd::Openshift {
        return openshift::run(&args, shutdown.cancelled()).await;
    }
    let controllers = Controllers::new(&args)?;
    let connect = connector(&args).await?;
    let manager = manager(connect()?, args.shared_hosts);

    // Start the webhooks before the health checks, so that a ready replica always answers them.
    let (namespace, pools) = (args.namespace(), manager.cache.store().clone());
    let lookup = Lookup { client: connect()?.client(), pools, watched: namespace.map(Into::into) };
    let webhooks = webhook::start(&args.webhook, lookup);
    let webhooks = webhooks.map_err(|error| Error::Webhooks(error.into()))?;
    // Readiness waits for neither the Lease nor a cache, because filling a cache may need the
    // conversion webhook. The port stays bound until exit, which the leader's identity relies on.
    let health = serve_health(args.health_addr).map_err(Error::Health)?;
    let election = match args.election.settings(namespace, args.watch_filter())? {
        Some(settings) => {
            Some(Election::new(settings, health, connect()?, manager.writer.write_deadline.clone()))
        }
        None => None,
    };
    tokio::select! {
        lost = lead(&manager, controllers, namespace, election.as_ref()) => return Err(Error::LeaseLost(lost)),
        () = shutdown.cancelled() => {}
    }
    // Stopping between any two writes is safe, but the next leader must not start while a write is
    // in flight. So release the Lease only if all requests finish in time.
    if let (Ok(()), Some(election)) =
        (timeout(READ_TIMEOUT / 2, manager.writer.close()).await, election)
    {
        election.resign().await;
    }
    webhooks.drain().await;
    Ok(())
}

/// Makes clients of the management cluster, each with connections of its own.
async fn connector(args: &Args) -> Result<impl Fn() -> Result<Writer, Error> + use<>, Error> {
    let config = kubeconfig::find(args.kubeconfig.as_deref()).await;
    let config = config.map_err(|error| Error::Kubernetes(error.into()))?;
    Ok(move || {
        Writer::new(config.clone(), kube::Client::try_from)
            .map_err(|error| Error::Kubernetes(error.into()))
    })
}

fn leading() -> Gauge {
    metrics::register("leader", "1 on the replica that writes", Gauge::default())
}

/// Creates each store once, for the kinds that the controllers read.
fn manager(mut writer: Writer, shared_hosts: bool) -> Manager {
    let mut cache = Cache::default();
    ferrule_pools::register(&mut cache);
    ferrule_capi::register(&mut cache);
    if shared_hosts {
        ferrule_capi::share_hosts(&mut cache);
    }
    cache.connect(&mut writer);
    let cache = Arc::new(cache);
    let known = cache.clone();
    writer.attribute = Box::new(move |write| ferrule_capi::trace_of_write(&known, write));
    Manager { cache, writer: Arc::new(writer) }
}

/// Waits to be elected, and then runs the controllers on freshly listed caches.
async fn lead(
    manager: &Manager,
    controllers: Controllers,
    namespace: Option<&str>,
    election: Option<&Election>,
) -> LeaseLost {
    let leading = leading();
    if let Some(election) = election {
        tokio::select! {
            () = election.win() => {}
            never = follow(manager, namespace) => match never {},
        }
        manager.cache.store::<IPPool>().distrust();
    }
    leading.set(1);
    manager.cache.watch(&manager.writer.client(), namespace);
    tokio::spawn(controllers.start(manager.clone()));
    match election {
        Some(election) => election.keep().await,
        None => std::future::pending().await,
    }
}

/// Watches the one kind that a follower needs: IPPools, so that the webhook can warn of overlaps.
async fn follow(manager: &Manager, namespace: Option<&str>) -> Infallible {
    let api = <Raw>::api(&manager.writer.client(), namespace, &Kind::of::<IPPool>());
    keep_watching(api, manager.cache.store::<IPPool>().clone()).await;
    std::future::pending().await
}

impl Controllers {
    /// Does not connect yet: a service that is down shows in conditions, and does not stop
    /// start-up.
    fn new(args: &Args) -> Result<Self, Error> {
        if args.shared_hosts && args.namespace().is_some() {
            return Err(Error::SharingInOneNamespace);
        }
        let channel = |service, url| {
            Channel::new(url, &args.tls).map_err(|source| Error::Service { service, source })
        };
        let filter = WatchFilter(args.watch_filter().map(Into::into));
        let capi = ferrule_capi::Settings {
            namespace: args.namespace().map(Into::into),
            filter: filter.clone(),
            host_named_claims: args.host_named_claims,
            fast_track: args.fast_track,
            host_selector: channel(phrase::HOST_SELECTOR, &args.host_selector)?,
            data_renderer: channel(
                phrase::DATA_RENDERER,
                args.data_renderer.as_deref().unwrap_or_default(),
            )?,
        };
        let providers = Registry::new(args.ipam.as_deref(), &args.ipam_providers, &args.tls)
            .map_err(Error::Providers)?;
        Ok(Self {
            crd_migration: CrdMigration { skipped: args.skipped_migration_phases.clone() },
            pools: ferrule_pools::Settings {
                filter,
                providers,
                find_trace: ferrule_capi::trace_of_machine,
            },
            capi,
        })
    }

    async fn start(self, manager: Manager) {
        manager.start(self.crd_migration).for_each::<CrdMeta>();
        let fleet =
            ferrule_capi::Fleet { cache: manager.cache.clone(), filter: self.capi.filter.clone() };
        let pools = async {
            ferrule_pools::start(&manager, self.pools).await;
            metrics::collect(fleet);
        };
        tokio::join!(pools, ferrule_capi::start(&manager, self.capi));
    }
}
