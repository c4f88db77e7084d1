//! A naive allocator that lists every address. It shares no code with the real one.

use std::{collections::BTreeSet, net::IpAddr};

use ferrule_proto::ipam::v1::{FailureReason, LeaseRequest, Pool, PoolRange};
use ipnet::IpNet;

pub struct Model<'a> {
    pool: &'a Pool,
    /// Every address that the pool could mean, lowest first.
    universe: &'a [IpAddr],
    in_use: BTreeSet<IpAddr>,
}

fn ip(text: &str) -> Option<IpAddr> {
    text.parse().ok()
}

fn covers(range: &PoolRange, address: IpAddr) -> bool {
    let subnet = range.subnet.parse::<IpNet>().ok();
    let (start, end) = (ip(&range.start), ip(&range.end));
    let begun = match (start, subnet) {
        (Some(start), Some(subnet)) if end.is_none() && !subnet.contains(&start) => false,
        (Some(start), _) => start.is_ipv4() == address.is_ipv4() && address >= start,
        (None, Some(subnet)) => address > subnet.addr(),
        (None, None) => false,
    };
    begun && end.is_none_or(|end| address <= end) && subnet.is_none_or(|net| net.contains(&address))
}

impl<'a> Model<'a> {
    pub fn new(pool: &'a Pool, universe: &'a [IpAddr], in_use: BTreeSet<IpAddr>) -> Self {
        Self { pool, universe, in_use }
    }

    /// The position of the range that an address belongs to.
    pub fn owner(&self, address: IpAddr) -> Option<usize> {
        self.pool.ranges.iter().position(|range| covers(range, address))
    }

    pub fn prefix(&self, address: IpAddr) -> u8 {
        let range = &self.pool.ranges[self.owner(address).unwrap()];
        let of_subnet = range.subnet.parse::<IpNet>().map_or(0, |net| net.prefix_len());
        let written = [range.prefix, self.pool.prefix].map(|prefix| u8::try_from(prefix).unwrap());
        written.into_iter().find(|&prefix| prefix != 0).unwrap_or(of_subnet)
    }

    fn is_excluded(&self, address: IpAddr) -> bool {
        address.is_unspecified()
            || self.pool.excluded.iter().any(|text| {
                match (text.parse::<IpNet>(), text.split_once('-')) {
                    (Ok(net), _) => net.contains(&address),
                    (_, Some((first, last))) => (ip(first)..=ip(last)).contains(&Some(address)),
                    _ => ip(text) == Some(address),
                }
            })
    }

    fn is_preallocated(&self, address: IpAddr) -> bool {
        self.pool.preallocations.values().any(|text| ip(text) == Some(address))
    }

    fn is_special(&self, address: IpAddr) -> bool {
        let net = IpNet::new(address, self.prefix(address)).unwrap();
        let is_edge = address == net.network() || (address.is_ipv4() && address == net.broadcast());
        let gateways = self.pool.ranges.iter().map(|r| &r.gateway).chain([&self.pool.gateway]);
        let mut servers = gateways.chain(&self.pool.dns_servers);
        (is_edge && net.max_prefix_len() - net.prefix_len() > 1)
            || servers.any(|server| ip(server) == Some(address))
    }

    fn in_ranges(&self) -> impl Iterator<Item = IpAddr> {
        self.universe.iter().copied().filter(|&address| self.owner(address).is_some())
    }

    /// What claims for any address could get, in the order of the sequential strategy.
    pub fn free(&self) -> Vec<IpAddr> {
        let is_barred = |a| self.is_excluded(a) || self.is_preallocated(a) || self.is_special(a);
        let mut free: Vec<_> =
            self.in_ranges().filter(|&a| !self.in_use.contains(&a) && !is_barred(a)).collect();
        free.sort_by_key(|&address| self.owner(address));
        free
    }

    pub fn used(&self) -> usize {
        let is_kept = |a| self.is_preallocated(a) && !self.is_excluded(a);
        let is_held = |a: IpAddr| self.in_use.contains(&a) && !a.is_unspecified();
        self.in_ranges().filter(|&address| is_held(address) || is_kept(address)).count()
    }

    /// Serves a claim for one particular address. `None` if any address will do.
    pub fn lease_named(&mut self, claim: &LeaseRequest) -> Option<Result<IpAddr, FailureReason>> {
        let own = self.pool.preallocations.get(&claim.claim_name).and_then(|text| ip(text));
        let requested = ip(&claim.requested_address);
        let address = own.or(requested)?;
        Some(if own.is_some() && requested.is_some() && own != requested {
            Err(FailureReason::PreallocationConflict)
        } else if self.owner(address).is_none() {
            Err(FailureReason::OutOfRange)
        } else if self.is_excluded(address) {
            Err(FailureReason::Excluded)
        } else if self.in_use.contains(&address) {
            Err(FailureReason::InUse)
        } else if own.is_none() && self.is_preallocated(address) {
            Err(FailureReason::Reserved)
        } else {
            self.in_use.insert(address);
            Ok(address)
        })
    }
}
