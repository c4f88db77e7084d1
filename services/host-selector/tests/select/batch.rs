//! A batch is placed as a whole, and what outranks what.

use ferrule_proto::selector::v1::{
    Host, HostRequest, RejectionReason, SelectRequest, UnfitHosts, select_result::Outcome,
};

use crate::fixture::{With, host, machine, naming, outcomes, select, sized, spreading};

fn with_nic(mut host: Host) -> Host {
    host.hardware.get_or_insert_default().interface_names = vec!["eno1".into()];
    host
}

fn needing_nic(machine: HostRequest) -> HostRequest {
    HostRequest { interface_names: vec!["eno1".into()], ..machine }
}

#[test]
fn an_easy_machine_leaves_the_only_gpu_server_even_if_that_is_the_smallest() {
    let hosts = [sized("gpu", 1).label("gpu", "yes"), sized("plain", 2)];
    assert_eq!(
        select(&[machine("any"), machine("ml").label("gpu", "yes")], &hosts),
        ["plain", "gpu"]
    );
}

#[test]
fn a_long_chain_of_machines_moves_over_for_the_last() {
    let name = |number: u32| format!("h{number}");
    let hosts: Vec<_> = (0..=2000).map(|n| sized(&name(n), n + 1)).collect();
    let chain = (0..2000).map(|n| naming(&[&name(n), &name(n + 1)], machine(&format!("m{n}"))));
    let machines: Vec<_> = chain.chain([naming(&["h0"], machine("last"))]).collect();
    assert_eq!(select(&machines, &hosts), (1..=2000).chain([0]).map(name).collect::<Vec<_>>());
}

#[test]
fn when_hosts_are_short_the_control_plane_goes_first_and_then_the_longest_waiting() {
    let control_plane = HostRequest { control_plane: true, ..machine("cp") };
    let got =
        select(&[machine("old"), machine("new"), control_plane], &[sized("a", 1), sized("b", 2)]);
    assert_eq!(got, ["b", "2 Claimed", "a"]);
}

#[test]
fn the_smallest_host_is_taken_and_one_of_unknown_size_last() {
    let hosts = [host("unknown"), sized("large", 512), sized("small", 64), sized("medium", 128)];
    let got = select(&["1", "2", "3", "4"].map(machine), &hosts);
    assert_eq!(got, ["small", "medium", "large", "unknown"]);
}

#[test]
fn a_host_without_the_templates_nic_is_taken_last() {
    let kept = Host { reuse_group: "md-x".into(), ..sized("kept", 1).domain("a") };
    let hosts = [kept, with_nic(sized("usable", 9))];
    let member = |name| needing_nic(HostRequest { reuse_group: "md-x".into(), ..machine(name) });
    let machines = [member("1").domain("a"), member("2")];
    assert_eq!(select(&machines, &hosts), ["usable outside", "kept reused"]);
    let Outcome::Placement(last) = &outcomes(&machines, &hosts)[1] else { panic!() };
    assert_eq!(last.missing_interface_names, ["eno1"]);

    let hosts = [with_nic(sized("small", 1)), sized("large", 2)];
    assert_eq!(select(&[machine("any"), needing_nic(machine("m"))], &hosts), ["large", "small"]);
}

#[test]
fn a_strict_failure_domain_waits_instead_of_falling_back() {
    let strict = |name| HostRequest { strict_failure_domain: true, ..machine(name) };
    let hosts = [host("in-a").domain("a"), host("in-b").domain("b"), host("nowhere")];
    let machines = [machine("0").domain("a"), strict("1").domain("a"), strict("2").domain("a")];
    let got = select(&machines, &hosts);
    assert!(got[0].ends_with("outside"), "{got:?}");
    assert_eq!(got[1..], ["in-a", "2 Claimed, 1 OutsideFailureDomain a"]);
    assert_eq!(select(&[strict("no-domain")], &hosts[1..2]), ["in-b"]);
}

#[test]
fn a_host_that_another_machine_names_or_that_refused_a_claim_is_not_given_out() {
    let hosts = [
        Host { named_by_machine: true, ..host("named") },
        Host { refused_claim: true, ..host("refusing") },
    ];
    assert_eq!(select(&[machine("m")], &hosts), ["1 NamedByMachine, 1 RefusedClaim"]);
}

/// Nor does its rack hold back a required spread.
#[test]
fn an_unfit_host_is_left_to_machines_that_it_fits() {
    let choosy = |name| HostRequest { unfit_hosts: "t".into(), ..spreading(name, true) };
    let hosts = [("a1", "a"), ("a2", "a"), ("b1", "b"), ("b2", "b")];
    let request = SelectRequest {
        requests: vec![choosy("1"), choosy("2"), choosy("3"), machine("any")],
        hosts: hosts.map(|(name, rack)| host(name).label("rack", rack)).into(),
        unfit_hosts: vec![UnfitHosts {
            name: "t".into(),
            host_names: ["b1", "b2"].map(Into::into).into(),
        }],
        ..SelectRequest::default()
    };
    let results = ferrule_host_selector::select(&request).unwrap().results;
    let got = results.into_iter().map(|result| match result.outcome.unwrap() {
        Outcome::Placement(placed) => Ok(placed.host_name[..1].to_owned()),
        Outcome::NoHost(none) => {
            Err(none.rejections.iter().map(|it| (it.count, it.reason())).collect())
        }
        Outcome::InvalidSelector(_) => panic!(),
    });
    let why = vec![(3, RejectionReason::Claimed), (1, RejectionReason::Unfit)];
    assert_eq!(got.collect::<Vec<_>>(), [Ok("a".into()), Ok("a".into()), Err(why), Ok("b".into())]);
}
