use ferrule_api::names::{annotation, finalizer, label};
use ferrule_common::WatchFilter;
use ferrule_controller::Plan;
use serde_json::{Value, json};

use super::{Observed, Uninstalling, claim};
use crate::{
    data::fixture::{
        data, data_claim, ip_claim, made_for, metal3_machine, owned_by, owned_by_earlier,
        ownerless, running, template,
    },
    fixture::{self, annotated, body, deleting, finalizers, merged, now, object, pass, purposes},
};

const MAKE: &str = "make the data";
const LET_GO: &str = "let go of the data";

/// What is decided for the claim `m`.
fn decided(objects: &[Value]) -> (String, Plan) {
    let (world, pass) = (fixture::world(objects.iter().cloned().chain([template()])), pass("t"));
    let observed = Observed::from_cache(world.view(&pass), &WatchFilter::default());
    let claim_state = observed.claims.iter().find(|claim_state| claim_state.name == "m").unwrap();
    let (mut free, mut plan) = (observed.free_indexes(world.view(&pass)), Plan::default());
    let standing =
        claim::decide(claim_state, &observed, Uninstalling::default(), &mut free, &mut plan);
    (format!("{standing:?}"), plan)
}

/// Another claim's Metal3Data.
fn numbered(index: usize) -> Value {
    let spec = json!({"index": index, "claim": {"name": format!("c{index}")}});
    data(&[&json!({"metadata": {"name": format!("t-{index}")}, "spec": spec})])
}

fn bound(data: &str) -> Value {
    json!({"status": {"renderedData": {"name": data}}})
}

#[test]
fn a_claim_gets_the_lowest_index_that_nothing_holds() {
    let other = json!({"metadata": {"name": "other"}});
    let other_templates = json!({"spec": {"template": {"name": "u"}}});
    for (on_claim, others, expected) in [
        (json!({}), vec![], "t-0"),
        (json!({}), vec![numbered(0), numbered(2)], "t-1"),
        (json!({}), (0..600).map(numbered).collect(), "t-600"),
        (json!({}), vec![data(&[&deleting(), &ownerless()])], "t-1"),
        (json!({}), vec![data(&[&other_templates])], "t-1"),
        (json!({}), vec![ip_claim(&[&made_for("other")])], "t-1"),
        (json!({}), vec![data_claim(&[&other, &bound("t-0")])], "t-1"),
        (bound("t-7"), vec![running("m")], "t-7"),
        (bound("t-0"), vec![numbered(0)], "t-1"),
    ] {
        let (_, plan) = decided(&[vec![data_claim(&[&on_claim])], others].concat());
        assert_eq!(body(&plan, MAKE)["metadata"]["name"], expected, "{on_claim}");
    }
}

#[test]
fn a_claim_is_bound_only_to_its_own_data() {
    let earlier = owned_by_earlier("Metal3DataClaim", "m");
    let elsewhere = json!({"spec": {"template": {"namespace": "other"}}});
    let claim = data_claim(&[]);
    for (objects, expected, writes) in [
        (vec![claim.clone(), data(&[])], "Bound", &[][..]),
        (vec![claim.clone(), data(&[&deleting()])], "Bound", &[]),
        (vec![claim.clone(), data(&[&ownerless()])], "Bound", &["adopt the data"]),
        (vec![claim.clone(), data(&[&earlier]), running("m")], "Bound", &["adopt the data"]),
        (vec![claim.clone(), data(&[&earlier])], "NameInUse", &[]),
        (vec![claim.clone(), data(&[&earlier, &deleting()])], "Silent", &[LET_GO, MAKE]),
        (vec![claim, running("m")], "DataNotFound", &[]),
        (vec![data_claim(&[&finalizers(&[])])], "Silent", &["add the finalizer"]),
        (vec![data_claim(&[&elsewhere])], "InvalidConfiguration", &[]),
    ] {
        let (standing, plan) = decided(&objects);
        assert!(standing.contains(expected), "{objects:?}: {standing}");
        assert_eq!(purposes(&plan), writes, "{objects:?}");
    }
}

#[test]
fn a_second_metal3data_is_withdrawn_only_if_nothing_has_come_of_it() {
    const WITHDRAW: &[&str] = &["withdraw a second Metal3Data"; 2];
    let second = data(&[&json!({"metadata": {"name": "t-1", "uid": "t-1"}, "spec": {"index": 1}})]);
    let (first, chosen) = (data(&[]), data_claim(&[&bound("t-1")]));
    let ready = data(&[&json!({"status": {"ready": true}})]);
    let secret = merged(object("v1", "Secret", "m-networkdata"), &owned_by("Metal3Data", "t-0"));
    let seconds = ip_claim(&[&owned_by("Metal3Data", "t-1")]);
    let labelled = json!({"metadata": {"labels": {label::DATA: "t-1"}}});
    let restored = merged(object("v1", "Secret", "m-networkdata"), &labelled);
    for (objects, expected, writes) in [
        (vec![chosen.clone(), first.clone(), running("m")], "t-1", WITHDRAW),
        (vec![chosen.clone(), first.clone(), ip_claim(&[&made_for("other")])], "t-1", WITHDRAW),
        (vec![chosen.clone(), first.clone(), ip_claim(&[&made_for("m")])], "t-1", &[]),
        (vec![chosen.clone(), ready], "t-1", &[]),
        (vec![chosen.clone(), first.clone(), ip_claim(&[])], "t-1", &[]),
        (vec![chosen, first.clone(), secret], "t-1", &[]),
        // Until the claim's status names one Metal3Data, either may still be chosen.
        (vec![data_claim(&[]), first.clone()], "t-0", &[]),
        (vec![data_claim(&[]), first.clone(), restored], "t-1", &[]),
        (vec![data_claim(&[]), first, seconds], "t-1", &[]),
    ] {
        let (standing, plan) = decided(&[objects.clone(), vec![second.clone()]].concat());
        assert_eq!(
            (standing, &*purposes(&plan)),
            (format!("Bound({expected:?})"), writes),
            "{objects:?}"
        );
    }
}

#[test]
fn a_deleted_claim_lets_go_only_after_its_machine_and_its_host() {
    const DELETE: &[&str] = &[LET_GO, "delete the data"];
    const UNGUARD: &[&str] = &["remove the finalizers"];
    let held = data_claim(&[&deleting()]);
    let let_go = data_claim(&[&deleting(), &finalizers(&[finalizer::DATA_CLAIM])]);
    let moving = data_claim(&[&deleting(), &annotated(annotation::DELETE_FOR_MOVE, "")]);
    let (data, machine) = (data(&[]), metal3_machine(&[]));
    for (objects, expected, writes) in [
        (vec![held.clone(), data.clone(), machine.clone()], "Metal3Machine m lets go", &[][..]),
        (vec![let_go.clone(), data.clone(), running("m")], "host h is deprovisioned", &[]),
        (vec![let_go.clone(), data.clone(), machine], "Metal3Data t-0 to go", DELETE),
        (vec![held, data.clone()], "Metal3Data t-0 to go", DELETE),
        (vec![let_go], "Silent", UNGUARD),
        (vec![moving, data.clone(), running("m")], "Silent", UNGUARD),
        // A missing claim is no reason to delete its data.
        (vec![data], "Silent", &[]),
    ] {
        let (standing, plan) = decided(&objects);
        assert!(standing.contains(expected), "{objects:?}: {standing}");
        assert_eq!(purposes(&plan), writes, "{objects:?}");
    }
}

#[test]
fn the_status_shows_the_lowest_512_indexes_in_order() {
    let (world, pass) = (fixture::world((0..600).map(numbered).chain([template()])), pass("t"));
    let observed = Observed::from_cache(world.view(&pass), &WatchFilter::default());
    let plan = Plan::of(observed.summary(observed.template.as_ref().unwrap(), now()));
    let expected = (0..512).map(|index| json!({"name": format!("c{index}"), "index": index}));
    assert_eq!(body(&plan, "update the status")["status"]["indexes"], expected.collect::<Value>());
}

#[test]
fn a_claim_that_is_restored_before_its_cluster_takes_only_data_that_is_in_use() {
    const WAITING: &str = r#"Failed("WaitingForCluster", "Cluster absent does not exist")"#;
    const BOUND: &str = r#"Bound("t-0")"#;
    let labelled = json!({"metadata": {"labels": {"cluster.x-k8s.io/cluster-name": "absent"}}});
    let claim = data_claim(&[&labelled]);
    for (objects, expected) in [
        (vec![claim.clone()], WAITING),
        (vec![claim.clone(), data(&[])], WAITING),
        (vec![claim.clone(), data(&[&ownerless()]), running("m")], WAITING),
        (vec![claim, data(&[]), ip_claim(&[])], BOUND),
        (vec![data_claim(&[&labelled, &bound("t-0")]), data(&[])], BOUND),
    ] {
        let (standing, plan) = decided(&objects);
        assert_eq!((&*standing, plan.is_empty()), (expected, true), "{objects:?}");
    }
}
