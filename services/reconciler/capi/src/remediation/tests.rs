//! Table tests of a remediation's decisions. Each takes place at `fixture::NOW`.

use std::time::Duration;

use ferrule_api::names::{OUT_OF_SERVICE_TAINT, annotation, finalizer};
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{fence::Target, *};
use crate::fixture::{self, CAPI, INFRA, body, merged, now, object, owner, parsed, purposes};

const PHASE: &str = "change the phase";
const POWER_ON: &str = "power the host on";
const FINISH: &str = "remove the finalizer";
const RESTORE: &str = "restore the Node";
const GIVE_UP: &[&str] = &["mark the host unhealthy", "hand the Machine to its owner", "give up"];

fn ago(seconds: i64) -> String {
    (now() - SignedDuration::from_secs(seconds)).to_string()
}

/// Remediation, Machine and Metal3Machine `m`, host `h`, and what the workload cluster says.
struct Case {
    remediation: Value,
    machine: Value,
    host: Value,
    probe: Option<Probe>,
}

impl Case {
    /// A remediation ten seconds into this phase of its first attempt, with a timeout of 600
    /// seconds. The host is on.
    fn new(phase: &str) -> Self {
        let remediation = json!({
            "metadata": {"ownerReferences": [owner(CAPI, "Machine", "m")], "finalizers": [finalizer::REMEDIATION]},
            "spec": {"strategy": {"type": "Reboot"}},
            "status": {"phase": phase, "lastRemediated": ago(10)},
        });
        let reference = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "Metal3Machine", "name": "m"});
        let host = json!({"spec": {"online": true}, "status": {"poweredOn": true, "provisioning": {"state": "provisioned"}}});
        Self {
            remediation: merged(object(INFRA, "Metal3Remediation", "m"), &remediation),
            machine: merged(
                object(CAPI, "Machine", "m"),
                &json!({"spec": {"infrastructureRef": reference}}),
            ),
            host: merged(fixture::claimed_host("h", "m"), &host),
            probe: None,
        }
    }

    /// In phase `Running`, with the power-off annotation on the host, which reports that it is off.
    fn off() -> Self {
        Self::new("Running").held().host(&json!({"status": {"poweredOn": false}}))
    }

    fn held(self) -> Self {
        self.host(&annotated(
            &power_cycle::hold_key("Metal3Remediation-m"),
            r#"{"mode":"hard","force":false}"#,
        ))
    }

    fn with(self, patch: &Value) -> Self {
        Self { remediation: merged(self.remediation, patch), ..self }
    }

    fn host(self, patch: &Value) -> Self {
        Self { host: merged(self.host, patch), ..self }
    }

    fn machine(self, patch: &Value) -> Self {
        Self { machine: merged(self.machine, patch), ..self }
    }

    fn aged(self, seconds: i64, retries: u8) -> Self {
        self.with(&json!({"status": {"lastRemediated": ago(seconds), "retryCount": retries}}))
    }

    fn deleted(self, seconds: i64) -> Self {
        self.with(&json!({"metadata": {"deletionTimestamp": ago(seconds)}}))
    }

    fn fenced(self) -> Self {
        self.with(&annotated(annotation::FENCED, "n"))
    }

    fn backed_up(self) -> Self {
        self.with(&annotated(annotation::NODE_LABELS_BACKUP, r#"{"rack":"r1","zone":"then"}"#))
            .with(&annotated(annotation::NODE_ANNOTATIONS_BACKUP, ""))
    }

    fn probed(self, probe: Probe) -> Self {
        Self { probe: Some(probe), ..self }
    }

    fn decide(self) -> (Observed, Plan, Outcome) {
        let metal3_machine =
            merged(object(INFRA, "Metal3Machine", "m"), &annotated(annotation::HOST, "ns/h"));
        let world = fixture::world([self.remediation, self.machine, self.host, metal3_machine]);
        let (pass, mut plan) = (fixture::pass("m"), Plan::default());
        let view = world.view(&pass);
        let observed =
            Observed { probe: self.probe, ..Observed::from_cache(view, view.subject().unwrap()) };
        let outcome = decide::decide(&observed, &mut plan, now());
        (observed, plan, outcome)
    }
}

fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

fn node(patch: &Value, can_taint: bool, attached: Option<&str>) -> Probe {
    let node =
        Arc::new(parsed(json!({"metadata": {"name": "n", "labels": {"zone": "now"}}}), patch));
    Probe::Node(Target { node, can_taint, attached: attached.map(str::to_owned) })
}

fn plain() -> Probe {
    node(&json!({}), true, None)
}

fn tainted(attached: Option<&str>) -> Probe {
    let taints = json!([{"key": OUT_OF_SERVICE_TAINT, "effect": "NoExecute"}]);
    node(&json!({"spec": {"taints": taints}}), true, attached)
}

/// A Node of a cluster that is too old for the taint.
fn old() -> Probe {
    node(&json!({}), false, None)
}

fn unreachable() -> Probe {
    Probe::Unreachable("refused".into())
}

type Row = (Case, &'static [&'static str], &'static str);

/// Each row gives the writes, and the reason that is reported, if any.
#[track_caller]
fn table(rows: Vec<Row>) {
    for (row, (case, writes, reason)) in rows.into_iter().enumerate() {
        let (_, plan, outcome) = case.decide();
        let actual = match outcome {
            Outcome::Waiting(reason, _)
            | Outcome::Polling(reason, _)
            | Outcome::Stopped(reason, _) => reason,
            Outcome::Fencing(_) => "Fencing",
            Outcome::NeedsProbe => "NeedsProbe",
            Outcome::Silent => "",
        };
        assert_eq!((&*purposes(&plan), actual), (writes, reason), "row {row}");
    }
}

#[test]
fn no_cycle_starts_without_a_strategy_a_host_and_this_very_machine() {
    let new = || Case::new("").with(&json!({"status": null, "metadata": {"finalizers": null}}));
    table(vec![
        (new(), &[PHASE], ""),
        (new().with(&json!({"spec": {"strategy": null}})), &[], "NoStrategy"),
        (new().with(&json!({"spec": {"strategy": {"type": null}}})), &[], "NoStrategy"),
        (new().with(&annotated(annotation::PAUSED, "")), &[], "Paused"),
        (new().with(&json!({"metadata": {"ownerReferences": null}})), &[], "HostNotFound"),
        (new().machine(&json!({"metadata": {"uid": "a successor"}})), &[], "HostNotFound"),
        (new().machine(&fixture::deleting()), &[], "MachineDeleting"),
        (new().host(&json!({"spec": {"consumerRef": {"name": "another"}}})), &[], "HostNotFound"),
    ]);
}

#[test]
fn the_node_is_not_even_looked_at_until_the_host_is_seen_off() {
    const WAITING: &str = "WaitingForPowerOff";
    table(vec![
        (
            Case::new("Running").with(&json!({"metadata": {"finalizers": null}})),
            &["add the finalizer"],
            "",
        ),
        (Case::new("Running"), &["power the host off"], ""),
        (
            Case::new("Running").host(&json!({"status": {"poweredOn": false}})),
            &["power the host off"],
            "",
        ),
        (Case::new("Running").held().probed(plain()), &[], WAITING),
        (Case::off().host(&json!({"status": null})), &[], WAITING),
        (
            Case::off().host(&json!({"status": {"provisioning": {"state": "registering"}}})),
            &[],
            WAITING,
        ),
        (Case::off().host(&annotated(annotation::HOST_DETACHED, "")), &[], WAITING),
        (Case::off(), &[], "NeedsProbe"),
    ]);
}

#[test]
fn a_new_cluster_gets_the_taint_and_time_to_drain() {
    table(vec![
        (Case::off().probed(Probe::Connecting), &[], "Fencing"),
        (Case::off().probed(plain()), &["record the fencing", "taint the Node"], "Fencing"),
        (Case::off().probed(tainted(None)), &["record the fencing"], "Fencing"),
        (Case::off().fenced().probed(tainted(Some("Pod p"))), &[], "Fencing"),
        (Case::off().fenced().probed(tainted(None)), &[PHASE], ""),
        (Case::off().probed(Probe::Forbidden), &[PHASE], ""),
        (Case::off().probed(unreachable()), &[PHASE], ""),
    ]);
}

#[test]
fn an_old_cluster_has_its_node_backed_up_deleted_and_restored() {
    let waiting = || Case::new("Waiting").backed_up();
    table(vec![
        (Case::off().probed(old()), &["back up the Node", "delete the Node"], "Fencing"),
        (Case::off().backed_up().probed(Probe::NoNode), &[PHASE], ""),
        (waiting().probed(Probe::NoNode), &[], "WaitingForNode"),
        (waiting().probed(unreachable()), &[], "Unfencing"),
        (waiting().probed(Probe::Forbidden), &[FINISH], ""),
        (waiting().probed(old()), &[RESTORE, FINISH], ""),
        (
            waiting().with(&annotated(annotation::NODE_LABELS_BACKUP, "{")).probed(old()),
            &[FINISH],
            "",
        ),
    ]);

    // A second attempt adds to a backup that was never restored.
    let (_, plan, _) = Case::off().backed_up().probed(old()).decide();
    let backup = &body(&plan, "back up the Node")["metadata"]["annotations"];
    assert_eq!(*backup, json!({annotation::NODE_LABELS_BACKUP: r#"{"rack":"r1","zone":"now"}"#}));

    let (_, plan, _) = waiting().probed(old()).decide();
    assert_eq!(body(&plan, RESTORE)["metadata"]["labels"], json!({"rack": "r1"}));
    let left = merged(waiting().remediation, body(&plan, FINISH));
    assert_eq!(left["metadata"]["annotations"], json!({}));
}

#[test]
fn the_workload_clusters_version_chooses_the_mode() {
    for (major, minor, can_taint) in [
        ("1", "27", false),
        ("1", "28", true),
        ("1", "28+", true),
        ("1", "9", false),
        ("2", "0", true),
        ("", "", false),
    ] {
        assert_eq!(
            fence::can_taint(&json!({"major": major, "minor": minor})),
            can_taint,
            "{major}.{minor}"
        );
    }
}

#[test]
fn the_taint_stays_until_the_host_is_back() {
    let waiting = || Case::new("Waiting").fenced();
    table(vec![
        (waiting().held(), &[POWER_ON], ""),
        (waiting().host(&json!({"status": {"poweredOn": false}})), &[], "WaitingForPowerOn"),
        (waiting().probed(tainted(None)), &[RESTORE, FINISH], ""),
        (waiting().probed(unreachable()), &[], "Unfencing"),
        (Case::new("Waiting").probed(unreachable()), &[FINISH], ""),
        (waiting().with(&json!({"metadata": {"finalizers": null}})), &[], "WaitingForRecovery"),
    ]);
}

#[test]
fn a_timeout_counts_in_any_wait_until_the_limit_is_reached_or_passed() {
    let limit = |limit| json!({"spec": {"strategy": {"retryLimit": limit}}});
    table(vec![
        (Case::new("Running").held().aged(599, 0), &[], "WaitingForPowerOff"),
        (Case::new("Running").held().aged(600, 0), &["retry"], ""),
        (Case::new("Waiting").aged(600, 0), &["retry"], ""),
        (Case::new("Waiting").aged(600, 1), GIVE_UP, ""),
        (Case::new("Waiting").aged(600, 1).with(&limit(2)), &["retry"], ""),
        (Case::new("Waiting").aged(600, 3).with(&limit(2)), GIVE_UP, ""),
    ]);
}

#[test]
fn a_wait_keeps_one_timer_for_its_deadline() {
    let (observed, _, outcome) = Case::new("Running").held().decide();
    assert_eq!(report::wake(&observed, &outcome, now()), Requeue::After(Duration::from_secs(590)));
}

#[test]
fn a_host_that_cannot_power_off_is_rebooted_once_and_not_fenced() {
    let case = |phase| Case::new(phase).host(&json!({"spec": {"disablePowerOff": true}}));
    let asked =
        |phase| case(phase).host(&annotated(annotation::REBOOTED_FOR, "Metal3Remediation-m/0"));
    table(vec![
        (case("Running"), &["reboot the host"], ""),
        (asked("Running").probed(plain()), &[PHASE], ""),
        (asked("Running").aged(10, 1), &["reboot the host"], ""),
        (asked("Waiting").host(&annotated(annotation::REBOOT, "")), &[], "WaitingForPowerOn"),
    ]);
}

#[test]
fn a_deletion_or_a_final_phase_undoes_what_it_can_and_starts_nothing() {
    let released = json!({"metadata": {"finalizers": null}});
    table(vec![
        (Case::off().deleted(1), &[POWER_ON], ""),
        (Case::off().deleted(1).machine(&json!({"metadata": {"name": "gone"}})), &[POWER_ON], ""),
        (Case::new("Running").deleted(1).fenced().probed(tainted(None)), &[RESTORE, FINISH], ""),
        (Case::new("Waiting").deleted(1).backed_up().probed(Probe::NoNode), &[FINISH], ""),
        (Case::new("Waiting").deleted(599).fenced().probed(unreachable()), &[], "Unfencing"),
        (Case::new("Waiting").deleted(600).fenced().probed(unreachable()), &[FINISH], ""),
        (Case::off().deleted(1).with(&annotated(annotation::DELETE_FOR_MOVE, "")), &[FINISH], ""),
        (Case::off().host(&json!({"spec": {"online": false}})), &[PHASE], ""),
        (Case::new("Failed").held(), &[POWER_ON], ""),
        (Case::new("Failed").with(&released).aged(9000, 0), &[], "HostOffline"),
        (Case::new("Deleting machine").backed_up().probed(Probe::NoNode), &[FINISH], ""),
        (Case::new("Deleting machine").with(&released), &[], "RetriesExhausted"),
    ]);
}
