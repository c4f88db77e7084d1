//! Chooses a rack for each machine that spreads.

use std::collections::{BTreeSet, HashMap};

use ferrule_proto::selector::v1::Spread;

use super::{
    matching::Matching,
    tally::{Floor, Rack, Tally},
};
use crate::{
    batch::{Batch, Machine, MachineId},
    fleet::{self, HostId},
    pools::{Facet, PoolId, Pools, Wish},
};

/// A group, and the label that it spreads over.
type Key<'a> = (&'a str, &'a str);

pub struct Spreader<'a> {
    batch: &'a Batch<'a>,
    tallies: HashMap<Key<'a>, Tally<'a>>,
    /// By the pool whose racks count.
    floors: HashMap<(Key<'a>, PoolId), Floor>,
    /// By policy, the machine's pool, and the part of it that is on trial.
    choices: HashMap<(Key<'a>, bool, PoolId, PoolId), BTreeSet<Choice>>,
    /// By host: a machine chose its rack for this host, so the next should not count on it.
    earmarked: Vec<bool>,
}

/// A rack, ranked. Entries are brought up to date as they come first, and only ever sink.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Choice {
    load: usize,
    /// That of its smallest host that is not earmarked.
    size: HostId,
    hash: u64,
    rack: Rack,
    pool: PoolId,
}

impl<'a> Spreader<'a> {
    pub fn new(batch: &'a Batch<'a>, hosts: usize) -> Self {
        let (tallies, floors, choices) = Default::default();
        Self { batch, tallies, floors, choices, earmarked: vec![false; hosts] }
    }

    /// Confines a seated machine to the emptiest rack that it can have.
    pub fn prefer(&mut self, pools: &mut Pools<'a>, matching: &mut Matching, id: MachineId) {
        let spread = self.batch.machines[id].request.spread.as_ref();
        let Some((spread, seat)) = spread.zip(matching.seat(id)) else { return };
        let attempt =
            Attempt { id, spread, within: seat.pool, pool: seat.pool, max_load: usize::MAX };
        let rack = self.choose(pools, matching, &attempt);
        self.tally(pools, spread).add(rack, false);
    }

    /// Confines a machine to a rack that has the fewest of its group, and says whether it could.
    ///
    /// A surge may go one above that as a last resort. The next machine to go frees a host, and
    /// taking that one restores a state that was allowed, so a rolling update always moves on.
    pub fn require(
        &mut self,
        pools: &mut Pools<'a>,
        matching: &mut Matching,
        id: MachineId,
    ) -> bool {
        let machine = &self.batch.machines[id];
        let Some((spread, within)) = machine.required_spread().zip(machine.eligible) else {
            return false;
        };
        let Some((floor, tally)) = self.floor(pools, machine, spread) else { return false };
        let lowest = floor.level(tally);
        let highest = lowest + usize::from(tally.is_surging());
        let facet = Facet::Label(&spread.host_label);
        let usable = pools.narrow(within, Wish::Interfaces(&machine.request.interface_names));
        for part in usable.filter(|&usable| usable != within).into_iter().chain([within]) {
            let tiers = tiers(pools, machine, part);
            for (load, &(pool, state)) in
                (lowest..=highest).flat_map(|load| tiers.iter().map(move |tier| (load, tier)))
            {
                let attempt = Attempt { id, spread, within, pool, max_load: load };
                let Some(rack) = self.choose(pools, matching, &attempt) else { continue };
                // Only the rack is settled. Later machines may still move this one within it.
                if let Some(whole) = pools.narrow(within, state)
                    && let Some(wider) = pools.part(whole, facet, rack)
                {
                    matching.widen(id, wider);
                }
                self.tally(pools, spread).add(Some(rack), state == Wish::Awaited);
                return true;
            }
        }
        false
    }

    /// The racks in which a free host would let the machine through its required spread.
    pub fn needed(&mut self, pools: &mut Pools<'a>, machine: &Machine<'a>) -> Vec<&'a str> {
        let floor = machine.required_spread().and_then(|it| self.floor(pools, machine, it));
        let Some((floor, tally)) = floor else { return Vec::new() };
        let mut racks: Vec<_> =
            floor.racks(tally).iter().map(|&it| tally.column.values[it]).collect();
        racks.sort_unstable();
        racks
    }

    fn tally(&mut self, pools: &mut Pools<'a>, spread: &'a Spread) -> &mut Tally<'a> {
        self.tallies.entry(key(spread)).or_insert_with(|| {
            let group = self.batch.groups.get(spread.group.as_str()).copied();
            Tally::new(pools.fleet, pools.column(Facet::Label(&spread.host_label)), group)
        })
    }

    /// Over the racks of all hosts that the machine matches. Were it only the free ones, a full
    /// rack would drop out, and nothing would ever be required.
    fn floor(
        &mut self,
        pools: &mut Pools<'a>,
        machine: &Machine<'a>,
        spread: &'a Spread,
    ) -> Option<(&mut Floor, &Tally<'a>)> {
        let mut pool = pools.narrow(machine.matching, Wish::Staying)?;
        if let Some(domain) = machine.strict_domain() {
            pool = pools.narrow(pool, Wish::Domain(domain))?;
        }
        self.tally(pools, spread);
        let floor = self.floors.entry((key(spread), pool)).or_insert_with(|| {
            let parts = pools.split(pool, Facet::Label(&spread.host_label));
            Floor::new(parts.iter().map(|&(rack, _)| rack).collect())
        });
        Some((floor, self.tallies.get(&key(spread))?))
    }

    /// Confines the machine to the best rack that the matching allows: the emptiest, then for a
    /// surge that of the oldest machine, then the one with the smallest host, then by hash.
    fn choose(
        &mut self,
        pools: &mut Pools<'a>,
        matching: &mut Matching,
        attempt: &Attempt<'a>,
    ) -> Option<Rack> {
        let &Attempt { id, spread, within, pool, .. } = attempt;
        let facet = Facet::Label(&spread.host_label);
        self.tally(pools, spread);
        let tally = self.tallies.get(&key(spread))?;
        let choices =
            self.choices.entry((key(spread), spread.required, within, pool)).or_insert_with(|| {
                let choice = |&(rack, pool): &(Rack, PoolId)| {
                    let hash = fleet::hash(tally.column.values[rack]);
                    Choice { hash, rack, pool, ..Choice::default() }
                };
                pools.split(pool, facet).iter().map(choice).collect()
            });
        let point = fleet::hash(&self.batch.machines[id].request.machine_name);
        let mut tried_by_age = None;
        loop {
            let first = *choices.first()?;
            let after = choices.range(Choice { hash: point, rack: 0, pool: 0, ..first }..).next();
            let equal = after.filter(|it| (it.load, it.size) == (first.load, first.size));
            let choice = *equal.unwrap_or(&first);
            let smallest = first_unmarked(&pools[choice.pool], choice.size, &self.earmarked);
            let size = smallest.map_or(HostId::MAX, |host| pools.fleet.equals(host).start);
            let current = Choice { load: tally.load(choice.rack), size, ..choice };
            if current != choice {
                choices.remove(&choice);
                choices.insert(current);
                continue;
            }
            if choice.load > attempt.max_load {
                return None;
            }
            // The oldest machine is bound to be replaced, and so evens its rack out again.
            if tally.is_surging() && tried_by_age.replace(choice.load) != Some(choice.load) {
                for &rack in tally.by_age.iter().filter(|&&rack| tally.load(rack) == choice.load) {
                    let part = pools.part(pool, facet, rack);
                    if part.is_some_and(|part| matching.confine(pools, id, part)) {
                        return Some(rack);
                    }
                }
            }
            if matching.confine(pools, id, choice.pool) {
                if let Some(host) = smallest {
                    self.earmarked[host] = true;
                }
                return Some(choice.rack);
            }
            choices.remove(&choice);
        }
    }
}

/// A try at giving a machine a rack.
struct Attempt<'a> {
    id: MachineId,
    spread: &'a Spread,
    /// The pool that the machine has, or would be admitted to.
    within: PoolId,
    /// The part of it to choose from.
    pool: PoolId,
    /// How many of its group the rack may have.
    max_load: usize,
}

fn key(spread: &Spread) -> Key<'_> {
    (&spread.group, &spread.host_label)
}

fn first_unmarked(hosts: &[HostId], from: HostId, marked: &[bool]) -> Option<HostId> {
    hosts[hosts.partition_point(|&host| host < from)..].iter().copied().find(|&host| !marked[host])
}

/// The parts of `pool` that the machine would like, best first, each with whether its hosts are
/// ready or awaited.
fn tiers<'a>(
    pools: &mut Pools<'a>,
    machine: &Machine<'a>,
    pool: PoolId,
) -> Vec<(PoolId, Wish<'a>)> {
    let domain = Some(machine.request.failure_domain.as_str()).filter(|name| !name.is_empty());
    let mut tiers = Vec::new();
    for (wish, state) in
        [(Wish::Reserved, Wish::Ready), (Wish::Awaited, Wish::Awaited), (Wish::Ready, Wish::Ready)]
    {
        let Some(part) = pools.narrow(pool, wish) else { continue };
        let in_domain = domain.and_then(|name| pools.narrow(part, Wish::Domain(name)));
        tiers.extend(in_domain.into_iter().chain([part]).map(|part| (part, state)));
    }
    tiers
}
