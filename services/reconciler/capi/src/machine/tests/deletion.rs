use ferrule_common::Lifecycle;

use super::*;
use crate::reuse::Group;

const WIPE: &str = "deprovision the host";
const RELEASE: &str = "release the host";
const FINISH: &[&str] = &["remove the finalizer"];

fn running() -> Site {
    Site::provisioned().rendered().deleting(M3M)
}

fn idle() -> Site {
    Site::paired().rendered().deleting(M3M)
}

#[test]
fn the_host_is_deprovisioned_before_the_data_goes_and_released_after() {
    let without_data = || idle().without(CLAIM).without(DATA);
    let ruled_out = |generation: i64| {
        let site = idle().annotate(HOST, annotation::UNUSED, "Metal3DataClaim-m/2");
        site.meta(M3M, json!({"generation": generation}))
    };
    table(&[
        (running(), &[WIPE], "Deleting"),
        (running().state("provisioning"), &[WIPE], "Deleting"),
        (running().without(MACHINE).without(CLUSTER).without(M3C), &[WIPE], "Deleting"),
        (idle().state("provisioned"), &[], "Deleting"),
        (idle().state("deprovisioning"), &[], "Deleting"),
        (
            idle().state("deprovisioning").status(HOST, json!({"errorMessage": "no BMC"})),
            &[],
            "DeletionHeld",
        ),
        (idle(), &["release the data claim"], "Deleting"),
        (idle().annotate(HOST, annotation::UNUSED, ""), &["rule out a late image"], "Deleting"),
        (ruled_out(2), &["release the data claim"], "Deleting"),
        (ruled_out(4), &["rule out a late image"], "Deleting"),
        (idle().without(HOST), &["release the data claim"], "Deleting"),
        (idle().without(CLAIM), &["delete data that has no claim"], "Deleting"),
        (without_data(), &[RELEASE], "Deleting"),
        (without_data().meta(M3M, json!({"annotations": null})), &[RELEASE], "Deleting"),
        (without_data().spec(HOST, json!({"consumerRef": null})), FINISH, "Deleting"),
    ]);
}

#[test]
fn a_host_that_the_machine_does_not_hold_is_never_wiped() {
    let lost = || {
        let spec =
            json!({"consumerRef": {"name": "another"}, "networkData": {"name": "m-networkdata"}});
        running().spec(HOST, spec)
    };
    table(&[
        (lost(), &["delete the data claim"], "Deleting"),
        (lost().deleting(CLAIM), FINISH, "Deleting"),
        (idle().and(other_host(true)), &[], "DeletionHeld"),
        (running().annotate(M3M, annotation::DELETE_FOR_MOVE, ""), FINISH, "Deleting"),
    ]);
}

#[test]
fn protection_a_pause_and_the_limit_each_hold_the_image() {
    let limit = |limit| running().spec(M3C, json!({"maxConcurrentDeprovisions": limit}));
    let busy = |cluster| {
        let patch = json!({
            "metadata": {"labels": {label::CLUSTER_NAME: cluster}},
            "status": {"provisioning": {"state": "deprovisioning"}},
        });
        merged(fixture::claimed_host("busy", "another"), &patch)
    };
    let orphaned =
        limit(0).without(CLUSTER).meta(M3C, json!({"labels": {label::CLUSTER_NAME: "c"}}));
    table(&[
        (running().annotate(HOST, annotation::PROTECTED, ""), &[], "HostProtected"),
        (running().annotate(HOST, annotation::HOST_DETACHED, ""), &[], "HostDetached"),
        (running().annotate(HOST, annotation::HOST_PAUSED, ""), &[], "DeletionHeld"),
        (limit(0), &[], "DeprovisionLimitReached"),
        (orphaned, &[], "DeprovisionLimitReached"),
        (limit(1).and(busy("c")), &[], "DeprovisionLimitReached"),
        (limit(1).and(busy("elsewhere")), &[WIPE], "Deleting"),
        (limit(2).and(busy("c")), &[WIPE], "Deleting"),
    ]);
}

#[test]
fn an_uninstall_wipes_nothing() {
    let mut observed = running().observe();
    observed.deletion.removed_crd = Some("MachineSet".into());
    expect(&observed, &["record why the deletion is held"], "DeletionHeld", 0);
    observed.lifecycle = Lifecycle::MoveOrUninstall;
    expect(&observed, FINISH, "Deleting", 1);
}

#[test]
fn an_externally_provisioned_host_is_idle_once_it_is_off() {
    let external = |on: bool| {
        let site = idle().state("externally provisioned").status(HOST, json!({"poweredOn": on}));
        site.spec(HOST, json!({"externallyProvisioned": true, "online": on}))
    };
    table(&[
        (external(true), &[WIPE], "Deleting"),
        (external(true).spec(HOST, json!({"disablePowerOff": true})), &[], "DeletionHeld"),
        (external(false), &["release the data claim"], "Deleting"),
    ]);
}

#[test]
fn power_stays_on_for_fast_track_with_cleaning_or_where_it_cannot_be_cut() {
    for (fast_track, host, stays_on) in [
        (false, json!({}), false),
        (true, json!({}), true),
        (true, json!({"automatedCleaningMode": "disabled"}), false),
        (false, json!({"automatedCleaningMode": "disabled", "disablePowerOff": true}), true),
    ] {
        let mut observed = running().spec(HOST, host.clone()).observe();
        observed.fast_track = fast_track;
        let online = body(&outcome(&observed).0, WIPE)["spec"]["online"].clone();
        assert_eq!(online != false, stays_on, "{fast_track} {host}");
    }
}

#[test]
fn only_the_secrets_that_the_machine_gave_are_taken_back() {
    let on_host = |field: &str, name: &str| running().spec(HOST, json!({field: {"name": name}}));
    let displaced = r#"{"networkData":{"name":"site"}}"#;
    let reported = json!({"metaData": {"name": "was-mine"}});
    for (row, (site, field, left)) in [
        (on_host("userData", "boot"), "userData", None),
        (on_host("userData", "boot").without(MACHINE), "userData", None),
        (on_host("userData", "site"), "userData", Some("site")),
        (on_host("metaData", "site"), "metaData", Some("site")),
        (on_host("metaData", "was-mine").status(M3M, reported), "metaData", None),
        (on_host("networkData", "m-networkdata").without(CLAIM).without(DATA), "networkData", None),
        (
            on_host("networkData", "m-networkdata").annotate(
                HOST,
                annotation::DISPLACED,
                displaced,
            ),
            "networkData",
            Some("site"),
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let host = site.0.iter().find(|it| it["kind"] == HOST).unwrap().clone();
        let after = merged(host, body(&site.plan(), WIPE));
        assert_eq!(after["spec"][field]["name"].as_str(), left, "row {row}");
    }
}

#[test]
fn a_released_host_is_reserved_in_the_same_write() {
    let mut observed = Site::paired().deleting(M3M).observe();
    observed.deletion.reserve_for = Some(Group::Deployment("workers".into()));
    let (plan, _) = outcome(&observed);
    let patch = body(&plan, RELEASE);
    assert_eq!(patch["spec"]["consumerRef"]["kind"], CLUSTER);
    assert_eq!(
        patch["metadata"]["labels"],
        json!({label::CLUSTER_NAME: null, label::NODE_REUSE: "md-workers"})
    );
}
