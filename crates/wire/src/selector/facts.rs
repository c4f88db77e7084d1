//! A host's labels and hardware, cut down to what a call asks about.

use std::collections::{BTreeMap, BTreeSet};

use ferrule_api::{
    bmo::{self, BareMetalHost, HardwareData},
    v1beta2::DiskType,
};
use ferrule_proto::selector::v1::{Disk, Hardware, Host, HostRequest, Nic, Selector};

/// A host, as a call is to show it.
pub struct Candidate<'a> {
    /// From [`host`](super::host). The caller may show it as held.
    pub view: Host,
    /// The host itself.
    pub host: &'a BareMetalHost,
    /// Its HardwareData, which is read unless it [`is_inspected`].
    pub hardware_data: Option<&'a HardwareData>,
}

/// Whether the host's status has its hardware. After a move, only its HardwareData may.
pub fn is_inspected(host: &BareMetalHost) -> bool {
    host.hardware(None).is_some_and(|hardware| !hardware.nics.is_empty())
}

/// What some selector or request of a call reads.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact that is sent or not")]
pub(super) struct Asked<'a> {
    labels: BTreeSet<&'a str>,
    /// For the selector to find what a key that no host has was meant to be.
    pub all_labels: bool,
    cpu_flags: BTreeSet<&'a str>,
    interface_names: BTreeSet<&'a str>,
    pub architecture: bool,
    vendor: bool,
    disks: bool,
    nics: bool,
}

impl<'a> Asked<'a> {
    pub fn by_request(&mut self, request: &'a HostRequest) {
        self.labels.extend(request.spread.iter().map(|spread| &*spread.host_label));
        self.interface_names.extend(request.interface_names.iter().map(String::as_str));
        request.selector.iter().for_each(|selector| self.by_selector(selector));
    }

    pub fn by_selector(&mut self, selector: &'a Selector) {
        self.labels.extend(selector.match_labels.keys().map(String::as_str));
        self.labels.extend(selector.match_expressions.iter().map(|it| &*it.key));
        if let Some(hardware) = &selector.hardware {
            self.cpu_flags.extend(hardware.cpu_flags.iter().map(String::as_str));
            self.architecture |= !hardware.architecture.is_empty();
            self.vendor |= !hardware.vendor.is_empty();
            self.disks |= !hardware.disks.is_empty();
            self.nics |= !hardware.nics.is_empty();
        }
    }

    pub fn show(&self, candidate: Candidate<'_>) -> Host {
        let Candidate { mut view, host, hardware_data } = candidate;
        view.labels.retain(|key, _| self.all_labels || self.labels.contains(key.as_str()));
        let found = host.hardware(hardware_data);
        let mut hardware = found.map(|found| self.hardware(found)).unwrap_or_default();
        if self.architecture && hardware.architecture.is_empty() {
            hardware.architecture = host.spec.architecture.clone().unwrap_or_default();
        }
        Host { hardware: Some(hardware).filter(|it| *it != Hardware::default()), ..view }
    }

    fn hardware(&self, found: &bmo::Hardware) -> Hardware {
        let sizes = found.storage.iter().map(|disk| amount(disk.size_bytes));
        let mut hardware = Hardware {
            memory_bytes: amount(found.ram_mebibytes).saturating_mul(1 << 20),
            cpus: found.cpu.count.try_into().unwrap_or(0),
            storage_bytes: sizes.fold(0, u64::saturating_add),
            ..Hardware::default()
        };
        if self.architecture {
            hardware.architecture.clone_from(&found.cpu.arch);
        }
        if !self.cpu_flags.is_empty() {
            let asked = found.cpu.flags.iter().filter(|flag| self.cpu_flags.contains(flag));
            hardware.cpu_flags = asked.map(str::to_owned).collect();
            hardware.cpu_flags_known = found.cpu.flags.iter().next().is_some();
        }
        if self.vendor {
            hardware.vendor.clone_from(&found.system_vendor.manufacturer);
        }
        if self.disks {
            hardware.disks = found.storage.iter().map(disk).collect();
        }
        if self.nics {
            hardware.nics = nics(&found.nics);
        }
        let names = found.nics.iter().map(|nic| nic.name.as_str());
        let present: BTreeSet<_> = names.filter(|it| self.interface_names.contains(it)).collect();
        Hardware { interface_names: present.into_iter().map(str::to_owned).collect(), ..hardware }
    }
}

fn disk(disk: &bmo::Disk) -> Disk {
    // A disk that does not spin may be of either other type.
    let kind = disk.type_.clone().or(disk.rotational.then_some(DiskType::Hdd));
    Disk { size_bytes: amount(disk.size_bytes), r#type: kind.unwrap_or_default().into() }
}

/// Inspection lists a port once for each address and VLAN, always with the same MAC address.
fn nics(listed: &[bmo::Nic]) -> Vec<Nic> {
    let mut ports = BTreeMap::<_, Nic>::new();
    for nic in listed {
        let port = ports.entry(if nic.mac.is_empty() { &nic.name } else { &nic.mac }).or_default();
        port.speed_gbps = port.speed_gbps.max(nic.speed_gbps.try_into().unwrap_or(0));
        if port.switch_name.is_empty() {
            port.switch_name.clone_from(&nic.lldp.switch_system_name);
        }
    }
    ports.into_values().collect()
}

fn amount(number: i64) -> u64 {
    number.try_into().unwrap_or(0)
}
