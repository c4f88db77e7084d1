//! The control-plane endpoint, which comes from the user, a pool or a hosted control plane.

use std::net::IpAddr;

use ferrule_api::{
    Endpoint,
    capi::{Cluster, ContractRef, IPPoolRef},
    names::{self, ENDPOINT_SUFFIX, annotation, finalizer, label, reason},
};
use ferrule_common::ConditionValue;
use ferrule_controller::{Edit, Meta, Plan, Write, metadata};
use ferrule_pools::{Address, Claim};

use super::Observed;
use crate::control_planes::Published;

/// The control plane, if nothing else gives an endpoint. A hosted control plane has to be read
/// directly: Cluster API copies its endpoint to the Cluster only once the Metal3Cluster has one.
pub(super) fn control_plane_to_ask(observed: &Observed) -> Option<&ContractRef> {
    let (own, theirs) = (&observed.metal3_cluster.spec, &observed.cluster.as_ref()?.spec);
    let has_host = [&own.control_plane_endpoint, &theirs.control_plane_endpoint]
        .into_iter()
        .flatten()
        .any(|endpoint| endpoint.host.is_some());
    let is_needed = !has_host
        && own.control_plane_endpoint_from_pool.is_none()
        && !observed.metal3_cluster.is_deleting();
    theirs.control_plane_ref.as_ref().filter(|_| is_needed)
}

pub(super) fn decide(
    observed: &Observed,
    cluster: &Cluster,
    lease_key: &str,
    plan: &mut Plan,
) -> ConditionValue {
    let metal3_cluster = &*observed.metal3_cluster;
    let own = metal3_cluster.spec.control_plane_endpoint.clone().unwrap_or_default();
    let theirs = match &observed.published {
        Some(Published::Endpoint(endpoint)) => endpoint.clone(),
        _ => cluster.spec.control_plane_endpoint.clone().unwrap_or_default(),
    };
    let mut host = own.host.clone().or(theirs.host);
    let pool =
        metal3_cluster.spec.control_plane_endpoint_from_pool.as_ref().map(|pool| IPPoolRef {
            api_group: pool.api_group().into(),
            kind: pool.kind().into(),
            name: pool.name.clone(),
        });
    drop_mistaken_claims(observed, pool.as_ref(), plan);
    for (claim, _) in &observed.claims {
        plan.add(release_stray(claim, || true));
    }
    if let Some(pool) = &pool {
        match from_pool(observed, cluster, pool, host.as_deref(), lease_key, plan) {
            Ok(address) => host = host.or(Some(address.to_string())),
            Err(condition) => return condition,
        }
    }
    if host.is_none() {
        return missing(observed, cluster);
    }
    // If the host comes from the Cluster or its control plane, prefer the port from there too.
    let port = if own.host.is_some() { own.port } else { theirs.port.or(own.port) };
    let endpoint = Some(Endpoint { host, port: port.or(Some(Endpoint::DEFAULT_PORT)) });
    plan.patch("set the endpoint", metal3_cluster, |it| it.spec.control_plane_endpoint = endpoint);
    ConditionValue::yes(reason::READY)
}

fn missing(observed: &Observed, cluster: &Cluster) -> ConditionValue {
    const WAIT: &str =
        "waiting for spec.controlPlaneEndpoint.host, on this object or on its Cluster";
    let Some(ContractRef { kind, name, .. }) = &cluster.spec.control_plane_ref else {
        return ConditionValue::no(reason::WAITING_FOR_CONTROL_PLANE_ENDPOINT, WAIT);
    };
    match &observed.published {
        Some(Published::Unreadable(cause)) => ConditionValue::no(
            reason::CONTROL_PLANE_ENDPOINT_FAILED,
            format!("cannot read the endpoint of {kind} {name}: {cause}"),
        ),
        Some(Published::UnknownKind) => ConditionValue::no(
            reason::WAITING_FOR_CONTROL_PLANE_ENDPOINT,
            format!("{WAIT}, or on {kind} {name}, whose CRD is not installed"),
        ),
        _ => ConditionValue::no(
            reason::WAITING_FOR_CONTROL_PLANE_ENDPOINT,
            format!("{WAIT}, or on {kind} {name}"),
        ),
    }
}

/// Releases claims that a mistyped pool name left behind. A claim that has an address stays until
/// the Metal3Cluster is deleted.
fn drop_mistaken_claims(observed: &Observed, pool: Option<&IPPoolRef>, plan: &mut Plan) {
    for (claim, _) in &observed.claims {
        let is_fruitless =
            claim.bound_to().is_none() && (claim.error().is_some() || claim.is_deleting());
        if is_fruitless && Some(&claim.pool()) != pool {
            plan.add(claim.release(finalizer::CLUSTER));
        }
    }
}

/// Releases a deleted claim that no endpoint has used. If it was created after its Metal3Cluster
/// had gone, the garbage collector deletes it, but nothing else would remove its finalizer. One
/// that requests an existing endpoint's address stays while its cluster `may_be_running`.
pub(super) fn release_stray(claim: &Claim, may_be_running: impl FnOnce() -> bool) -> Option<Write> {
    let is_stray = claim.is_deleting()
        && claim.is_unused()
        && !(claim.has_annotation(annotation::REQUESTED_ADDRESS) && may_be_running());
    claim.release(finalizer::CLUSTER).filter(|_| is_stray)
}

/// The cluster's address from `pool`. If the endpoint already has an IP, the claim requests that
/// one.
fn from_pool(
    observed: &Observed,
    cluster: &Cluster,
    pool: &IPPoolRef,
    host: Option<&str>,
    lease_key: &str,
    plan: &mut Plan,
) -> Result<IpAddr, ConditionValue> {
    let metal3_cluster = &*observed.metal3_cluster;
    let fixed = host.and_then(|host| host.parse::<IpAddr>().ok());
    let waiting = || {
        ConditionValue::no(
            reason::WAITING_FOR_CONTROL_PLANE_ENDPOINT,
            format!("waiting for an address from {} {}", pool.kind, pool.name),
        )
    };
    let Some((claim, address)) = observed.claims.iter().find(|(claim, _)| claim.pool() == *pool)
    else {
        plan.add([new_claim(observed, cluster, pool, fixed, lease_key)]);
        return Err(waiting());
    };
    // The claim has been released, so its address is about to be freed.
    if claim.is_unused() && claim.is_deleting() && !claim.has_finalizer(finalizer::CLUSTER) {
        return Err(waiting());
    }
    plan.add(claim.patch("adopt the endpoint's claim", |meta| {
        meta.set_owner(metadata::controlled_by(metal3_cluster));
        meta.add_finalizer(finalizer::CLUSTER);
        meta.remove_annotation(annotation::UNUSED);
    }));
    if claim.is_unused() {
        return Err(waiting());
    }
    match (address.as_ref().and_then(Address::ip), fixed, claim.error()) {
        (Some(held), Some(fixed), _) if held != fixed => Err(ConditionValue::no(
            reason::INVALID_CONFIGURATION,
            format!("spec.controlPlaneEndpoint.host is {fixed}, but {claim} holds {held}"),
        )),
        (Some(held), ..) => Ok(held),
        (None, _, Some(error)) => Err(ConditionValue::no(
            reason::CONTROL_PLANE_ENDPOINT_FAILED,
            format!("{claim}: {error}"),
        )),
        (None, _, None) => Err(waiting()),
    }
}

fn new_claim(
    observed: &Observed,
    cluster: &Cluster,
    pool: &IPPoolRef,
    fixed: Option<IpAddr>,
    lease_key: &str,
) -> Write {
    let metal3_cluster = &*observed.metal3_cluster;
    let stem = format!("{}{ENDPOINT_SUFFIX}", metal3_cluster.name());
    let name = names::ip_claim(&stem, &pool.name, None);
    let owner = metadata::controlled_by(metal3_cluster);
    let mut metadata = metadata::child_of(metal3_cluster, &name, [owner], &[finalizer::CLUSTER]);
    metadata.set_label(label::CLUSTER_NAME, cluster.name());
    metadata.set_annotation(annotation::UNUSED, "");
    if let Some(fixed) = fixed {
        metadata.set_annotation(annotation::REQUESTED_ADDRESS, &fixed.to_string());
    }
    // Without a lease key, the claim takes back an IPAddress that still names it.
    Claim::create(metadata, pool, observed.pool.as_deref(), fixed.is_none().then_some(lease_key))
}

/// Releases the endpoint's addresses, and says what is left to wait for.
pub(super) fn release(observed: &Observed, plan: &mut Plan) -> String {
    let waits = observed.claims.iter().map(|(claim, _)| {
        plan.add(claim.release(finalizer::CLUSTER));
        claim.departure()
    });
    waits.collect::<Vec<_>>().join("; ")
}
