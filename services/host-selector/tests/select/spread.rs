//! Spread over a host label. A host's name starts with its rack.

use std::collections::BTreeSet;

use ferrule_proto::selector::v1::{Host, HostRequest};

use crate::fixture::{
    With, group, host, in_state, machine, naming, select, select_among, sized, spreading,
};

fn racked(name: &str, size: u32) -> Host {
    sized(name, size).label("rack", &name[..1])
}

fn taken(name: &str) -> Host {
    Host { consumer: Some(<_>::default()), ..racked(name, 1) }
}

#[test]
fn spread_counts_the_batch_and_outranks_fit() {
    let hosts = [racked("a1", 1), racked("a2", 2), racked("a3", 3), racked("b", 8), racked("c", 9)];
    for required in [false, true] {
        let machines = ["1", "2", "3", "4"].map(|name| spreading(name, required));
        assert_eq!(select(&machines, &hosts), ["a1", "b", "c", "a2"]);
    }
}

#[test]
fn with_the_emptiest_rack_full_required_waits_and_preferred_takes_the_next_best() {
    let hosts = [taken("a1"), racked("a2", 2), taken("b"), taken("c"), sized("unracked", 1)];
    let pick = |required| select_among(&[spreading("m", required)], &hosts, &group(&["a1"], 3));
    assert_eq!(pick(false), ["a2"]);
    assert_eq!(pick(true), ["3 Claimed, 1 NoSpreadLabel rack, 1 Spread rack in (b,c)"]);
    assert_eq!(select(&[spreading("m", false)], &hosts[2..]), ["unracked"]);
}

#[test]
fn only_racks_with_a_host_that_the_machine_matches_count() {
    let gold = |host: Host| host.label("tier", "gold").domain("east");
    let required = spreading("m", true).label("tier", "gold").domain("east");
    let machines = [HostRequest { strict_failure_domain: true, ..required }];
    for (other, expected) in [
        (gold(taken("b")), "2 Claimed, 1 Spread rack=b"),
        (taken("b").domain("east"), "a2"),
        (gold(taken("b")).domain("west"), "a2"),
        (Host { deleting: true, ..gold(taken("b")) }, "a2"),
    ] {
        let hosts = [gold(taken("a1")), gold(racked("a2", 1)), other];
        assert_eq!(select_among(&machines, &hosts, &group(&["a1"], 0)), [expected]);
    }
}

#[test]
fn a_surge_has_leeway_of_one_and_only_as_a_last_resort() {
    let mut hosts = vec![taken("a1"), taken("a2"), taken("b1"), racked("a3", 1), racked("a4", 2)];
    let machines = ["1", "2"].map(|name| spreading(name, true));
    let pick = |hosts: &[Host], count, desired| {
        select_among(&machines[..count], hosts, &group(&["a1", "a2", "b1"], desired))
    };
    assert_eq!(pick(&hosts, 1, 4), ["3 Claimed, 2 Spread rack=b"]);
    assert_eq!(pick(&hosts, 2, 3), ["a3", "4 Claimed, 1 Spread rack=b"]);
    hosts.push(racked("b2", 9));
    assert_eq!(pick(&hosts, 1, 3), ["b2"]);
}

#[test]
fn reuse_outranks_preferred_spread_but_not_required() {
    let hosts =
        [taken("a1"), Host { reuse_group: "md-x".into(), ..racked("a2", 1) }, racked("b", 1)];
    for (required, expected) in [(false, "a2 reused"), (true, "b")] {
        let machine = HostRequest { reuse_group: "md-x".into(), ..spreading("m", required) };
        assert_eq!(select_among(&[machine], &hosts, &group(&["a1"], 0)), [expected]);
    }
}

#[test]
fn an_awaited_host_fills_its_rack_but_does_not_let_another_rack_get_ahead() {
    let soon = in_state("deprovisioning", Host { reuse_group: "md-x".into(), ..racked("a", 1) });
    let member = |name| HostRequest { reuse_group: "md-x".into(), ..spreading(name, true) };
    assert_eq!(
        select(&["1", "2", "3"].map(member), &[soon, racked("b1", 1), racked("b2", 2)]),
        ["await a deprovisioning", "b1", "1 Claimed, 1 NotReady deprovisioning, 1 Spread rack=a"]
    );
}

#[test]
fn a_choice_of_rack_does_not_shut_out_a_later_machine() {
    let hosts = [racked("a", 1), racked("b", 2)];
    for required in [false, true] {
        let machines = [spreading("first", required), naming(&["a"], machine("later"))];
        assert_eq!(select(&machines, &hosts), ["b", "a"]);
    }
}

#[test]
fn one_machines_fit_does_not_cost_another_its_spread() {
    let hosts = [taken("a1"), racked("a2", 9), racked("b", 1)];
    let got = select_among(&[machine("any"), spreading("m", false)], &hosts, &group(&["a1"], 0));
    assert_eq!(got, ["a2", "b"]);
}

#[test]
fn replacements_meet_different_racks() {
    let hosts: Vec<_> = ('a'..='t').map(|rack| racked(&rack.to_string(), 1)).collect();
    let pick = |number| select(&[spreading(&format!("m{number}"), true)], &hosts).remove(0);
    let met: BTreeSet<_> = (0..100).map(pick).collect();
    assert!(met.len() >= 12, "replacements meet only {met:?}");
}

#[test]
fn a_bad_label_key_fails_its_own_machine_alone() {
    let mut bad = spreading("m", true);
    bad.spread.as_mut().unwrap().host_label = "a rack".into();
    assert_eq!(select(&[bad, machine("next")], &[host("h")]), ["invalid spread.host_label", "h"]);
}
