//! The OpenShift front end: the controllers of `machine.openshift.io` on bare metal.
//!
//! ```text
//! MachineSet --> Machine <--> BareMetalHost
//!                  |  '-- nodeRef --> Node, in the same cluster
//!                  '--> Metal3Remediation
//! ```
//!
//! OpenShift's own controllers make Machines, pair them with Nodes and check their health. This crate
//! does the rest. `docs/reference/openshift.md` has the rules.

mod cleanup;
#[cfg(test)]
mod fixture;
mod machine;
mod observed;
mod placement;
mod remediation;
mod scaling;
mod selectors;
mod stores;
mod telemetry;

use std::{num::NonZeroUsize, sync::Arc};

use ferrule_api::{
    bmo::BareMetalHost,
    openshift::{Machine, MachineSet},
    v1beta1::Metal3Remediation,
};
use ferrule_common::trace::OpenTraces;
use ferrule_controller::Manager;
use ferrule_hosts::{DeprovisionLocks, cleanup::Cleanup, placement::Selector};
use ferrule_service::{Channel, metrics};
use tracing::info;

pub use stores::register;

/// How this front end behaves, and where its one service is.
pub struct Settings {
    /// The host-selector service.
    pub host_selector: Channel,
    /// How many hosts may be deprovisioning at once.
    pub deprovision_limit: Option<NonZeroUsize>,
}

/// Starts the controllers once the caches have synced.
pub async fn start(manager: &Manager, Settings { host_selector, deprovision_limit }: Settings) {
    stores::listed(&manager.cache).await;
    let selector = Selector::new(host_selector);
    let requests = ferrule_hosts::placement::start(manager, placement::Machines, selector.clone());
    let (locks, traces) = (DeprovisionLocks::default(), Arc::new(OpenTraces::default()));
    manager
        .start(machine::MachineController {
            requests,
            deprovision_limit,
            locks,
            traces: traces.clone(),
        })
        .for_each::<Machine>();
    manager.start(scaling::ScalingController { selector }).for_each::<MachineSet>();
    manager.start(remediation::RemediationController { traces }).for_each::<Metal3Remediation>();
    manager.start(Cleanup(cleanup::HostHolders)).for_each::<BareMetalHost>();
    metrics::collect(telemetry::Fleet(manager.cache.clone()));
    info!("serving machines");
}
