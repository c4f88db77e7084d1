//! Hosts that are kept for a group of machines.

use ferrule_proto::selector::v1::{Consumer, ConsumerKind, Host, HostRequest};

use crate::fixture::{With, held, host, in_state, member, reserved, select};

#[test]
fn a_machine_prefers_its_groups_host_and_never_takes_another_groups() {
    let hosts = [host("open"), reserved("ours", "md-x"), reserved("theirs", "md-y")];
    let machines = [member("1", "md-x"), member("2", "md-x"), member("3", "md-x")];
    assert_eq!(select(&machines, &hosts), ["ours reused", "open", "2 Claimed, 1 Reserved"]);
}

#[test]
fn the_label_alone_reserves_a_host() {
    let hosts = [Host { consumer: None, ..reserved("h", "md-x") }];
    assert_eq!(select(&[member("1", "md-y"), member("2", "md-x")], &hosts)[1], "h reused");
    assert_eq!(select(&[member("1", "md-y")], &hosts), ["1 Reserved"]);
}

#[test]
fn kcp_reads_as_cp() {
    for (on_host, on_machine, expected) in [
        ("kcp-x", "cp-x", "h reused"),
        ("cp-x", "kcp-x", "h reused"),
        ("kmd-x", "md-x", "1 Reserved"),
        ("md-kcp-x", "md-cp-x", "1 Reserved"),
    ] {
        assert_eq!(select(&[member("m", on_machine)], &[reserved("h", on_host)]), [expected]);
    }
}

#[test]
fn a_held_host_is_never_given_out_or_awaited_whatever_its_label() {
    for kind in [ConsumerKind::Machine.into(), ConsumerKind::Unspecified.into(), 99] {
        for state in ["available", "deprovisioning"] {
            let consumer = Some(Consumer { kind, name: "c".into() });
            let host = Host { consumer, ..in_state(state, reserved("h", "md-x")) };
            assert_eq!(select(&[member("m", "md-x")], &[host]), ["1 Claimed"]);
        }
    }
    assert_eq!(select(&[member("m", "")], &[held("h", ConsumerKind::Cluster)]), ["1 Claimed"]);
}

#[test]
fn another_clusters_reservation_is_not_taken() {
    let of = |cluster: &str| HostRequest {
        cluster_name: cluster.into(),
        ..member(&format!("m{cluster}"), "md-x")
    };
    let hosts = [reserved("h", "md-x")];
    assert_eq!(select(&[of("other")], &hosts), ["1 Reserved"]);
    assert_eq!(select(&[of("other"), of("c")], &hosts), ["1 Claimed", "h reused"]);
    assert_eq!(select(&[of("")], &hosts), ["h reused"]);
}

#[test]
fn a_reserved_host_is_taken_in_the_domain_first_and_before_an_open_one() {
    let hosts = [
        reserved("in-a", "md-x").domain("a"),
        reserved("in-b", "md-x").domain("b"),
        host("open").domain("c"),
    ];
    for domain in ["a", "b"] {
        let got = select(&[member("m", "md-x").domain(domain)], &hosts);
        assert_eq!(got, [format!("in-{domain} reused")]);
    }
    assert_eq!(select(&[member("m", "md-x").domain("c")], &hosts[1..]), ["in-b reused outside"]);
}

#[test]
fn an_unready_host_holds_back_one_machine_and_no_ready_host() {
    let hosts = [
        in_state("deprovisioning", reserved("soon", "md-x")),
        reserved("now", "md-x"),
        host("open"),
    ];
    let machines = ["1", "2", "3", "4"].map(|name| member(name, "md-x"));
    assert_eq!(
        select(&machines, &hosts),
        ["now reused", "await soon deprovisioning", "open", "2 Claimed, 1 NotReady deprovisioning"]
    );
}

#[test]
fn a_host_that_would_never_do_holds_back_no_machine() {
    let unready = || in_state("preparing", reserved("h", "md-x")).label("tier", "gold");
    let machines = [member("m", "md-x").label("tier", "gold")];
    let open = || host("open").label("tier", "gold");
    assert_eq!(select(&machines, &[unready(), open()]), ["await h preparing"]);
    for useless in [
        Host { in_error: true, ..unready() },
        Host { unhealthy: true, ..unready() },
        Host { deleting: true, ..unready() },
        Host { paused: true, ..unready() },
        Host { detached: true, ..unready() },
        Host { has_image: true, ..unready() },
        unready().label("tier", "tin"),
        in_state("unmanaged", unready()),
        in_state("externally provisioned", unready()),
    ] {
        assert_eq!(select(&machines, &[useless, open()]), ["open"]);
    }
}
