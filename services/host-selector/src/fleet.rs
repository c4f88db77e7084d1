//! The hosts of one call, indexed so that a pick does not scan them.
//!
//! Hosts stand on a ring, ordered by a hash of their names, and a machine takes the first that
//! suits it from the hash of its own name onwards. So a repeat gives the same answer, a
//! replacement machine tends to meet another host, and a pick takes logarithmic time.

use std::collections::{BTreeSet, HashMap};

use ferrule_proto::selector::v1::{Host, HostRequest};
use sha2::{Digest, Sha256};

use crate::{host, selector::Selector};

/// What a machine can take. It tries them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tier {
    /// A ready host that is kept for its group.
    Reserved,
    /// A host that is kept for its group and will be ready, which it then waits for.
    Awaited,
    /// A ready host that is kept for no group.
    Open,
}

/// The hosts, and which of them this batch has spoken for.
pub struct Fleet<'a> {
    ring: Vec<(u64, &'a Host)>,
    spoken_for: Vec<bool>,
    /// Ring positions of the unclaimed, faultless hosts by reuse group, which is empty for most.
    by_group: HashMap<&'a str, Vec<usize>>,
    stocks: HashMap<Demand<'a>, Stock<'a>>,
}

/// Everything that decides which hosts suit a machine. Machines that agree on it share a stock.
#[derive(PartialEq, Eq, Hash)]
struct Demand<'a> {
    tier: Tier,
    selector: &'a Selector<'a>,
    group: &'a str,
    cluster: &'a str,
}

/// Ring positions by failure domain, and under `None` all of them.
type Stock<'a> = HashMap<Option<&'a str>, BTreeSet<usize>>;

impl<'a> Fleet<'a> {
    pub fn new(hosts: &'a [Host]) -> Self {
        let mut ring: Vec<_> = hosts.iter().map(|host| (hash(&host.name), host)).collect();
        ring.sort_unstable_by_key(|&(hash, host)| (hash, &host.name));
        let mut by_group: HashMap<_, Vec<_>> = HashMap::new();
        for (position, (_, host)) in ring.iter().enumerate() {
            if !host::is_claimed(host) && host::fault(host).is_none() {
                by_group.entry(host::reuse_group(&host.reuse_group)).or_default().push(position);
            }
        }
        Self { ring, spoken_for: vec![false; hosts.len()], by_group, stocks: HashMap::new() }
    }

    /// Takes a host of `tier` for the machine: from `domain`, or with `None` from anywhere.
    pub fn take(
        &mut self,
        machine: &'a HostRequest,
        selector: &'a Selector<'a>,
        tier: Tier,
        domain: Option<&'a str>,
    ) -> Option<&'a Host> {
        let (group, cluster) = match tier {
            Tier::Open => ("", ""),
            _ if machine.reuse_group.is_empty() => return None,
            _ => (host::reuse_group(&machine.reuse_group), machine.cluster_name.as_str()),
        };
        let members = self.by_group.get(group)?;
        let suits = |host: &Host| {
            let state_fits = match tier {
                Tier::Reserved | Tier::Open => host::is_ready(host),
                Tier::Awaited => host::is_becoming_ready(host),
            };
            state_fits
                && !host::is_reserved_by_another_cluster(host, machine)
                && selector.first_unmet(&host.labels).is_none()
        };
        let stock =
            self.stocks.entry(Demand { tier, selector, group, cluster }).or_insert_with(|| {
                let mut stock = Stock::new();
                for &position in members {
                    let (_, host) = self.ring[position];
                    if suits(host) {
                        stock.entry(None).or_default().insert(position);
                        stock.entry(Some(&host.failure_domain)).or_default().insert(position);
                    }
                }
                stock
            });

        let positions = stock.get_mut(&domain)?;
        let point = hash(&machine.machine_name);
        let start = self.ring.partition_point(|&(hash, _)| hash < point);
        loop {
            let position = *positions.range(start..).next().or(positions.first())?;
            positions.remove(&position);
            // A host can be in several stocks, and each learns only here that it has gone.
            if !std::mem::replace(&mut self.spoken_for[position], true) {
                return Some(self.ring[position].1);
            }
        }
    }

    /// Every host, and whether it is claimed or was given to a machine of this batch.
    pub fn hosts(&self) -> impl Iterator<Item = (&'a Host, bool)> {
        self.ring.iter().zip(&self.spoken_for).map(|(&(_, host), &spoken_for)| {
            (host, host::is_claimed(host) || (spoken_for && host::is_ready(host)))
        })
    }
}

/// Unlike the standard library's hashers, the same in every build, and so on every replica.
fn hash(name: &str) -> u64 {
    Sha256::digest(name).iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}
