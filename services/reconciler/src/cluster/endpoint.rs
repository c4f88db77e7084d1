//! The control-plane endpoint: the user's, a pool's, or the one that a hosted control plane reports.

use std::net::IpAddr;

use ferrule_api::{
    Endpoint,
    capi::{Cluster, IPPoolRef},
    names::{self, annotation, finalizer, label},
};

use super::Observed;
use crate::{
    address::Claim,
    condition::Verdict,
    engine::Plan,
    index::ENDPOINT_SUFFIX,
    meta::{self, Edit, Meta},
};

pub const WAITING: &str = "WaitingForControlPlaneEndpoint";
pub const FAILED: &str = "ControlPlaneEndpointFailed";

const DEFAULT_PORT: i32 = 6443;

pub(super) fn decide(
    observed: &Observed,
    cluster: &Cluster,
    lease_key: &str,
    plan: &mut Plan,
) -> Verdict {
    let metal3_cluster = &*observed.metal3_cluster;
    let own = metal3_cluster.spec.control_plane_endpoint.clone().unwrap_or_default();
    let theirs = cluster.spec.control_plane_endpoint.clone().unwrap_or_default();
    let host = own.host.clone().or(theirs.host);
    let host = match &metal3_cluster.spec.control_plane_endpoint_from_pool {
        None => host,
        Some(pool) => {
            let pool = IPPoolRef {
                api_group: pool.api_group().into(),
                kind: pool.kind().into(),
                name: pool.name.clone(),
            };
            match from_pool(observed, cluster, &pool, host.as_deref(), lease_key, plan) {
                Ok(address) => host.or(Some(address.to_string())),
                Err(verdict) => return verdict,
            }
        }
    };
    if host.is_none() {
        return Verdict::no(
            WAITING,
            "waiting for spec.controlPlaneEndpoint.host, on this object or on its Cluster",
        );
    }
    // A port that the Cluster has goes with its host.
    let port = if own.host.is_some() { own.port } else { theirs.port.or(own.port) };
    let endpoint = Some(Endpoint { host, port: port.or(Some(DEFAULT_PORT)) });
    plan.patch("set the endpoint", metal3_cluster, |it| it.spec.control_plane_endpoint = endpoint);
    Verdict::yes("Ready")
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
    for (claim, address) in &observed.claims {
        // One that a mistyped pool name left behind. A claim with an address stays to the end.
        if claim.pool() != *pool && claim.error().is_some() && claim.bound_to().is_none() {
            plan.add(claim.release(finalizer::CLUSTER));
        } else if claim.pool() == *pool {
            plan.add(claim.patch("adopt the endpoint's claim", |meta| {
                meta.set_owner(meta::controlled_by(metal3_cluster));
                meta.add_finalizer(finalizer::CLUSTER);
            }));
            return match (address.as_ref().and_then(|address| address.ip()), fixed, claim.error()) {
                (Some(held), Some(fixed), _) if held != fixed => Err(Verdict::no(
                    "InvalidConfiguration",
                    format!("spec.controlPlaneEndpoint.host is {fixed}, but {claim} holds {held}"),
                )),
                (Some(held), ..) => Ok(held),
                (None, _, Some(error)) => Err(Verdict::no(FAILED, format!("{claim}: {error}"))),
                (None, _, None) => Err(waiting()),
            };
        }
    }
    let name =
        names::ip_claim(&format!("{}{ENDPOINT_SUFFIX}", metal3_cluster.name()), &pool.name, None);
    let mut metadata = meta::child_of(
        metal3_cluster,
        &name,
        [meta::controlled_by(metal3_cluster)],
        &[finalizer::CLUSTER],
    );
    metadata.set_label(label::CLUSTER_NAME, cluster.name());
    if let Some(fixed) = fixed {
        metadata.set_annotation(annotation::REQUESTED_ADDRESS, &fixed.to_string());
    }
    // Without a key, the claim takes back an address that still names it.
    plan.add([Claim::create(metadata, pool, fixed.is_none().then_some(lease_key))]);
    Err(waiting())
}

/// Releases the endpoint's addresses, and says what is left to wait for.
pub(super) fn release(observed: &Observed, plan: &mut Plan) -> String {
    let waits = observed.claims.iter().map(|(claim, _)| {
        plan.add(claim.release(finalizer::CLUSTER));
        claim.departure()
    });
    waits.collect::<Vec<_>>().join("; ")
}
