use ferrule_api::names::annotation;
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::*;
use crate::fixture::*;

/// The purposes of the next writes for Machine `m`, and its stage.
fn next(objects: impl IntoIterator<Item = Value>) -> (Vec<&'static str>, String) {
    let (world, pass, mut plan) = (world(objects), pass("m"), Plan::default());
    let view = world.view(&pass);
    let observed = Observed::from_cache(view, view.subject().unwrap());
    let stage = decide(view, &observed, None, &mut plan, now());
    (purposes(&plan), format!("{stage:?}"))
}

fn naming(state: &str) -> Value {
    json!({"metadata": {"annotations": {annotation::HOST: "ns/h", names::INSTANCE_STATE: state}}})
}

fn running(patch: &Value) -> Value {
    let spec = json!({"providerID": "baremetalhost:///ns/h/BareMetalHost-h"});
    let status = json!({"phase": "Running", "nodeRef": {"name": "n"}});
    with(machine(), &[&naming("provisioned"), &json!({"spec": spec, "status": status}), patch])
}

fn deployed() -> Value {
    merged(
        its_host("provisioned"),
        &json!({"spec": {"customDeploy": {"method": "install_coreos"}}}),
    )
}

fn node(name: &str, patch: &Value) -> Value {
    merged(
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "uid": name}}),
        patch,
    )
}

fn deleted(patch: &Value) -> Value {
    with(running(&deleting()), &[&json!({"status": {"phase": "Deleting"}}), patch])
}

#[test]
fn a_machine_fails_only_if_its_host_is_surely_lost() {
    let restored = json!({"status": null});
    let recreated = json!({"metadata": {"uid": "new"}});
    for (machine, host, expected) in [
        (json!({}), None, r#"Failed("host h is gone")"#),
        (json!({}), Some(its_host("deprovisioning")), r#"Failed("host h is deprovisioning")"#),
        (json!({}), Some(host("h")), r#"Failed("host h no longer names"#),
        (restored, None, r#"Waiting("ErrorCheckingProvider", "host h is gone")"#),
        (json!({}), Some(its_host("")), r#"Waiting("ErrorCheckingProvider", "host h has no state"#),
        (
            json!({}),
            Some(merged(deployed(), &recreated)),
            r#"Waiting("ErrorCheckingProvider", "host h has another UID"#,
        ),
        (
            json!({"spec": {"providerID": "aws:///x"}}),
            None,
            r#"Waiting("ErrorCheckingProvider", "spec.providerID"#,
        ),
    ] {
        let (writes, stage) = next([running(&machine)].into_iter().chain(host));
        assert!(writes.is_empty() && stage.starts_with(expected), "{writes:?} {stage}");
    }
}

#[test]
fn only_an_available_host_that_each_side_names_gets_an_image() {
    let unused = |state| merged(its_host(state), &annotated(annotation::UNUSED, "BareMetalHost-h"));
    let available = |patch: Value| merged(unused("available"), &patch);
    let invalid = json!({"spec": {"providerSpec": {"value": {"imgae": {"url": "u"}}}}});
    for (patch, host, expected) in [
        (naming("available"), unused("available"), Some("give the host its image")),
        (json!({}), unused("available"), Some("name the host")),
        (merged(naming("available"), &invalid), unused("available"), None),
        (naming(""), unused(""), None),
        (naming("registering"), unused("registering"), None),
        (naming("available"), available(json!({"spec": {"externallyProvisioned": true}})), None),
        (naming("available"), available(annotated(annotation::MAINTENANCE, "")), None),
        (naming("available"), available(json!({"spec": {"consumerRef": {"name": "other"}}})), None),
        (naming("available"), host("h"), Some("claim the host")),
        (
            naming("available"),
            merged(host("h"), &annotated(annotation::UNHEALTHY_LEGACY, "")),
            None,
        ),
    ] {
        let (writes, stage) = next([merged(machine(), &patch), host.clone()]);
        assert_eq!(writes, Vec::from_iter(expected), "{stage} {host}");
    }
}

#[test]
fn a_host_is_deprovisioned_only_once_nothing_holds_it() {
    let condition = json!({"type": "Drained", "status": "True"});
    let drained = json!({"status": {"conditions": [condition]}});
    let hook = json!({"spec": {"lifecycleHooks": {"preTerminate": [{"name": "n", "owner": "o"}]}}});
    let paused = json!({"status": {"authoritativeAPI": "ClusterAPI"}});
    let external = merged(
        its_host("externally provisioned"),
        &json!({"spec": {"externallyProvisioned": true}}),
    );
    let unnamed = json!({"metadata": {"annotations": null}, "spec": {"providerID": null}});
    for (machine, host, expected) in [
        (drained.clone(), deployed(), Some("deprovision the host")),
        (merged(unnamed, &drained), deployed(), Some("deprovision the host")),
        (json!({}), deployed(), None),
        (merged(hook, &drained), deployed(), None),
        (merged(paused, &drained), deployed(), None),
        (drained.clone(), merged(deployed(), &annotated(annotation::PROTECTED, "")), None),
        (drained.clone(), merged(deployed(), &annotated(annotation::HOST_DETACHED, "")), None),
        (drained.clone(), merged(deployed(), &json!({"metadata": {"uid": "restored"}})), None),
        (drained.clone(), external, None),
        (drained.clone(), its_host("deprovisioning"), None),
        (drained.clone(), its_host("available"), Some("release the host")),
        (
            drained,
            merged(deployed(), &json!({"spec": {"consumerRef": {"name": "x"}}})),
            Some("remove the finalizer"),
        ),
    ] {
        let machine = deleted(&machine);
        let (writes, stage) = next([machine.clone(), host.clone()]);
        assert_eq!(writes, Vec::from_iter(expected), "{stage}\n{machine}\n{host}");
    }
}

#[test]
fn the_node_goes_before_the_release_and_a_host_that_had_nothing_stays_on() {
    let drained =
        deleted(&json!({"status": {"conditions": [{"type": "Drained", "status": "True"}]}}));
    let node = node("n", &json!({"spec": {"providerID": "baremetalhost:///ns/h/BareMetalHost-h"}}));
    assert_eq!(next([drained.clone(), its_host("available"), node.clone()]).0, ["delete the Node"]);
    let anothers = merged(deployed(), &json!({"spec": {"consumerRef": {"name": "next"}}}));
    assert_eq!(next([drained.clone(), anothers, node]).0, ["remove the finalizer"]);

    let (world, pass, mut plan) =
        (world([drained, its_host("registering")]), pass("m"), Plan::default());
    let view = world.view(&pass);
    decide(view, &Observed::from_cache(view, view.subject().unwrap()), None, &mut plan, now());
    assert_eq!(body(&plan, "release the host")["spec"], json!({"consumerRef": null}));
}

#[test]
fn one_control_plane_node_is_cordoned_at_a_time_and_anothers_node_never() {
    let master = json!({"metadata": {"labels": {"node-role.kubernetes.io/master": ""}}});
    let cordoned = merged(master.clone(), &json!({"spec": {"unschedulable": true}}));
    let anothers = json!({"spec": {"providerID": "baremetalhost:///ns/other/u"}});
    for (own, other, expected) in [
        (&master, &master, "Undecided"),
        (&json!({}), &cordoned, "Undecided"),
        (&master, &cordoned, "DrainBlocked"),
        (&cordoned, &cordoned, "Draining"),
        (&anothers, &master, r#"Drained("DrainSkipped""#),
    ] {
        let (writes, stage) =
            next([deleted(&json!({})), deployed(), node("n", own), node("o", other)]);
        assert!(stage.starts_with(expected), "{stage}");
        assert_eq!(writes.contains(&"cordon the Node"), expected == "Undecided");
    }
}

#[test]
fn the_drain_waits_for_no_daemon_mirror_or_pod_that_cannot_end() {
    let daemon = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "d", "controller": true});
    let ended = json!({"deletionTimestamp": "2001-01-01T00:00:00Z"});
    for (metadata, is_unreachable, expected) in [
        (json!({}), true, true),
        (json!({"ownerReferences": [daemon]}), false, false),
        (json!({"annotations": {"kubernetes.io/config.mirror": "x"}}), false, false),
        (ended.clone(), false, true),
        (ended, true, false),
    ] {
        let pod: Pod = parsed(object("v1", "Pod", "p"), &json!({"metadata": metadata}));
        assert_eq!(drain::is_awaited(&pod, is_unreachable, now()), expected, "{metadata}");
    }
}

#[test]
fn a_node_is_deleted_only_while_its_host_is_seen_to_be_off() {
    let id = json!({"spec": {"providerID": "baremetalhost:///ns/h/BareMetalHost-h"}});
    let asked = annotated(names::EXTERNAL_REMEDIATION, "");
    let saved = merged(asked.clone(), &annotated(annotation::NODE_LABELS_BACKUP, "{}"));
    let held = merged(deployed(), &annotated(names::POWER_OFF, ""));
    let off = merged(held.clone(), &json!({"status": {"poweredOn": false}}));
    for (machine, host, expected) in [
        (&asked, deployed(), Some("power the host off")),
        (&saved, held, None),
        (&asked, off.clone(), Some("back up the Node")),
        (&saved, off.clone(), Some("delete the Node")),
        (&json!({}), off.clone(), Some("power the host on")),
        (&saved, merged(off, &annotated(annotation::MAINTENANCE, "")), Some("power the host on")),
        (&asked, merged(deployed(), &json!({"spec": {"online": false}})), None),
        (
            &asked,
            merged(deployed(), &json!({"spec": {"disablePowerOff": true}})),
            Some("reboot the host"),
        ),
    ] {
        let (writes, stage) = next([running(machine), host.clone(), node("n", &id)]);
        assert_eq!(writes, Vec::from_iter(expected), "{stage} {host}");
    }
}

#[test]
fn only_a_worker_that_has_an_owner_is_deleted_when_its_node_is_late() {
    let late = json!({"metadata": {"annotations": {
        names::EXTERNAL_REMEDIATION: "", names::POWERED_OFF: "", names::POWER_ON_DEADLINE: "2001-01-01T00:00:00Z",
    }}});
    let set = json!({"apiVersion": API, "kind": "MachineSet", "name": "s", "uid": "s", "controller": true});
    let owned = json!({"metadata": {"ownerReferences": [set]}});
    let role = |key: &str| merged(owned.clone(), &json!({"metadata": {"labels": {key: "master"}}}));
    let early = merged(owned.clone(), &annotated(names::POWER_ON_DEADLINE, "2999-01-01T00:00:00Z"));
    for (patch, expected) in [
        (owned.clone(), 1),
        (json!({}), 0),
        (early, 0),
        (role(names::ROLE_LABEL), 0),
        (role(names::OLD_ROLE_LABEL), 0),
    ] {
        let (writes, _) = next([running(&merged(late.clone(), &patch)), deployed()]);
        assert_eq!(
            writes,
            vec!["replace a Machine whose Node has not returned"; expected],
            "{patch}"
        );
    }
}
