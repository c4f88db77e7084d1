use ferrule_explain::{Kind, Look, Status, WarningReason};
use serde_json::{Value, json};

use crate::fixture::*;

const NO_HOST: &str =
    "no host is available: 9 hosts: 6 claimed, 2 lack label tier=gold, 1 in error";

fn usage(used: &str, free: &str) -> Value {
    json!({"status": {"used": used, "free": free}})
}

fn status(site: &Site) -> Status {
    Status::of(&site.objects(), now())
}

fn fleet() -> Site {
    let mut site = Site::new()
        .add(Kind::Host, "broken", json!({"status": {"errorMessage": "x"}}))
        .add(Kind::Host, "new", host_in("inspecting"))
        .add(Kind::Host, "spare", host_in("available"))
        .add(Kind::Pool, "lan", usage("46", "4"))
        .add(Kind::Pool, "lan6", usage("6", "18446744073709551609"));
    let slow = "waiting for host server-5 to be provisioned; it is provisioning";
    for number in 0..9 {
        let name = format!("worker-{number}");
        site = site.machine(
            &name,
            match number {
                ..5 => ready(),
                5 => waits(BOOT, "WaitingForHostProvisioning", slow, 4, false),
                _ => waits(HOST, "AssociateBareMetalHostFailed", NO_HOST, 18 - number, true),
            },
        );
        if number < 6 {
            site = site.add(Kind::Host, &format!("server-{number}"), held_by(&name));
        }
    }
    site
}

#[test]
fn the_text_is_the_manuals() {
    is_in_manual(&status(&fleet()).text(Look::default(), now()));
    let nothing = status(&Site::default()).text(Look::default(), now());
    assert_eq!(nothing, "No clusters, machines, hosts or pools.");
}

/// A change here breaks people's scripts, unless it only adds.
#[test]
fn the_json_keeps_its_shape() {
    let said = json!(status(&fleet()));
    let machines = json!({"cluster": 0, "bootstrap": 0, "host": 3, "data": 0, "provisioning": 1, "node": 0, "ready": 5, "paused": 0, "deleting": 0});
    let blocker = json!({"step": "host", "reason": "AssociateBareMetalHostFailed", "message": NO_HOST, "fault": true, "since": "2031-04-05T11:48:00Z"});
    assert_eq!(
        said["clusters"],
        json!([{"namespace": "ns", "name": "c", "machines": machines, "message": null}])
    );
    assert_eq!(
        said["hosts"],
        json!([{"namespace": "ns", "free": 1, "reserved": 0, "claimed": 6, "unavailable": 2, "unavailableByCause": {"in error": 1, "inspecting": 1}, "protected": []}])
    );
    assert_eq!(
        said["pools"][0],
        json!({"namespace": "ns", "name": "lan", "used": "46", "free": "4", "percentUsed": 92, "message": null})
    );
    assert_eq!(
        said["waiting"][1],
        json!({"namespace": "ns", "name": "worker-6", "cluster": "c", "stage": "host", "stale": false, "blocker": blocker})
    );
    assert_eq!(said["warnings"], json!([]));
}

#[test]
fn machines_that_one_pool_holds_up_share_a_line() {
    let add = |site: Site, (name, pool): (&str, &str)| {
        let message = format!("IP Allocation for {pool} failed : full (IPClaim {name}-{pool})");
        site.machine(name, waits(DATA, "WaitingForMetal3Data", &message, 1, true))
    };
    let site = [("a", "p"), ("b", "q"), ("c", "p")].into_iter().fold(Site::new(), add);
    let text = status(&site).text(Look::default(), now());
    assert!(text.contains("\nns/a +1 ") && text.contains("\nns/b  "), "{text}");
}

#[test]
fn only_a_pool_with_nothing_free_is_full() {
    let most = u128::MAX.to_string();
    for (used, free, percent) in [
        ("0", "5", Some(0)),
        ("999999", "1", Some(99)),
        ("5", "0", Some(100)),
        ("0", "0", Some(100)),
        (&*most, &*most, Some(99)),
        ("many", "1", None),
        ("", "", None),
    ] {
        let status = status(&Site::default().add(Kind::Pool, "p", usage(used, free)));
        assert_eq!(status.pools[0].percent_used, percent, "{used}, {free}");
        assert_eq!(
            status.text(Look::default(), now()).contains('░'),
            percent.is_some_and(|it| it < 100)
        );
    }
}

#[test]
fn the_reconciler_is_stopped_once_all_its_leases_have_lapsed() {
    let renewed = |minutes| json!({"spec": {"renewTime": ago(minutes).replace('Z', ".000000Z"), "leaseDurationSeconds": 15}});
    for (leases, is_stopped) in [
        (&[][..], false),
        (&[("ferrule", 0)], false),
        (&[("ferrule", 1), ("kube-scheduler", 0)], true),
        (&[("ferrule", 90), ("ferrule-shard", 0)], false),
    ] {
        let add = |site: Site, &(name, minutes)| site.add(Kind::Lease, name, renewed(minutes));
        let warnings = status(&leases.iter().fold(Site::new(), add)).warnings;
        let reasons: Vec<_> = warnings.iter().map(|it| it.reason).collect();
        assert_eq!(reasons, Vec::from_iter(is_stopped.then_some(WarningReason::ReconcilerStopped)));
    }
}

#[test]
fn ten_thousand_machines_fit_a_screen_with_the_trouble_first() {
    let mut site = Site::new();
    for number in 0..10_000 {
        let (reason, is_fault) = match number % 100 {
            99 => ("HostError", true),
            _ => ("WaitingForHostProvisioning", false),
        };
        let status =
            waits(BOOT, reason, &format!("host h{number} {}", "is slow ".repeat(20)), 7, is_fault);
        site = site.machine(&format!("m{number}"), status);
    }
    for number in 0..100 {
        site = site.add(
            Kind::Pool,
            &format!("p{number}"),
            usage("1", if number == 77 { "0" } else { "9" }),
        );
    }
    let status = status(&site);
    assert_eq!(status.waiting.len(), 10_000);
    let text = status.text(Look { color: false, width: Some(80), height: Some(23) }, now());
    assert!(
        text.lines().count() <= 23 && text.lines().all(|it| it.chars().count() <= 80),
        "{text}"
    );
    assert!(text.contains("0/10000") && text.contains("ns/p77") && !text.contains('●'), "{text}");
    assert!(status.text(Look::default(), now()).ends_with("and 9990 more, which -o json lists"));
}
