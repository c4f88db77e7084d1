//! A machine's `status.addresses`.

use std::collections::HashSet;

use ferrule_api::v1beta2::{AddressType, MachineAddress};

use super::observed::Observed;

/// The schema's limits.
const MAX_ADDRESSES: usize = 32;
const MAX_ADDRESS_BYTES: usize = 256;

/// The allocated addresses, then the Node's, then inspected addresses of any type that the Node
/// does not report.
pub fn of(observed: &Observed) -> Vec<MachineAddress> {
    let allocated = observed.allocated.iter().map(|ip| (AddressType::InternalIp, ip.to_string()));
    let (of_node, mut inspected) = (of_node(observed), inspected(observed));
    inspected.retain(|(type_, _)| !of_node.iter().any(|(spoken, _)| spoken == type_));
    let mut seen = HashSet::new();
    allocated
        .chain(of_node)
        .chain(inspected)
        .filter(|(_, address)| (1..=MAX_ADDRESS_BYTES).contains(&address.len()))
        .filter(|entry| seen.insert(entry.clone()))
        .take(MAX_ADDRESSES)
        .map(|(type_, address)| MachineAddress { type_, address })
        .collect()
}

fn of_node(observed: &Observed) -> Vec<(AddressType, String)> {
    let node = observed.nodes.as_ref().and_then(|nodes| nodes.with_id.first());
    let reported = node.and_then(|node| node.status.as_ref()?.addresses.as_deref());
    reported
        .unwrap_or_default()
        .iter()
        .map(|it| (AddressType::from(it.type_.clone()), it.address.clone()))
        .filter(|(type_, _)| !matches!(type_, AddressType::Other(_)))
        .collect()
}

fn inspected(observed: &Observed) -> Vec<(AddressType, String)> {
    let Some(hardware) = observed.hardware() else { return Vec::new() };
    let ips = hardware.nics.iter().map(|nic| (AddressType::InternalIp, &nic.ip));
    let names =
        [AddressType::Hostname, AddressType::InternalDns].map(|it| (it, &hardware.hostname));
    ips.chain(names).filter_map(|(type_, address)| Some((type_, address.clone()?))).collect()
}
