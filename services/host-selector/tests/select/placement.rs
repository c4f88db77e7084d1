//! Which hosts are eligible, and who gets which.

use std::collections::BTreeSet;

use ferrule_proto::selector::v1::{ConsumerKind, Host, SelectRequest, select_result::Outcome};

use crate::fixture::{With, held, host, in_state, machine, outcomes, reserved, select};

#[test]
fn only_an_eligible_host_is_chosen() {
    let cases = [
        (host("h"), "h"),
        (in_state("ready", host("h")), "h"),
        (held("h", ConsumerKind::Machine), "1 Claimed"),
        (held("h", ConsumerKind::Unspecified), "1 Claimed"),
        (held("h", ConsumerKind::Cluster), "1 Claimed"),
        (reserved("h", "md-x"), "1 Reserved"),
        (Host { deleting: true, ..host("h") }, "1 Deleting"),
        (Host { in_error: true, ..host("h") }, "1 InError"),
        (Host { unhealthy: true, ..host("h") }, "1 Unhealthy"),
        (Host { paused: true, ..host("h") }, "1 Paused"),
        (Host { detached: true, ..host("h") }, "1 Detached"),
        (Host { has_image: true, ..host("h") }, "1 HasImage"),
        (in_state("", host("h")), "1 NotReady"),
        (in_state("inspecting", host("h")), "1 NotReady inspecting"),
        (in_state("externally provisioned", host("h")), "1 NotReady externally provisioned"),
        (in_state("servicing", host("h")), "1 NotReady servicing"),
    ];
    for (host, expected) in cases {
        assert_eq!(select(&[machine("m")], &[host]), [expected]);
    }
}

#[test]
fn rejections_count_each_host_once_and_hold_after_the_batch_is_claimed() {
    let gold = |host: Host| host.label("tier", "gold");
    let machines = [machine("a").label("tier", "gold"), machine("b").label("tier", "tin")];
    let mut hosts = [
        host("tin").label("tier", "tin"),
        Host { in_error: true, ..gold(held("busy", ConsumerKind::Machine)) },
        Host { in_error: true, ..host("plain") },
        Host { in_error: true, paused: true, ..gold(host("broken")) },
    ];
    let why = "1 Claimed, 2 LabelMismatch tier=gold, 1 InError";
    assert_eq!(select(&machines, &hosts), [why, "tin"]);
    hosts[0] = held("tin", ConsumerKind::Machine);
    assert_eq!(select(&machines[..1], &hosts), [why]);
}

#[test]
fn the_earlier_machine_gets_the_last_host() {
    assert_eq!(select(&[machine("b"), machine("a")], &[host("h")]), ["h", "1 Claimed"]);
}

#[test]
fn a_fallback_from_the_failure_domain_is_reported() {
    let hosts = [host("in-a").domain("a"), host("in-b").domain("b")];
    let machines = [machine("1").domain("a"), machine("2").domain("a")];
    assert_eq!(select(&machines, &hosts), ["in-a", "in-b outside"]);
    let Outcome::Placement(placed) = &outcomes(&machines, &hosts)[1] else { panic!() };
    assert_eq!(placed.failure_domain, "b");
    assert_eq!(select(&machines[..1], &[host("nowhere")]), ["nowhere outside"]);
    assert_eq!(select(&[machine("any")], &hosts[..1]), ["in-a"]);
}

#[test]
fn a_fallback_does_not_push_another_machine_out_of_its_domain() {
    let hosts = [host("in-a").domain("a"), host("in-b").domain("b")];
    for (wanted, left) in [("a", "b"), ("b", "a")] {
        let machines = [machine("1").domain("gone"), machine("2").domain(wanted)];
        assert_eq!(
            select(&machines, &hosts),
            [format!("in-{left} outside"), format!("in-{wanted}")]
        );
    }
}

#[test]
fn ties_break_by_name_alike_in_every_build() {
    let hosts: Vec<_> = (0..20).map(|i| host(&format!("h{i}"))).collect();
    let pick = |name: &str| select(&[machine(name)], &hosts).remove(0);
    assert_eq!([pick("m0"), pick("m1"), pick("m2")], ["h15", "h0", "h1"]);
    let met: BTreeSet<_> = (0..100).map(|i| pick(&format!("m{i}"))).collect();
    assert!(met.len() >= 12, "replacements meet only {met:?}");
}

#[test]
fn a_missing_or_repeated_name_fails_the_call() {
    for (requests, hosts, field) in [
        (vec![machine("")], vec![], "requests[0].machine_name"),
        (vec![machine("m"), machine("m")], vec![], "requests[1].machine_name"),
        (vec![], vec![host("h"), host("")], "hosts[1].name"),
        (vec![], vec![host("h"), host("h")], "hosts[1].name"),
    ] {
        let refusal = ferrule_host_selector::select(&SelectRequest {
            requests,
            hosts,
            ..SelectRequest::default()
        })
        .unwrap_err();
        assert_eq!(refusal.field, field);
    }
}
