//! Table tests of a Metal3Cluster's decisions.

use serde_json::{Value, json};

use super::*;
use crate::fixture::{
    self, CAPI, INFRA, IPAM, body, deleting, merged, now, object, owner, purposes,
};

const UPDATE: &str = "update the status";
const SET: &str = "set the endpoint";
const CLAIM: &str = "claim an address";
const RELEASE: &str = "release the IP claim";
const FINISH: &str = "remove the finalizer";

fn cluster(patch: &Value) -> Value {
    merged(object(CAPI, "Cluster", "c"), patch)
}

/// The claim on `pool`, bound to 192.0.2.10 unless it has an error, and that address.
fn claim(pool: &str, error: Option<&str>) -> Vec<Value> {
    let name = format!("c-endpoint-{pool}");
    let status = error.map_or(json!({"address": {"name": "a"}}), |it| json!({"errorMessage": it}));
    let metadata = json!({"ownerReferences": [owner(INFRA, "Metal3Cluster", "c")], "finalizers": [finalizer::CLUSTER]});
    let claim = json!({"metadata": metadata, "spec": {"pool": {"name": pool}}, "status": status});
    let address =
        json!({"spec": {"address": "192.0.2.10", "claim": {"name": name}, "pool": {"name": pool}}});
    let address = error.is_none().then(|| merged(object(IPAM, "IPAddress", "a"), &address));
    address.into_iter().chain([merged(object(IPAM, "IPClaim", &name), &claim)]).collect()
}

fn observe(patch: &Value, others: Vec<Value>) -> Observed {
    let metadata = json!({"ownerReferences": [owner(CAPI, "Cluster", "c")], "finalizers": [finalizer::CLUSTER]});
    let subject = merged(object(INFRA, "Metal3Cluster", "c"), &json!({"metadata": metadata}));
    let (world, pass) =
        (fixture::world(others.into_iter().chain([merged(subject, patch)])), fixture::pass("c"));
    Observed::from_cache(world.view(&pass), world.view(&pass).subject().unwrap())
}

fn outcome(observed: &Observed) -> (Plan, Standing) {
    let mut plan = Plan::default();
    let standing =
        decide(observed, Lifecycle::of(&*observed.metal3_cluster, false), "key", &mut plan);
    (plan, standing)
}

/// A patch of the Metal3Cluster and the other objects; then the writes and the reason.
type Row = (Value, Vec<Value>, &'static [&'static str], &'static str);

#[track_caller]
fn table(rows: impl IntoIterator<Item = Row>) {
    for (row, (patch, others, writes, reason)) in rows.into_iter().enumerate() {
        let (plan, standing) = outcome(&observe(&patch, others));
        let actual = match &standing {
            Standing::Infrastructure(condition) | Standing::Unready(condition) => condition.reason,
            Standing::Paused => "Paused",
            Standing::Silent => "",
        };
        assert_eq!((&*purposes(&plan), actual), (writes, reason), "row {row}: {standing:?}");
    }
}

fn endpoint(host: Option<&str>, port: Option<u16>) -> Value {
    json!({"spec": {"controlPlaneEndpoint": {"host": host, "port": port}}})
}

fn with_cluster(others: &[Vec<Value>]) -> Vec<Value> {
    others.concat().into_iter().chain([cluster(&json!({}))]).collect()
}

#[test]
fn a_cluster_needs_an_owner_a_finalizer_and_an_endpoint() {
    let rows: [Row; 7] = [
        (json!({"metadata": {"ownerReferences": null}}), vec![], &[], "WaitingForOwnerCluster"),
        (json!({}), vec![], &[], "FailedToGetOwnerCluster"),
        (json!({}), vec![cluster(&json!({"spec": {"paused": true}}))], &[], "Paused"),
        (
            json!({"metadata": {"annotations": {annotation::PAUSED: ""}}}),
            with_cluster(&[]),
            &[],
            "Paused",
        ),
        (json!({"metadata": {"finalizers": null}}), with_cluster(&[]), &["add the finalizer"], ""),
        (endpoint(None, Some(6443)), with_cluster(&[]), &[], "WaitingForControlPlaneEndpoint"),
        (endpoint(Some("api"), Some(6443)), with_cluster(&[]), &[], "Ready"),
    ];
    table(rows);
}

#[test]
fn a_port_goes_with_the_host_that_is_taken() {
    for (own, theirs, set) in [
        (endpoint(Some("own"), None), endpoint(Some("theirs"), Some(1)), json!({"port": 6443})),
        (
            endpoint(None, Some(6443)),
            endpoint(Some("theirs"), Some(1)),
            json!({"host": "theirs", "port": 1}),
        ),
        (endpoint(None, Some(2)), endpoint(Some("theirs"), None), json!({"host": "theirs"})),
    ] {
        let (plan, _) = outcome(&observe(&own, vec![cluster(&theirs)]));
        assert_eq!(body(&plan, SET)["spec"]["controlPlaneEndpoint"], set);
    }
}

#[test]
fn the_control_plane_is_asked_only_if_nothing_else_gives_an_endpoint() {
    let hosted = json!({"spec": {"controlPlaneRef": {"kind": "Hosted", "name": "cp"}}});
    let from_pool = json!({"spec": {"controlPlaneEndpointFromPool": {"name": "p"}}});
    for (own, theirs, is_asked) in [
        (endpoint(None, Some(6443)), json!({}), true),
        (endpoint(Some("own"), None), json!({}), false),
        (json!({}), endpoint(Some("theirs"), None), false),
        (from_pool, json!({}), false),
        (deleting(), json!({}), false),
    ] {
        let observed = observe(&own, vec![cluster(&merged(theirs, &hosted))]);
        assert_eq!(endpoint::control_plane_to_ask(&observed).is_some(), is_asked, "{own}");
    }
}

#[test]
fn an_address_from_a_pool_is_claimed_once_and_never_traded() {
    let pool = |host| {
        merged(
            endpoint(host, Some(6443)),
            &json!({"spec": {"controlPlaneEndpointFromPool": {"name": "p"}}}),
        )
    };
    let (bound, failed) = (|pool| claim(pool, None), |pool| claim(pool, Some("no address")));
    let rows: [Row; 8] = [
        (pool(None), with_cluster(&[]), &[CLAIM], "WaitingForControlPlaneEndpoint"),
        (pool(None), with_cluster(&[failed("p")]), &[], "ControlPlaneEndpointFailed"),
        (pool(None), with_cluster(&[bound("p")]), &[SET], "Ready"),
        (pool(Some("192.0.2.10")), with_cluster(&[bound("p")]), &[], "Ready"),
        (pool(Some("192.0.2.11")), with_cluster(&[bound("p")]), &[], "InvalidConfiguration"),
        (
            pool(None),
            with_cluster(&[failed("p"), failed("typo")]),
            &[RELEASE],
            "ControlPlaneEndpointFailed",
        ),
        (
            pool(Some("192.0.2.10")),
            with_cluster(&[bound("old")]),
            &[CLAIM],
            "WaitingForControlPlaneEndpoint",
        ),
        (endpoint(Some("192.0.2.10"), Some(6443)), with_cluster(&[bound("old")]), &[], "Ready"),
    ];
    table(rows);
}

#[test]
fn a_claim_is_adopted_before_its_address_is_used_and_one_never_used_may_go() {
    const ADOPT: &[&str] = &["adopt the endpoint's claim"];
    let unused = json!({"metadata": {"annotations": {annotation::UNUSED: ""}}});
    let pool = || json!({"spec": {"controlPlaneEndpointFromPool": {"name": "p"}}});
    let held = |patch: &Value| {
        with_cluster(&[claim("p", None).into_iter().map(|it| merged(it, patch)).collect()])
    };
    let stray = |metadata: Value| {
        held(&merged(merged(deleting(), &unused), &json!({"metadata": metadata})))
    };
    let fixed = json!({"annotations": {annotation::REQUESTED_ADDRESS: "192.0.2.10"}});
    let rows: [Row; 5] = [
        (pool(), held(&unused), ADOPT, "WaitingForControlPlaneEndpoint"),
        (pool(), stray(json!({})), &[RELEASE], "WaitingForControlPlaneEndpoint"),
        (
            pool(),
            stray(json!({"finalizers": [finalizer::IP_CLAIM]})),
            &[],
            "WaitingForControlPlaneEndpoint",
        ),
        (pool(), stray(fixed), ADOPT, "WaitingForControlPlaneEndpoint"),
        (pool(), held(&deleting()), &[SET], "Ready"),
    ];
    table(rows);
}

#[test]
fn deletion_frees_the_address_once_nothing_can_answer_on_it() {
    let in_cluster =
        json!({"metadata": {"labels": {ferrule_api::names::label::CLUSTER_NAME: "c"}}});
    let of_cluster = |object| merged(object, &in_cluster);
    let machine = || of_cluster(object(CAPI, "Machine", "m"));
    let host = |state| {
        of_cluster(merged(
            fixture::host("h"),
            &json!({"status": {"provisioning": {"state": state}}}),
        ))
    };
    let held = |other| with_cluster(&[claim("p", None), vec![other]]);
    let successor = || cluster(&json!({"metadata": {"uid": "new"}}));
    let moving = merged(
        deleting(),
        &json!({"metadata": {"annotations": {annotation::DELETE_FOR_MOVE: ""}}}),
    );
    let rows: [Row; 8] = [
        (deleting(), held(machine()), &[], "Deleting"),
        (deleting(), held(of_cluster(object(INFRA, "Metal3Machine", "m"))), &[], "Deleting"),
        (deleting(), held(host("provisioned")), &[], "Deleting"),
        (deleting(), held(host("available")), &[RELEASE], "Deleting"),
        (deleting(), vec![], &[FINISH], ""),
        (deleting(), vec![successor(), machine()], &[FINISH], ""),
        (deleting(), vec![successor(), merged(machine(), &deleting())], &[], "Deleting"),
        (moving, held(machine()), &[FINISH], ""),
    ];
    table(rows);
}

#[test]
fn a_report_keeps_the_reason_of_ready_and_is_made_once() {
    let machine = merged(object(CAPI, "Machine", "m"), &json!({"spec": {"clusterName": "c"}}));
    for (patch, others, reason, provisioned) in [
        (endpoint(Some("api"), Some(6443)), with_cluster(&[]), "Ready", true),
        (json!({}), with_cluster(&[]), "NotReady", false),
        (json!({}), vec![], "FailedToGetOwnerCluster", false),
        (deleting(), vec![machine], "Deleting", false),
    ] {
        let report = |patch: &Value| {
            let observed = observe(patch, others.clone());
            status::report(&observed, outcome(&observed).1, None, now())
        };
        let written = body(&report(&patch), UPDATE).clone();
        let conditions = written["status"]["conditions"].as_array().unwrap();
        assert_eq!(conditions.iter().find(|it| it["type"] == "Ready").unwrap()["reason"], reason);
        assert_eq!(written["status"]["initialization"]["provisioned"] == true, provisioned);
        assert!(report(&merged(patch, &written)).is_empty(), "{reason}");
    }
}
