//! How many machines of a group stand in each rack. "Rack" is any value of the spread's label.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use ferrule_proto::selector::v1::SpreadGroup;

use crate::fleet::{Column, Fleet, ValueId};

pub type Rack = ValueId;

pub struct Tally<'a> {
    pub column: Rc<Column<'a>>,
    /// The racks of the machines that were there before the batch, that of the oldest first.
    pub by_age: Vec<Rack>,
    counts: HashMap<Rack, Count>,
    size: usize,
    desired_size: usize,
}

#[derive(Clone, Copy, Default)]
struct Count {
    placed: usize,
    /// Machines that wait for a reserved host there. They fill the rack, but may never arrive.
    awaiting: usize,
}

impl<'a> Tally<'a> {
    pub fn new(fleet: &Fleet<'a>, column: Rc<Column<'a>>, group: Option<&SpreadGroup>) -> Self {
        let desired_size = group.map_or(0, |group| group.desired_size as usize);
        let mut tally =
            Self { column, by_age: Vec::new(), counts: HashMap::new(), size: 0, desired_size };
        let mut seen = HashSet::new();
        let names = group.iter().flat_map(|group| &group.host_names);
        for host in names.filter_map(|name| fleet.find(name)).filter(|&host| seen.insert(host)) {
            let rack = tally.column.of[host];
            tally.by_age.extend(rack.filter(|rack| !tally.counts.contains_key(rack)));
            tally.add(rack, false);
        }
        tally
    }

    pub fn add(&mut self, rack: Option<Rack>, is_awaited: bool) {
        self.size += 1;
        if let Some(rack) = rack {
            let count = self.counts.entry(rack).or_default();
            *(if is_awaited { &mut count.awaiting } else { &mut count.placed }) += 1;
        }
    }

    pub fn load(&self, rack: Rack) -> usize {
        self.counts.get(&rack).map_or(0, |count| count.placed + count.awaiting)
    }

    pub fn placed(&self, rack: Rack) -> usize {
        self.counts.get(&rack).map_or(0, |count| count.placed)
    }

    /// Whether the next machine is more than the group is meant to have, as in a rolling update.
    pub fn is_surging(&self) -> bool {
        (1..=self.size).contains(&self.desired_size)
    }
}

/// The fewest machines in any of some racks. Counts only grow, so it is found without a rescan.
pub struct Floor {
    racks: Vec<Rack>,
    level: usize,
    /// The racks before this one are above the level.
    next: usize,
}

impl Floor {
    pub fn new(racks: Vec<Rack>) -> Self {
        Self { racks, level: 0, next: 0 }
    }

    pub fn level(&mut self, tally: &Tally<'_>) -> usize {
        while let Some(&rack) = self.racks.get(self.next)
            && tally.placed(rack) > self.level
        {
            self.next = (self.next + 1) % self.racks.len();
            self.level += usize::from(self.next == 0);
        }
        self.level
    }

    /// The racks that have the fewest.
    pub fn racks(&mut self, tally: &Tally<'_>) -> Vec<Rack> {
        let level = self.level(tally);
        self.racks.iter().copied().filter(|&rack| tally.placed(rack) == level).collect()
    }
}
