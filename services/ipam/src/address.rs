//! Addresses as numbers, and runs of them.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    /// The bits in an address.
    pub fn width(self) -> u8 {
        match self {
            Self::V4 => 32,
            Self::V6 => 128,
        }
    }

    /// The bits that vary within a network of this prefix length.
    pub fn host_mask(self, prefix: u8) -> u128 {
        (u128::MAX >> (128 - self.width())).checked_shr(prefix.into()).unwrap_or(0)
    }

    pub fn last(self) -> Address {
        Address { family: self, bits: self.host_mask(0) }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V4 => "IPv4",
            Self::V6 => "IPv6",
        })
    }
}

/// An address. All of IPv4 sorts before IPv6, and arithmetic never crosses between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    family: Family,
    bits: u128,
}

impl Address {
    /// Reads an address. `::ffff:192.0.2.1` is read as `192.0.2.1`, since a host would use it so.
    pub fn parse(text: &str) -> Result<Self, String> {
        match text.parse::<IpAddr>() {
            Ok(ip) => Ok(ip.to_canonical().into()),
            Err(_) => Err(format!("{} is not a valid IP address", quote(text))),
        }
    }

    pub fn family(self) -> Family {
        self.family
    }

    pub fn bits(self) -> u128 {
        self.bits
    }

    pub fn next(self) -> Option<Self> {
        (self != self.family.last()).then(|| Self { bits: self.bits + 1, ..self })
    }

    pub fn previous(self) -> Option<Self> {
        Some(Self { bits: self.bits.checked_sub(1)?, ..self })
    }
}

impl From<IpAddr> for Address {
    fn from(ip: IpAddr) -> Self {
        match ip {
            IpAddr::V4(ip) => Self { family: Family::V4, bits: ip.to_bits().into() },
            IpAddr::V6(ip) => Self { family: Family::V6, bits: ip.to_bits() },
        }
    }
}

impl From<Address> for IpAddr {
    fn from(address: Address) -> Self {
        match (address.family, u32::try_from(address.bits)) {
            (Family::V4, Ok(bits)) => Ipv4Addr::from_bits(bits).into(),
            _ => Ipv6Addr::from_bits(address.bits).into(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        IpAddr::from(*self).fmt(f)
    }
}

/// One or more consecutive addresses of one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    first: Address,
    last: Address,
}

impl Span {
    /// What looks like addresses but is never one that a host can have: `0.0.0.0`, `::`, and
    /// `::ffff:0:0/96`, where IPv6 spells the IPv4 addresses a second time. Without these, the
    /// number of all addresses fits in a `u128`.
    pub const NOT_ADDRESSES: [Self; 3] = [
        Self::from_bits(Family::V4, 0, 0),
        Self::from_bits(Family::V6, 0, 0),
        Self::from_bits(Family::V6, 0xffff_0000_0000, 0xffff_ffff_ffff),
    ];

    const fn from_bits(family: Family, first: u128, last: u128) -> Self {
        Self { first: Address { family, bits: first }, last: Address { family, bits: last } }
    }

    /// The addresses from `first` to `last`, if there are any.
    pub fn new(first: Address, last: Address) -> Option<Self> {
        (first.family == last.family && first <= last).then_some(Self { first, last })
    }

    /// As [`Span::new`], for bounds that someone wrote.
    pub fn checked(first: Address, last: Address) -> Result<Self, String> {
        Self::new(first, last).ok_or_else(|| {
            if first.family == last.family {
                format!("end IP {last} is before start IP {first}")
            } else {
                format!("end IP {last} is {} but start IP {first} is {}", last.family, first.family)
            }
        })
    }

    /// Reads an address, a range `first-last`, or a CIDR.
    pub fn parse(text: &str) -> Result<Self, String> {
        if let Some((first, last)) = text.split_once('-') {
            Self::checked(Address::parse(first.trim())?, Address::parse(last.trim())?)
        } else if text.contains('/') {
            Cidr::parse(text).map(Cidr::span)
        } else {
            Address::parse(text).map(Self::from)
        }
    }

    pub fn first(self) -> Address {
        self.first
    }

    pub fn last(self) -> Address {
        self.last
    }

    pub fn contains(self, address: Address) -> bool {
        self.first <= address && address <= self.last
    }

    /// The addresses that are in both.
    pub fn shared(self, other: Self) -> Option<Self> {
        Self::new(self.first.max(other.first), self.last.min(other.last))
    }

    /// How many addresses. Exact for every span but the whole of IPv6, which is one more.
    pub fn size(self) -> u128 {
        (self.last.bits - self.first.bits).saturating_add(1)
    }

    /// The span from its `offset`-th address on, counting round if the span is shorter.
    pub fn skip_wrapping(self, offset: u128) -> Self {
        Self::from_bits(self.first.family, self.first.bits + offset % self.size(), self.last.bits)
    }
}

impl From<Address> for Span {
    fn from(address: Address) -> Self {
        Self { first: address, last: address }
    }
}

/// A network, and the address that it was written with, which need not be its first.
#[derive(Clone, Copy, Debug)]
pub struct Cidr {
    pub written: Address,
    pub prefix: u8,
}

impl Cidr {
    pub fn parse(text: &str) -> Result<Self, String> {
        let invalid = || format!("{} is not a valid CIDR", quote(text));
        let net: IpNet = text.parse().map_err(|_| invalid())?;
        // `ipnet` alone reads 010.0.0.0 as ten, where other programs read eight.
        let address = text.split_once('/').and_then(|(address, _)| Address::parse(address).ok());
        let written = address.ok_or_else(invalid)?;
        let host_bits = net.max_prefix_len() - net.prefix_len();
        let prefix = written.family.width().checked_sub(host_bits).ok_or_else(invalid)?;
        Ok(Self { written, prefix })
    }

    pub fn span(self) -> Span {
        let Address { family, bits } = self.written;
        let mask = family.host_mask(self.prefix);
        Span::from_bits(family, bits & !mask, bits | mask)
    }
}

/// Someone's text for a message, cut short if it is far longer than any address.
pub fn quote(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(100)];
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
