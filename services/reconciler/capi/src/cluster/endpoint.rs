//! The control-plane endpoint: the user's, a pool's, or the one that a hosted control plane reports.

use std::net::IpAddr;

use ferrule_api::{
    Endpoint,
    capi::{Cluster, ContractRef, IPPoolRef},
    names::{self, ENDPOINT_SUFFIX, annotation, finalizer, label},
};

use super::Observed;
use crate::{
    address::{Address, Claim},
    condition::Verdict,
    control_planes::Published,
    engine::{Plan, Write},
    meta::{self, Edit, Meta},
    note,
};

pub const WAITING: &str = "WaitingForControlPlaneEndpoint";
pub const FAILED: &str = "ControlPlaneEndpointFailed";

/// The control plane, if it is the only source left. A hosted one waits for the Metal3Cluster to
/// have its endpoint, and Cluster API copies that to the Cluster only afterwards.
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
) -> Verdict {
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
            Err(verdict) => return verdict,
        }
    }
    if host.is_none() {
        return missing(observed, cluster);
    }
    // A port that the Cluster or its control plane has goes with its host.
    let port = if own.host.is_some() { own.port } else { theirs.port.or(own.port) };
    let endpoint = Some(Endpoint { host, port: port.or(Some(Endpoint::DEFAULT_PORT)) });
    plan.patch("set the endpoint", metal3_cluster, |it| it.spec.control_plane_endpoint = endpoint);
    Verdict::yes("Ready")
}

fn missing(observed: &Observed, cluster: &Cluster) -> Verdict {
    const WAIT: &str =
        "waiting for spec.controlPlaneEndpoint.host, on this object or on its Cluster";
    let Some(ContractRef { kind, name, .. }) = &cluster.spec.control_plane_ref else {
        return Verdict::no(WAITING, WAIT);
    };
    match &observed.published {
        Some(Published::Unreadable(cause)) => {
            Verdict::no(FAILED, format!("cannot read the endpoint of {kind} {name}: {cause}"))
        }
        Some(Published::UnknownKind) => {
            Verdict::no(WAITING, format!("{WAIT}, or on {kind} {name}, whose CRD is not installed"))
        }
        _ => Verdict::no(WAITING, format!("{WAIT}, or on {kind} {name}")),
    }
}

/// Drops what a mistyped pool name left behind. A claim with an address stays to the end.
fn drop_mistaken_claims(observed: &Observed, pool: Option<&IPPoolRef>, plan: &mut Plan) {
    for (claim, _) in &observed.claims {
        let is_fruitless =
            claim.bound_to().is_none() && (claim.error().is_some() || claim.is_deleting());
        if is_fruitless && Some(&claim.pool()) != pool {
            plan.add(claim.release(finalizer::CLUSTER));
        }
    }
}

/// Lets go of a deleted claim that no endpoint has used. If its create arrived after its
/// Metal3Cluster had gone, the garbage collector has deleted it, and nothing else would.
/// One that asks for an endpoint's own address stays while its cluster `may_be_running`.
pub(super) fn release_stray(claim: &Claim, may_be_running: impl FnOnce() -> bool) -> Option<Write> {
    let is_stray = claim.is_deleting()
        && claim.is_unused()
        && !(claim.has_annotation(annotation::REQUESTED_ADDRESS) && may_be_running());
    claim.release(finalizer::CLUSTER).filter(|_| is_stray)
}

/// The address that the cluster holds in `pool`. An endpoint that already has one asks for that.
fn from_pool(
    observed: &Observed,
    cluster: &Cluster,
    pool: &IPPoolRef,
    host: Option<&str>,
    lease_key: &str,
    plan: &mut Plan,
) -> Result<IpAddr, Verdict> {
    let metal3_cluster = &*observed.metal3_cluster;
    let fixed = host.and_then(|host| host.parse::<IpAddr>().ok());
    let waiting =
        || Verdict::no(WAITING, format!("waiting for an address from {} {}", pool.kind, pool.name));
    let Some((claim, address)) = observed.claims.iter().find(|(claim, _)| claim.pool() == *pool)
    else {
        plan.add([new_claim(observed, cluster, pool, fixed, lease_key)]);
        return Err(waiting());
    };
    // It has been let go, so its address is about to be freed.
    if claim.is_unused() && claim.is_deleting() && !claim.has_finalizer(finalizer::CLUSTER) {
        return Err(waiting());
    }
    plan.add(claim.patch("adopt the endpoint's claim", |meta| {
        meta.set_owner(meta::controlled_by(metal3_cluster));
        meta.add_finalizer(finalizer::CLUSTER);
        meta.remove_annotation(note::UNUSED);
    }));
    if claim.is_unused() {
        return Err(waiting());
    }
    match (address.as_ref().and_then(Address::ip), fixed, claim.error()) {
        (Some(held), Some(fixed), _) if held != fixed => Err(Verdict::no(
            "InvalidConfiguration",
            format!("spec.controlPlaneEndpoint.host is {fixed}, but {claim} holds {held}"),
        )),
        (Some(held), ..) => Ok(held),
        (None, _, Some(error)) => Err(Verdict::no(FAILED, format!("{claim}: {error}"))),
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
    let owner = meta::controlled_by(metal3_cluster);
    let mut metadata = meta::child_of(metal3_cluster, &name, [owner], &[finalizer::CLUSTER]);
    metadata.set_label(label::CLUSTER_NAME, cluster.name());
    metadata.set_annotation(note::UNUSED, "");
    if let Some(fixed) = fixed {
        metadata.set_annotation(annotation::REQUESTED_ADDRESS, &fixed.to_string());
    }
    // Without a key, the claim takes back an address that still names it.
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
