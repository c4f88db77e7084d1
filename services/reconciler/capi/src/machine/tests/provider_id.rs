use k8s_openapi::api::core::v1::Node;

use super::*;
use crate::{
    machine::observed::Nodes,
    workload::{self, Workload},
};

const ID: &str = "metal3://ns/h/m";
const LEGACY: &str = "metal3://BareMetalHost-h";
const ON_NODE: &str = "set the Node's providerID";
const ON_MACHINE: &str = "set the providerID";
const WAITING: &str = "WaitingForNode";

fn node(labels: &[(&str, &str)], id: Option<&str>) -> Arc<Node> {
    let labels: serde_json::Map<_, _> =
        labels.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    let node = json!({"metadata": {"name": "n", "labels": labels}, "spec": {"providerID": id}});
    Arc::new(serde_json::from_value(node).unwrap())
}

fn labelled(id: Option<&str>) -> Arc<Node> {
    node(&[(label::HOST_UID, "BareMetalHost-h")], id)
}

fn named(id: Option<&str>) -> Arc<Node> {
    node(&[(label::HOSTNAME, "seen")], id)
}

fn with_nodes(site: &Site, nodes: &[Arc<Node>]) -> Observed {
    let mut observed = site.observe();
    let find = |index, value: &str| {
        nodes
            .iter()
            .filter(|node| {
                workload::node_options().values(index, node).iter().any(|it| *it.name == *value)
            })
            .cloned()
            .collect()
    };
    observed.nodes = Some(Nodes::observe(&observed, observed.binding.paired().unwrap(), find));
    observed
}

fn site() -> Site {
    Site::provisioned().status(HOST, json!({"hardware": {"hostname": "seen"}}))
}

fn storing(id: &str) -> Site {
    site().spec(M3M, json!({"providerID": id}))
}

#[test]
fn the_first_row_that_matches_settles_the_id() {
    let cloud = || site().spec(M3C, json!({"cloudProviderEnabled": true}));
    let ready_made = || site().spec(MACHINE, json!({"bootstrap": {"configRef": null}}));
    let joined = || storing(ID).status(MACHINE, json!({"nodeRef": {"name": "n"}}));
    let anothers = node(&[(label::HOSTNAME, "seen"), (label::HOST_UID, "another")], None);
    let rows: [(_, Vec<_>, &[_], _); 20] = [
        (storing(ID), vec![node(&[], Some(ID))], &[], "Ready"),
        (
            storing("metal3://before-a-move"),
            vec![node(&[], Some("metal3://before-a-move"))],
            &[],
            "Ready",
        ),
        (storing(ID), vec![named(Some(ID)), labelled(Some(ID))], &[], "NodeConflict"),
        (
            storing(ID),
            vec![labelled(Some(ID)), named(Some("twin")), named(Some("twin"))],
            &[],
            "Ready",
        ),
        (cloud(), vec![labelled(None)], &[], WAITING),
        (cloud(), vec![node(&[], Some(ID))], &[ON_MACHINE], WAITING),
        (site(), vec![labelled(None)], &[ON_NODE], WAITING),
        (site(), vec![labelled(Some(ID))], &[ON_MACHINE], WAITING),
        (site(), vec![labelled(Some(LEGACY))], &[ON_MACHINE], WAITING),
        (storing(ID), vec![labelled(Some(LEGACY))], &[], "NodeConflict"),
        (site(), vec![labelled(Some("other"))], &[], "NodeConflict"),
        (site(), vec![labelled(None), labelled(None)], &[], "NodeConflict"),
        (site(), vec![named(None)], &[], WAITING),
        (ready_made(), vec![], &[ON_MACHINE], WAITING),
        (ready_made(), vec![named(None)], &[ON_MACHINE, ON_NODE], WAITING),
        (ready_made(), vec![named(None), named(None)], &[ON_MACHINE], "NodeConflict"),
        (ready_made(), vec![anothers], &[ON_MACHINE], WAITING),
        (storing(ID), vec![], &[], WAITING),
        (joined(), vec![], &[], "Ready"),
        (joined(), vec![labelled(None)], &[ON_NODE], "Ready"),
    ];
    for (row, (site, nodes, writes, reason)) in rows.into_iter().enumerate() {
        expect(&with_nodes(&site, &nodes), writes, reason, row);
    }
}

#[test]
fn an_id_that_either_side_has_is_the_one_that_the_other_gets() {
    for (site, node, purpose, id) in [
        (site(), labelled(None), ON_NODE, ID),
        (site(), labelled(Some(LEGACY)), ON_MACHINE, LEGACY),
        (storing("metal3://before-a-move"), labelled(None), ON_NODE, "metal3://before-a-move"),
    ] {
        let (plan, _) = outcome(&with_nodes(&site, &[node]));
        assert_eq!(body(&plan, purpose)["spec"]["providerID"], id);
        assert!(plan.writes().all(|write| write.is_for_workload == (write.purpose == ON_NODE)));
    }
}

#[test]
fn a_cluster_out_of_reach_holds_up_only_a_machine_that_has_yet_to_join() {
    let failed = || Workload::Failed("refused".into(), None);
    let joined = storing(ID).status(MACHINE, json!({"nodeRef": {"name": "n"}}));
    let rows = [
        (site(), Workload::Connecting, "Undecided"),
        (site(), failed(), "WorkloadClusterUnavailable"),
        (joined, failed(), "Ready"),
    ];
    for (row, (site, workload, reason)) in rows.into_iter().enumerate() {
        expect(&Observed { workload: Some(workload), ..site.observe() }, &[], reason, row);
    }
}
