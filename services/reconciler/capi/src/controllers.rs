//! The controllers, and the objects that start a pass of each.
//!
//! Beyond these triggers, a pass runs again whenever something that it read has changed.

use std::sync::Arc;

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{Cluster, IPAddressClaim, Machine, MachineDeployment, MachineSet},
    ipam::IPClaim,
    v1beta2::{
        Metal3Cluster, Metal3Data, Metal3DataClaim, Metal3DataTemplate, Metal3Machine,
        Metal3MachineTemplate, Metal3Remediation,
    },
};
use ferrule_common::{SecretMeta, WatchFilter};
use ferrule_controller::{Cache, Manager};
use ferrule_hosts::{DeprovisionLocks, cleanup::Cleanup, placement::Selector};
use ferrule_service::Channel;
use tracing::info;

use crate::{
    capacity::CapacityController,
    cleanup::HostHolders,
    cluster::ClusterController,
    control_planes::ControlPlanes,
    data::DataController,
    data_template::DataTemplateController,
    index,
    label_sync::LabelSyncController,
    machine::{MachineController, Remote},
    machine_template::MachineTemplateController,
    placement::MachinePlacement,
    remediation::RemediationController,
    renderer::Renderer,
    still_running::StillRunningController,
    telemetry::OpenTraces,
    workload::Workloads,
};

/// How this front end behaves, and where its services are.
pub struct Settings {
    /// The only namespace to watch, or `None` for all.
    pub namespace: Option<String>,
    /// Which objects this process acts on.
    pub filter: WatchFilter,
    /// Name IP claims after hosts, so that a pool can preallocate an address to a host.
    pub host_named_claims: bool,
    /// Leave a released host powered on, unless its cleaning is disabled.
    pub fast_track: bool,
    /// The host-selector service.
    pub host_selector: Channel,
    /// The data-renderer service.
    pub data_renderer: Channel,
}

/// Starts each controller once the caches that it reads have synced.
pub async fn start(manager: &Manager, settings: Settings) {
    let control_planes =
        Arc::new(ControlPlanes::new(manager.writer.clone(), settings.namespace.as_deref()));
    let traces = Arc::new(OpenTraces::default());
    listed_for_clusters(&manager.cache).await;
    manager
        .start(ClusterController {
            filter: settings.filter.clone(),
            control_planes: control_planes.clone(),
        })
        .for_each::<Metal3Cluster>()
        .for_each_value::<IPClaim>(index::ENDPOINT)
        .for_each_value::<IPAddressClaim>(index::ENDPOINT);
    listed_for_machines(&manager.cache).await;
    ferrule_hosts::sharing::start(manager).await;
    start_data(manager, &settings, traces.clone());
    start_machines(manager, settings, control_planes, traces);
    info!("serving machines");
}

fn start_data(manager: &Manager, settings: &Settings, traces: Arc<OpenTraces>) {
    let filter = || settings.filter.clone();
    let (renderer, host_named_claims) =
        (Renderer::new(settings.data_renderer.clone()), settings.host_named_claims);
    manager
        .start(DataTemplateController { filter: filter() })
        .for_each::<Metal3DataTemplate>()
        .for_each_value::<Metal3DataClaim>(index::TEMPLATE)
        .for_each_value::<Metal3Data>(index::TEMPLATE);
    manager
        .start(DataController {
            filter: filter(),
            host_named_claims,
            renderer,
            last_answers: <_>::default(),
            traces,
        })
        .for_each::<Metal3Data>()
        .for_each_value::<IPClaim>(index::DATA)
        .for_each_value::<IPAddressClaim>(index::DATA);
    manager
        .start(StillRunningController { filter: filter() })
        .for_each_value::<BareMetalHost>(index::KEPT)
        .for_each_value::<IPClaim>(index::KEPT)
        .for_each_value::<IPAddressClaim>(index::KEPT);
}

fn start_machines(
    manager: &Manager,
    settings: Settings,
    control_planes: Arc<ControlPlanes>,
    traces: Arc<OpenTraces>,
) {
    let filter = || settings.filter.clone();
    let (selector, renderer) =
        (Selector::new(settings.host_selector), Renderer::new(settings.data_renderer));
    let workloads = Workloads::new(manager.cache.clone(), manager.writer.clone());
    let placement = MachinePlacement { renderer: renderer.clone() };
    let machines = MachineController {
        filter: filter(),
        fast_track: settings.fast_track,
        requests: ferrule_hosts::placement::start(manager, placement, selector.clone()),
        deprovision_locks: DeprovisionLocks::default(),
        remote: Remote {
            renderer,
            workloads: workloads.clone(),
            control_planes: control_planes.clone(),
        },
        traces: traces.clone(),
    };
    manager.start(machines).for_each::<Metal3Machine>();
    manager
        .start(LabelSyncController { filter: filter(), workloads: workloads.clone() })
        .for_each::<Metal3Machine>();
    manager
        .start(MachineTemplateController { filter: filter() })
        .for_each::<Metal3MachineTemplate>();
    manager
        .start(CapacityController { filter: filter(), selector, last: <_>::default() })
        .for_each_value::<Metal3MachineTemplate>(index::ALL);
    manager
        .start(RemediationController { filter: filter(), workloads, traces })
        .for_each::<Metal3Remediation>();
    manager
        .start(Cleanup(HostHolders { filter: filter(), control_planes }))
        .for_each::<BareMetalHost>();
}

/// Waits for the caches that the Metal3Cluster controller reads. It works without the BareMetalHost
/// CRD.
async fn listed_for_clusters(cache: &Cache) {
    ferrule_pools::listed(cache).await;
    cache.store::<Cluster>().listed().await;
    cache.store::<Machine>().listed().await;
    cache.store::<Metal3Cluster>().listed().await;
    cache.store::<Metal3Machine>().listed().await;
    cache.store::<BareMetalHost>().listed_or_missing().await;
}

/// Waits for the other controllers' caches. A kind must be listed if an empty cache could be
/// mistaken for "nothing is running" or "nothing is paused".
async fn listed_for_machines(cache: &Cache) {
    cache.store::<BareMetalHost>().listed().await;
    cache.store::<SecretMeta>().listed().await;
    cache.store::<Metal3DataTemplate>().listed().await;
    cache.store::<Metal3DataClaim>().listed().await;
    cache.store::<Metal3Data>().listed().await;
    cache.store::<HardwareData>().listed_or_missing().await;
    cache.store::<MachineSet>().listed_or_missing().await;
    cache.store::<MachineDeployment>().listed_or_missing().await;
    cache.store::<Metal3MachineTemplate>().listed_or_missing().await;
    cache.store::<Metal3Remediation>().listed_or_missing().await;
}
