//! Finds the objects whose addresses are near a pool's, without scanning the namespace.
//!
//! Each object is indexed by the blocks of its addresses: a /24 in IPv4, or a /64 in IPv6.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use ferrule_api::{
    Endpoint,
    bmo::BareMetalHost,
    capi::{self, Cluster},
    ipam::{self, IPPool},
    names::annotation,
    v1beta2::Metal3Cluster,
};
use ferrule_controller::{Cache, Cached, Index, Meta, View};
use ferrule_ipam::Extent;
use ferrule_wire::ipam as wire;

use crate::{inventory::Inventory, linked::Linked};

const BLOCK: Index = Index("block");
/// The index value that every object with an address has.
const ANY: &str = "";
/// The index value of pools that have more than `MAX_BLOCKS` blocks.
const WIDE: &str = "wide";
const MAX_BLOCKS: usize = 1024;

/// Whether the block is IPv6, and its network bits.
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

/// The blocks in which a pool may overlap other objects.
pub enum Reach {
    Blocks(BTreeSet<Block>),
    Everywhere,
}

impl Reach {
    /// The blocks of a pool's ranges and of `addresses`.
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

    /// The objects with an address in these blocks. One in several blocks may appear more than
    /// once.
    pub fn find<K: Cached>(&self, view: View<'_>) -> Vec<Arc<K>> {
        match self {
            Self::Blocks(all) => all.iter().flat_map(|&it| view.find(BLOCK, &value(it))).collect(),
            Self::Everywhere => view.find(BLOCK, ANY),
        }
    }

    /// The control-plane endpoints in these blocks, each with the object that has it, and with its
    /// namespace if that is a tenant.
    pub fn endpoints(
        &self,
        view: View<'_>,
        linked: &Linked,
    ) -> Vec<(IpAddr, String, Option<String>)> {
        let own = self.of_clusters(view).chain(self.of_old_systems(view));
        let tenants = linked.tenants.iter().flat_map(|tenant| {
            self.of_clusters(view.within(tenant)).map(|(ip, _)| (ip, Some(tenant.clone())))
        });
        let owners = linked.owners.iter().flat_map(|it| self.of_old_systems(view.within(it)));
        let theirs = tenants.chain(owners.map(|(ip, _)| (ip, None)));
        (own.map(|(ip, owner)| (ip, owner, None)))
            .chain(theirs.map(|(ip, tenant)| (ip, "another namespace".to_owned(), tenant)))
            .collect()
    }

    fn of_clusters(&self, view: View<'_>) -> impl Iterator<Item = (IpAddr, String)> + use<> {
        fn entry(kind: &str, name: &str, endpoint: Option<&Endpoint>) -> Option<(IpAddr, String)> {
            Some((wire::endpoint(endpoint)?, format!("{kind} {name}")))
        }
        let own = (self.find::<Metal3Cluster>(view).into_iter()).filter_map(|it| {
            entry("Metal3Cluster", it.name(), it.spec.control_plane_endpoint.as_ref())
        });
        let theirs = (self.find::<Cluster>(view).into_iter())
            .filter_map(|it| entry("Cluster", it.name(), it.spec.control_plane_endpoint.as_ref()));
        own.chain(theirs)
    }

    fn of_old_systems(&self, view: View<'_>) -> impl Iterator<Item = (IpAddr, String)> + use<> {
        self.find::<BareMetalHost>(view).into_iter().filter_map(|it| {
            Some((still_serving(&it)?, format!("the old system of host {}", it.name())))
        })
    }

    /// The other pools in these blocks that share `pool`'s network, sorted by name.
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

/// Registers the kinds that have addresses, each indexed by block.
pub fn register(cache: &mut Cache) {
    cache.register::<IPPool>().index_each(BLOCK, of_pool);
    cache
        .register::<ipam::IPAddress>()
        .index_each(BLOCK, |it| of_ip(wire::address(&it.spec.address)));
    cache.register::<capi::IPAddress>().index_each(BLOCK, |it| {
        of_ip(wire::address(&it.spec.address).filter(|_| it.spec.pool_ref.is_ip_pool()))
    });
    cache
        .register::<Cluster>()
        .index_each(BLOCK, |it| of_ip(wire::endpoint(it.spec.control_plane_endpoint.as_ref())));
    cache
        .register::<Metal3Cluster>()
        .index_each(BLOCK, |it| of_ip(wire::endpoint(it.spec.control_plane_endpoint.as_ref())));
    cache.register::<BareMetalHost>().index_each(BLOCK, |host| of_ip(still_serving(host)));
}

/// The control-plane endpoint that a deprovisioned host's old system may still announce.
fn still_serving(host: &BareMetalHost) -> Option<IpAddr> {
    wire::address(host.annotation(annotation::STILL_SERVING)?)
}

fn entries(values: impl IntoIterator<Item = String>) -> Vec<String> {
    values.into_iter().chain([ANY.into()]).collect()
}

fn of_ip(ip: Option<IpAddr>) -> Vec<String> {
    ip.map(|ip| entries([value(block(ip))])).unwrap_or_default()
}

fn of_pool(pool: &IPPool) -> Vec<String> {
    let listed = [Inventory::held(pool).unwrap_or_default(), Inventory::awaited(pool)];
    let addresses = (listed.iter().flat_map(|it| it.addresses.keys().copied()))
        .chain(wire::servers(pool).map(|(ip, _)| ip))
        .chain(wire::preallocations(pool).map(|(_, ip)| ip));
    match Reach::of(pool, addresses) {
        Reach::Blocks(blocks) => entries(blocks.into_iter().map(value)),
        Reach::Everywhere => entries([WIDE.into()]),
    }
}
