//! Ranges whose text can be read, but whose addresses would leave a host without a network.

use std::net::IpAddr;

use ferrule_proto::ipam::v1::{self as proto, InvalidPool};

use crate::{
    address::{Address, Family, Span},
    pool::{Pool, in_range, invalid},
    range::Range,
    set::AddressSet,
};

/// Why no host could use the addresses of a range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unusable {
    /// The field to mend.
    pub fault: InvalidPool,
    /// The prefix length would be 0. A provider with prefixes of its own can make up for that.
    pub lacks_prefix: bool,
}

/// At most one for each range, and none if the pool has [`faults`](crate::faults).
pub fn unusable(text: &proto::Pool) -> Vec<Unusable> {
    Pool::parse(text).map(|pool| of(text, &pool)).unwrap_or_default()
}

/// The pool, if addresses may be leased from it.
pub fn parse_usable(text: &proto::Pool) -> Result<Pool<'_>, InvalidPool> {
    let pool = Pool::parse(text)?;
    of(text, &pool).into_iter().next().map_or(Ok(pool), |first| Err(first.fault))
}

fn of(text: &proto::Pool, pool: &Pool<'_>) -> Vec<Unusable> {
    let is_on_link = |range: &Range<'_>| range.gateway_network()?.shared(range.span);
    let is_own = |range: &Range<'_>| !range.text.gateway.is_empty();
    let is_gateway_local = pool.ranges.iter().any(|it| !is_own(it) && is_on_link(it).is_some());

    let (mut found, mut passed) = (Vec::new(), pool.excluded.clone());
    for range in &pool.ranges {
        let lacks_prefix = range.prefix == 0;
        let fault = if lacks_prefix {
            Some(no_prefix(range))
        } else if is_reserved(range.span) {
            let field = if range.text.start.is_empty() { "subnet" } else { "start" };
            Some(invalid(field, "is in a loopback or multicast block, which no host can be given"))
        } else {
            past_gateway(range, &passed, is_gateway_local && !is_own(range))
        };
        let fault = fault.map(in_range(range.index)).or_else(|| {
            let fault = invalid("gateway", no_router(range)?);
            Some(if range.gateway == text.gateway { fault } else { in_range(range.index)(fault) })
        });
        found.extend(fault.map(|fault| Unusable { fault, lacks_prefix }));
        passed.insert(range.span);
    }
    found.dedup();
    found
}

fn no_prefix(range: &Range<'_>) -> InvalidPool {
    const HARM: &str = "with prefix length 0, a host takes every address to be on its own link";
    if range.text.subnet.is_empty() {
        invalid("prefix", format!("is required, here or on the pool, or else a subnet: {HARM}"))
    } else {
        invalid("subnet", format!("needs a length above 0, or else a prefix: {HARM}"))
    }
}

fn is_reserved(span: Span) -> bool {
    let (first, last) = (IpAddr::from(span.first()), IpAddr::from(span.last()));
    first.is_multicast() && last.is_multicast() || first.is_loopback() && last.is_loopback()
}

/// A gateway that is off the subnet of all its addresses is taken as meant: some hosting networks
/// reach theirs by an on-link route. `serves_others` says that it is on another range's subnet.
fn past_gateway(
    range: &Range<'_>,
    passed: &AddressSet,
    serves_others: bool,
) -> Option<InvalidPool> {
    let network = range.gateway_network()?;
    let hosts = |span| passed.gaps(span).map(|gap| range.host_addresses(gap)).sum::<u128>();
    let inside = network.shared(range.span).map_or(0, hosts);
    let subnet = format!("{}/{}", network.first(), range.prefix);
    if inside == hosts(range.span) {
        None
    } else if inside > 0 {
        let (field, text) = if range.span.last() > network.last() {
            ("end", &range.text.end)
        } else {
            ("start", &range.text.start)
        };
        let field = if text.is_empty() && !range.text.subnet.is_empty() { "subnet" } else { field };
        let gateway = range.gateway;
        let message = format!("the range runs past {subnet}, the subnet of its gateway {gateway}");
        Some(invalid(field, message))
    } else {
        let message =
            format!("is required, as the range is outside {subnet}, the pool's gateway's");
        serves_others.then(|| invalid("gateway", message))
    }
}

/// Why the kernel would refuse a route through the range's gateway.
fn no_router(range: &Range<'_>) -> Option<String> {
    let gateway = Address::parse(range.gateway).ok()?;
    let is_broadcast = gateway.family() == Family::V4
        && range.gateway_network().is_some_and(|it| it.size() > 2 && it.last() == gateway);
    if is_broadcast {
        Some(format!("{gateway} is the broadcast address of its /{}", range.prefix))
    } else {
        is_reserved(gateway.into()).then(|| format!("{gateway} is a loopback or multicast address"))
    }
}
