//! What holds for any batch, against brute force. [`Case::picks`] checks, for every case, that no
//! selector or eligibility rule is broken, no host is given twice, and the hosts' order is nothing.

use ferrule_proto::selector::v1::{Host, HostRequest};
use proptest::prelude::*;

use crate::{
    fixture::spreading,
    model::{Case, Picks, cases, config, hosts, is_ready, matches, may_take},
};

const NO_SPREAD: &[Option<(&str, bool)>] = &[None];
const PREFERRED: &[Option<(&str, bool)>] = &[None, Some(("g", false)), Some(("h", false))];
const REQUIRED: &[Option<(&str, bool)>] =
    &[None, Some(("g", true)), Some(("g", true)), Some(("h", true))];

fn placed(picks: &Picks) -> usize {
    picks.iter().flatten().count()
}

/// Who has a host, who has its NIC, and so on down. The greater is the better.
fn merit(case: &Case, picks: &Picks) -> Vec<bool> {
    let tests: [fn(&HostRequest, &Host) -> bool; 5] = [
        |_, _| true,
        |machine, host| machine.interface_names <= host.hardware.as_ref().unwrap().interface_names,
        |_, host| !host.reuse_group.is_empty() && is_ready(host),
        |_, host| !is_ready(host),
        |machine, host| ["", &host.failure_domain].contains(&machine.failure_domain.as_str()),
    ];
    let order = case.order();
    let passes = |test: fn(&HostRequest, &Host) -> bool| {
        order
            .iter()
            .map(move |&it| picks[it].is_some_and(|h| test(&case.machines[it], &case.hosts[h])))
    };
    tests.into_iter().flat_map(passes).collect()
}

fn load<'a>(members: impl IntoIterator<Item = &'a &'a Host>, of: &Host) -> usize {
    members.into_iter().filter(|it| it.labels.get("rack") == of.labels.get("rack")).count()
}

/// Whether the machine could be on `host` under required spread, beside these others of its group.
fn is_allowed(case: &Case, machine: &HostRequest, host: &Host, others: &[&Host]) -> bool {
    let racked =
        case.hosts.iter().filter(|it| it.labels.contains_key("rack") && matches(machine, it));
    let fewest = racked.map(|rack| load(others.iter().filter(|it| is_ready(it)), rack)).min();
    let desired = case.groups[0].desired_size as usize;
    let leeway = usize::from(desired > 0 && others.len() >= desired);
    host.labels.contains_key("rack") && load(others, host) <= fewest.unwrap() + leeway
}

/// Whether the machines could have come one by one, each to a rack that was allowed at the time.
fn keeps_required_spread(case: &Case, picks: &Picks) -> bool {
    let bound = case.machines.iter().zip(picks).enumerate();
    let mut last = bound
        .filter_map(|(at, (it, pick))| Some((at, it, it.spread.as_ref()?, (*pick)?)))
        .peekable();
    last.peek().is_none()
        || last.any(|(at, machine, spread, host)| {
            let mut before = picks.clone();
            before[at] = None;
            is_allowed(case, machine, &case.hosts[host], &case.members(&spread.group, &before))
                && keeps_required_spread(case, &before)
        })
}

/// Like machines of one group, with no reuse.
fn lone_group(required: bool) -> impl Strategy<Value = Case> {
    (0..5, hosts(), 0..4_u32).prop_map(move |(count, hosts, desired_size)| {
        let machines = (0..count).map(|number| spreading(&format!("m{number}"), required));
        Case::new(machines.collect(), hosts, desired_size)
    })
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn without_required_spread_the_most_are_placed_by_the_stated_priorities(case in cases(PREFERRED)) {
        let (picks, all) = (case.picks(), case.all_picks());
        prop_assert_eq!(Some(placed(&picks)), all.iter().map(placed).max());
        prop_assert_eq!(Some(merit(&case, &picks)), all.iter().map(|it| merit(&case, it)).max());
    }

    #[test]
    fn each_machine_in_turn_takes_the_smallest_host_that_costs_nobody_more(case in cases(NO_SPREAD)) {
        let (picks, mut rivals) = (case.picks(), case.all_picks());
        let best = merit(&case, &picks);
        rivals.retain(|rival| merit(&case, rival) == best);
        let size = |pick: Option<usize>| {
            let cpus = case.hosts[pick?].hardware.as_ref()?.cpus;
            Some((cpus == 0, cpus))
        };
        for machine in case.order() {
            prop_assert_eq!(Some(size(picks[machine])), rivals.iter().map(|it| size(it[machine])).min());
            rivals.retain(|rival| rival[machine] == picks[machine]);
        }
    }

    #[test]
    fn required_spread_is_never_broken_and_no_machine_waits_beside_a_host_it_may_take(
        case in cases(REQUIRED),
    ) {
        let picks = case.picks();
        prop_assert!(keeps_required_spread(&case, &picks), "{picks:?}");
        let waiting = case.machines.iter().zip(&picks).filter(|(_, pick)| pick.is_none());
        for (machine, _) in waiting {
            for (_, host) in case.hosts.iter().enumerate().filter(|it| !picks.contains(&Some(it.0))) {
                let is_open = may_take(machine, host) && machine.spread.as_ref().is_none_or(|it| {
                    is_allowed(&case, machine, host, &case.members(&it.group, &picks))
                });
                prop_assert!(!is_open, "{} waits beside {}", machine.machine_name, host.name);
            }
        }
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn a_lone_group_gets_the_most_that_required_spread_allows(case in lone_group(true)) {
        let picks = case.picks();
        prop_assert!(keeps_required_spread(&case, &picks));
        let mut better = case.all_picks().into_iter().filter(|it| placed(it) > placed(&picks));
        prop_assert_eq!(better.find(|it| keeps_required_spread(&case, it)), None);
    }

    #[test]
    fn a_lone_group_is_as_even_as_preferred_spread_can_make_it(case in lone_group(false)) {
        let cost = |picks: &Picks| {
            let (racked, unracked): (Vec<_>, Vec<_>) =
                case.members("g", picks).into_iter().partition(|it| it.labels.contains_key("rack"));
            let squares: usize = racked.iter().map(|host| load(&racked, host)).sum();
            (picks.len() - placed(picks), unracked.len(), squares)
        };
        prop_assert_eq!(Some(cost(&case.picks())), case.all_picks().iter().map(cost).min());
    }
}
