//! A finalizer is stored before the first side effect that it guards, and outlasts the last.

use std::collections::HashSet;

use ferrule_api::{
    names::{annotation, finalizer},
    v1beta2::{Metal3Cluster, Metal3Data},
};
use kube::{ResourceExt, core::ObjectMeta};

use super::Report;
use crate::{
    ObjectId, Rule,
    index::{Api, Index, machine_of},
    metadata::{annotation_of, key, owner},
};

pub(super) fn check(index: &Index, report: &mut Report) {
    on_hosts(index, report);
    on_data(index, report);
    on_addresses(index, report);
}

fn on_hosts(index: &Index, report: &mut Report) {
    let named = index.all.hosts.iter().filter_map(machine_of);
    for &machine in named.filter_map(|machine| index.machines.get(&machine)) {
        let id = ObjectId::of(machine);
        need(id, &machine.metadata, finalizer::MACHINE, "a host names it", report);
    }
    let rebooting: HashSet<_> = (index.all.hosts.iter())
        .flat_map(|host| host.annotations().keys())
        .filter_map(|name| name.strip_prefix(annotation::REMEDIATION_REBOOT_PREFIX))
        .collect();
    for remediation in &index.all.remediations {
        if remediation.metadata.uid.as_deref().is_some_and(|uid| rebooting.contains(uid)) {
            let id = ObjectId::of(remediation);
            need(id, &remediation.metadata, finalizer::REMEDIATION, "it holds a host off", report);
        }
    }
}

fn on_data(index: &Index, report: &mut Report) {
    for claim in index.all.data_claims.iter().filter(|claim| is_live(&claim.metadata)) {
        if claim.bound_to().is_some() {
            let id = ObjectId::of(claim);
            need(id, &claim.metadata, finalizer::DATA_CLAIM, "it has a Metal3Data", report);
        }
    }
    for claim in index.claims.values().filter(|claim| is_live(claim.meta)) {
        let why = "it owns an IP claim";
        if let Some(&data) = owner::<Metal3Data>(claim.meta).and_then(|it| index.data.get(&it)) {
            need(ObjectId::of(data), &data.metadata, finalizer::DATA, why, report);
        }
        let cluster = owner::<Metal3Cluster>(claim.meta).and_then(|it| index.clusters.get(&it));
        if let Some(&cluster) = cluster {
            need(ObjectId::of(cluster), &cluster.metadata, finalizer::CLUSTER, why, report);
        }
    }
}

fn on_addresses(index: &Index, report: &mut Report) {
    // Other providers have their own finalizers, and a release drops ours one at a time.
    let claims =
        index.claims.values().filter(|claim| claim.pool.is_ip_pool() && is_live(claim.meta));
    for claim in claims {
        let Some(address) = index.address_of(claim) else { continue };
        let (on_claim, on_address) = match claim.api {
            Api::Metal3 => (finalizer::IP_CLAIM, finalizer::IP_ADDRESS),
            Api::ClusterApi => (finalizer::CAPI_IP_ADDRESS_CLAIM, finalizer::CAPI_IP_ADDRESS),
        };
        need(claim.id.clone(), claim.meta, on_claim, "it has an address", report);
        need(address.id.clone(), address.meta, on_address, "a claim is bound to it", report);
        if let Some(&pool) = index.pools.get(&(key(claim.meta).0, claim.pool.name)) {
            let why = "it has handed out an address";
            need(ObjectId::of(pool), &pool.metadata, finalizer::IP_POOL, why, report);
        }
    }
}

fn is_live(meta: &ObjectMeta) -> bool {
    meta.deletion_timestamp.is_none() && !is_moving(meta)
}

/// clusterctl strips the finalizers of what it has moved.
fn is_moving(meta: &ObjectMeta) -> bool {
    annotation_of(meta, annotation::DELETE_FOR_MOVE).is_some()
}

fn need(id: ObjectId, meta: &ObjectMeta, finalizer: &str, why: &str, report: &mut Report) {
    if !is_moving(meta) && !meta.finalizers.iter().flatten().any(|held| held == finalizer) {
        report.add(Rule::MissingFinalizer, [id], format!("{why}, but it lacks {finalizer}"));
    }
}
