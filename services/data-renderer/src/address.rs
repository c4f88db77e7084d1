//! IP and MAC addresses as cloud-init wants them.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
};

use ipnet::IpNet;

use crate::finding::shown;

/// The IP version of a network, which its address, routes and gateways must share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    V4,
    V6,
}

impl Family {
    /// Parses an address of this family.
    pub(crate) fn parse(self, text: &str) -> Result<IpAddr, String> {
        match (self, parse_ip(text)?) {
            (Self::V4, ip @ IpAddr::V4(_)) | (Self::V6, ip @ IpAddr::V6(_)) => Ok(ip),
            _ => Err(format!("{text} is not an {self} address")),
        }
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

pub(crate) fn parse_ip(text: &str) -> Result<IpAddr, String> {
    text.parse().map_err(|_| format!("\"{}\" is not an IP address", shown(text)))
}

pub(crate) fn with_prefix(ip: IpAddr, prefix: i64) -> Result<IpNet, String> {
    u8::try_from(prefix)
        .ok()
        .and_then(|length| IpNet::new(ip, length).ok())
        .ok_or_else(|| format!("{prefix} is not a prefix length for {ip}"))
}

/// Whether the address can be that of one machine on a network.
pub(crate) fn is_unicast(ip: IpAddr) -> bool {
    !(ip.is_multicast() || ip.is_loopback() || ip.is_unspecified() || ip == Ipv4Addr::BROADCAST)
}

/// Whether `ip` is the address that reaches all of `subnet`. IPv6, a /31 and a /32 have none.
pub(crate) fn is_broadcast(ip: IpAddr, subnet: IpNet) -> bool {
    ip.is_ipv4() && subnet.prefix_len() < 31 && ip == subnet.broadcast()
}

/// Whether the kernel lets a device have this address, which is in the form of [`parse_mac`].
pub(crate) fn is_unicast_mac(mac: &str) -> bool {
    let first = mac.get(..2).and_then(|pair| u8::from_str_radix(pair, 16).ok());
    first.is_some_and(|first| first & 1 == 0) && mac != "00:00:00:00:00:00"
}

/// Joins six hex pairs with colons, keeping their case. cloud-init never matches dashes.
pub(crate) fn parse_mac(text: &str) -> Result<String, String> {
    let is_pair = |part: &str| part.len() == 2 && part.bytes().all(|b| b.is_ascii_hexdigit());
    let mac = text.replace('-', ":");
    if mac.split(':').count() == 6 && mac.split(':').all(is_pair) {
        Ok(mac)
    } else {
        Err(format!("bad MAC address: {}; expected six hex pairs joined by : or -", shown(text)))
    }
}
