//! What admission asks of a pool, answered by the parser that allocation uses.

use std::net::IpAddr;

use ferrule_proto::ipam::v1::{self as proto, InvalidPool, PoolRange};

use crate::{
    address::{Address, Span},
    pool::Pool,
    set::AddressSet,
};

/// What cannot be read in a pool. Unlike a call, it goes on after the first fault: each range,
/// exclusion and preallocation is judged by itself.
pub fn faults(pool: &proto::Pool) -> Vec<InvalidPool> {
    let blank = proto::Pool::default;
    let fault = |part: proto::Pool| Pool::parse(&part).err();
    let at = |index: usize, fault: InvalidPool| InvalidPool {
        field: fault.field.replacen("[0]", &format!("[{index}]"), 1),
        ..fault
    };
    let settings = [
        proto::Pool { prefix: pool.prefix, ..blank() },
        proto::Pool { gateway: pool.gateway.clone(), ..blank() },
        proto::Pool { dns_servers: pool.dns_servers.clone(), ..blank() },
    ];
    let mut faults: Vec<_> = settings.into_iter().filter_map(fault).collect();
    for (index, range) in pool.ranges.iter().enumerate() {
        let part = proto::Pool { strategy: pool.strategy, ranges: vec![range.clone()], ..blank() };
        faults.extend(fault(part).map(|fault| at(index, fault)));
    }
    for (index, text) in pool.excluded.iter().enumerate() {
        let part = proto::Pool { excluded: vec![text.clone()], ..blank() };
        faults.extend(fault(part).map(|fault| at(index, fault)));
    }
    for entry in pool.preallocations.clone() {
        faults.extend(fault(proto::Pool { preallocations: [entry].into(), ..blank() }));
    }
    // Some faults lie between the parts, such as a prefix that is too long for a range's family.
    faults.extend(Pool::parse(pool).err().filter(|whole| !faults.contains(whole)));
    faults.dedup();
    faults
}

/// The addresses that ranges cover.
#[derive(Clone, Debug)]
pub struct Extent(AddressSet);

impl Extent {
    /// A range whose bounds are invalid covers nothing.
    pub fn of(ranges: &[PoolRange]) -> Self {
        let span = |range: &PoolRange| {
            let PoolRange { start, end, subnet, .. } = range.clone();
            let bounds = PoolRange { start, end, subnet, ..PoolRange::default() };
            let alone = proto::Pool { ranges: vec![bounds], ..proto::Pool::default() };
            Some(Pool::parse(&alone).ok()?.ranges.first()?.span)
        };
        Self(ranges.iter().filter_map(span).collect())
    }

    /// What is left after a pool's exclusions.
    #[must_use]
    pub fn without(self, excluded: &[String]) -> Self {
        let excluded: AddressSet = excluded.iter().flat_map(|text| Span::parse(text)).collect();
        Self(self.0.spans().flat_map(|span| excluded.gaps(span)).collect())
    }

    /// Whether it covers `address`.
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.contains(Address::from(address.to_canonical()))
    }

    /// The first and last address of each run that it covers, lowest first.
    pub fn runs(&self) -> impl Iterator<Item = (IpAddr, IpAddr)> {
        self.0.spans().map(|span| (span.first().into(), span.last().into()))
    }

    /// How many addresses it covers, up to `u128::MAX`.
    pub fn size(&self) -> u128 {
        self.0.spans().map(Span::size).fold(0, u128::saturating_add)
    }

    /// The lowest address that both cover.
    pub fn first_shared(&self, other: &Self) -> Option<String> {
        let shared = self.0.spans().find_map(|span| match other.0.first_gap(span) {
            Some(gap) if gap.first() == span.first() => {
                gap.last().next().filter(|&after| span.contains(after))
            }
            _ => Some(span.first()),
        });
        shared.map(|address| address.to_string())
    }
}
