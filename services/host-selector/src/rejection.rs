//! Why a machine was left without a host.

use std::collections::{BTreeMap, HashMap};

use ferrule_proto::selector::v1::{Host, Rejection, RejectionReason as Reason};

use crate::{
    batch::{Machine, is_tenant},
    fleet::{Fleet, HostId},
    host,
    pools::{PoolId, Pools},
    selector::{Selector, Unmet},
};

/// How many racks a rejection names.
const MAX_RACKS: usize = 5;
/// For how many kinds of machine in a call the nearest label is sought. Each search reads them all.
const MAX_SEARCHES: usize = 100;

/// Counts that still hold once the batch's hosts are claimed.
pub struct Rejections<'a> {
    /// By host.
    claimed: Vec<bool>,
    known: HashMap<Demand<'a>, Vec<Rejection>>,
}

/// All that the counts depend on. Machines that agree in it share them.
#[derive(PartialEq, Eq, Hash)]
struct Demand<'a> {
    matching: PoolId,
    eligible: Option<PoolId>,
    is_tenant: bool,
    reuse_group: &'a str,
    strict_domain: Option<&'a str>,
    required_spread: Option<(&'a str, &'a str)>,
}

/// What narrows a reason.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Detail<'a> {
    Text(&'a str),
    Unmet(Unmet),
    /// Where the spread over this label needs a host.
    Racks(&'a str),
}

impl<'a> Rejections<'a> {
    pub fn new(fleet: &'a Fleet<'a>, given: impl Iterator<Item = HostId>) -> Self {
        let mut claimed = fleet.map(host::is_claimed);
        given.for_each(|id| claimed[id] = host::is_ready(fleet.host(id)));
        Self { claimed, known: HashMap::new() }
    }

    /// Counts each host once, for a machine that could take none of them.
    pub fn of(
        &mut self,
        machine: &Machine<'a>,
        pools: &mut Pools<'a>,
        racks: impl FnOnce(&mut Pools<'a>) -> Vec<&'a str>,
    ) -> Vec<Rejection> {
        let demand = Demand {
            matching: machine.matching,
            eligible: machine.eligible,
            is_tenant: is_tenant(machine.request),
            reuse_group: &machine.request.reuse_group,
            strict_domain: machine.strict_domain(),
            required_spread: machine.required_spread().map(|it| (&*it.group, &*it.host_label)),
        };
        let may_search = self.known.len() < MAX_SEARCHES;
        let known = self.known.entry(demand).or_insert_with(|| {
            let racks = racks(pools);
            count(pools, &self.claimed, machine, &racks, may_search)
        });
        known.clone()
    }
}

fn count(
    pools: &Pools<'_>,
    claimed: &[bool],
    machine: &Machine<'_>,
    racks: &[&str],
    may_search: bool,
) -> Vec<Rejection> {
    let fleet = pools.fleet;
    // A batch has only machines whose selector parses.
    let selector = Selector::parse(machine.request.selector.as_ref()).unwrap_or_default();
    let mut counts = BTreeMap::new();
    let hosts: Vec<_> = match selector.past_the_first(fleet) {
        None => fleet.iter().collect(),
        Some((ids, unmet)) => {
            let fails = |host: &&&Host| selector.first_unmet(host) == Some(unmet);
            let first = (unmet != Unmet::Name).then(|| fleet.by_name().iter().find(fails));
            let first = first.flatten().map_or("", |host| &host.name);
            counts.insert((unmet.reason(), Detail::Unmet(unmet)), (fleet.len() - ids.len(), first));
            ids.into_iter().map(|id| (id, fleet.host(id))).collect()
        }
    };
    for (id, host) in hosts {
        let reason = first_reason(
            host,
            claimed[id],
            pools.contains(machine.matching, id),
            &selector,
            machine,
        );
        let (count, first) = counts.entry(reason).or_insert((0, &host.name));
        (*count, *first) = (*count + 1, host.name.as_str().min(first));
    }
    counts.retain(|_, (count, _)| *count > 0);
    let rejections = counts.into_iter().map(|((reason, detail), (count, first))| {
        let nearest = match detail {
            Detail::Unmet(unmet) if may_search => selector.nearest(unmet, fleet),
            _ => None,
        };
        let detail = match detail {
            Detail::Text(text) => text.to_owned(),
            Detail::Unmet(unmet) => selector.describe(unmet),
            Detail::Racks(key) => match racks {
                [rack] => format!("{key}={rack}"),
                _ if racks.len() <= MAX_RACKS => format!("{key} in ({})", racks.join(",")),
                _ => format!("{key} in ({},...)", racks[..MAX_RACKS].join(",")),
            },
        };
        let count = count.try_into().unwrap_or(u32::MAX);
        let (host_name, nearest) = (first.to_owned(), nearest.unwrap_or_default());
        Rejection { reason: reason.into(), detail, count, host_name, nearest }
    });
    rejections.collect()
}

fn first_reason<'a>(
    host: &'a Host,
    claimed: bool,
    fits: bool,
    selector: &Selector<'_>,
    machine: &Machine<'a>,
) -> (Reason, Detail<'a>) {
    let (group, cluster) = (&machine.request.reuse_group, &machine.request.cluster_name);
    // The selector comes first: to free a host that does not match would not help.
    if let Some(unmet) = selector.first_unmet(host) {
        (unmet.reason(), Detail::Unmet(unmet))
    } else if claimed {
        (Reason::Claimed, Detail::Text(""))
    } else if host.holds_owners_data && is_tenant(machine.request) {
        (Reason::HoldsOwnersData, Detail::Text(""))
    } else if !fits {
        (Reason::Unfit, Detail::Text(""))
    } else if let Some(fault) = host::fault(host) {
        (fault, Detail::Text(""))
    } else if !host::is_ready(host) {
        (Reason::NotReady, Detail::Text(&host.state))
    } else if !host.reuse_group.is_empty() && !host::is_reserved_for(host, group, cluster) {
        (Reason::Reserved, Detail::Text(""))
    } else if let Some(domain) = machine.strict_domain().filter(|it| *it != host.failure_domain) {
        (Reason::OutsideFailureDomain, Detail::Text(domain))
    } else {
        // Nothing else would have kept the machine from taking it.
        let key = machine.required_spread().map_or("", |spread| &spread.host_label);
        if host.labels.contains_key(key) {
            (Reason::Spread, Detail::Racks(key))
        } else {
            (Reason::NoSpreadLabel, Detail::Text(key))
        }
    }
}
