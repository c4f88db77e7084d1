//! The allocator against the naive model, on seeded random pools.

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ferrule_proto::ipam::v1::{
    self as proto, AddressRange, FailureReason, LeaseRequest, Pool, PoolRange,
    allocate_result::Outcome,
};
use proptest::{
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::select,
    test_runner::RngSeed,
};

use crate::{
    fixture::{claim, outcomes, usage},
    model::Model,
};

/// Pools live in windows of this many addresses, so that ranges, claims and exclusions collide.
const WINDOW: u8 = 32;

/// A window's first address: at the bottom, in the middle or at the top of its family.
#[derive(Clone, Copy, Debug)]
struct Window(IpAddr);

impl Window {
    fn any() -> impl Strategy<Value = Self> {
        let firsts = vec!["0.0.0.0", "192.0.2.224", "255.255.255.224", "::", "2001:db8::"];
        select(firsts).prop_map(|first| Self(first.parse().unwrap()))
    }

    fn at(self, offset: u8) -> IpAddr {
        match self.0 {
            IpAddr::V4(first) => Ipv4Addr::from_bits(first.to_bits() + u32::from(offset)).into(),
            IpAddr::V6(first) => Ipv6Addr::from_bits(first.to_bits() + u128::from(offset)).into(),
        }
    }

    fn is_top(self) -> bool {
        self.0.to_string().starts_with("255")
    }

    /// An address, not in canonical form if it is IPv6.
    fn address(self) -> impl Strategy<Value = String> {
        (0..WINDOW).prop_map(move |offset| self.at(offset).to_string().to_uppercase())
    }

    fn pair(self, longest: u8) -> impl Strategy<Value = (IpAddr, IpAddr)> {
        (0..WINDOW, 0..longest).prop_map(move |(first, more)| {
            (self.at(first), self.at((first + more).min(WINDOW - 1)))
        })
    }

    fn prefix(self, most_host_bits: i32) -> impl Strategy<Value = i32> {
        let width = if self.0.is_ipv4() { 32 } else { 128 };
        width - most_host_bits..=width
    }

    fn cidr(self, most_host_bits: i32) -> impl Strategy<Value = String> {
        (self.address(), self.prefix(most_host_bits)).prop_map(|(ip, len)| format!("{ip}/{len}"))
    }

    fn range(self, random: bool) -> impl Strategy<Value = PoolRange> {
        let settings = (or_unset(self.prefix(7)), or_unset(self.address()));
        (1..8_u8, self.pair(WINDOW), self.cidr(5), settings).prop_map(
            move |(form, (start, end), subnet, (prefix, gateway))| {
                // Only at the top does a range with no end stay within the window.
                let form = if form == 1 && (random || !self.is_top()) { 3 } else { form };
                let text =
                    |bit: u8, text: String| if form & bit == 0 { String::new() } else { text };
                let (start, end) = (text(1, start.to_string()), text(2, end.to_string()));
                PoolRange {
                    start,
                    end,
                    subnet: text(4, subnet),
                    prefix,
                    gateway,
                    dns_servers: vec![],
                }
            },
        )
    }
}

fn or_unset<T: Default + std::fmt::Debug>(
    value: impl Strategy<Value = T>,
) -> impl Strategy<Value = T> {
    option::weighted(0.4, value).prop_map(Option::unwrap_or_default)
}

#[derive(Clone, Debug)]
struct Case {
    universe: Vec<IpAddr>,
    pool: Pool,
    in_use: Vec<(IpAddr, IpAddr)>,
    claims: Vec<LeaseRequest>,
}

fn cases() -> impl Strategy<Value = Case> {
    let windows = (Window::any(), Window::any(), any::<bool>(), any::<bool>());
    windows.prop_flat_map(|(a, b, both, random)| {
        let b = if both { b } else { a };
        let address = || prop_oneof![a.address(), b.address()];
        let exclusion = prop_oneof![
            address(),
            a.cidr(3),
            b.pair(5).prop_map(|(first, last)| format!("{first}-{last}"))
        ];
        let parts = (
            vec(prop_oneof![a.range(random), b.range(random)], 1..6),
            (or_unset(a.prefix(7)), or_unset(a.address())),
            vec(exclusion, 0..3),
            btree_map("c[0-9]", address(), 0..4),
            vec(prop_oneof![a.pair(4), b.pair(4)], 0..5),
            vec(option::weighted(0.2, address()), 0..40),
        );
        parts.prop_map(move |(ranges, defaults, excluded, preallocations, in_use, wishes)| {
            // How defaults apply to a pool of both families has a table of its own.
            let mixed = a.0.is_ipv4() != b.0.is_ipv4();
            let (prefix, gateway) = if mixed { (0, String::new()) } else { defaults };
            let strategy =
                if random { proto::Strategy::Random } else { proto::Strategy::Sequential };
            let (name, strategy) = ("pool".into(), strategy.into());
            let universe: BTreeSet<_> = (0..WINDOW).flat_map(|i| [a.at(i), b.at(i)]).collect();
            let claims = wishes.into_iter().enumerate();
            Case {
                universe: universe.into_iter().collect(),
                pool: usable(Pool {
                    name,
                    ranges,
                    prefix,
                    gateway,
                    strategy,
                    excluded,
                    preallocations,
                    ..Pool::default()
                }),
                in_use,
                claims: claims
                    .map(|(i, ip)| claim(&format!("c{i}={}", ip.unwrap_or_default())))
                    .collect(),
            }
        })
    })
}

/// Gives a prefix length to the ranges that have none, and makes DNS servers of gateways that do
/// not suit their ranges. Those of open ranges go too, as they would end them.
fn usable(mut pool: Pool) -> Pool {
    for range in pool.ranges.iter_mut().filter(|it| it.subnet.is_empty() && it.prefix == 0) {
        range.prefix = if pool.prefix == 0 { 20 } else { 0 };
    }
    let is_open = |range: &PoolRange| range.end.is_empty() && range.subnet.is_empty();
    if pool.ranges.iter().any(is_open) || !ferrule_ipam::unusable(&pool).is_empty() {
        let gateways = pool.ranges.iter_mut().map(|it| &mut it.gateway).chain([&mut pool.gateway]);
        pool.dns_servers = gateways.map(std::mem::take).filter(|it| !it.is_empty()).collect();
    }
    // One has nothing but the loopback address.
    if !ferrule_ipam::unusable(&pool).is_empty() {
        pool.ranges.clear();
    }
    pool
}

impl Case {
    fn held(&self) -> BTreeSet<IpAddr> {
        let is_held =
            |ip: &IpAddr| self.in_use.iter().any(|(first, last)| first <= ip && ip <= last);
        self.universe.iter().copied().filter(is_held).collect()
    }

    fn in_use(&self) -> Vec<AddressRange> {
        let range = |(first, last): &(IpAddr, IpAddr)| AddressRange {
            first: first.to_string(),
            last: last.to_string(),
        };
        self.in_use.iter().map(range).collect()
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_lease_is_the_models_unique_in_range_and_not_excluded(case in cases()) {
        let results = outcomes(&case.pool, &case.in_use(), &case.claims);
        prop_assert_eq!(results.len(), case.claims.len());
        let mut model = Model::new(&case.pool, &case.universe, case.held());
        let named: Vec<_> = case.claims.iter().map(|claim| model.lease_named(claim)).collect();
        let (mut free, mut held) = (model.free(), case.held());

        for (outcome, named) in results.into_iter().zip(named) {
            let lease = match outcome {
                Outcome::Lease(lease) => lease,
                Outcome::Failure(failure) => {
                    let exhausted = free.is_empty().then_some(Err(FailureReason::Exhausted));
                    prop_assert_eq!(Some(Err(failure.reason())), named.or(exhausted));
                    continue;
                }
            };
            let address: IpAddr = lease.address.parse().unwrap();
            prop_assert_eq!(address.to_string(), lease.address);
            prop_assert!(held.insert(address), "{address} is leased twice");
            if let Some(named) = named {
                prop_assert_eq!(Ok(address), named);
            } else {
                prop_assert!(free.contains(&address), "{address} is not free");
                prop_assert_eq!(model.owner(address), model.owner(free[0]));
                prop_assert!(case.pool.strategy() == proto::Strategy::Random || address == free[0]);
                free.retain(|&other| other != address);
            }
            prop_assert_eq!(lease.prefix, u32::from(model.prefix(address)));
            let own = &case.pool.ranges[model.owner(address).unwrap()].gateway;
            prop_assert_eq!(&lease.gateway, if own.is_empty() { &case.pool.gateway } else { own });
        }
    }

    #[test]
    fn usage_is_the_models(case in cases()) {
        let model = Model::new(&case.pool, &case.universe, case.held());
        let (used, free) = (model.used() as u128, model.free().len() as u128);
        prop_assert_eq!(usage(&case.pool, &case.in_use()), [used + free, used, free]);
    }

    #[test]
    fn a_repeat_gets_the_same_answers_however_many_leases_were_stored(
        case in cases(),
        stored in 0..40_usize,
    ) {
        let mut in_use = case.in_use();
        let first = outcomes(&case.pool, &in_use, &case.claims);
        let (mut claims, mut expected) = (vec![], vec![]);
        for (index, (claim, outcome)) in case.claims.into_iter().zip(first).enumerate() {
            match outcome {
                Outcome::Lease(lease) if index < stored => {
                    in_use.insert(0, AddressRange { first: lease.address.clone(), last: lease.address });
                }
                Outcome::Lease(_) => {
                    claims.push(claim);
                    expected.push(outcome);
                }
                Outcome::Failure(_) => {}
            }
        }
        prop_assert_eq!(outcomes(&case.pool, &in_use, &claims), expected);
    }
}
