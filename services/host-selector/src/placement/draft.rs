//! The steps from "who gets a host" to "which host".

use std::collections::{BTreeSet, HashMap};

use ferrule_proto::selector::v1::HostRequest;

use super::{matching::Matching, spread::Spreader};
use crate::{
    batch::{Batch, MachineId},
    fleet::{self, HostId},
    pools::{Pools, Wish},
};

/// Which machines get a host is settled. Which host each gets is still open.
pub struct Draft<'a> {
    batch: &'a Batch<'a>,
    matching: Matching,
    pub spreader: Spreader<'a>,
}

impl<'a> Draft<'a> {
    /// Admits as many machines as can be, in their order.
    ///
    /// Leaving spread aside this is exact, as the sets of machines that can be matched form a
    /// matroid. So if all of those also find the racks that they require, nothing is better.
    /// Otherwise each machine's rack is fixed as it is admitted, which may shut a later one out;
    /// a last try, without the machines that this left waiting for a rack, may let that one in.
    pub fn admit(batch: &'a Batch<'a>, pools: &mut Pools<'a>) -> Self {
        if let Some(best) = Self::with_racks_last(batch, pools, |_| true) {
            return best;
        }
        let ids = || 0..batch.machines.len();
        let mut in_turn = Self::new(batch, pools);
        in_turn.admit_in_turn(pools, ids().collect());
        let early =
            |id: MachineId| in_turn.has(id) || batch.machines[id].required_spread().is_none();
        let loses_nobody = |it: &Self| ids().all(|id| it.has(id) || !in_turn.has(id));
        Self::with_racks_last(batch, pools, early).filter(loses_nobody).unwrap_or(in_turn)
    }

    fn new(batch: &'a Batch<'a>, pools: &Pools<'a>) -> Self {
        let (machines, hosts) = (batch.machines.len(), pools.fleet.len());
        Self {
            batch,
            matching: Matching::new(machines, hosts),
            spreader: Spreader::new(batch, hosts),
        }
    }

    /// Admits the `early` machines whatever their spread, then finds them racks, then admits the
    /// rest. Gives nothing if one that was admitted finds no rack.
    fn with_racks_last(
        batch: &'a Batch<'a>,
        pools: &mut Pools<'a>,
        early: impl Fn(MachineId) -> bool,
    ) -> Option<Self> {
        let mut draft = Self::new(batch, pools);
        let (mut early, late): (Vec<_>, _) = (0..batch.machines.len()).partition(|&id| early(id));
        early.retain(|&id| draft.seat(pools, id) && batch.machines[id].required_spread().is_some());
        draft.admit_in_turn(pools, early).then(|| {
            draft.admit_in_turn(pools, late);
            draft
        })
    }

    /// Says whether all were admitted. Each that is may raise the floor of a spread, and so let
    /// through one that was refused before it.
    fn admit_in_turn(&mut self, pools: &mut Pools<'a>, mut waiting: Vec<MachineId>) -> bool {
        loop {
            let before = waiting.len();
            waiting.retain(|&id| match self.batch.machines[id].required_spread() {
                Some(_) => !self.spreader.require(pools, &mut self.matching, id),
                None => !self.seat(pools, id),
            });
            if waiting.len() == before {
                return waiting.is_empty();
            }
        }
    }

    fn seat(&mut self, pools: &Pools<'a>, id: MachineId) -> bool {
        self.batch.machines[id].eligible.is_some_and(|pool| self.matching.confine(pools, id, pool))
    }

    fn has(&self, id: MachineId) -> bool {
        self.matching.seat(id).is_some()
    }

    /// The host of each machine. Every machine has its say on one wish before any has on the next.
    pub fn settle(&mut self, pools: &mut Pools<'a>) -> Vec<Option<HostId>> {
        self.grant(pools, |it| Some(Wish::Interfaces(&it.interface_names)));
        self.grant(pools, |_| Some(Wish::Reserved));
        self.grant(pools, |_| Some(Wish::Awaited));
        self.grant(pools, |it| {
            (!it.failure_domain.is_empty()).then_some(Wish::Domain(&it.failure_domain))
        });
        self.spread(pools);
        self.fit(pools)
    }

    fn grant(&mut self, pools: &mut Pools<'a>, wish: impl Fn(&'a HostRequest) -> Option<Wish<'a>>) {
        for (id, machine) in self.batch.machines.iter().enumerate() {
            if let Some((seat, wish)) = self.matching.seat(id).zip(wish(machine.request))
                && let Some(pool) = pools.narrow(seat.pool, wish)
            {
                self.matching.confine(pools, id, pool);
            }
        }
    }

    /// Machines with few hosts to choose from go first, so that the others can keep clear of them.
    fn spread(&mut self, pools: &mut Pools<'a>) {
        let mut order = Vec::new();
        for (id, machine) in self.batch.machines.iter().enumerate() {
            if machine.request.spread.as_ref().is_some_and(|spread| !spread.required)
                && let Some(seat) = self.matching.seat(id)
            {
                order.push((!machine.request.control_plane, pools[seat.pool].len(), id));
            }
        }
        order.sort_unstable();
        for (.., id) in order {
            self.spreader.prefer(pools, &mut self.matching, id);
        }
    }

    /// Gives each machine the smallest host that the others can spare.
    fn fit(&mut self, pools: &mut Pools<'a>) -> Vec<Option<HostId>> {
        let fleet = pools.fleet;
        let mut untried = HashMap::<_, BTreeSet<_>>::new();
        let hosts = self.batch.machines.iter().enumerate().map(|(id, machine)| {
            let pool = self.matching.seat(id)?.pool;
            let hosts =
                untried.entry(pool).or_insert_with(|| pools[pool].iter().copied().collect());
            let point = fleet::hash(&machine.request.machine_name);
            loop {
                let first = *hosts.first()?;
                let equals = fleet.equals(first);
                let start = fleet.start(&equals, point);
                let host = hosts.range(start..equals.end).next().copied().unwrap_or(first);
                // What one machine of a pool cannot have, no other can.
                hosts.remove(&host);
                if self.matching.pin(pools, id, host) {
                    return Some(host);
                }
            }
        });
        hosts.collect()
    }
}
