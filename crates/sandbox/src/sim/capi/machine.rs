//! A Machine: adopts its Metal3Machine, gets bootstrap data, finds its Node, and on deletion takes both along.

use serde_json::{Value, json};

use super::{CLUSTER_LABEL, adopt, ensure_secret, finalizers, follow, is_paused, owners};
use crate::kind;
use crate::sim::object::{Object, Write};
use crate::sim::world::{Query, View};

const FINALIZER: &str = "machine.cluster.x-k8s.io";

pub fn decide(machine: &Value, view: &View) -> Option<Write> {
    let cluster = view.get(kind::CLUSTER, machine.namespace(), machine.text("/spec/clusterName"));
    if cluster.is_some_and(is_paused) {
        return None;
    }
    let infra = follow(machine, "/spec/infrastructureRef", kind::METAL3_MACHINE, view);
    if machine.is_deleting() {
        return delete(machine, cluster, infra, view);
    }
    let cluster = cluster?;
    if is_handed_to_its_owner(machine) {
        return machine.delete();
    }
    let metadata = json!({
        "finalizers": finalizers(machine, FINALIZER, true),
        "labels": {CLUSTER_LABEL: cluster.name()},
        "ownerReferences": owners(machine, cluster, false),
    });
    let config = || follow(machine, "/spec/bootstrap/configRef", kind::KUBEADM_CONFIG, view);
    machine
        .patch(json!({"metadata": metadata}))
        .or_else(|| adopt(infra?, machine, cluster.name()))
        .or_else(|| adopt(config()?, machine, cluster.name()))
        .or_else(|| bootstrap(machine, cluster, view))
        .or_else(|| mirror(machine, infra?, view))
}

/// A MachineSet or control plane deletes such a Machine.
fn is_handed_to_its_owner(machine: &Value) -> bool {
    let conditions = machine.list("/status/conditions");
    let is_false =
        |type_| conditions.iter().any(|it| it["type"] == type_ && it["status"] == "False");
    is_false("HealthCheckSucceeded")
        && is_false("OwnerRemediated")
        && machine.list("/metadata/ownerReferences").iter().any(|owner| owner.flag("/controller"))
}

/// Stands in for whichever bootstrap provider `configRef` names.
fn bootstrap(machine: &Value, cluster: &Value, view: &View) -> Option<Write> {
    let name = machine.text("/spec/bootstrap/configRef/name");
    let wanted = !name.is_empty() && machine.text("/spec/bootstrap/dataSecretName").is_empty();
    if !wanted
        || machine.holds("bootstrap")
        || !cluster.flag("/status/initialization/infrastructureProvisioned")
    {
        return None;
    }
    let content =
        json!({"format": "cloud-config", "value": "#cloud-config\n# simulated bootstrap data\n"});
    ensure_secret(name, &content, machine, cluster.name(), view)
        .or_else(|| machine.patch(json!({"spec": {"bootstrap": {"dataSecretName": name}}})))
}

fn mirror(machine: &Value, infra: &Value, view: &View) -> Option<Write> {
    let provider_id = infra.text("/spec/providerID");
    if provider_id.is_empty() || !infra.flag("/status/initialization/provisioned") {
        return None;
    }
    let mut spec = json!({"providerID": provider_id});
    if let Some(domain) = infra["spec"].get("failureDomain") {
        spec["failureDomain"] = domain.clone();
    }
    machine.patch(json!({"spec": spec})).or_else(|| {
        let mut status = json!({
            "phase": "Provisioned",
            "initialization": {"bootstrapDataSecretCreated": true, "infrastructureProvisioned": true},
            "addresses": infra["status"]["addresses"],
        });
        if let Some(domain) = infra["status"].get("failureDomain") {
            status["failureDomain"] = domain.clone();
        }
        let known = machine["status"]["nodeRef"]["name"].as_str();
        if let Some(name) = known.or_else(|| Some(node(machine, view)?.name())) {
            status["phase"] = "Running".into();
            status["nodeRef"] = json!({"name": name});
        }
        machine.patch_status(status)
    })
}

/// By providerID, not by name: another cluster's Node may have taken that.
fn node<'a>(machine: &Value, view: &View<'a>) -> Option<&'a Value> {
    view.find(Query::WithProviderId(kind::NODE, machine.text("/spec/providerID").into())).next()
}

fn delete(
    machine: &Value,
    cluster: Option<&Value>,
    infra: Option<&Value>,
    view: &View,
) -> Option<Write> {
    // A cluster that is going takes its Nodes with it.
    let keeps_node = cluster.is_some_and(Object::is_deleting);
    match infra.or_else(|| node(machine, view).filter(|_| !keeps_node)) {
        Some(next) => next.delete(),
        None => machine
            .patch(json!({"metadata": {"finalizers": finalizers(machine, FINALIZER, false)}})),
    }
}
