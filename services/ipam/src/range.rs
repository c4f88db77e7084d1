//! One range of a pool, and which of its addresses suit a host.

use std::net::IpAddr;

use ferrule_proto::ipam::v1::{Lease, PoolRange};

use crate::address::{Address, Cidr, Family, Span};

/// A range's addresses, with the settings that their leases get.
#[derive(Debug)]
pub struct Range<'a> {
    /// Its place among the ranges that the user wrote.
    pub index: usize,
    pub text: &'a PoolRange,
    pub span: Span,
    /// At most the family's width.
    pub prefix: u8,
    pub gateway: &'a str,
    pub dns_servers: &'a [String],
}

impl Range<'_> {
    pub fn lease(&self, lease_key: &str, address: Address) -> Lease {
        Lease {
            lease_key: lease_key.to_owned(),
            address: address.to_string(),
            prefix: self.prefix.into(),
            gateway: self.gateway.to_owned(),
            dns_servers: self.dns_servers.to_vec(),
        }
    }

    /// The addresses that have the gateway on their subnet. `None` if the subnet has no say: the
    /// gateway is link-local or of the other family, or each address is a network to itself.
    pub fn gateway_network(&self) -> Option<Span> {
        let (gateway, family) = (Address::parse(self.gateway).ok()?, self.span.first().family());
        let is_link_local = match gateway.into() {
            IpAddr::V4(ip) => ip.is_link_local(),
            IpAddr::V6(ip) => ip.is_unicast_link_local(),
        };
        (gateway.family() == family && self.prefix < family.width() && !is_link_local)
            .then(|| Cidr { written: gateway, prefix: self.prefix }.span())
    }

    /// Ends a range that has only a start where its gateway's subnet does.
    pub fn bounded(self) -> Self {
        let is_open = self.text.end.is_empty() && self.text.subnet.is_empty();
        let network = self.gateway_network().filter(|it| is_open && it.contains(self.span.first()));
        Self { span: network.and_then(|it| it.shared(self.span)).unwrap_or(self.span), ..self }
    }

    pub fn is_host_address(&self, address: Address) -> bool {
        self.host_addresses(address.into()) == 1
    }

    /// How many addresses of `span` are neither a network nor an IPv4 broadcast address. The
    /// lease's prefix decides, as it is all that the host will know, so a range can cover many
    /// networks.
    pub fn host_addresses(&self, span: Span) -> u128 {
        let family = span.first().family();
        let mask = family.host_mask(self.prefix);
        // Networks of one or two addresses have neither (RFC 3021, RFC 6164).
        if mask <= 1 {
            return span.size();
        }
        let (first, last) = (span.first().bits(), span.last().bits());
        let network = |bits: u128| bits.checked_shr(mask.count_ones()).unwrap_or(0);
        let borders = network(last) - network(first);
        let networks = borders + u128::from(first & mask == 0);
        let broadcasts = match family {
            Family::V4 => borders + u128::from(last & mask == mask),
            Family::V6 => 0,
        };
        span.size() - networks - broadcasts
    }
}
