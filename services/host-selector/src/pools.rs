//! Sets of hosts. Machines that ask alike share them, so each is worked out once in a call.

use std::{
    collections::{HashMap, HashSet},
    ops::Index,
    rc::Rc,
};

use ferrule_proto::selector::v1::Host;

use crate::{
    fleet::{Column, Fleet, HostId, ValueId},
    host,
};

pub type PoolId = usize;

/// So many hosts are quicker to ask than the whole fleet.
const FEW: usize = 16;

/// What only some hosts of a pool offer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wish<'a> {
    /// NICs of all these names.
    Interfaces(&'a [String]),
    /// Ready, and kept for a reuse group. In a machine's pool, that is its own.
    Reserved,
    /// Kept for a reuse group, and still to become ready.
    Awaited,
    Ready,
    /// Not being deleted.
    Staying,
    Domain(&'a str),
}

impl Wish<'_> {
    fn is_met_by(self, host: &Host) -> bool {
        match self {
            Self::Interfaces(names) => names.iter().all(|name| host::has_interface(host, name)),
            Self::Reserved => host::is_ready(host) && !host.reuse_group.is_empty(),
            Self::Awaited => !host::is_ready(host),
            Self::Ready => host::is_ready(host),
            Self::Staying => !host.deleting,
            Self::Domain(name) => host.failure_domain == name,
        }
    }
}

/// What hosts are told apart by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Facet<'a> {
    Domain,
    Label(&'a str),
}

/// A pool's hosts by their value in a facet, in the order of the values.
type Parts = Rc<[(ValueId, PoolId)]>;

pub struct Pools<'a> {
    pub fleet: &'a Fleet<'a>,
    /// Each is sorted, and so runs from small hosts to large.
    all: Vec<Vec<HostId>>,
    columns: HashMap<Facet<'a>, Rc<Column<'a>>>,
    parts: HashMap<(PoolId, Facet<'a>), Parts>,
    /// By host, whether it offers the wish.
    offers: HashMap<Wish<'a>, Vec<bool>>,
    narrowed: HashMap<(PoolId, Wish<'a>), Option<PoolId>>,
}

impl<'a> Pools<'a> {
    pub fn new(fleet: &'a Fleet<'a>) -> Self {
        let (all, columns, parts, offers, narrowed) = Default::default();
        Self { fleet, all, columns, parts, offers, narrowed }
    }

    /// `hosts` must be sorted.
    pub fn add(&mut self, hosts: Vec<HostId>) -> PoolId {
        self.all.push(hosts);
        self.all.len() - 1
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn contains(&self, pool: PoolId, host: HostId) -> bool {
        self.all[pool].binary_search(&host).is_ok()
    }

    pub fn column(&mut self, facet: Facet<'a>) -> Rc<Column<'a>> {
        let text = |host: &'a Host| match facet {
            Facet::Domain => Some(host.failure_domain.as_str()),
            Facet::Label(key) => host.labels.get(key).map(String::as_str),
        };
        self.columns.entry(facet).or_insert_with(|| Rc::new(Column::new(self.fleet, text))).clone()
    }

    /// Hosts that have no value in the facet are in no part.
    pub fn split(&mut self, pool: PoolId, facet: Facet<'a>) -> Parts {
        if let Some(parts) = self.parts.get(&(pool, facet)) {
            return parts.clone();
        }
        let column = self.column(facet);
        let mut hosts: Vec<_> =
            self.all[pool].iter().filter_map(|&host| Some((column.of[host]?, host))).collect();
        hosts.sort_by_key(|&(value, _)| value);
        let parts: Parts = (hosts.chunk_by(|a, b| a.0 == b.0))
            .map(|part| (part[0].0, self.subset(pool, part.iter().map(|it| it.1).collect())))
            .collect();
        self.parts.insert((pool, facet), parts.clone());
        parts
    }

    pub fn part(&mut self, pool: PoolId, facet: Facet<'a>, value: ValueId) -> Option<PoolId> {
        let parts = self.split(pool, facet);
        parts.binary_search_by_key(&value, |part| part.0).ok().map(|index| parts[index].1)
    }

    /// The hosts of the pool that offer the wish, if there are any.
    pub fn narrow(&mut self, pool: PoolId, wish: Wish<'a>) -> Option<PoolId> {
        // There may be thousands of domains, and one split serves them all.
        if let Wish::Domain(name) = wish {
            let value = *self.column(Facet::Domain).ids.get(name)?;
            return self.part(pool, Facet::Domain, value);
        }
        if let Some(&known) = self.narrowed.get(&(pool, wish)) {
            return known;
        }
        let (fleet, mut hosts) = (self.fleet, self.all[pool].clone());
        // Each of thousands of machines may have one host, and a wish of its own.
        if hosts.len() <= FEW {
            hosts.retain(|&host| wish.is_met_by(fleet.host(host)));
        } else {
            let offers = self.offers.entry(wish);
            let offers = offers.or_insert_with(|| fleet.map(|it| wish.is_met_by(it)));
            hosts.retain(|&host| offers[host]);
        }
        let narrowed = (!hosts.is_empty()).then(|| self.subset(pool, hosts));
        self.narrowed.insert((pool, wish), narrowed);
        narrowed
    }

    pub fn without(&mut self, pool: PoolId, names: &[String]) -> PoolId {
        let barred: HashSet<_> = names.iter().filter_map(|name| self.fleet.find(name)).collect();
        let hosts = self.all[pool].iter().copied().filter(|host| !barred.contains(host)).collect();
        self.subset(pool, hosts)
    }

    fn subset(&mut self, of: PoolId, hosts: Vec<HostId>) -> PoolId {
        if hosts.len() == self.all[of].len() { of } else { self.add(hosts) }
    }
}

impl Index<PoolId> for Pools<'_> {
    type Output = [HostId];

    fn index(&self, pool: PoolId) -> &[HostId] {
        &self.all[pool]
    }
}
