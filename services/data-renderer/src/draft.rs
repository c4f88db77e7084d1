//! A document with gaps where leases go.
//!
//! Both calls start from the same drafts. Requirements lists their gaps and Render fills them, so
//! the two cannot disagree about which pools are used.

use std::{borrow::Cow, collections::BTreeMap};

use ferrule_proto::renderer::v1::Lease;

use crate::{
    address::{Family, parse_ip, with_prefix},
    finding::Findings,
    pool::{Mention, Pools},
    yaml::Node,
};

pub(crate) type Fields<'a> = BTreeMap<Cow<'a, str>, Draft<'a>>;

#[derive(Debug)]
pub(crate) enum Draft<'a> {
    Known(Node<'a>),
    List(Vec<Draft<'a>>),
    Map(Fields<'a>),
    Gap(Mention<'a>, Part<'a>),
}

/// What a gap takes from its lease.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part<'a> {
    /// The address, which must be of the family if one is given.
    Address(Option<Family>),
    Netmask,
    Prefix,
    /// The gateway, or "" if there is none.
    Gateway,
    /// The gateway, which must exist and be of this family.
    NextHop(Family),
    /// The DNS servers, joined by commas.
    DnsText,
    /// These DNS servers and then the lease's, as a list of services.
    DnsServices(&'a [String]),
}

impl<'a> Draft<'a> {
    pub(crate) fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Known(Node::text(text))
    }

    pub(crate) fn note_pools(&self, pools: &mut Pools<'a>, found: &mut Findings) {
        match self {
            Self::Known(_) => {}
            Self::List(items) => items.iter().for_each(|item| item.note_pools(pools, found)),
            Self::Map(fields) => fields.values().for_each(|field| field.note_pools(pools, found)),
            Self::Gap(mention, part) => pools.add(mention, matches!(part, Part::Address(_)), found),
        }
    }

    /// Fills every gap. One that cannot be filled is noted as a fault and left null.
    pub(crate) fn fill(
        self,
        pools: &Pools<'a>,
        leases: &Leases<'a>,
        found: &mut Findings,
    ) -> Node<'a> {
        match self {
            Self::Known(node) => node,
            Self::List(items) => {
                Node::List(items.into_iter().map(|item| item.fill(pools, leases, found)).collect())
            }
            Self::Map(fields) => Node::Map(
                fields.into_iter().map(|(key, v)| (key, v.fill(pools, leases, found))).collect(),
            ),
            Self::Gap(mention, part) => {
                let about =
                    |what: &str| mention.at.says(format_args!("pool {}: {what}", mention.name));
                let Some(lease) = leases.get(&(mention.name, pools.slot_for(&mention))) else {
                    found.fault(about("no lease was given"));
                    return Node::Null;
                };
                if matches!(part, Part::Netmask) && lease.prefix == 0 {
                    found.warn(about("the prefix length is 0, so no traffic goes to a gateway"));
                }
                found.check(part.of(lease).map_err(|why| about(&why))).unwrap_or(Node::Null)
            }
        }
    }
}

/// Leases by pool name and slot.
pub(crate) type Leases<'a> = BTreeMap<(&'a str, &'a str), &'a Lease>;

impl<'a> Part<'a> {
    /// Any IPAM provider may have written the lease, so what is read from it is checked.
    fn of(self, lease: &'a Lease) -> Result<Node<'a>, String> {
        let network = || with_prefix(parse_ip(&lease.address)?, lease.prefix.into());
        let dns = || lease.dns_servers.iter().try_for_each(|server| parse_ip(server).map(drop));
        Ok(match self {
            Self::Address(family) => {
                family.map_or_else(|| parse_ip(&lease.address), |f| f.parse(&lease.address))?;
                Node::text(&lease.address)
            }
            Self::Netmask => Node::text(network()?.netmask().to_string()),
            Self::Prefix => Node::text(network()?.prefix_len().to_string()),
            Self::Gateway => Node::text(&lease.gateway),
            Self::NextHop(_) if lease.gateway.is_empty() => {
                return Err(format!(
                    "no gateway is set for {}, and a route needs one",
                    lease.address
                ));
            }
            Self::NextHop(family) => {
                family.parse(&lease.gateway).map_err(|why| format!("gateway {why}"))?;
                Node::text(&lease.gateway)
            }
            Self::DnsText => Node::text(lease.dns_servers.join(",")),
            Self::DnsServices(first) => {
                dns().map_err(|why| format!("DNS server {why}"))?;
                dns_services(first.iter().chain(&lease.dns_servers))
            }
        })
    }
}

pub(crate) fn dns_services<'a>(servers: impl IntoIterator<Item = &'a String>) -> Node<'a> {
    let service = |address: &'a String| {
        Node::Map(
            [("type".into(), Node::text("dns")), ("address".into(), Node::text(address))].into(),
        )
    };
    Node::List(servers.into_iter().map(service).collect())
}

/// The fields whose values are there. One that is not has had its fault noted already.
pub(crate) fn fields<'a>(
    entries: impl IntoIterator<Item = (&'static str, Option<Draft<'a>>)>,
) -> Fields<'a> {
    entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
}
