//! Nothing else on its network has a claim's address.

use std::collections::{BTreeSet, HashMap};

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    ipam::IPPool,
    names::{self, annotation, label},
    v1beta2::{CleaningMode, Metal3Cluster, Metal3Data},
};

use super::{Report, group};
use crate::{
    ObjectId, Rule,
    index::{Claim, Index, canonical},
    metadata::{annotation_of, key, label_of, owner},
};

/// A claim that is bound to an address of an IPPool.
struct Holder<'a> {
    claim: &'a Claim<'a>,
    pool: &'a IPPool,
}

/// By namespace and address.
type Holders<'a> = HashMap<(&'a str, String), Vec<Holder<'a>>>;

pub(super) fn check<'a>(index: &'a Index<'a>, report: &mut Report) {
    let holders = group(index.bindings().filter_map(|(claim, ip)| {
        let namespace = key(ip.meta).0;
        let pool = index.pools.get(&(namespace, ip.pool.name)).filter(|_| ip.pool.is_ip_pool())?;
        Some(((namespace, ip.text.clone()), Holder { claim, pool }))
    }));
    // A shared host's addresses are claimed in its tenants' namespaces.
    let by_host = group(holders.iter().flat_map(|((namespace, address), all)| {
        all.iter().map(move |it| {
            let hosts = label_of(it.claim.meta, label::HOST_NAMESPACE).unwrap_or(namespace);
            ((hosts, address.clone()), Holder { claim: it.claim, pool: it.pool })
        })
    }));
    other_pools(&holders, report);
    for pool in &index.all.pools {
        gateways_and_dns(pool, &holders, report);
    }
    for cluster in &index.all.clusters {
        endpoint(cluster, &holders, report);
    }
    for host in &index.all.hosts {
        old_system(host, &by_host, report);
    }
}

fn holders_of<'a>(holders: &'a Holders<'a>, namespace: &'a str, address: &str) -> &'a [Holder<'a>] {
    holders.get(&(namespace, canonical(address))).map_or(&[], Vec::as_slice)
}

impl Holder<'_> {
    fn pool_name(&self) -> &str {
        key(&self.pool.metadata).1
    }

    fn asked_for(&self, address: &str) -> bool {
        let preallocated = self.pool.spec.pre_allocations.get(&self.claim.id.name);
        let requested = annotation_of(self.claim.meta, annotation::REQUESTED_ADDRESS);
        let mut wishes = preallocated.map(String::as_str).into_iter().chain(requested);
        wishes.any(|wish| canonical(wish.trim()) == canonical(address))
    }
}

fn other_pools(holders: &Holders, report: &mut Report) {
    for ((_, address), all) in holders {
        let sharing = || all.iter().filter(|it| !it.pool.spec.separate_network);
        let pools: BTreeSet<_> = sharing().map(Holder::pool_name).collect();
        if pools.len() > 1 {
            let mut claims: Vec<_> = sharing().map(|it| it.claim.id.clone()).collect();
            claims.sort();
            let pools = Vec::from_iter(pools).join(" and ");
            let message = format!("each is bound to {address}, in the pools {pools}");
            report.add(Rule::AddressInTwoPools, claims, message);
        }
    }
}

fn gateways_and_dns(pool: &IPPool, holders: &Holders, report: &mut Report) {
    let ((namespace, name), spec) = (key(&pool.metadata), &pool.spec);
    let settings = spec.pools.iter().map(|range| (&range.gateway, &range.dns_servers));
    for (gateway, dns_servers) in settings.chain([(&spec.gateway, &spec.dns_servers)]) {
        let gateway = gateway.iter().map(|address| (address, "gateway"));
        for (address, role) in gateway.chain(dns_servers.iter().map(|it| (it, "DNS server"))) {
            for holder in holders_of(holders, namespace, address) {
                if holder.pool_name() == name && !holder.asked_for(address) {
                    let message = format!("the claim is bound to {address}, a {role} of its pool");
                    let objects = [holder.claim.id.clone(), ObjectId::of(pool)];
                    report.add(Rule::ReservedAddressHeld, objects, message);
                }
            }
        }
    }
}

fn endpoint(cluster: &Metal3Cluster, holders: &Holders, report: &mut Report) {
    let endpoint = cluster.spec.control_plane_endpoint.as_ref();
    let Some(address) = endpoint.and_then(|it| it.host.as_deref()) else { return };
    let own = key(&cluster.metadata);
    for holder in holders_of(holders, own.0, address) {
        // A claim that a user made may well be for this endpoint.
        let meta = holder.claim.meta;
        let is_for_another = owner::<Metal3Data>(meta).is_some()
            || owner::<Metal3Cluster>(meta).is_some_and(|owner| owner != own);
        if is_for_another && !holder.pool.spec.separate_network && !holder.asked_for(address) {
            let message = format!("the claim is bound to {address}, the cluster's endpoint");
            let objects = [holder.claim.id.clone(), ObjectId::of(cluster)];
            report.add(Rule::ReservedAddressHeld, objects, message);
        }
    }
}

/// A host that is neither cleaned nor switched off boots its old system again.
fn old_system(host: &BareMetalHost, holders: &Holders, report: &mut Report) {
    let Some(addresses) = annotation_of(&host.metadata, annotation::STILL_RUNNING) else {
        if may_still_run(host) {
            let message = "it was deprovisioned without being cleaned or switched off, so it may still run with an address that has been freed";
            report.add(Rule::HostMayStillRun, [ObjectId::of(host)], message);
        }
        return;
    };
    let (namespace, name) = key(&host.metadata);
    let own = names::label_value(name);
    let is_another_hosts =
        |holder: &Holder| label_of(holder.claim.meta, label::HOST).is_some_and(|it| it != own);
    for address in addresses.split(',') {
        let all = holders_of(holders, namespace, address);
        // If it is still held for this host too, the other rules judge whether the two may coexist.
        if all.iter().all(is_another_hosts) {
            for holder in all {
                let message = format!(
                    "the host still runs with {address}, which the claim holds for another"
                );
                let objects = [ObjectId::of(host), holder.claim.id.clone()];
                report.add(Rule::AddressStillInUse, objects, message);
            }
        }
    }
}

fn may_still_run(host: &BareMetalHost) -> bool {
    host.spec.disable_power_off
        && host.spec.automated_cleaning_mode == Some(CleaningMode::Disabled)
        && matches!(host.state(), HostState::Available | HostState::Ready)
        && (host.status.as_ref())
            .is_some_and(|it| it.powered_on && it.operation_history.deprovision.start.is_some())
}
