use ferrule_explain::{Kind, Look, Name, StepState, Unseen};
use serde_json::{Value, json};

use crate::fixture::*;

const FULL: &str = "IP Allocation for lan failed : Exhausted IP Pools (IPClaim workers-3-lan)";

/// `worker-3` has its address from one pool, and waits for another.
fn short_of_an_address() -> Site {
    let owner = json!({"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "Metal3Data", "name": "workers-3", "uid": UID});
    let claim = |pool: &str, status: Value| {
        let metadata = json!({"ownerReferences": [owner], "creationTimestamp": ago(12)});
        json!({"metadata": metadata, "spec": {"pool": {"name": pool}}, "status": status})
    };
    let failing =
        |reason, message| json!({"conditions": [condition("Ready", "False", reason, message, 1)]});
    Site::new()
        .machine("worker-3", waits(DATA, "WaitingForMetal3Data", FULL, 20, true))
        .and(json!({"metadata": {"annotations": {"metal3.io/BareMetalHost": "ns/server-7"}}}))
        .and(json!({"spec": {"dataTemplate": {"name": "workers"}}}))
        .add(Kind::Host, "server-7", host_in("available"))
        .and(held_by("worker-3"))
        .add(
            Kind::DataClaim,
            "worker-3",
            json!({"status": {"renderedData": {"name": "workers-3"}}}),
        )
        .add(Kind::Data, "workers-3", json!({"spec": {"claim": {"name": "worker-3"}}}))
        .and(json!({"status": failing("AllocationFailed", FULL)}))
        .add(Kind::IpClaim, "workers-3-bmc", claim("bmc", json!({"address": {"name": "a"}})))
        .add(Kind::IpAddress, "a", json!({"spec": {"address": "198.51.100.9", "prefix": 24}}))
        .add(
            Kind::IpClaim,
            "workers-3-lan",
            claim("lan", failing("PoolExhausted", "Exhausted IP Pools")),
        )
        .add(Kind::Pool, "lan", json!({"status": {"used": "50", "free": "0"}}))
        .and(json!({"spec": {"pools": [{"subnet": "192.0.2.0/26"}]}}))
}

#[test]
fn the_text_is_the_manuals() {
    is_in_manual(&short_of_an_address().explain("worker-3").text(Look::default(), now()));
}

/// A change here breaks people's scripts, unless it only adds.
#[test]
fn the_json_keeps_its_shape() {
    let mut said = json!(short_of_an_address().explain("worker-3"));
    let steps = said["steps"].take();
    let command = said["remedies"][0]["commands"][0].take();
    assert!(
        command.as_str().unwrap().starts_with("kubectl -n ns patch ippool.ipam.metal3.io/lan ")
    );
    assert_eq!(
        said,
        json!({
            "namespace": "ns", "name": "worker-3", "cluster": "c", "stage": "data",
            "blocker": {"step": "address", "reason": "WaitingForMetal3Data", "message": FULL, "fault": true, "since": "2031-04-05T11:48:00Z"},
            "origin": {"kind": "IPClaim", "name": "workers-3-lan", "reason": "PoolExhausted", "message": "Exhausted IP Pools"},
            "advice": "Add a range to IPPool lan. On another subnet, give it its own gateway.",
            "remedies": [{"action": "AddRange", "text": "Add a range to IPPool lan. On another subnet, give it its own gateway.", "commands": [null], "wipes": false}],
            "steps": null,
            "traces": {"provisioning": UID.replace('-', ""), "remediation": null, "deletion": null},
            "warnings": [],
        })
    );
    let each = steps.as_array().unwrap().iter();
    let states: Vec<_> = each.map(|it| format!("{} {}", it["step"], it["state"])).collect();
    assert_eq!(
        states.join(", ").replace('"', ""),
        "cluster done, machine done, bootstrap done, host done, data done, address done, address blocked, image pending, node pending"
    );
    assert_eq!(
        steps[5],
        json!({"step": "address", "state": "done", "value": "198.51.100.9/24", "detail": "claim workers-3-bmc on IPPool bmc",
            "objects": ["IPClaim/workers-3-bmc", "IPAddress/a", "IPPool/bmc"]})
    );
}

#[test]
fn what_the_reconciler_cannot_report_is_worked_out() {
    let deleted =
        |generation| json!({"metadata": {"deletionTimestamp": ago(5), "generation": generation}});
    let running = || Site::new().machine("m", ready());
    let short =
        || Site::new().machine("m", waits(HOST, "AssociateBareMetalHostFailed", "none", 9, true));
    let paused = json!({"spec": {"paused": true}});
    let draining = json!({"status": {"conditions": [condition("Deleting", "True", "DrainingNode", "Pod db-0", 4)]}});
    let untouched = || json!({"metadata": {"finalizers": null}});
    let just_made = json!({"metadata": {"creationTimestamp": ago(0), "finalizers": null}});
    let gave_up = json!({"status": {"conditions": [condition("Remediating", "False", "RetriesExhausted", "x", 1)]}});
    for (site, expected) in [
        (
            Site::new().machine("m", untouched()),
            ("NotReconciled", true, Some(60), "on this machine"),
        ),
        (Site::new().machine("m", just_made), ("NotReconciled", false, Some(0), "on this machine")),
        // Its conditions are from before the deletion.
        (short().and(deleted(2)), ("NotReconciled", true, Some(5), "on its deletion")),
        (running().and(deleted(2)), ("NotReconciled", true, Some(5), "on its deletion")),
        (
            running().and(deleted(2)).edit(Kind::Cluster, paused.clone()),
            ("Paused", false, Some(5), "Cluster c"),
        ),
        (short().edit(Kind::Cluster, paused.clone()), ("Paused", false, None, "Cluster c")),
        (
            running().edit(Kind::Machine, deleted(1)).and(draining),
            ("MachineDeleting", false, Some(5), "Pod db-0"),
        ),
        (running().add(Kind::Remediation, "m", gave_up), ("RetriesExhausted", true, Some(60), "x")),
    ] {
        let said = site.explain("m");
        let blocker = said.blocker.unwrap();
        let minutes = blocker.since.map(|since| now().duration_since(since).as_mins());
        let (reason, fault, age, words) = expected;
        assert_eq!((&*blocker.reason, blocker.fault, minutes), (reason, fault, age));
        assert!(blocker.message.contains(words), "{blocker:?}");
        assert_eq!(said.steps.iter().filter(|it| it.state == StepState::Blocked).count(), 1);
    }
    assert_eq!(running().edit(Kind::Cluster, paused).explain("m").blocker, None);
}

#[test]
fn without_a_status_the_step_is_worked_out_from_the_objects() {
    let own =
        json!({"metadata": {"creationTimestamp": ago(0)}, "spec": {"dataTemplate": {"name": "t"}}});
    let new = || Site::new().machine("m", own.clone());
    let named = json!({"metadata": {"annotations": {"metal3.io/BareMetalHost": "ns/h"}}});
    let paired = || new().and(named.clone()).add(Kind::Host, "h", held_by("m"));
    let imaged = |state| paired().and(json!({"spec": {"image": {"url": "u"}}})).and(host_in(state));
    let data = || {
        (paired().add(Kind::DataClaim, "m", json!({"status": {"renderedData": {"name": "t-0"}}})))
            .add(Kind::Data, "t-0", json!({"spec": {"claim": {"name": "m"}}}))
    };
    let claim = json!({"metadata": {"labels": {"ferrule.io/machine": "m"}}, "spec": {"pool": {"name": "p"}}});
    let no_bootstrap = json!({"spec": {"bootstrap": {"dataSecretName": null}}});
    for (site, expected) in [
        (
            new().edit(Kind::Cluster, json!({"status": null})),
            "cluster cluster WaitingForClusterInfrastructureReady",
        ),
        (new().edit(Kind::Machine, no_bootstrap), "bootstrap bootstrap WaitingForBootstrapData"),
        (new(), "host host WaitingForHost"),
        (paired(), "data data WaitingForMetal3Data"),
        (data().add(Kind::IpClaim, "t-0-p", claim), "data address WaitingForMetal3Data"),
        (
            data().and(json!({"status": {"ready": true}})),
            "provisioning image WaitingForHostProvisioning",
        ),
        (imaged("provisioning"), "provisioning image WaitingForHostProvisioning"),
        (imaged("provisioned"), "node node WaitingForNode"),
        (
            imaged("provisioned").edit(Kind::Metal3Machine, json!({"spec": {"providerID": "id"}})),
            "cluster machine NotReconciled",
        ),
    ] {
        let said = json!(site.explain("m"));
        let found = [&said["stage"], &said["blocker"]["step"], &said["blocker"]["reason"]];
        assert_eq!(found.map(|it| it.as_str().unwrap()).join(" "), expected);
        assert_eq!(said["blocker"]["fault"], false);
        assert_eq!(said["remedies"].as_array().unwrap().last().unwrap()["action"], "WidenScope");
    }
}

#[test]
fn every_reason_in_the_manual_of_machines_has_advice() {
    let manual = include_str!("../../../../docs/reference/conditions.md");
    let rows = manual.split_once("\n## Conditions\n").unwrap().1.lines();
    let (mut type_, mut is_deleting, mut tried) = ("", false, 0);
    for cells in rows.map(|row| row.split('|').map(str::trim).collect::<Vec<_>>()) {
        let ["", condition, status, reasons, ..] = cells[..] else { continue };
        type_ = condition.split('`').nth(1).unwrap_or(type_);
        is_deleting |= reasons == "`Deleting`";
        // What is in brackets is an older spelling.
        let reasons = reasons.split(", ").filter_map(|it| it.split('`').nth(1));
        for reason in reasons.filter(|_| status == "False" && [HOST, DATA, BOOT].contains(&type_)) {
            let type_ = match reason {
                "Paused" => continue,
                "WaitingForHost" => HOST,
                "WaitingForMetal3Data" => DATA,
                _ => type_,
            };
            let deleted = json!({"metadata": {"deletionTimestamp": is_deleting.then(|| ago(5))}});
            let said = Site::new()
                .machine("m", waits(type_, reason, "x", 1, true))
                .and(deleted)
                .explain("m");
            assert_eq!(said.blocker.unwrap().reason, reason);
            assert!(!said.advice.unwrap().starts_with("Read the Metal3Machine's"), "{reason}");
            tried += 1;
        }
    }
    assert!(tried > 25, "{tried}");
}

#[test]
fn a_kind_that_cannot_be_read_is_unknown_and_not_missing() {
    let mut objects = Site::new().machine("m", ready()).objects();
    objects.unseen.extend([(Kind::Host, Unseen::Forbidden), (Kind::Lease, Unseen::Forbidden)]);
    let text = explain(&objects, "m").text(Look::default(), now());
    assert!(text.contains("\n? Host\n? Image\n✓ Node\n"), "{text}");
    assert!(text.ends_with("\n\n! you may not list baremetalhosts.metal3.io/v1alpha1"), "{text}");
}

#[test]
fn a_hosts_words_cannot_steer_the_terminal_and_are_wrapped_to_it() {
    let error = format!("first\n\x1b[2J\u{9b}second {}", "word ".repeat(40));
    let said = Site::new().machine("m", waits(BOOT, "HostError", &error, 1, true)).explain("m");
    let text = said.text(Look { width: Some(60), ..Look::default() }, now());
    assert!(text.contains("first \u{fffd}[2J\u{fffd}second word"), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 60), "{text}");
    assert_eq!(text.matches("word").count(), 40);
}

#[test]
fn an_images_credentials_are_not_shown() {
    for (url, shown) in [
        ("https://me:pw@images.example/a/b.raw?sig=pw/x", Some("b.raw")),
        ("https://me:pw@images.example", None),
    ] {
        let site = short_of_an_address().edit(Kind::Host, json!({"spec": {"image": {"url": url}}}));
        assert_eq!(site.explain("worker-3").steps[7].value.as_deref(), shown);
    }
}

#[test]
fn only_leases_and_capm3s_claims_are_listed_whole() {
    let whole = |site: Site| {
        let mut queries = Name::parse("worker-3", None).unwrap().queries(&site.objects());
        queries.retain(|it| {
            it.labels.is_none() && it.fields.as_ref().is_none_or(|it| it.contains('!'))
        });
        queries.iter().map(|it| it.kind).collect::<Vec<_>>()
    };
    assert_eq!(whole(short_of_an_address()), [Kind::Lease, Kind::IpClaim, Kind::CapiClaim]);
    let labelled = json!({"metadata": {"labels": {"ferrule.io/machine": "worker-3"}}});
    assert_eq!(whole(short_of_an_address().edit(Kind::Data, labelled)), [Kind::Lease]);
}

#[test]
fn a_name_from_an_annotation_stays_one_word_of_a_command() {
    let site = Site::new().machine("m", waits(BOOT, "HostOffline", "it is off", 1, true)).and(
        json!({"metadata": {"annotations": {"metal3.io/BareMetalHost": "h; $(reboot) \u{1b}'"}}}),
    );
    let mut said = site.explain("m");
    said.add_kubectl_flags(&["--kubeconfig".into(), "my files/config".into()]);
    let words = shlex::split(&said.remedies[0].commands[0]).unwrap();
    let expected = "kubectl|--kubeconfig|my files/config|-n|ns|patch|baremetalhost/h; $(reboot) ?'";
    assert_eq!(words[..7].join("|"), expected);
}
