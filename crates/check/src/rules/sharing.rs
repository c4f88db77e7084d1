//! A tenant gets nothing of a shared host but its use, and no address that the shared pool does not
//! hold for it.

use std::collections::{BTreeSet, HashSet};

use ferrule_api::{
    bmo::BareMetalHost,
    names::{self, annotation},
};

use super::Report;
use crate::{
    ObjectId, Rule, Snapshot,
    index::{Api, Claim, Index, machine_of, owner_of, tenant_of},
    metadata::{annotation_of, key},
};

/// A claim of a tenant: its namespace, kind, name and lease key.
type Borrower<'a> = [&'a str; 4];

pub(super) fn check<'a>(index: &'a Index<'a>, report: &mut Report) {
    for policy in &index.all.policies {
        if let Some(fault) = policy.fault() {
            report.add(Rule::PolicyInvalid, [ObjectId::of(policy)], fault);
        }
    }
    for host in index.all.hosts.iter().filter(|host| host.has_deployment()) {
        exposed(host, report);
    }
    addresses(index, report);
}

fn exposed(host: &BareMetalHost, report: &mut Report) {
    let Some((tenant, machine)) = tenant_of(host).and(machine_of(host)) else { return };
    let mut fault = |message| report.add(Rule::SharedHostExposed, [ObjectId::of(host)], message);
    let spec = &host.spec;
    for (field, secret) in [
        ("userData", &spec.user_data),
        ("metaData", &spec.meta_data),
        ("networkData", &spec.network_data),
    ] {
        let copy = names::secret_copy(tenant, machine, key(&host.metadata).1, field);
        if let Some(secret) = secret.as_ref().filter(|it| it.name != copy) {
            fault(format!("spec.{field} gives Secret {} to namespace {tenant}", secret.name));
        }
    }
    if host.holds_owners_data() {
        fault(format!(
            "spec.automatedCleaningMode was disabled by a machine, so the data of namespace {tenant} would stay"
        ));
    }
}

fn borrower_of<'a>(claim: &'a Claim<'a>) -> Option<Borrower<'a>> {
    let parts: Vec<_> =
        annotation_of(claim.meta, annotation::CLAIMED_FOR)?.splitn(4, '/').collect();
    parts.try_into().ok()
}

fn as_borrower<'a>(claim: &'a Claim<'a>) -> Borrower<'a> {
    let lease = annotation_of(claim.meta, annotation::LEASE).unwrap_or_default();
    [&claim.id.namespace, &claim.id.kind, &claim.id.name, lease]
}

fn addresses<'a>(index: &'a Index<'a>, report: &mut Report) {
    // By the addresses' specs, as a restore drops every status.
    let held: HashSet<_> = (index.addresses.values())
        .filter_map(|ip| {
            Some((borrower_of(index.holder_of(ip)?)?, key(ip.meta).0, ip.pool.name, &ip.text))
        })
        .collect();
    for (claim, ip) in index.bindings().filter(|(claim, _)| claim.pool.is_ip_pool()) {
        let pool = index.pools.get(&(&claim.id.namespace, claim.pool.name));
        let source = pool.and_then(|it| it.spec.shared_from.as_ref());
        if let Some(source) = source.filter(|it| index.has_read(&it.namespace))
            && !held.contains(&(as_borrower(claim), &source.namespace, &source.name, &ip.text))
        {
            let (namespace, name) = (&source.namespace, &source.name);
            let message = format!("IPPool {namespace}/{name} does not hold {} for it", ip.text);
            report.add(Rule::SharedAddressNotHeld, [claim.id.clone()], message);
        }
    }
    for proxy in index.claims.values() {
        let Some(wanted @ [tenant, kind, name, _]) = borrower_of(proxy) else { continue };
        let api = if kind == "IPClaim" { Api::Metal3 } else { Api::ClusterApi };
        let found = index.claims.get(&(api, (tenant, name))).map(as_borrower);
        if index.has_read(tenant) && found != Some(wanted) {
            let message = format!("it was made for {kind} {tenant}/{name}, which is gone");
            report.add(Rule::DanglingData, [proxy.id.clone()], message);
        }
    }
}

pub(crate) fn unread_namespaces(all: &Snapshot) -> BTreeSet<&str> {
    let claimed_for = |meta| annotation_of(meta, annotation::CLAIMED_FOR)?.split('/').next();
    let linked = (all.hosts.iter().filter_map(tenant_of))
        .chain(all.machines.iter().filter_map(owner_of))
        .chain(all.pools.iter().filter_map(|it| Some(&*it.spec.shared_from.as_ref()?.namespace)))
        .chain(all.ip_claims.iter().filter_map(|it| claimed_for(&it.metadata)));
    linked.filter(|_| all.namespace.is_some()).collect()
}
