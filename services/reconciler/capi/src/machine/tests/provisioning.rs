use super::*;

const IMAGE: &str = "give the host its image";

/// A machine and its host as they are just after Ferrule has claimed the host.
fn claimed() -> Site {
    Site::paired().annotate(HOST, annotation::UNUSED, "")
}

#[test]
fn no_host_is_sought_until_all_that_is_above_the_machine_is_ready() {
    const OWNER: &str = "WaitingForMetal3MachineOwnerRef";
    const INFRASTRUCTURE: &str = "WaitingForClusterInfrastructureReady";
    let new = Site::new;
    table(&[
        (new(), &[], "NeedsHost"),
        (new().meta(M3M, json!({"finalizers": null})), &["add the finalizer"], "WaitingForHost"),
        (new().meta(M3M, json!({"finalizers": null, "ownerReferences": null})), &[], OWNER),
        (new().without(MACHINE), &[], OWNER),
        (new().deleting(MACHINE), &[], OWNER),
        (new().spec(MACHINE, json!({"clusterName": null})), &[], INFRASTRUCTURE),
        (new().without(CLUSTER), &[], INFRASTRUCTURE),
        (new().deleting(CLUSTER), &[], INFRASTRUCTURE),
        (new().status(CLUSTER, Value::Null), &[], INFRASTRUCTURE),
        (new().without(M3C), &[], "WaitingforMetal3Cluster"),
        (new().deleting(M3C), &[], "WaitingforMetal3Cluster"),
        (
            new().spec(MACHINE, json!({"bootstrap": {"dataSecretName": null}})),
            &[],
            "WaitingForBootstrapData",
        ),
        (
            new().spec(MACHINE, json!({"failureDomain": "east"})),
            &["copy the failure domain"],
            "NeedsHost",
        ),
    ]);
}

#[test]
fn a_spec_that_admission_would_refuse_gets_no_host() {
    const INVALID: &str = "InvalidConfiguration";
    let spec = |spec| Site::new().spec(M3M, spec);
    table(&[
        (spec(json!({"image": null})), &[], INVALID),
        (spec(json!({"image": null, "customDeploy": {"method": "m"}})), &[], "NeedsHost"),
        (spec(json!({"image": {"checksum": ""}})), &[], INVALID),
        (spec(json!({"image": {"checksum": null, "diskFormat": "live-iso"}})), &[], "NeedsHost"),
        (spec(json!({"image": {"url": "OCI://registry.example/a"}})), &[], INVALID),
        (
            spec(json!({"image": {"url": "OCI://registry.example/a", "checksum": ""}})),
            &[],
            "NeedsHost",
        ),
        (spec(json!({"metaData": {"name": "s", "namespace": "other"}})), &[], INVALID),
        (spec(json!({"metaData": {"name": "s", "namespace": "ns"}})), &[], "NeedsHost"),
    ]);
}

#[test]
fn a_host_gets_an_image_only_as_half_of_a_pair() {
    const NO_HOST: &str = "AssociateBareMetalHostFailed";
    let named = || Site::new().annotate(M3M, annotation::HOST, "ns/h");
    table(&[
        (
            Site::new().with(HOST, &fixture::claimed_host("h", "m")),
            &["record the host"],
            "WaitingForHost",
        ),
        (named(), &["claim the host"], "WaitingForHost"),
        (named().state("inspecting"), &[], NO_HOST),
        (named().annotate(HOST, annotation::UNHEALTHY, ""), &[], NO_HOST),
        (named().status(HOST, json!({"errorMessage": "no BMC"})), &[], NO_HOST),
        (named().spec(M3M, json!({"providerID": "id"})), &[], "HostConflict"),
        (named().with(HOST, &fixture::claimed_host("h", "another")), &[], "HostConflict"),
        (named().without(HOST), &[], "HostNotFound"),
        (Site::new().annotate(M3M, annotation::HOST, "other/h"), &[], "InvalidConfiguration"),
        (claimed(), &[IMAGE], "WaitingForHostProvisioning"),
        (Site::paired(), &["mark the host as unused"], "WaitingForHostProvisioning"),
        (Site::paired().state("deprovisioning"), &[], "WaitingForHostProvisioning"),
        (Site::paired().deleting(HOST), &[], "WaitingForHostProvisioning"),
        (
            claimed().and(other_host(false)),
            &["free a second host", IMAGE],
            "WaitingForHostProvisioning",
        ),
        (Site::paired().and(other_host(true)), &[], "HostConflict"),
        (
            Site::provisioned().state("provisioning").status(HOST, json!({"errorMessage": "404"})),
            &[],
            "HostError",
        ),
    ]);
}

#[test]
fn the_image_waits_for_data_that_was_rendered_for_this_very_machine_and_host() {
    const WAITING: &str = "WaitingForMetal3Data";
    const RELEASE: &[&str] = &["release the data claim"];
    let site = || Site::paired().rendered();
    let earlier = merged(owner(INFRA, M3M, "m"), &json!({"uid": "earlier"}));
    let lost = json!({"spec": {"consumerRef": null, "networkData": {"name": "m-networkdata"}}});
    table(&[
        (claimed().rendered(), &[IMAGE], "WaitingForHostProvisioning"),
        (site().without(CLAIM).without(DATA), &["claim data"], WAITING),
        (site().status(CLAIM, Value::Null), &[], WAITING),
        (site().status(DATA, json!({"ready": false})), &[], WAITING),
        (site().deleting(DATA), RELEASE, WAITING),
        (site().deleting(CLAIM), RELEASE, WAITING),
        (
            site().deleting(DATA).annotate(HOST, annotation::UNUSED, ""),
            &["rule out a late image"],
            WAITING,
        ),
        (site().spec(M3M, json!({"dataTemplate": {"name": "u"}})), RELEASE, WAITING),
        (site().spec(M3M, json!({"dataTemplate": null})), RELEASE, WAITING),
        (site().meta(CLAIM, json!({"labels": {label::HOST: "other"}})), RELEASE, WAITING),
        (site().meta(CLAIM, json!({"ownerReferences": [earlier]})), RELEASE, WAITING),
        (site().and(merged(other_host(true), &lost)), &[], "HostConflict"),
    ]);
}

#[test]
fn a_running_host_keeps_its_data_and_image_whatever_the_machine_now_says() {
    let site = || Site::provisioned().rendered().state("provisioning");
    let changed =
        json!({"dataTemplate": {"name": "u"}, "image": {"url": "https://images.example/b"}});
    table(&[
        (site().spec(M3M, changed), &[], "WaitingForHostProvisioning"),
        (site().spec(HOST, json!({"online": false})), &[], "HostOffline"),
        (
            site().meta(CLAIM, json!({"ownerReferences": null})),
            &["adopt the data claim"],
            "WaitingForHostProvisioning",
        ),
    ]);
}

#[test]
fn the_image_comes_with_the_secrets_the_power_and_the_cleaning_mode() {
    let spec = json!({"automatedCleaningMode": "disabled", "metaData": {"name": "own"}});
    let secret = |name| json!({"name": name, "namespace": "ns"});
    let expected = json!({
        "online": true,
        "automatedCleaningMode": "disabled",
        "image": {"url": "https://images.example/a", "checksum": "sum"},
        "userData": secret("boot"),
        "metaData": secret("own"),
        "networkData": secret("m-networkdata"),
    });
    assert_eq!(body(&claimed().rendered().spec(M3M, spec).plan(), IMAGE)["spec"], expected);
}

#[test]
fn a_pause_stops_everything_and_only_our_own_is_ended() {
    let paused = |site: Site| site.spec(CLUSTER, json!({"paused": true}));
    let host_paused =
        |by| Site::provisioned().state("provisioning").annotate(HOST, annotation::HOST_PAUSED, by);
    table(&[
        (paused(Site::new()), &[], "Paused"),
        (paused(Site::paired()), &["pause the host"], "Paused"),
        (paused(Site::provisioned().deleting(M3M)), &["pause the host"], "Paused"),
        (Site::paired().annotate(M3M, annotation::PAUSED, ""), &[], "Paused"),
        (host_paused(annotation::HOST_PAUSED_VALUE), &["unpause the host"], "WaitingForHost"),
        (
            host_paused(annotation::HOST_PAUSED_VALUE).without(CLUSTER),
            &[],
            "WaitingForHostProvisioning",
        ),
        (host_paused("someone"), &[], "WaitingForHostProvisioning"),
    ]);
}
