//! What holds for any batch.

use std::collections::BTreeSet;

use ferrule_proto::selector::v1::{
    ConsumerKind, Host, HostRequest, NoHost, select_result::Outcome,
};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use crate::fixture::{With, held, host, machine, outcomes};

fn hosts() -> impl Strategy<Value = Vec<Host>> {
    let consumer =
        select(&[None, None, None, Some(ConsumerKind::Cluster), Some(ConsumerKind::Machine)]);
    let state = select(&["available", "available", "ready", "preparing"]);
    let facts = (consumer, state, "(md-[xy])?", "[ab]?", "[gt]", prop::bool::weighted(0.1));
    vec(facts, 0..12).prop_map(|all| {
        let hosts = all.into_iter().enumerate().map(|(i, facts)| {
            let (consumer, state, reuse_group, domain, tier, in_error) = facts;
            let name = format!("h{i}");
            let base = consumer.map_or(host(&name), |kind| held(&name, kind));
            Host { state: state.into(), reuse_group, in_error, ..base }
                .domain(&domain)
                .label("tier", &tier)
        });
        hosts.collect()
    })
}

fn machines() -> impl Strategy<Value = Vec<HostRequest>> {
    vec(("(md-[xy])?", "[ab]?", "[gt]?"), 0..8).prop_map(|all| {
        let machines = all.into_iter().enumerate().map(|(i, (reuse_group, domain, tier))| {
            let machine = HostRequest { reuse_group, ..machine(&format!("m{i}")) }.domain(&domain);
            if tier.is_empty() { machine } else { machine.label("tier", &tier) }
        });
        machines.collect()
    })
}

/// The rule, without any index.
fn may_take(machine: &HostRequest, host: &Host) -> bool {
    let free = match host.consumer.as_ref().map(|consumer| consumer.kind) {
        None => true,
        Some(kind) => kind == i32::from(ConsumerKind::Cluster) && !host.reuse_group.is_empty(),
    };
    free && !host.in_error
        && host.state != "preparing"
        && (host.reuse_group.is_empty() || host.reuse_group == machine.reuse_group)
        && machine.selector.as_ref().is_none_or(|selector| selector.match_labels == host.labels)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_machine_gets_its_own_eligible_host_and_no_better_one_is_left(
        machines in machines(),
        hosts in hosts(),
    ) {
        let results = outcomes(&machines, &hosts);
        prop_assert_eq!(results.len(), machines.len());
        let mut spoken_for = BTreeSet::new();
        for outcome in &results {
            match outcome {
                Outcome::Placement(placed) => prop_assert!(spoken_for.insert(&placed.host_name)),
                Outcome::NoHost(NoHost { awaited_host: Some(awaited), .. }) => {
                    prop_assert!(spoken_for.insert(&awaited.name));
                }
                Outcome::NoHost(none) => {
                    let counted: usize = none.rejections.iter().map(|r| r.count as usize).sum();
                    prop_assert_eq!(counted, hosts.len());
                }
                Outcome::InvalidSelector(invalid) => panic!("{invalid:?}"),
            }
        }
        for (machine, outcome) in machines.iter().zip(&results) {
            let rank = |host: &Host| {
                let wanted = &machine.failure_domain;
                (!host.reuse_group.is_empty(), wanted.is_empty() || *wanted == host.failure_domain)
            };
            let left = hosts.iter().filter(|h| !spoken_for.contains(&h.name) && may_take(machine, h));
            let best_left = left.map(rank).max();
            match outcome {
                Outcome::Placement(placed) => {
                    let host = hosts.iter().find(|host| host.name == placed.host_name).unwrap();
                    prop_assert!(may_take(machine, host));
                    prop_assert_eq!(rank(host), (placed.reused, !placed.outside_failure_domain));
                    prop_assert!(best_left <= Some(rank(host)));
                }
                Outcome::NoHost(none) if none.awaited_host.is_some() => {
                    prop_assert!(best_left.is_none_or(|(reserved, _)| !reserved));
                }
                _ => prop_assert_eq!(best_left, None),
            }
        }

        let reversed: Vec<_> = hosts.iter().rev().cloned().collect();
        prop_assert_eq!(outcomes(&machines, &reversed), results);
    }
}
