//! Runs of addresses.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ferrule_ipam::Extent;
use ferrule_proto::ipam::v1::{AddressRange, PoolRange};
use ipnet::IpNet;

/// One or more consecutive addresses of one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    first: IpAddr,
    last: IpAddr,
}

impl Span {
    pub fn new(first: IpAddr, last: IpAddr) -> Option<Self> {
        (first.is_ipv4() == last.is_ipv4() && first <= last).then_some(Self { first, last })
    }

    /// The addresses of a pool's range, as the built-in server reads it.
    pub fn of(range: &PoolRange) -> Option<Self> {
        let extent = Extent::of(std::slice::from_ref(range));
        let first = extent.first_shared(&extent)?.parse().ok()?;
        let more = extent.size().checked_sub(1)?;
        let last = match first {
            IpAddr::V4(ip) => {
                Ipv4Addr::from(ip.to_bits().checked_add(more.try_into().ok()?)?).into()
            }
            IpAddr::V6(ip) => Ipv6Addr::from(ip.to_bits().checked_add(more)?).into(),
        };
        Self::new(first, last)
    }

    pub fn first(self) -> IpAddr {
        self.first
    }

    pub fn last(self) -> IpAddr {
        self.last
    }

    pub fn covers(self, other: Self) -> bool {
        self.first <= other.first && other.last <= self.last
    }

    /// The addresses that are in both.
    pub fn within(self, other: Self) -> Option<Self> {
        Self::new(self.first.max(other.first), self.last.min(other.last))
    }

    /// The smallest network that covers it.
    pub fn network(self) -> IpNet {
        let mut network = IpNet::from(self.first);
        while let Some(wider) = network.supernet().filter(|_| !network.contains(&self.last)) {
            network = wider;
        }
        network
    }
}

impl From<IpAddr> for Span {
    fn from(address: IpAddr) -> Self {
        Self { first: address, last: address }
    }
}

impl From<IpNet> for Span {
    fn from(network: IpNet) -> Self {
        Self { first: network.network(), last: network.broadcast() }
    }
}

impl From<Span> for AddressRange {
    fn from(span: Span) -> Self {
        Self { first: span.first.to_string(), last: span.last.to_string() }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.first, self.last)
    }
}
