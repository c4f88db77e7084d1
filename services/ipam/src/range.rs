//! One range of a pool, and which of its addresses suit a host.

use ferrule_proto::ipam::v1::Lease;

use crate::address::{Address, Family, Span};

/// A range's addresses, with the settings that their leases get.
#[derive(Debug)]
pub struct Range<'a> {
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
