//! What a pool has to skip for the sake of the others in its namespace.

use std::{collections::BTreeSet, net::IpAddr};

use ferrule_api::{ipam::IPPool, names::annotation};
use ferrule_ipam::Extent;
use ferrule_wire::ipam as wire;
use kube::ResourceExt;

use crate::manifests::Namespace;

/// Each set is ordered, so that a pool reads only what lies in its ranges: there may be one per host.
#[derive(Default)]
pub(super) struct Network {
    endpoints: BTreeSet<IpAddr>,
    /// These three are of the pools that share a network.
    servers: BTreeSet<IpAddr>,
    preallocated: BTreeSet<IpAddr>,
    held: BTreeSet<IpAddr>,
}

impl Network {
    pub(super) fn new(namespace: &Namespace) -> Self {
        let Namespace { clusters, metal3_clusters, hosts, pools, .. } = namespace;
        let endpoints = (clusters.iter().map(|it| &it.spec.control_plane_endpoint))
            .chain(metal3_clusters.iter().map(|it| &it.spec.control_plane_endpoint));
        let endpoints = endpoints.filter_map(|endpoint| wire::endpoint(endpoint.as_ref()));
        let left = hosts.iter().filter_map(|it| it.annotations().get(annotation::STILL_SERVING));
        let sharing = || pools.iter().filter(|pool| !pool.spec.separate_network);
        Self {
            endpoints: endpoints.chain(left.filter_map(|text| wire::address(text))).collect(),
            servers: sharing().flat_map(|it| wire::servers(it)).map(|(ip, _)| ip).collect(),
            preallocated: sharing()
                .flat_map(|it| wire::preallocations(it))
                .map(|it| it.1)
                .collect(),
            held: BTreeSet::new(),
        }
    }

    pub(super) fn hold(&mut self, pool: &IPPool, address: &str) {
        self.held.extend(wire::address(address).filter(|_| !pool.spec.separate_network));
    }

    /// The control-plane endpoints, gateways and DNS servers in a pool's ranges.
    pub(super) fn servers(&self, pool: &IPPool) -> Vec<IpAddr> {
        let shared = Some(&self.servers).filter(|_| !pool.spec.separate_network);
        shared.into_iter().chain([&self.endpoints]).flat_map(|it| within(pool, it)).collect()
    }

    /// What is held in its ranges, or preallocated by another pool alone.
    pub(super) fn taken(&self, pool: &IPPool) -> Vec<IpAddr> {
        if pool.spec.separate_network {
            return Vec::new();
        }
        let own: BTreeSet<_> = wire::preallocations(pool).map(|(_, ip)| ip).collect();
        let mut taken = within(pool, &self.preallocated);
        taken.retain(|ip| !own.contains(ip));
        taken.extend(within(pool, &self.held));
        taken
    }
}

fn within(pool: &IPPool, addresses: &BTreeSet<IpAddr>) -> Vec<IpAddr> {
    let extent = Extent::of(&wire::pool(pool).ranges);
    extent.runs().flat_map(|(first, last)| addresses.range(first..=last)).copied().collect()
}
