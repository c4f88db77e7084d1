//! From a pool's text to its addresses.

use std::collections::BTreeMap;

use ferrule_proto::ipam::v1::{self as proto, InvalidPool, PoolRange, Strategy};

use crate::{
    address::{Address, Cidr, Family, Span, quote},
    range::Range,
    set::AddressSet,
};

/// A pool whose text is valid.
#[derive(Debug)]
pub struct Pool<'a> {
    /// The ranges that have addresses. Where they overlap, an address belongs to the first.
    pub ranges: Vec<Range<'a>>,
    pub random: bool,
    /// Never leased, even by name.
    pub excluded: AddressSet,
    pub preallocations: BTreeMap<&'a str, Address>,
    /// Gateways and DNS servers, which are leased only by name.
    servers: Vec<Address>,
}

impl<'a> Pool<'a> {
    pub fn parse(pool: &'a proto::Pool) -> Result<Self, InvalidPool> {
        let random = match Strategy::try_from(pool.strategy) {
            Ok(strategy) => strategy == Strategy::Random,
            Err(_) => return Err(invalid("strategy", "is not known to this server")),
        };
        let mut servers = check_settings(pool.prefix, &pool.gateway, &pool.dns_servers)?;

        let mut bounded = Vec::new();
        for (index, text) in pool.ranges.iter().enumerate() {
            let own = check_settings(text.prefix, &text.gateway, &text.dns_servers);
            servers.extend(own.map_err(in_range(index))?);
            let bounds = Bounds::parse(text, random).map_err(in_range(index))?;
            bounded.extend(bounds.map(|bounds| (index, text, bounds)));
        }
        let has = |family| bounded.iter().any(|(.., bounds)| bounds.family() == family);
        let mixed = has(Family::V4) && has(Family::V6);
        let ranges = bounded.iter().map(|(index, text, bounds)| {
            let range = Range {
                index: *index,
                text,
                span: bounds.span,
                prefix: prefix(pool, *index, text, bounds, mixed)?,
                gateway: gateway(pool, text, bounds.family(), mixed),
                dns_servers: match text.dns_servers.as_slice() {
                    [] => &pool.dns_servers,
                    own => own,
                },
            };
            Ok(range.bounded())
        });
        let ranges = ranges.collect::<Result<_, _>>()?;

        let mut excluded = AddressSet::from_iter(Span::NOT_ADDRESSES);
        for (index, text) in pool.excluded.iter().enumerate() {
            excluded
                .insert(Span::parse(text).map_err(|e| invalid(format!("excluded[{index}]"), e))?);
        }
        let mut preallocations = BTreeMap::new();
        for (claim, text) in &pool.preallocations {
            let blame = |e| invalid(format!("preallocations[{}]", quote(claim)), e);
            preallocations.insert(claim.as_str(), Address::parse(text).map_err(blame)?);
        }
        Ok(Self { ranges, random, excluded, preallocations, servers })
    }

    /// What a claim for any address cannot get, apart from network and broadcast addresses, of
    /// which there can be too many to list.
    pub fn unavailable(&self, in_use: AddressSet) -> AddressSet {
        let mut set = in_use;
        set.extend(self.excluded.spans());
        set.extend(self.preallocations.values().chain(&self.servers).copied());
        set
    }
}

/// Where a range starts and ends.
struct Bounds {
    span: Span,
    subnet: Option<Cidr>,
}

impl Bounds {
    /// `None` is a valid range that has no addresses.
    fn parse(range: &PoolRange, random: bool) -> Result<Option<Self>, InvalidPool> {
        let start = optional("start", &range.start, Address::parse)?;
        let end = optional("end", &range.end, Address::parse)?;
        let subnet = optional("subnet", &range.subnet, Cidr::parse)?;
        if let (Some(start), Some(end)) = (start, end) {
            Span::checked(start, end).map_err(|e| invalid("end", e))?;
        }
        if let (Some(bound), Some(subnet)) = (start.or(end), subnet)
            && bound.family() != subnet.written.family()
        {
            let families = format!("is {} but {bound} is not", subnet.written.family());
            return Err(invalid("subnet", families));
        }

        let span = match (start, end, subnet.map(|subnet| (subnet.written, subnet.span()))) {
            (None, None, None) => {
                let message = "pool entry must specify at least one of start, end, or subnet";
                return Err(invalid("start", message));
            }
            // It would scatter addresses over the whole Internet.
            (Some(_), None, None) if random => {
                let message = "a range with no end or subnet cannot be used with \
                               allocationStrategy \"random\"";
                return Err(invalid("end", message));
            }
            (None, Some(_), None) => None,
            (Some(start), end, None) => Span::new(start, end.unwrap_or(start.family().last())),
            (Some(start), None, Some((_, net))) => {
                Span::new(start, net.last()).filter(|_| net.contains(start))
            }
            (Some(start), Some(end), Some((_, net))) => {
                Span::new(start.max(net.first()), end.min(net.last()))
            }
            (None, end, Some((written, net))) => {
                let last = end.map_or(net.last(), |end| end.min(net.last()));
                written.next().and_then(|first| Span::new(first, last))
            }
        };
        Ok(span.map(|span| Self { span, subnet }))
    }

    fn family(&self) -> Family {
        self.span.first().family()
    }
}

/// The range's prefix length, or else the pool's, or else the subnet's. In a pool of both
/// families the pool's can be right for only one: up to 32 it is taken as IPv4's.
fn prefix(
    pool: &proto::Pool,
    index: usize,
    range: &PoolRange,
    bounds: &Bounds,
    mixed: bool,
) -> Result<u8, InvalidPool> {
    let family = bounds.family();
    let fit = |prefix: i32| {
        let fitting = u8::try_from(prefix).ok().filter(|&prefix| prefix <= family.width());
        fitting.ok_or_else(|| invalid("prefix", format!("{prefix} is too long for {family}")))
    };
    let meant_for = if pool.prefix <= 32 { Family::V4 } else { Family::V6 };
    match bounds.subnet {
        _ if range.prefix != 0 => fit(range.prefix).map_err(in_range(index)),
        _ if pool.prefix != 0 && (!mixed || family == meant_for) => fit(pool.prefix),
        Some(subnet) => Ok(subnet.prefix),
        None if pool.prefix == 0 => Ok(0),
        None => {
            let message =
                format!("is required, as the pool's prefix is for its {meant_for} ranges");
            Err(in_range(index)(invalid("prefix", message)))
        }
    }
}

/// The range's gateway, or else the pool's, which in a pool of both families serves only its own.
fn gateway<'a>(
    pool: &'a proto::Pool,
    range: &'a PoolRange,
    family: Family,
    mixed: bool,
) -> &'a str {
    let foreign = mixed && Address::parse(&pool.gateway).is_ok_and(|ip| ip.family() != family);
    if range.gateway.is_empty() && !foreign { &pool.gateway } else { &range.gateway }
}

/// Checks the settings that a pool and a range both have, and gives the servers among them.
fn check_settings(
    prefix: i32,
    gateway: &str,
    dns_servers: &[String],
) -> Result<Vec<Address>, InvalidPool> {
    if !(0..=128).contains(&prefix) {
        return Err(invalid("prefix", format!("{prefix} is not between 0 and 128")));
    }
    let mut servers = Vec::new();
    for (index, text) in dns_servers.iter().enumerate() {
        servers
            .push(Address::parse(text).map_err(|e| invalid(format!("dns_servers[{index}]"), e))?);
    }
    servers.extend(optional("gateway", gateway, Address::parse)?);
    Ok(servers)
}

fn optional<T>(
    field: &str,
    text: &str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, InvalidPool> {
    (!text.is_empty()).then(|| parse(text).map_err(|e| invalid(field, e))).transpose()
}

pub fn invalid(field: impl Into<String>, message: impl Into<String>) -> InvalidPool {
    InvalidPool { field: field.into(), message: message.into() }
}

/// Turns a path within a range into one within the pool.
pub fn in_range(index: usize) -> impl Fn(InvalidPool) -> InvalidPool {
    move |fault| invalid(format!("ranges[{index}].{}", fault.field), fault.message)
}
