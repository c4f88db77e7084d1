//! Small random batches, the rules in plain words, and every way to place them.

use ferrule_proto::selector::v1::{
    Consumer, ConsumerKind, HardwareSelector, Host, HostRequest, NoHost, RejectionReason, Selector,
    Spread, SpreadGroup, select_result::Outcome,
};
use proptest::{
    bool::weighted,
    collection::vec,
    option,
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};

use crate::fixture::{With, machine, outcomes_among, sized};

pub fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// For each machine, the position of the host that it gets or waits for.
pub type Picks = Vec<Option<usize>>;

#[derive(Clone, Debug)]
pub struct Case {
    pub machines: Vec<HostRequest>,
    pub hosts: Vec<Host>,
    pub groups: Vec<SpreadGroup>,
}

/// Up to 7 hosts. Those that a machine holds belong to the group `g` or `h`.
pub fn hosts() -> impl Strategy<Value = Vec<Host>> {
    let kinds = [ConsumerKind::Cluster, ConsumerKind::Machine, ConsumerKind::Machine];
    let consumer = option::weighted(0.25, (select(kinds.to_vec()), select(&["g", "g", "h"])));
    let reuse = option::weighted(0.25, (select(&["md-x", "md-y"]), weighted(0.3)));
    let rack = option::weighted(0.9, select(&["r", "s", "t"]));
    let place = (select(&["", "a", "b"]), select(&["gold", "tin"]), rack);
    let facts = (consumer, reuse, place, 0..4_u32, weighted(0.7), weighted(0.05));
    vec(facts, 0..8).prop_map(|all| {
        let hosts = all.into_iter().enumerate().map(|(number, facts)| {
            let (consumer, reuse, (domain, tier, rack), size, has_nic, in_error) = facts;
            let mut host = sized(&format!("h{number}"), size).domain(domain).label("tier", tier);
            host.labels.extend(rack.map(|rack| ("rack".into(), rack.into())));
            host.hardware.as_mut().unwrap().interface_names.extend(has_nic.then(|| "eno1".into()));
            host.consumer = consumer.map(|(kind, group)| {
                let name = if kind == ConsumerKind::Cluster { "c" } else { group };
                Consumer { kind: kind.into(), name: name.into() }
            });
            if let Some((group, is_preparing)) = reuse {
                host.reuse_group = group.into();
                host.state = if is_preparing { "preparing" } else { "ready" }.into();
            }
            Host { in_error, ..host }
        });
        hosts.collect()
    })
}

/// Up to 5 machines. Each spreads in one of these ways: not at all, or by group and policy.
pub fn cases(spreads: &'static [Option<(&str, bool)>]) -> impl Strategy<Value = Case> {
    let names = option::weighted(0.25, subsequence(&["h0", "h1", "h2", "h3", "h4"], 1..4));
    let selector = (names, option::weighted(0.3, select(&["gold", "tin"])), select(&[0, 0, 0, 8]));
    let domain = (select(&["", "", "a", "b"]), weighted(0.25));
    let reuse = select(&["", "md-x", "md-y"]);
    let wants = (selector, domain, reuse, select(spreads), weighted(0.2), weighted(0.4));
    (vec(wants, 0..6), hosts(), 0..4_u32).prop_map(|(all, hosts, desired_size)| {
        let machines = all.into_iter().enumerate().map(|(number, wants)| {
            let ((names, tier, min_cpus), (domain, strict), reuse, spread, control_plane, nic) =
                wants;
            let selector = Selector {
                names: names.into_iter().flatten().map(Into::into).collect(),
                match_labels: tier.map(|tier| ("tier".into(), tier.into())).into_iter().collect(),
                hardware: Some(HardwareSelector { min_cpus, ..HardwareSelector::default() }),
                ..Selector::default()
            };
            HostRequest {
                selector: Some(selector),
                strict_failure_domain: strict,
                reuse_group: reuse.into(),
                spread: spread.map(|(group, required)| Spread {
                    group: group.into(),
                    host_label: "rack".into(),
                    required,
                }),
                control_plane,
                interface_names: nic.then(|| "eno1".into()).into_iter().collect(),
                ..machine(&format!("m{number}")).domain(domain)
            }
        });
        Case::new(machines.collect(), hosts, desired_size)
    })
}

/// Whether the host meets the machine's selector and strict failure domain.
pub fn matches(machine: &HostRequest, host: &Host) -> bool {
    let selector = machine.selector.clone().unwrap_or_default();
    let is_bound = machine.strict_failure_domain && !machine.failure_domain.is_empty();
    (selector.names.is_empty() || selector.names.contains(&host.name))
        && selector.match_labels.iter().all(|(key, value)| host.labels.get(key) == Some(value))
        && host.hardware.as_ref().unwrap().cpus >= selector.hardware.unwrap_or_default().min_cpus
        && (!is_bound || machine.failure_domain == host.failure_domain)
}

/// Whether the machine may take the host, or wait for it, leaving spread aside.
pub fn may_take(machine: &HostRequest, host: &Host) -> bool {
    let is_kept = !host.reuse_group.is_empty();
    host.consumer.as_ref().is_none_or(|it| it.kind() == ConsumerKind::Cluster && is_kept)
        && !host.in_error
        && (!is_kept || host.reuse_group == machine.reuse_group)
        && matches(machine, host)
}

/// Whether a machine that is given the host, or holds it, is on it and does not just wait for it.
pub fn is_ready(host: &Host) -> bool {
    host.state != "preparing"
        || host.consumer.as_ref().is_some_and(|it| it.kind() == ConsumerKind::Machine)
}

impl Case {
    pub fn new(machines: Vec<HostRequest>, hosts: Vec<Host>, desired_size: u32) -> Self {
        let groups = ["g", "h"].map(|name| {
            let held =
                hosts.iter().filter(|it| it.consumer.as_ref().is_some_and(|by| by.name == name));
            let host_names = held.map(|host| host.name.clone()).collect();
            SpreadGroup { name: name.into(), host_names, desired_size }
        });
        Self { machines, hosts, groups: groups.into() }
    }

    /// The selector's picks, once they have passed the checks that hold for every batch.
    pub fn picks(&self) -> Picks {
        let outcomes = outcomes_among(&self.machines, &self.hosts, &self.groups);
        let reversed: Vec<_> = self.hosts.iter().rev().cloned().collect();
        assert_eq!(outcomes_among(&self.machines, &reversed, &self.groups), outcomes);

        let mut picks = Picks::new();
        for (machine, outcome) in self.machines.iter().zip(&outcomes) {
            let (name, is_placed) = match outcome {
                Outcome::Placement(placed) => (&placed.host_name, true),
                Outcome::NoHost(NoHost { awaited_host: Some(host), .. }) => (&host.name, false),
                Outcome::NoHost(NoHost { rejections, .. }) => {
                    let counted: usize = rejections.iter().map(|it| it.count as usize).sum();
                    assert_eq!(counted, self.hosts.len());
                    // These two are what is left when no other reason applies.
                    let by_spread = [RejectionReason::Spread, RejectionReason::NoSpreadLabel];
                    let blames_spread =
                        rejections.iter().any(|it| by_spread.contains(&it.reason()));
                    assert!(
                        !blames_spread || machine.spread.as_ref().is_some_and(|it| it.required)
                    );
                    picks.push(None);
                    continue;
                }
                Outcome::InvalidSelector(invalid) => panic!("{invalid:?}"),
            };
            let position = self.hosts.iter().position(|host| host.name == *name);
            let host = &self.hosts[position.unwrap()];
            assert!(may_take(machine, host) && is_ready(host) == is_placed, "{outcome:?}");
            assert!(!picks.contains(&position), "{name} is given twice");
            picks.push(position);
        }
        assert_eq!(picks.len(), self.machines.len());
        picks
    }

    /// Every way to give some machines a host each that they may take, leaving spread aside.
    pub fn all_picks(&self) -> Vec<Picks> {
        self.machines.iter().fold(vec![Picks::new()], |partial, machine| {
            let hosts = (0..self.hosts.len()).filter(|&it| may_take(machine, &self.hosts[it]));
            let choices: Picks = hosts.map(Some).chain([None]).collect();
            let longer = partial.iter().flat_map(|picks| {
                let open = choices.iter().filter(|it| it.is_none() || !picks.contains(it));
                open.map(|choice| [picks.as_slice(), &[*choice]].concat())
            });
            longer.collect()
        })
    }

    /// The machines' positions: control planes first, then as they came.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.machines.len()).collect();
        order.sort_by_key(|&it| !self.machines[it].control_plane);
        order
    }

    /// The hosts of a group's machines, old and new.
    pub fn members(&self, group: &str, picks: &Picks) -> Vec<&Host> {
        let is_old = |host: &&Host| host.consumer.as_ref().is_some_and(|it| it.name == group);
        let new = self.machines.iter().zip(picks).filter_map(|(machine, pick)| {
            machine.spread.as_ref().filter(|it| it.group == group).and(*pick)
        });
        self.hosts.iter().filter(is_old).chain(new.map(|it| &self.hosts[it])).collect()
    }
}
