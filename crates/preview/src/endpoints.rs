//! Each cluster's API endpoint, which may take an address from a pool before any machine does.

use std::{collections::HashMap, net::IpAddr};

use ferrule_api::{Endpoint, capi::IPPoolRef, names, v1beta2::Metal3Cluster};
use kube::ResourceExt;

use crate::{
    addresses::Ledger,
    manifests::{Found, Namespace},
    report::Report,
};

/// The endpoints that are known, by the name of the Cluster.
pub(crate) type Endpoints = HashMap<String, Endpoint>;

pub(crate) fn find(
    namespace: &Namespace,
    ledger: &mut Ledger<'_>,
    report: &mut Report,
) -> Endpoints {
    let mut endpoints: HashMap<_, _> = (namespace.clusters.iter())
        .filter_map(|it| Some((it.name_any(), it.spec.control_plane_endpoint.clone()?)))
        .collect();
    let owners: HashMap<_, _> = (namespace.clusters.iter())
        .filter_map(|it| Some((&it.spec.infrastructure_ref.as_ref()?.name, it.name_any())))
        .collect();
    for infrastructure in namespace.metal3_clusters.iter() {
        let name = infrastructure.name_any();
        let endpoint = endpoints.entry(owners.get(&name).cloned().unwrap_or(name)).or_default();
        let own = infrastructure.spec.control_plane_endpoint.clone().unwrap_or_default();
        if own.host.is_some() {
            *endpoint = own;
        } else {
            endpoint.port = endpoint.port.or(own.port);
        }
        let leased = from_pool(infrastructure, endpoint, ledger, report);
        endpoint.host = endpoint.host.take().or(leased);
    }
    for endpoint in endpoints.values_mut() {
        endpoint.port.get_or_insert(Endpoint::DEFAULT_PORT);
    }
    endpoints
}

fn from_pool(
    cluster: &Found<Metal3Cluster>,
    endpoint: &Endpoint,
    ledger: &mut Ledger<'_>,
    report: &mut Report,
) -> Option<String> {
    let pool = cluster.spec.control_plane_endpoint_from_pool.as_ref()?;
    let (api_group, kind) = (pool.api_group().to_owned(), pool.kind().to_owned());
    let pool = IPPoolRef { api_group, kind, name: pool.name.clone() };
    let fixed = endpoint.host.as_ref().filter(|host| host.parse::<IpAddr>().is_ok());
    let owner = cluster.name_any() + names::ENDPOINT_SUFFIX;
    let claim = ledger.claim(&[&owner], &owner, &pool, None, fixed);
    ledger.settle(report);
    let lease = ledger.lease(&pool, &claim, &cluster.source, "spec.controlPlaneEndpointFromPool");
    // A template that needs the endpoint is refused later; the others can do without.
    let lease = lease.map_err(|why| report.warnings.add(why.into_note()));
    lease.ok().map(|lease| lease.address)
}
