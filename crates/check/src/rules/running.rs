//! A host keeps its data and its addresses until it is deprovisioned.

use std::collections::{HashMap, HashSet};

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::{self, annotation},
    v1beta2::{Metal3Data, Metal3DataTemplateSpec},
};

use super::{Report, group};
use crate::{
    ObjectId, Rule,
    index::{Api, Claim, Index, machine_of},
    metadata::{Key, annotation_of, key, owner},
};

pub(super) fn check<'a>(index: &'a Index<'a>, report: &mut Report) {
    // A data claim has its machine's name, so this finds the data even when that claim is gone.
    let data_by_machine = group(index.all.data.iter().filter_map(|data| {
        Some(((key(&data.metadata).0, data.spec.claim.as_ref()?.name.as_str()), data))
    }));
    let ledger = Ledger::new(index);

    for host in index.all.hosts.iter().filter(|host| uses_its_data(host)) {
        let Some(machine) = machine_of(host) else { continue };
        let mut fault = |other, problem: String| {
            let message = format!("the host is not deprovisioned, but {problem}");
            report.add(Rule::ReleasedWhileRunning, [ObjectId::of(host), other], message);
        };
        if let Some(found) = data_by_machine.get(&machine) {
            // A predecessor's data, or a spare, may be on its way out beside the machine's own.
            // After a restore the claim names neither, and only the addresses tell them apart.
            let bound = index.data_claims.get(&machine).and_then(|claim| claim.bound_to());
            let rank = |data: &'a Metal3Data| {
                let is_bound = bound == Some(key(&data.metadata).1);
                let is_live = data.metadata.deletion_timestamp.is_none();
                (is_bound, is_live, found.len() > 1 && ledger.pools_lost_by(data).is_empty())
            };
            let best = found.iter().map(|data| rank(data)).max();
            for &data in found.iter().filter(|data| Some(rank(data)) == best) {
                for pool in ledger.pools_lost_by(data) {
                    fault(ObjectId::of(data), format!("its address in pool {pool} is not held"));
                }
            }
        } else if let Some(&machine) = index.machines.get(&machine)
            && machine.spec.data_template.is_some()
        {
            fault(ObjectId::of(machine), "the machine's Metal3Data is gone".into());
        }
    }
}

fn uses_its_data(host: &BareMetalHost) -> bool {
    let installed = matches!(
        host.state(),
        HostState::Provisioning | HostState::Provisioned | HostState::Deprovisioning
    );
    let ordered = host.has_deployment()
        && (host.spec.meta_data.is_some() || host.spec.network_data.is_some());
    // A move pauses the host, and then creates and deletes the objects one by one.
    let moving = annotation_of(&host.metadata, annotation::HOST_PAUSED)
        == Some(annotation::HOST_PAUSED_VALUE);
    (installed || ordered) && !moving
}

/// Which claims hold an address. It goes by the addresses' specs, as a move drops every status.
struct Ledger<'a> {
    index: &'a Index<'a>,
    holders: HashSet<(Api, Key<'a>)>,
    claims_by_data: HashMap<Key<'a>, Vec<&'a Claim<'a>>>,
}

impl<'a> Ledger<'a> {
    fn new(index: &'a Index<'a>) -> Self {
        let holders = index.addresses.values().filter_map(|address| index.holder_of(address));
        let owned = |claim: &'a Claim<'a>| Some((owner::<Metal3Data>(claim.meta)?, claim));
        Self {
            index,
            holders: holders.map(|claim| (claim.api, key(claim.meta))).collect(),
            claims_by_data: group(index.claims.values().filter_map(owned)),
        }
    }

    /// The pools in which the data has a claim without an address, or fewer claims than it needs.
    fn pools_lost_by(&self, data: &'a Metal3Data) -> Vec<&'a str> {
        let (namespace, name) = key(&data.metadata);
        let owned = self.claims_by_data.get(&(namespace, name)).map_or(&[][..], Vec::as_slice);
        let mut lost: Vec<_> = owned
            .iter()
            .filter(|claim| !self.holders.contains(&(claim.api, key(claim.meta))))
            .map(|claim| claim.pool.name)
            .collect();

        let template = data.spec.template.as_ref();
        let template = template.and_then(|it| self.index.templates.get(&(namespace, &*it.name)));
        for (pool, slots) in group(template.map(|it| addresses_in(&it.spec)).unwrap_or_default()) {
            // A restore drops owners, and leaves only the names to go by.
            let held_by_name = |slot| {
                let claim = names::ip_claim(name, pool, slot);
                [Api::Metal3, Api::ClusterApi]
                    .iter()
                    .any(|&api| self.holders.contains(&(api, (namespace, &claim))))
            };
            let claims = owned.iter().filter(|claim| claim.pool.name == pool).count();
            if claims < slots.len() && !slots.into_iter().all(held_by_name) {
                lost.push(pool);
            }
        }
        lost
    }
}

/// The pools and slots whose address a template renders. Those named by an annotation are left
/// out: it may have changed since.
fn addresses_in(template: &Metal3DataTemplateSpec) -> HashSet<(&str, Option<&str>)> {
    let keys = template.meta_data.iter().flat_map(|data| &data.ip_addresses_from_pool);
    let networks = template
        .network_data
        .iter()
        .flat_map(|data| data.networks.ipv4.iter().chain(&data.networks.ipv6))
        .filter(|network| network.from_pool_annotation.is_none())
        .filter_map(|network| match &network.from_pool_ref {
            Some(pool) => Some((pool.name.as_str(), pool.slot.as_deref())),
            None => Some((network.ip_address_from_ip_pool.as_deref()?, None)),
        });
    keys.map(|key| (key.name.as_str(), key.slot.as_deref())).chain(networks).collect()
}
