//! The hosts of one call, numbered so that the order in which they came does not matter.

use std::{cell::OnceCell, collections::HashMap, ops::Range};

use ferrule_proto::selector::v1::Host;
use sha2::{Digest, Sha256};

use crate::host;

/// A host's rank: by size, and within a size by a hash of its name.
pub type HostId = usize;

pub struct Fleet<'a> {
    hosts: &'a [Host],
    /// The id of each of `hosts`.
    ids: Vec<HostId>,
    /// By id: the hash of the name, and the position in `hosts`.
    ranked: Vec<(u64, usize)>,
    /// The first id of each size.
    sizes: Vec<HostId>,
    positions: HashMap<&'a str, usize>,
    labels: OnceCell<Labels<'a>>,
    by_name: OnceCell<Vec<&'a Host>>,
}

/// The hosts that have each label, by its key and then its value.
pub type Labels<'a> = HashMap<&'a str, HashMap<&'a str, Vec<HostId>>>;

impl<'a> Fleet<'a> {
    /// `positions` has the position of each of `hosts`, by name.
    pub fn new(hosts: &'a [Host], positions: HashMap<&'a str, usize>) -> Self {
        let keys = hosts.iter().map(|host| (host::size(host), hash(&host.name), &host.name));
        let mut order: Vec<_> = keys.zip(0..).collect();
        order.sort_unstable();
        let (mut ids, mut sizes, mut last) = (vec![0; hosts.len()], Vec::new(), None);
        for (id, &((size, ..), position)) in order.iter().enumerate() {
            ids[position] = id;
            if last.replace(size) != Some(size) {
                sizes.push(id);
            }
        }
        let ranked = order.into_iter().map(|((_, hash, _), position)| (hash, position)).collect();
        let (labels, by_name) = Default::default();
        Self { hosts, ids, ranked, sizes, positions, labels, by_name }
    }

    pub fn len(&self) -> usize {
        self.hosts.len()
    }

    pub fn host(&self, id: HostId) -> &'a Host {
        &self.hosts[self.position(id)]
    }

    /// Where the host stands in the call.
    pub fn position(&self, id: HostId) -> usize {
        self.ranked[id].1
    }

    pub fn find(&self, name: &str) -> Option<HostId> {
        self.positions.get(name).map(|&position| self.ids[position])
    }

    /// Every host, in the order in which they lie in memory.
    pub fn iter(&self) -> impl Iterator<Item = (HostId, &'a Host)> {
        self.ids.iter().copied().zip(self.hosts)
    }

    pub fn labels(&self) -> &Labels<'a> {
        self.labels.get_or_init(|| {
            let mut labels = Labels::new();
            for (id, host) in self.iter() {
                for (key, value) in &host.labels {
                    labels.entry(key).or_default().entry(value).or_default().push(id);
                }
            }
            labels
        })
    }

    /// Every host, in the order of their names.
    pub fn by_name(&self) -> &[&'a Host] {
        self.by_name.get_or_init(|| {
            let mut hosts: Vec<_> = self.hosts.iter().collect();
            hosts.sort_unstable_by_key(|host| &host.name);
            hosts
        })
    }

    /// One fact about every host, by id.
    pub fn map<T: Clone + Default>(&self, mut fact: impl FnMut(&'a Host) -> T) -> Vec<T> {
        let mut facts = vec![T::default(); self.len()];
        self.iter().for_each(|(id, host)| facts[id] = fact(host));
        facts
    }

    /// The hosts of the same size as this one.
    pub fn equals(&self, id: HostId) -> Range<HostId> {
        let next = self.sizes.partition_point(|&first| first <= id);
        self.sizes[next - 1]..self.sizes.get(next).copied().unwrap_or(self.len())
    }

    /// Hosts of one size stand on a ring. A machine starts on it at the hash of its own name, so
    /// that a repeat meets the same host, and a replacement tends to meet another.
    pub fn start(&self, equals: &Range<HostId>, point: u64) -> HostId {
        equals.start + self.ranked[equals.clone()].partition_point(|&(hash, _)| hash < point)
    }
}

/// A value of a [`Column`].
pub type ValueId = usize;

/// A text that each host may have, such as a label's value, with the values numbered.
pub struct Column<'a> {
    /// By host.
    pub of: Vec<Option<ValueId>>,
    pub values: Vec<&'a str>,
    pub ids: HashMap<&'a str, ValueId>,
}

impl<'a> Column<'a> {
    pub fn new(fleet: &Fleet<'a>, text: impl Fn(&'a Host) -> Option<&'a str>) -> Self {
        let (mut values, mut ids) = (Vec::new(), HashMap::new());
        let of = fleet.map(|host| {
            let text = text(host)?;
            Some(*ids.entry(text).or_insert_with(|| {
                values.push(text);
                values.len() - 1
            }))
        });
        Self { of, values, ids }
    }
}

/// Unlike the standard library's hashers, the same in every build, and so on every replica.
pub fn hash(name: &str) -> u64 {
    Sha256::digest(name).iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}
