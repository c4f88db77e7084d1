//! A bipartite matching in which machines only ever become more choosy.
//!
//! Each machine is confined to a pool, and seated on some host of it. [`Matching::confine`] admits
//! a machine or narrows its pool if the others can be reseated to make room, along an augmenting
//! path. So no machine loses what it has been granted, and a refusal is final.

use crate::{
    batch::MachineId,
    fleet::HostId,
    pools::{PoolId, Pools},
};

#[derive(Clone, Copy)]
pub struct Seat {
    pub pool: PoolId,
    pub host: HostId,
}

pub struct Matching {
    /// By machine.
    seats: Vec<Option<Seat>>,
    /// By host.
    holders: Vec<Option<MachineId>>,
    /// By host. A search that fails has found hosts whose holders need every one of them. They
    /// become a block that no machine can enter or leave, and that later searches skip. Free hosts
    /// are in block 0.
    blocks: Vec<usize>,
    /// By pool.
    cursors: Vec<Cursor>,
    /// Each host that has fallen free, in order.
    vacated: Vec<HostId>,
    /// Counts the searches, and so names each and the block that it leaves behind.
    search: usize,
}

/// What is known about a pool, so that it is not scanned again.
#[derive(Clone, Default)]
struct Cursor {
    /// So many of its hosts, and so many of the vacated ones, have been found taken.
    hosts: usize,
    vacated: usize,
    /// The last search to reach it.
    search: usize,
    /// A block in which it has no host left.
    closed_to: Option<usize>,
}

/// A machine that would move within `pool`, to leave its host to the step at `parent`.
struct Step {
    machine: MachineId,
    pool: PoolId,
    parent: Option<usize>,
}

impl Matching {
    pub fn new(machines: usize, hosts: usize) -> Self {
        Self {
            seats: vec![None; machines],
            holders: vec![None; hosts],
            blocks: vec![0; hosts],
            cursors: Vec::new(),
            vacated: Vec::new(),
            search: 0,
        }
    }

    pub fn seat(&self, machine: MachineId) -> Option<Seat> {
        self.seats[machine]
    }

    /// Seats the machine in `pool`, and keeps it there, if every other machine can stay in its own.
    /// For a machine that has a seat, `pool` must lie within the one that it was confined to.
    pub fn confine(&mut self, pools: &Pools<'_>, machine: MachineId, pool: PoolId) -> bool {
        self.cursors.resize_with(pools.len(), Cursor::default);
        let own = self.seats[machine].map(|seat| seat.host);
        let block = own.map_or(0, |host| self.blocks[host]);
        if self.cursors[pool].closed_to == Some(block) {
            return false;
        }
        self.search += 1;
        let mut steps = vec![Step { machine, pool, parent: None }];
        if let Some(end) = self.explore(pools, &mut steps, own, block) {
            self.shift(&steps, end, own);
            return true;
        }
        for Step { pool, .. } in steps {
            self.cursors[pool].closed_to = Some(block);
            for &host in &pools[pool] {
                if self.blocks[host] == block {
                    self.blocks[host] = self.search;
                }
            }
        }
        false
    }

    /// Takes back part of the last call, which confined this machine to a part of `pool`.
    pub fn widen(&mut self, machine: MachineId, pool: PoolId) {
        if let Some(seat) = &mut self.seats[machine] {
            seat.pool = pool;
        }
    }

    /// Gives a seated machine this very host of its pool for good, if the others can do without.
    pub fn pin(&mut self, pools: &mut Pools<'_>, machine: MachineId, host: HostId) -> bool {
        if self.seats[machine].is_none_or(|seat| self.blocks[seat.host] != self.blocks[host]) {
            return false;
        }
        let pool = pools.add(vec![host]);
        let is_pinned = self.confine(pools, machine, pool);
        if is_pinned {
            self.blocks[host] = self.search;
        }
        is_pinned
    }

    /// Searches breadth first, with one step per pool: machines that share a pool are alike. Gives
    /// the host that the last of `steps` can move to. The first machine gives up `own`.
    fn explore(
        &mut self,
        pools: &Pools<'_>,
        steps: &mut Vec<Step>,
        own: Option<HostId>,
        block: usize,
    ) -> Option<HostId> {
        if let Some(free) = self.enter(pools, steps[0].pool, own) {
            return Some(free);
        }
        let mut parent = 0;
        while let Some(step) = steps.get(parent) {
            for &host in &pools[step.pool] {
                if self.blocks[host] == block
                    && let Some(machine) = self.holders[host]
                    && let Some(Seat { pool, .. }) = self.seats[machine]
                    && self.cursors[pool].search != self.search
                {
                    steps.push(Step { machine, pool, parent: Some(parent) });
                    if let Some(free) = self.enter(pools, pool, own) {
                        return Some(free);
                    }
                }
            }
            parent += 1;
        }
        None
    }

    /// Marks the pool as reached, and gives a host of it that is free, or is `own`.
    fn enter(&mut self, pools: &Pools<'_>, pool: PoolId, own: Option<HostId>) -> Option<HostId> {
        let (hosts, cursor) = (&pools[pool], &mut self.cursors[pool]);
        cursor.search = self.search;
        if own.is_some_and(|host| pools.contains(pool, host)) {
            return own;
        }
        // Starting over is cheaper than catching up.
        if self.vacated.len() - cursor.vacated > cursor.hosts {
            (cursor.hosts, cursor.vacated) = (0, self.vacated.len());
        }
        let is_free = |host: HostId| self.holders[host].is_none();
        advance(hosts, &mut cursor.hosts, is_free).or_else(|| {
            advance(&self.vacated, &mut cursor.vacated, |it| {
                is_free(it) && pools.contains(pool, it)
            })
        })
    }

    /// Moves the machine of the last step to `host`, and each before it to the host thus left.
    fn shift(&mut self, steps: &[Step], host: HostId, own: Option<HostId>) {
        if let Some(own) = own.filter(|&own| own != host) {
            self.holders[own] = None;
            self.vacated.push(own);
        }
        let mut next = steps.last().zip(Some(host));
        while let Some((&Step { machine, pool, parent }, host)) = next {
            self.holders[host] = Some(machine);
            let left = self.seats[machine].replace(Seat { pool, host });
            next = parent.zip(left).map(|(parent, left)| (&steps[parent], left.host));
        }
    }
}

/// Moves `cursor` on to the next host that passes `test`.
fn advance(hosts: &[HostId], cursor: &mut usize, test: impl Fn(HostId) -> bool) -> Option<HostId> {
    *cursor += hosts[*cursor..].iter().take_while(|&&host| !test(host)).count();
    hosts.get(*cursor).copied()
}
