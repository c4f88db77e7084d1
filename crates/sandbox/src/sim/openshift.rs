//! The two controllers of OpenShift's that make Machines and link them to Nodes. No health check runs.

use serde_json::{Value, json};

use super::{
    Simulator,
    object::{Object, Write, create},
    world::{Query, View},
};
use crate::kind::{Kind, NODE, OPENSHIFT_MACHINE, OPENSHIFT_MACHINE_SET};

pub struct MachineApi;

impl Simulator for MachineApi {
    const USER: &'static str = "simulated-machine-api";
    const SUBJECTS: &'static [Kind] = &[OPENSHIFT_MACHINE_SET, OPENSHIFT_MACHINE];
    const READS: &'static [Kind] = &[NODE];

    fn decide(&self, subject: &Value, view: &View) -> Option<Write> {
        if subject["kind"] == OPENSHIFT_MACHINE.name {
            link(subject, view)
        } else {
            scale(subject, view)
        }
    }
}

fn scale(set: &Value, view: &View) -> Option<Write> {
    let mut machines: Vec<_> = view.find(Query::MachinesOfSet(set.uid().into())).collect();
    machines.retain(|it| !it.is_deleting());
    let (count, wanted) = (machines.len() as u64, set["spec"]["replicas"].as_u64().unwrap_or(1));
    if count > wanted {
        let goes_first = |it: &&Value| {
            it.annotation("machine.openshift.io/delete-machine").is_some()
                || !it.text("/status/errorMessage").is_empty()
        };
        return machines.into_iter().max_by_key(goes_first)?.delete();
    }
    if count == wanted || set.is_deleting() {
        return None;
    }
    let is_free = |name: &String| view.get(OPENSHIFT_MACHINE, set.namespace(), name).is_none();
    let name = (0..u32::MAX).map(|number| format!("{}-{number}", set.name())).find(is_free)?;
    let template = &set["spec"]["template"];
    let metadata = json!({
        "name": name,
        "namespace": set.namespace(),
        "labels": template["metadata"]["labels"],
        "annotations": template["metadata"]["annotations"],
        "ownerReferences": [set.as_owner(true)],
    });
    Some(create(OPENSHIFT_MACHINE, json!({"metadata": metadata, "spec": template["spec"]})))
}

/// A new Node has no providerID, so it is found by the Machine's addresses.
fn link(machine: &Value, view: &View) -> Option<Write> {
    let by_id = Query::WithProviderId(NODE, machine.text("/spec/providerID").into());
    let addresses =
        machine.list("/status/addresses").iter().filter(|it| it["type"] == "InternalIP");
    let by_address = addresses.map(|it| Query::NodesWithAddress(it.text("/address").into()));
    let node = [by_id].into_iter().chain(by_address).find_map(|it| view.find(it).next())?;
    machine
        .patch_status(json!({"nodeRef": {"kind": "Node", "name": node.name(), "uid": node.uid()}}))
}
