//! Finds the NIC that a `fromNIC` describes.

use std::collections::BTreeMap;

use ferrule_proto::renderer::v1::{Facts, Finding, NicMatch};

use crate::{
    finding::{Path, listed},
    machine::Subject,
};

/// One physical port. Inspection lists it once for each address and VLAN, always with the same MAC
/// address, and not every entry has every fact.
#[derive(Default)]
struct Port<'a> {
    name: &'a str,
    mac: &'a str,
    pxe: bool,
    model: &'a str,
    speed_gbps: u32,
    switch_name: &'a str,
    /// The switch's port.
    peer: &'a str,
}

/// The MAC address of the one NIC that `wanted` stands for.
pub(super) fn mac<'a>(
    at: &Path,
    wanted: &NicMatch,
    subject: Subject<'a>,
) -> Result<&'a str, Finding> {
    let (ports, host) = (ports(subject.facts), &subject.host.name);
    if ports.is_empty() {
        return Err(at.says(format_args!("host {host} has no inspection data to find a NIC in")));
    }
    let matching: Vec<_> = ports.iter().filter(|port| port.meets(wanted)).collect();
    let (count, candidates) = (matching.len(), || describe(matching.iter().copied()));
    match (&matching[..], wanted.index) {
        ([], _) => Err(format!("no NIC of host {host} matches; it has {}", describe(ports.iter()))),
        ([only], None) => Ok(only.mac),
        (_, None) => Err(format!(
            "{count} NICs of host {host} match: {}; add a term, or choose one with index",
            candidates()
        )),
        (_, Some(index)) => {
            let port = usize::try_from(index).ok().and_then(|index| matching.get(index));
            port.map(|port| port.mac).ok_or_else(|| {
                format!(
                    "no match has the index {index}, counted from 0; on host {host} they are {}",
                    candidates()
                )
            })
        }
    }
    .map_err(|why| at.says(why))
}

/// In the order of their MAC addresses.
fn ports(facts: &Facts) -> Vec<Port<'_>> {
    let key = |mac: &str| mac.replace('-', ":").to_ascii_lowercase();
    let mut ports = BTreeMap::<_, Port<'_>>::new();
    for nic in facts.nics.iter().filter(|nic| !nic.mac_address.is_empty()) {
        let port = ports.entry(key(&nic.mac_address)).or_default();
        // A VLAN's name is its port's with a suffix.
        if port.name.is_empty() || (1..port.name.len()).contains(&nic.name.len()) {
            port.name = &nic.name;
        }
        port.mac = &nic.mac_address;
        port.pxe |= nic.pxe;
        port.speed_gbps = port.speed_gbps.max(nic.speed_gbps);
        port.model = port.model.max(&nic.model);
        port.switch_name = port.switch_name.max(&nic.switch_name);
        port.peer = port.peer.max(&nic.switch_port);
    }
    // Inspection marks no NIC of a host that it booted from virtual media.
    if !ports.values().any(|port| port.pxe)
        && let Some(boot) = ports.get_mut(&key(&facts.boot_mac_address))
    {
        boot.pxe = true;
    }
    ports.into_values().collect()
}

impl Port<'_> {
    fn meets(&self, wanted: &NicMatch) -> bool {
        let is = |own: &str, wanted: &str| wanted.is_empty() || own == wanted;
        wanted.pxe.is_none_or(|pxe| pxe == self.pxe)
            && self.model.to_lowercase().contains(&wanted.model.to_lowercase())
            && self.speed_gbps >= wanted.min_speed_gbps
            && is(self.switch_name, &wanted.switch_name)
            && is(self.peer, &wanted.switch_port)
    }

    /// Everything that a term can test, so that the user can write a better one.
    fn describe(&self) -> String {
        let text = |field, value: &str| (!value.is_empty()).then(|| format!("{field} {value}"));
        let facts = [
            Some(self.mac.to_owned()),
            self.pxe.then(|| "pxe".to_owned()),
            text("model", self.model),
            (self.speed_gbps > 0).then(|| format!("{} Gbps", self.speed_gbps)),
            text("switch", self.switch_name),
            text("port", self.peer),
        ];
        format!("{} ({})", self.name, facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

fn describe<'a>(ports: impl Iterator<Item = &'a Port<'a>>) -> String {
    let described: Vec<_> = ports.map(Port::describe).collect();
    listed(described.iter().map(String::as_str))
}
