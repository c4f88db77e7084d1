//! Checks a lease against the IPPool's spec alone, without regard to who holds which address.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr},
};

use ferrule_api::{ipam::IPPool, names::annotation};
use ferrule_controller::Meta;
use ferrule_ipam::Extent;
use ferrule_proto::ipam::v1::{Lease, PoolRange};
use ferrule_wire::ipam::address as parse;

use crate::address::Claim;

pub const NO_PREFIX: &str = "with prefix length 0";

pub struct Bounds {
    ranges: Extent,
    /// Every address that is not in `spec.excluded`.
    allowed: Extent,
    preallocations: HashMap<String, IpAddr>,
    preallocated_to: HashMap<IpAddr, String>,
    gateways: Vec<IpAddr>,
    /// One or more addresses of each IP family that the pool has. Empty if only the provider knows
    /// the families.
    samples: Vec<IpAddr>,
}

impl Bounds {
    pub fn of(pool: &IPPool) -> Self {
        let entries = || ferrule_wire::ipam::preallocations(pool);
        let preallocations = entries().map(|(claim, ip)| (claim.to_owned(), ip)).collect();
        let preallocated_to = entries().map(|(claim, ip)| (ip, claim.to_owned())).collect();
        let pool = ferrule_wire::ipam::pool(pool);
        let all = ["0.0.0.0", "::"].map(|it| PoolRange { start: it.into(), ..<_>::default() });
        let allowed = Extent::of(&all).without(&pool.excluded);
        let ends = pool.ranges.iter().flat_map(|range| [&range.start, &range.end, &range.subnet]);
        let mut samples: Vec<_> = ends.filter_map(|text| parse(text.split('/').next()?)).collect();
        if samples.is_empty() {
            samples.extend(parse(&pool.gateway));
        }
        let gateways = pool.ranges.iter().map(|range| &range.gateway).chain([&pool.gateway]);
        let gateways = gateways.filter_map(|text| parse(text)).collect();
        let ranges = Extent::of(&pool.ranges);
        Self { ranges, allowed, preallocations, preallocated_to, gateways, samples }
    }

    /// Why no host could use the lease. A gateway from the pool's spec is trusted, even of the
    /// other IP family. An address outside the ranges is accepted, as a provider may have ranges of
    /// its own.
    pub fn fault(&self, ip: IpAddr, lease: &Lease) -> Option<&'static str> {
        let is_kin = |other: &IpAddr| other.is_ipv4() == ip.is_ipv4();
        let is_special = ip.is_unspecified()
            || ip.is_loopback()
            || ip.is_multicast()
            || ip == Ipv4Addr::BROADCAST;
        let gateway = parse(&lease.gateway);
        Some(if !self.samples.is_empty() && !self.samples.iter().any(is_kin) {
            "which is of the wrong family"
        } else if is_special {
            "which no host can have"
        } else if lease.prefix > if ip.is_ipv4() { 32 } else { 128 } {
            "with a prefix longer than itself"
        } else if gateway.is_none() && !lease.gateway.is_empty() {
            "with a gateway that is not an address"
        } else if gateway.is_some_and(|it| !is_kin(&it) && !self.gateways.contains(&it)) {
            "with a gateway of the wrong family"
        } else if lease.dns_servers.iter().any(|server| parse(server).is_none()) {
            "with a DNS server that is not an address"
        } else if lease.prefix == 0 {
            NO_PREFIX
        } else {
            return None;
        })
    }

    pub fn excludes(&self, ip: IpAddr) -> bool {
        !self.allowed.contains(ip)
    }

    pub fn preallocation(&self, claim: &Claim) -> Option<IpAddr> {
        self.preallocations.get(claim.name()).copied()
    }

    pub fn is_preallocated(&self, ip: IpAddr) -> bool {
        self.preallocated_to.contains_key(&ip)
    }

    /// Whether the claim asks for this specific address, by preallocation or by annotation.
    pub fn is_named(&self, claim: &Claim, ip: IpAddr) -> bool {
        let requested = claim.annotation(annotation::REQUESTED_ADDRESS).and_then(parse);
        [self.preallocation(claim), requested].contains(&Some(ip))
    }

    /// Why the pool would not give the address to the claim now, worded to complete "the address is
    /// …". The ranges are checked only if `is_ranged`.
    pub fn objection(&self, claim: &Claim, ip: IpAddr, is_ranged: bool) -> Option<String> {
        let own = self.preallocation(claim);
        if self.excludes(ip) {
            Some("in spec.excluded".into())
        } else if let Some(other) = self.preallocated_to.get(&ip).filter(|_| own != Some(ip)) {
            Some(format!("preallocated to {other}"))
        } else if let Some(own) = own.filter(|own| *own != ip) {
            Some(format!("not its preallocation, {own}"))
        } else {
            let is_outside = self.ranges.size() > 0 && !self.ranges.contains(ip);
            (is_ranged && is_outside).then(|| "outside spec.pools".into())
        }
    }
}

/// The special role that the lease's own settings give its address, such as gateway or broadcast.
/// Only a claim that asks for such an address may have it.
pub fn role(ip: IpAddr, lease: &Lease) -> Option<&'static str> {
    let (bits, width) = match ip {
        IpAddr::V4(ip) => (ip.to_bits().into(), 32_u32),
        IpAddr::V6(ip) => (ip.to_bits(), 128),
    };
    let host_bits = width.saturating_sub(lease.prefix);
    if parse(&lease.gateway) == Some(ip) {
        Some("which is its own gateway")
    } else if lease.dns_servers.iter().any(|server| parse(server) == Some(ip)) {
        Some("which is its own DNS server")
    } else if host_bits > 1 && bits.trailing_zeros() >= host_bits {
        Some("which is a network address")
    } else if host_bits > 1 && ip.is_ipv4() && bits.trailing_ones() >= host_bits {
        Some("which is a broadcast address")
    } else {
        None
    }
}

/// Why the pool's ranges are invalid whatever the provider. A missing prefix length counts only
/// with `lacks_prefix`, as a provider may supply one.
pub fn unusable(pool: &IPPool, lacks_prefix: bool) -> Option<String> {
    let all = ferrule_ipam::unusable(&ferrule_wire::ipam::pool(pool));
    let first = all.iter().find(|it| lacks_prefix || !it.lacks_prefix)?;
    Some(ferrule_wire::ipam::explain_invalid(&first.fault))
}
