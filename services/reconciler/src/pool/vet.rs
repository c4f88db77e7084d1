//! What a pool's own text says of a lease, whoever holds which address.

use std::net::{IpAddr, Ipv4Addr};

use ferrule_api::ipam::IPPool;
use ferrule_ipam::Extent;
use ferrule_proto::ipam::v1::{Lease, PoolRange};

use crate::address::parse;

pub struct Bounds {
    ranges: Extent,
    excluded: Vec<String>,
    gateways: Vec<IpAddr>,
    /// An address of each family that the pool has. Empty if only its provider knows.
    samples: Vec<IpAddr>,
}

impl Bounds {
    pub fn of(pool: &IPPool) -> Self {
        let pool = ferrule_wire::ipam::pool(pool);
        let ends = pool.ranges.iter().flat_map(|range| [&range.start, &range.end, &range.subnet]);
        let mut samples: Vec<_> = ends.filter_map(|text| parse(text.split('/').next()?)).collect();
        if samples.is_empty() {
            samples.extend(parse(&pool.gateway));
        }
        let gateways = pool.ranges.iter().map(|range| &range.gateway).chain([&pool.gateway]);
        let gateways = gateways.filter_map(|text| parse(text)).collect();
        Self { ranges: Extent::of(&pool.ranges), excluded: pool.excluded, gateways, samples }
    }

    /// Why no host could use the lease. What the user wrote in the pool is taken as meant. An address
    /// may be outside the ranges, as a provider may have its own.
    pub fn fault(&self, ip: IpAddr, lease: &Lease) -> Option<&'static str> {
        let is_kin = |other: &IpAddr| other.is_ipv4() == ip.is_ipv4();
        let is_special = ip.is_unspecified()
            || ip.is_loopback()
            || ip.is_multicast()
            || ip == Ipv4Addr::BROADCAST;
        let gateway = parse(&lease.gateway);
        Some(if !self.samples.is_empty() && !self.samples.iter().any(is_kin) {
            "which is of the wrong family"
        } else if is_special && !self.ranges.contains(ip) {
            "which no host can have"
        } else if lease.prefix > if ip.is_ipv4() { 32 } else { 128 } {
            "with a prefix longer than itself"
        } else if gateway.is_none() && !lease.gateway.is_empty() {
            "with a gateway that is not an address"
        } else if gateway.is_some_and(|it| !is_kin(&it) && !self.gateways.contains(&it)) {
            "with a gateway of the wrong family"
        } else if lease.dns_servers.iter().any(|server| parse(server).is_none()) {
            "with a DNS server that is not an address"
        } else {
            return None;
        })
    }

    pub fn excludes(&self, ip: IpAddr) -> bool {
        let alone = || PoolRange { start: ip.to_string(), end: ip.to_string(), ..<_>::default() };
        !self.excluded.is_empty() && !Extent::of(&[alone()]).without(&self.excluded).contains(ip)
    }
}
