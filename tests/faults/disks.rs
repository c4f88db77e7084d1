//! What each host's data disks would hold, by when Ironic cleans: as a host is deprovisioned, and
//! before the first image after an inspection.

use std::collections::HashMap;

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    v1beta2::CleaningMode,
};
use kube::ResourceExt;

#[derive(Default)]
pub struct Disks(HashMap<String, Disk>);

#[derive(Default)]
struct Disk {
    /// The machines that have run since the last cleaning.
    writers: Vec<String>,
    is_newly_inspected: bool,
}

impl Disks {
    pub fn follow(&mut self, before: &BareMetalHost, host: &BareMetalHost) {
        let disk = self.0.entry(host.name_any()).or_default();
        let is_entering = |state| *host.state() == state && *before.state() != state;
        disk.is_newly_inspected |= is_entering(HostState::Inspecting);
        let is_cleaning = *host.state() == HostState::Deprovisioning
            || is_entering(HostState::Provisioning) && std::mem::take(&mut disk.is_newly_inspected);
        if is_cleaning && host.spec.automated_cleaning_mode != Some(CleaningMode::Disabled) {
            disk.writers.clear();
        }
        if is_entering(HostState::Provisioned) {
            disk.writers.extend(host.spec.consumer_ref.iter().map(|it| it.name.clone()));
        }
    }

    /// The machines whose data is on the host.
    pub fn on(&self, host: &str) -> Vec<String> {
        self.0.get(host).map(|disk| disk.writers.clone()).unwrap_or_default()
    }
}
