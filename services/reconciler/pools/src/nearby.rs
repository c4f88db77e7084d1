//! Finds the objects that have to do with some addresses, without a scan of the namespace.
//!
//! Each is indexed by the blocks of its addresses: a /24 of IPv4, or a /64 of IPv6.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use ferrule_api::{
    Endpoint, bmo::BareMetalHost, capi::Cluster, ipam::IPPool, v1beta2::Metal3Cluster,
};
use ferrule_ipam::Extent;
use ferrule_wire::ipam as wire;

use super::inventory::Inventory;
use crate::{
    cache::{View, Watched},
    engine::Index,
    host::still_running,
    index,
    meta::Meta,
};

const BLOCK: Index = Index("block");
/// Under this value is whatever has an address.
const ANY: &str = "";
/// Under this value are the pools that have too many blocks to list.
const WIDE: &str = "wide";
const MAX_BLOCKS: usize = 1024;

/// Whether it is of IPv6, and its network's bits.
type Block = (bool, u64);

fn block(ip: IpAddr) -> Block {
    match ip {
        IpAddr::V4(ip) => (false, u64::from(ip.to_bits() >> 8)),
        IpAddr::V6(ip) => (true, (ip.to_bits() >> 64) as u64),
    }
}

fn value((is_v6, bits): Block) -> String {
    format!("{}:{bits:x}", if is_v6 { 6 } else { 4 })
}

/// The blocks in which a pool may meet others.
pub enum Reach {
    Blocks(BTreeSet<Block>),
    Everywhere,
}

impl Reach {
    /// A pool's ranges, and further addresses.
    pub fn of(pool: &IPPool, addresses: impl IntoIterator<Item = IpAddr>) -> Self {
        let (extent, mut blocks) = (extent(pool), BTreeSet::new());
        let ranges = extent.runs().flat_map(|(first, last)| {
            let ((is_v6, first), (_, last)) = (block(first), block(last));
            (first..=last).map(move |bits| (is_v6, bits))
        });
        for block in ranges.chain(addresses.into_iter().map(block)) {
            if blocks.insert(block) && blocks.len() > MAX_BLOCKS {
                return Self::Everywhere;
            }
        }
        Self::Blocks(blocks)
    }

    /// The objects with an address in reach. One with several may come more than once.
    pub fn find<K: Watched>(&self, view: View<'_>) -> Vec<Arc<K>> {
        match self {
            Self::Blocks(all) => all.iter().flat_map(|&it| view.find(BLOCK, &value(it))).collect(),
            Self::Everywhere => view.find(BLOCK, ANY),
        }
    }

    /// The control-plane endpoints in reach, each with the object that has it.
    pub fn endpoints(&self, view: View<'_>) -> Vec<(IpAddr, String)> {
        let entry = |kind, name: &str, endpoint: &Option<Endpoint>| {
            Some((wire::endpoint(endpoint.as_ref())?, format!("{kind} {name}")))
        };
        let own = (self.find::<Metal3Cluster>(view).into_iter())
            .filter_map(|it| entry("Metal3Cluster", it.name(), &it.spec.control_plane_endpoint));
        let theirs = (self.find::<Cluster>(view).into_iter())
            .filter_map(|it| entry("Cluster", it.name(), &it.spec.control_plane_endpoint));
        let left = self.find::<BareMetalHost>(view).into_iter().filter_map(|it| {
            Some((still_running::endpoint(&it)?, format!("the old system of host {}", it.name())))
        });
        own.chain(theirs).chain(left).collect()
    }

    /// The other pools in reach that are on `pool`'s network, by name.
    pub fn neighbours(&self, view: View<'_>, pool: &IPPool) -> Vec<Arc<IPPool>> {
        let mut all = [self.find::<IPPool>(view), view.find(BLOCK, WIDE)].concat();
        all.retain(|it| it.name() != pool.name() && it.spec.shares_network_with(&pool.spec));
        all.sort_by(|a, b| a.name().cmp(b.name()));
        all.dedup_by(|a, b| a.name() == b.name());
        all
    }
}

/// The addresses that a pool's ranges cover.
pub fn extent(pool: &IPPool) -> Extent {
    Extent::of(&wire::pool(pool).ranges)
}

fn entries(values: impl IntoIterator<Item = String>) -> Vec<(Index, String)> {
    values.into_iter().chain([ANY.into()]).map(|value| (BLOCK, value)).collect()
}

/// The index entries of an IPPool's IPAddress.
pub fn of_address(pool: &str, text: &str) -> Vec<(Index, String)> {
    [vec![(index::POOL, pool.to_owned())], of_ip(wire::address(text))].concat()
}

/// The index entries of a Cluster or a Metal3Cluster.
pub fn of_endpoint(endpoint: Option<&Endpoint>) -> Vec<(Index, String)> {
    of_ip(wire::endpoint(endpoint))
}

/// The index entries of whatever has this one address.
pub fn of_ip(ip: Option<IpAddr>) -> Vec<(Index, String)> {
    ip.map(|ip| entries([value(block(ip))])).unwrap_or_default()
}

/// The index entries of an IPPool.
pub fn of_pool(pool: &IPPool) -> Vec<(Index, String)> {
    let listed = [Inventory::held(pool).unwrap_or_default(), Inventory::awaited(pool)];
    let addresses = (listed.iter().flat_map(|it| it.addresses.keys().copied()))
        .chain(wire::servers(pool).map(|(ip, _)| ip))
        .chain(wire::preallocations(pool).map(|(_, ip)| ip));
    match Reach::of(pool, addresses) {
        Reach::Blocks(blocks) => entries(blocks.into_iter().map(value)),
        Reach::Everywhere => entries([WIDE.into()]),
    }
}
