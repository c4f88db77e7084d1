//! Short ways to write pools and claims, and to read results.

use ferrule_proto::ipam::v1::{
    AddressRange, AllocateRequest, LeaseRequest, Pool, PoolRange, Strategy, UsageRequest,
    allocate_result::Outcome,
};

/// A pool from words such as `prefix=24 excluded=A pre:claim=B | start=C end=D | subnet=E`: first
/// the pool's own fields, then each range's.
pub fn pool(text: &str) -> Pool {
    let mut pool = Pool { name: "pool".into(), ..Pool::default() };
    let mut parts = text.split('|').map(|part| {
        let words = part.split_whitespace().map(|word| word.split_once('=').unwrap());
        words.map(|(key, value)| (key, value.to_owned()))
    });
    for (key, value) in parts.next().unwrap() {
        match key {
            "prefix" => pool.prefix = value.parse().unwrap(),
            "gateway" => pool.gateway = value,
            "dns" => pool.dns_servers.push(value),
            "excluded" => pool.excluded.push(value),
            "strategy" if value == "random" => pool.set_strategy(Strategy::Random),
            "strategy" => pool.strategy = value.parse().unwrap(),
            _ => drop(pool.preallocations.insert(key.strip_prefix("pre:").unwrap().into(), value)),
        }
    }
    for fields in parts {
        let mut range = PoolRange::default();
        for (key, value) in fields {
            match key {
                "start" => range.start = value,
                "end" => range.end = value,
                "subnet" => range.subnet = value,
                "prefix" => range.prefix = value.parse().unwrap(),
                "gateway" => range.gateway = value,
                "dns" => range.dns_servers.push(value),
                _ => panic!("{key}"),
            }
        }
        pool.ranges.push(range);
    }
    pool
}

/// A claim from `name`, or from `name=address` to request one.
pub fn claim(text: &str) -> LeaseRequest {
    let (name, address) = text.split_once('=').unwrap_or((text, ""));
    LeaseRequest {
        lease_key: format!("key-{name}"),
        claim_name: name.into(),
        requested_address: address.into(),
        ..LeaseRequest::default()
    }
}

pub fn claims(count: usize) -> Vec<LeaseRequest> {
    (0..count).map(|i| claim(&format!("c{i}"))).collect()
}

/// Ranges from words such as `A B-C`.
pub fn in_use(text: &str) -> Vec<AddressRange> {
    let ranges = text.split_whitespace().map(|word| word.split_once('-').unwrap_or((word, word)));
    ranges.map(|(first, last)| AddressRange { first: first.into(), last: last.into() }).collect()
}

pub fn outcomes(pool: &Pool, in_use: &[AddressRange], claims: &[LeaseRequest]) -> Vec<Outcome> {
    let request = AllocateRequest {
        pool: Some(pool.clone()),
        in_use: in_use.into(),
        requests: claims.into(),
    };
    let results = ferrule_ipam::allocate(&request).unwrap().results;
    results.into_iter().map(|result| result.outcome.unwrap()).collect()
}

/// Each outcome as a line: the address, or the reason for a failure.
pub fn addresses(pool: &Pool, in_use: &[AddressRange], claims: &[LeaseRequest]) -> Vec<String> {
    let line = |outcome| match outcome {
        Outcome::Lease(lease) => lease.address,
        Outcome::Failure(failure) => format!("{:?}", failure.reason()),
    };
    outcomes(pool, in_use, claims).into_iter().map(line).collect()
}

/// Total, used and free.
pub fn usage(pool: &Pool, in_use: &[AddressRange]) -> [u128; 3] {
    let request = UsageRequest { pool: Some(pool.clone()), in_use: in_use.into() };
    let usage = ferrule_ipam::usage(&request).unwrap();
    assert_eq!(usage.invalid_pool, None);
    [usage.total, usage.used, usage.free].map(|count| count.parse().unwrap())
}
