//! Requests to the ipam service, and its answers in words.

use std::{collections::BTreeSet, net::IpAddr};

use ferrule_api::{
    Endpoint,
    ipam::{AllocationStrategy, IPPool},
    names::phrase::REUSE_DELAY,
};
use ferrule_proto::ipam::v1::{AddressRange, InvalidPool, Pool, PoolRange, Strategy};
use kube::ResourceExt;

/// A pool as the user wrote it. Judging the text is left to the service.
pub fn pool(pool: &IPPool) -> Pool {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    // A number that does not fit must stay invalid, not wrap round to a valid one.
    let prefix = |field: Option<i64>| i32::try_from(field.unwrap_or(0)).unwrap_or(i32::MAX);
    let spec = &pool.spec;
    let ranges = spec.pools.iter().map(|range| PoolRange {
        start: text(&range.start),
        end: text(&range.end),
        subnet: text(&range.subnet),
        prefix: prefix(range.prefix),
        gateway: text(&range.gateway),
        dns_servers: range.dns_servers.clone(),
    });
    Pool {
        namespace: pool.namespace().unwrap_or_default(),
        name: pool.name_any(),
        ranges: ranges.collect(),
        prefix: prefix(spec.prefix),
        gateway: text(&spec.gateway),
        dns_servers: spec.dns_servers.clone(),
        strategy: match spec.allocation_strategy {
            None | Some(AllocationStrategy::Sequential) => Strategy::Sequential.into(),
            Some(AllocationStrategy::Random) => Strategy::Random.into(),
            // No strategy has this number, so the service reports the field.
            Some(AllocationStrategy::Other(_)) => -1,
        },
        excluded: spec.excluded.clone(),
        preallocations: spec.pre_allocations.clone(),
        provider_parameters: spec.provider.clone().unwrap_or_default().parameters,
    }
}

/// A pool for claims that take any address. It also excludes `servers`, which every provider
/// honours. A preallocated one is not free anyway, and has to stay in the count of those used.
pub fn pool_without(text: &IPPool, servers: impl IntoIterator<Item = IpAddr>) -> Pool {
    let mut servers = BTreeSet::from_iter(servers);
    for (_, address) in preallocations(text) {
        servers.remove(&address);
    }
    let mut pool = pool(text);
    pool.excluded.extend(servers.iter().map(IpAddr::to_string));
    pool
}

/// A pool's gateways and DNS servers, each with what it is.
pub fn servers(pool: &IPPool) -> impl Iterator<Item = (IpAddr, &'static str)> {
    let ranges = pool.spec.pools.iter().map(|range| (&range.gateway, &range.dns_servers));
    let settings = ranges.chain([(&pool.spec.gateway, &pool.spec.dns_servers)]);
    let texts = settings.flat_map(|(gateway, dns_servers)| {
        let gateway = gateway.iter().map(|text| (text, "a gateway"));
        gateway.chain(dns_servers.iter().map(|text| (text, "a DNS server")))
    });
    texts.filter_map(|(text, role)| Some((address(text)?, role)))
}

/// A pool's preallocations, by the claim's name.
pub fn preallocations(pool: &IPPool) -> impl Iterator<Item = (&str, IpAddr)> {
    pool.spec.pre_allocations.iter().filter_map(|(claim, text)| Some((&**claim, address(text)?)))
}

/// The address of a control-plane endpoint, unless it is a DNS name.
pub fn endpoint(endpoint: Option<&Endpoint>) -> Option<IpAddr> {
    address(endpoint?.host.as_ref()?.trim_matches(['[', ']']))
}

/// Reads an address so that two spellings of it compare equal.
pub fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().map(|ip: IpAddr| ip.to_canonical())
}

/// A pool by name alone: one that is gone, or whose text is meant for another provider.
pub fn bare_pool(namespace: &str, name: &str) -> Pool {
    Pool { namespace: namespace.into(), name: name.into(), ..Pool::default() }
}

/// Addresses in any order, as the fewest ranges, lowest first.
pub fn merged(addresses: impl IntoIterator<Item = IpAddr>) -> Vec<AddressRange> {
    let mut addresses: Vec<_> = addresses.into_iter().map(|ip| ip.to_canonical()).collect();
    addresses.sort_unstable();
    let runs = addresses.chunk_by(|low, high| match (low, high) {
        (IpAddr::V4(low), IpAddr::V4(high)) => high.to_bits() - low.to_bits() <= 1,
        (IpAddr::V6(low), IpAddr::V6(high)) => high.to_bits() - low.to_bits() <= 1,
        _ => false,
    });
    runs.filter_map(|run| {
        Some(AddressRange { first: run.first()?.to_string(), last: run.last()?.to_string() })
    })
    .collect()
}

/// When a full pool has an address again, given until when each of its released ones rests.
pub fn resting(ends: impl IntoIterator<Item = jiff::Timestamp>) -> Option<String> {
    let first = ends.into_iter().min()?;
    Some(format!("a released address {REUSE_DELAY} {first:.0}, and is free then"))
}

/// What is wrong with a pool, with the field's path in the IPPool.
pub fn explain_invalid(invalid: &InvalidPool) -> String {
    let path = &invalid.field;
    let (head, rest) = path.split_at(path.find(['[', '.']).unwrap_or(path.len()));
    let (head, rest) = match head {
        "ranges" => ("pools", rest.replace("dns_servers", "dnsServers")),
        "dns_servers" => ("dnsServers", rest.into()),
        "strategy" => ("allocationStrategy", rest.into()),
        "preallocations" => ("preAllocations", rest.into()),
        "provider_parameters" => ("provider.parameters", rest.into()),
        same => (same, rest.into()),
    };
    format!("spec.{head}{rest}: {}", invalid.message)
}
