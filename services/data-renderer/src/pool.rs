//! Which leases a template's pool references come to.

use std::collections::{BTreeMap, BTreeSet};

use ferrule_proto::renderer::v1::{Finding, PoolRef, PoolSource};

use crate::{
    finding::{Findings, Path, shown},
    machine::Subject,
};

const IP_POOL_GROUP: &str = "ipam.metal3.io";
const IP_POOL_KIND: &str = "IPPool";

/// One mention of a pool, with its defaults filled in.
#[derive(Clone, Debug)]
pub(crate) struct Mention<'a> {
    pub(crate) at: Path,
    pub(crate) name: &'a str,
    group: &'a str,
    kind: &'a str,
    slot: &'a str,
}

impl<'a> Mention<'a> {
    pub(crate) fn ip_pool(at: Path, name: &'a str, slot: &'a str) -> Result<Self, Finding> {
        if is_object_name(name) {
            Ok(Self { at, name, group: IP_POOL_GROUP, kind: IP_POOL_KIND, slot })
        } else {
            Err(at.says(format_args!("\"{}\" cannot be the name of a pool", shown(name))))
        }
    }

    pub(crate) fn reference(at: Path, pool: &'a PoolRef) -> Result<Self, Finding> {
        let or = |given: &'a str, default| if given.is_empty() { default } else { given };
        Ok(Self {
            group: or(&pool.api_group, IP_POOL_GROUP),
            kind: or(&pool.kind, IP_POOL_KIND),
            ..Self::ip_pool(at, &pool.name, &pool.slot)?
        })
    }

    /// The first of a source's alternatives that is set. The others are not even checked.
    /// `name_field` is what the template calls the alternative that is a bare name.
    pub(crate) fn first_of(
        at: &Path,
        source: Option<&'a PoolSource>,
        name_field: &str,
        subject: Subject<'a>,
    ) -> Option<Result<Self, Finding>> {
        let source = source?;
        if let Some(named) = &source.from_pool_annotation
            && let Some(lookup) = named.lookup.as_ref().filter(|lookup| !lookup.name.is_empty())
        {
            let at = at.field("fromPoolAnnotation");
            let name = subject.annotation(&at, lookup);
            Some(name.and_then(|name| Self::ip_pool(at, name, &named.slot)))
        } else if let Some(pool) = source.from_pool_ref.as_ref().filter(|p| !p.name.is_empty()) {
            Some(Self::reference(at.field("fromPoolRef"), pool))
        } else if source.from_ip_pool.is_empty() {
            None
        } else {
            Some(Self::ip_pool(at.field(name_field), &source.from_ip_pool, ""))
        }
    }

    pub(crate) fn says(&self, message: &str) -> Finding {
        self.at.says(format_args!("pool {}: {message}", self.name))
    }

    /// Makes a route's mention of its own network's pool read that network's lease: the ranges
    /// of one pool may have different gateways.
    pub(crate) fn within(mut self, network: Option<&Self>) -> Self {
        if let Some(network) = network.filter(|n| n.name == self.name && self.slot.is_empty()) {
            self.slot = network.slot;
        }
        self
    }
}

fn is_object_name(name: &str) -> bool {
    let inner = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-';
    let is_label = |label: &str| {
        !label.is_empty()
            && label.bytes().all(inner)
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// What a mention reads from its lease.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Usage {
    Address,
    /// Only the prefix, gateway or DNS servers, which any lease of the pool can give.
    Settings,
}

/// The pools that a template uses, by name.
#[derive(Debug, Default)]
pub(crate) struct Pools<'a>(BTreeMap<&'a str, Pool<'a>>);

#[derive(Debug)]
struct Pool<'a> {
    first: Mention<'a>,
    /// Slots that were asked for outright; "" if an address is wanted without a slot.
    slots: BTreeSet<&'a str>,
}

impl<'a> Pools<'a> {
    pub(crate) fn add(&mut self, mention: &Mention<'a>, usage: Usage, found: &mut Findings) {
        let new = || Pool { first: mention.clone(), slots: BTreeSet::new() };
        let Pool { first, slots } = self.0.entry(mention.name).or_insert_with(new);
        if (first.group, first.kind) != (mention.group, mention.kind) {
            // Claims are named after the pool's name alone.
            found.fault(mention.at.says(format_args!(
                "pool {} is of kind {}.{} here but {}.{} at {}; one name cannot have two kinds",
                mention.name, mention.kind, mention.group, first.kind, first.group, first.at
            )));
        }
        if usage == Usage::Address || !mention.slot.is_empty() {
            slots.insert(mention.slot);
        }
    }

    /// The slot whose lease answers `mention`. One that has no slot and wants no address
    /// borrows the pool's first lease rather than use up another address.
    pub(crate) fn slot_for(&self, mention: &Mention<'a>) -> &'a str {
        let first = || self.0.get(mention.name).and_then(|pool| pool.slots.first().copied());
        if mention.slot.is_empty() { first().unwrap_or("") } else { mention.slot }
    }

    /// One reference per lease, by name and then slot.
    pub(crate) fn leases(&self) -> Vec<PoolRef> {
        let of_pool = |Pool { first, slots }: &Pool<'a>| {
            let slots = slots.iter().copied().chain(slots.is_empty().then_some(""));
            let lease = |slot: &str| PoolRef {
                name: first.name.to_owned(),
                api_group: first.group.to_owned(),
                kind: first.kind.to_owned(),
                slot: slot.to_owned(),
            };
            slots.map(lease).collect::<Vec<_>>()
        };
        self.0.values().flat_map(of_pool).collect()
    }
}
