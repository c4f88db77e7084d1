use super::*;
use crate::machine::{stage::Wait, status::report};

const UPDATE: &str = "update the status";
const EVENT: &str = "record an Event";

fn reported(site: &Site, stage: &Stage, failure: Option<&str>) -> Plan {
    report(&site.observe(), stage, failure, now())
}

/// The objects after the status has been written.
fn after(site: &Site, stage: &Stage) -> Site {
    site.clone().with(M3M, body(&reported(site, stage, None), UPDATE))
}

/// The status and reason of each of these conditions.
fn summary(conditions: &Value, types: &[&str]) -> String {
    let of = |type_: &&str| {
        let found = conditions.as_array().unwrap().iter().find(|it| it["type"] == *type_).unwrap();
        let words =
            ["status", "reason", "severity"].iter().filter_map(|field| found[field].as_str());
        words.collect::<Vec<_>>().join(" ")
    };
    types.iter().map(of).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_wait_shows_in_the_condition_of_its_phase_and_in_both_forms() {
    let waiting = |wait: fn(String) -> Wait| Stage::Waiting(wait("x".into()));
    for (site, stage, failure, current, deprecated) in [
        (
            Site::new(),
            waiting(Wait::Bootstrap),
            None,
            "False WaitingForBootstrapData, True SecretsSetExternally, False WaitingForHost, False NotReady",
            "False WaitingForBootstrapReady Info",
        ),
        (
            Site::new(),
            Stage::Waiting(Wait::Claiming),
            Some("refused"),
            "False AssociateBareMetalHostFailed, True SecretsSetExternally, False WaitingForHost, False NotReady",
            "False AssociateBMHFailed Error",
        ),
        (
            Site::paired().rendered(),
            waiting(Wait::Data),
            Some("refused"),
            "True AssociateBareMetalHostSuccess, False WaitingForMetal3Data, False AssociateMetal3MachineMetaDataFailed, False NotReady",
            "False AssociateM3MetaDataFailed Warning",
        ),
        (
            Site::provisioned().rendered(),
            waiting(Wait::Node),
            None,
            "True AssociateBareMetalHostSuccess, True Metal3DataSecretsReady, False WaitingForNode, False NotReady",
            "False WaitingForNode Info",
        ),
        (
            Site::provisioned(),
            Stage::Ready,
            None,
            "True AssociateBareMetalHostSuccess, True SecretsSetExternally, True AssociateMetal3MachineMetaDataSuccess, True Ready",
            "True",
        ),
    ] {
        let plan = reported(&site, &stage, failure);
        let status = &body(&plan, UPDATE)["status"];
        let types = [
            "AssociateBareMetalHost",
            "Metal3DataReady",
            "AssociateMetal3MachineMetaData",
            "Ready",
        ];
        assert_eq!(summary(&status["conditions"], &types), current);
        assert_eq!(summary(&status["deprecated"]["v1beta1"]["conditions"], &["Ready"]), deprecated);
    }
}

#[test]
fn a_report_is_made_once_and_only_a_new_fault_gets_an_event() {
    let error = |message: &str| {
        Stage::Waiting(Wait::HostError { host: "h".into(), message: message.into() })
    };
    let no_host = |message: &str| Stage::Waiting(Wait::NoHost(message.into()));
    let node = || Stage::Waiting(Wait::Node("n".into()));
    let short_of = |hosts: &str| no_host(&format!("no host is available: {hosts}"));
    let long = "x".repeat(2000);
    let rows: [(_, _, &[_]); 9] = [
        (Stage::Ready, Stage::Ready, &[]),
        (node(), node(), &[]),
        (error("a"), error("a"), &[]),
        (error("a"), error("b"), &[UPDATE, EVENT]),
        (error("a"), node(), &[UPDATE]),
        (short_of("4 hosts"), short_of("5 hosts"), &[UPDATE]),
        (no_host("the service is unavailable"), short_of("5 hosts"), &[UPDATE, EVENT]),
        (error(&long), error(&format!("{long}y")), &[]),
        (error("a"), Stage::Undecided, &[]),
    ];
    for (first, second, writes) in rows {
        let later = now() + jiff::SignedDuration::from_hours(1);
        let plan = report(&after(&Site::provisioned(), &first).observe(), &second, None, later);
        assert_eq!(purposes(&plan), writes, "{first:?}, then {second:?}");
    }
}

#[test]
fn a_wait_is_dated_from_the_start_of_its_stage() {
    let waiting = |wait: fn(String) -> Wait| Stage::Waiting(wait("x".into()));
    let error = || Stage::Waiting(Wait::HostError { host: "h".into(), message: "x".into() });
    let later = now() + jiff::SignedDuration::from_hours(1);
    for (first, second, since) in [
        (waiting(Wait::Cluster), waiting(Wait::Bootstrap), later),
        (waiting(Wait::Bootstrap), waiting(Wait::NoHost), later),
        (waiting(Wait::NoHost), waiting(Wait::HostMissing), now()),
        (waiting(Wait::NoHost), waiting(Wait::Provisioning), later),
        (waiting(Wait::Provisioning), error(), now()),
        (error(), waiting(Wait::Node), later),
        (waiting(Wait::Node), waiting(Wait::Workload), now()),
    ] {
        let site = after(&Site::provisioned(), &first);
        let plan = report(&site.observe(), &second, None, later);
        let machine = site.with(M3M, body(&plan, UPDATE)).observe().metal3_machine;
        let dated = ferrule_api::progress::Stage::since(&machine);
        assert_eq!(dated, Some(since), "{first:?}, then {second:?}");
    }
}

#[test]
fn a_dropped_status_is_derived_again_and_an_old_failure_is_cleared() {
    let failure = json!({"deprecated": {"v1beta1": {"failureReason": "CreateError"}}});
    let site = Site::provisioned()
        .rendered()
        .spec(HOST, json!({"networkData": {"name": "m-networkdata"}}))
        .spec(M3M, json!({"providerID": "id"}))
        .status(M3M, failure)
        .and(merged(
            object("metal3.io/v1alpha1", "HardwareData", "h"),
            &json!({"spec": {"hardware": {"nics": [{"ip": "192.0.2.7"}, {"ip": ""}, {"ip": "192.0.2.7"}]}}}),
        ));
    let status = json!(after(&site, &Stage::Ready).observe().metal3_machine.status);
    let names = ["userData", "networkData", "renderedData"].map(|field| &status[field]["name"]);
    assert_eq!(names, ["boot", "m-networkdata", "t-0"]);
    assert_eq!(status["initialization"]["provisioned"], true);
    assert_eq!(status["addresses"], json!([{"type": "InternalIP", "address": "192.0.2.7"}]));
    assert!(status["deprecated"]["v1beta1"]["failureReason"].is_null());
}

#[test]
fn a_pause_leaves_a_ready_machine_ready() {
    let paused = after(&after(&Site::provisioned(), &Stage::Ready), &Stage::Paused);
    let status = json!(paused.observe().metal3_machine.status);
    assert_eq!(summary(&status["conditions"], &["Paused", "Ready"]), "True Paused, True Ready");
}
