//! Plays the baremetal operator for Hetzner's dedicated servers, which have no BMC.
//!
//! ```text
//! BareMetalHost --> record --> states --> work --+--> robot: arm the rescue system, reset
//!       ^           where it   what is           '--> ssh:   inspect, install, wipe
//!       '-- status  stands     next
//! ```
//!
//! `docs/reference/hetzner.md` has the rules.

mod args;
mod boot;
mod controller;
mod disks;
mod hardware;
mod host;
mod image;
mod layout;
mod record;
pub mod robot;
mod seed;
mod ssh;
mod states;
mod status;
mod work;

use std::{error::Error as StdError, sync::Arc, time::Duration};

use ferrule_api::kubeconfig;
use ferrule_controller::{
    Cache, Key, Manager, READ_TIMEOUT, Writer,
    leader::{Election, LeaseLost, Settings},
};
use ferrule_service::{metrics, serve_health};
use prometheus_client::metrics::gauge::Gauge;
use tokio::time::timeout;
use tracing::info;

pub use args::Args;

/// It must not begin like the reconciler's, or the commands would take it for that.
const LEASE: &str = "hetzner-driver.ferrule.io";

/// Why the driver could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("cannot set up a client for the management cluster")]
    Kubernetes(#[source] Box<dyn StdError + Send + Sync>),
    #[error(transparent)]
    Robot(#[from] robot::Error),
    #[error(transparent)]
    Service(#[from] ferrule_service::Error),
    #[error(transparent)]
    LeaseLost(LeaseLost),
}

/// Drives hosts until SIGINT or SIGTERM, or until it loses its Lease.
pub async fn run(args: Args) -> Result<(), Error> {
    let shutdown = ferrule_service::shutdown_signal()?;
    info!(version = env!("CARGO_PKG_VERSION"), "starting");
    let driver = controller::Driver::new(robot::Robot::new(&args.robot_url)?, args.settings);
    let config = kubeconfig::find(args.kubeconfig.as_deref()).await;
    let config = config.map_err(|error| Error::Kubernetes(error.into()))?;
    let connect = || {
        Writer::new(config.clone(), kube::Client::try_from)
            .map_err(|error| Error::Kubernetes(error.into()))
    };
    let (mut cache, mut writer) = (Cache::default(), connect()?);
    controller::register(&mut cache);
    cache.connect(&mut writer);
    let manager = Manager { cache: Arc::new(cache), writer: Arc::new(writer) };

    let (health, own) = (serve_health(args.health_addr)?, connect()?);
    let settings = Settings {
        lease: Key::new(&args.leader_elect_namespace, LEASE),
        // The others wait longer than a request to Robot can take after the leader's term.
        lease_duration: Duration::from_mins(1),
        renew_deadline: Duration::from_secs(20),
        retry_period: Duration::from_secs(2),
    };
    let deadline = manager.writer.write_deadline.clone();
    let election = args.leader_elect.then(|| Election::new(settings, health, own, deadline));
    let leading: Gauge =
        metrics::register("leader", "1 on the replica that writes", <_>::default());
    let work = async {
        leading.set(1);
        manager.cache.watch(&manager.writer.client(), args.namespace.as_deref());
        manager.cache.store::<host::Host>().listed().await;
        manager.start(driver).for_each::<host::Host>();
        info!("driving hosts");
    };
    tokio::select! {
        lost = Election::lead(election.as_ref(), work) => return Err(Error::LeaseLost(lost)),
        () = shutdown.cancelled() => {}
    }
    // The Lease is left to run out, as a reset or an SSH command may still be on its way.
    drop(timeout(READ_TIMEOUT / 2, manager.writer.close()).await);
    Ok(())
}
