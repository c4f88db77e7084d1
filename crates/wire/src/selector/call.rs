//! Whole calls. The reconciler and the offline commands share them, and so get the same answers.

use std::collections::{BTreeMap, HashMap, HashSet};

use ferrule_api::capi::Machine;
use ferrule_proto::selector::v1::{
    ConsumerKind, Host, HostRequest, MeasureRequest, SelectRequest, Selector, SpreadGroup,
};
use kube::ResourceExt;

use super::{
    facts::{Asked, Candidate},
    request::{number, of_tenant, spread_group},
};

/// A machine that counts towards its group's spread, if a host names it.
pub struct Member<'a> {
    /// The name of its Metal3Machine.
    pub name: &'a str,
    /// Its namespace, unless that is the hosts' own.
    pub tenant: Option<&'a str>,
    /// The Machine.
    pub machine: &'a Machine,
    /// Its Metal3Machine is being deleted.
    pub is_deleting: bool,
}

/// The call that places `requests`, of which the longest waiting comes first.
///
/// `desired_size` gives the replicas of a Machine's control plane or MachineDeployment.
pub fn select<'a>(
    requests: Vec<HostRequest>,
    hosts: impl IntoIterator<Item = Candidate<'a>>,
    members: impl IntoIterator<Item = Member<'a>>,
    desired_size: impl Fn(&Machine) -> Option<i32>,
) -> SelectRequest {
    let mut asked = Asked::default();
    for request in &requests {
        asked.by_request(request);
    }
    let hosts: Vec<_> = hosts.into_iter().collect();
    asked.all_labels = needs_an_unknown_label(&requests, &hosts);
    let hosts: Vec<_> = hosts.into_iter().map(|host| asked.show(host)).collect();
    let groups = groups(&requests, &hosts, members, desired_size);
    SelectRequest { requests, hosts, groups, unfit_hosts: Vec::new() }
}

fn needs_an_unknown_label(requests: &[HostRequest], hosts: &[Candidate<'_>]) -> bool {
    let mut needed = HashSet::new();
    for selector in requests.iter().filter_map(|request| request.selector.as_ref()) {
        let is_met_without = |it: &str| ["!", "!=", "notin"].contains(&&*it.to_lowercase());
        let terms = selector.match_expressions.iter().filter(|it| !is_met_without(&it.operator));
        needed.extend(selector.match_labels.keys().chain(terms.map(|it| &it.key)));
    }
    let mut known = hosts.iter().flat_map(|host| host.view.labels.keys());
    while !needed.is_empty() {
        let Some(key) = known.next() else { return true };
        needed.remove(key);
    }
    false
}

fn groups<'a>(
    requests: &[HostRequest],
    hosts: &[Host],
    members: impl IntoIterator<Item = Member<'a>>,
    desired_size: impl Fn(&Machine) -> Option<i32>,
) -> Vec<SpreadGroup> {
    let spreads = requests.iter().filter_map(|request| request.spread.as_ref());
    let mut groups: BTreeMap<_, _> = spreads.map(|it| (it.group.as_str(), Vec::new())).collect();
    let held: HashMap<_, _> = (hosts.iter())
        .filter_map(|host| Some((host.consumer.as_ref()?, &host.name)))
        .filter(|(consumer, _)| consumer.kind() == ConsumerKind::Machine)
        .map(|(consumer, host)| (consumer.name.as_str(), host))
        .collect();
    for member in members {
        if let Some(&host) = held.get(&*of_tenant(member.tenant, member.name))
            && let Some(group) =
                groups.get_mut(&*of_tenant(member.tenant, &spread_group(member.machine)))
        {
            group.push((member, host));
        }
    }
    let groups = groups.into_iter().map(|(name, mut members)| {
        let with_leavers = members.len();
        members
            .retain(|(it, _)| !it.is_deleting && it.machine.metadata.deletion_timestamp.is_none());
        members.sort_by_key(|(it, _)| (it.machine.creation_timestamp(), it.name));
        // A machine on its way out is about to free a host, and a surge had better wait for that.
        let newest = members.last().filter(|_| members.len() == with_leavers);
        SpreadGroup {
            name: name.to_owned(),
            desired_size: number(newest.and_then(|(it, _)| desired_size(it.machine))),
            host_names: members.into_iter().map(|(_, host)| host.clone()).collect(),
        }
    });
    groups.collect()
}

/// The call that measures `selectors`. It stays the same while hosts are claimed and released.
pub fn measure<'a>(
    selectors: Vec<Selector>,
    hosts: impl IntoIterator<Item = Candidate<'a>>,
) -> MeasureRequest {
    let mut asked = Asked::default();
    asked.architecture = true;
    for selector in &selectors {
        asked.by_selector(selector);
    }
    let hosts = hosts.into_iter().map(|host| {
        let Host { name, labels, deleting, hardware, .. } = asked.show(host);
        Host { name, labels, deleting, hardware, ..Host::default() }
    });
    MeasureRequest { hosts: hosts.collect(), selectors }
}
