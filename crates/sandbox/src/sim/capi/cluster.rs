//! A Cluster: adopts its Metal3Cluster, mirrors it, and on deletion takes its Machines first.

use serde_json::{Value, json};

use super::{CLUSTER_PLACEHOLDER, adopt, ensure_secret, finalizers, follow};
use crate::kind;
use crate::sim::object::{Object, Write};
use crate::sim::world::{Query, View};

const FINALIZER: &str = "cluster.cluster.x-k8s.io";

pub fn decide(cluster: &Value, view: &View, kubeconfig: &str) -> Option<Write> {
    let infra = follow(cluster, "/spec/infrastructureRef", kind::METAL3_CLUSTER, view);
    if cluster.is_deleting() {
        return delete(cluster, infra, view);
    }
    let publish = || {
        let name = format!("{}-kubeconfig", cluster.name());
        let path = format!("{}/{}", cluster.namespace(), cluster.name());
        let kubeconfig = kubeconfig.replace(CLUSTER_PLACEHOLDER, &path);
        ensure_secret(&name, &json!({"value": kubeconfig}), cluster, cluster.name(), view)
    };
    cluster
        .patch(json!({"metadata": {"finalizers": finalizers(cluster, FINALIZER, true)}}))
        .or_else(|| adopt(infra?, cluster, cluster.name()))
        .or_else(|| if cluster.holds("kubeconfig") { None } else { publish() })
        .or_else(|| {
            mirror(cluster, infra.filter(|infra| infra.flag("/status/initialization/provisioned"))?)
        })
}

fn mirror(cluster: &Value, infra: &Value) -> Option<Write> {
    let has_endpoint = |object: &Value| !object.text("/spec/controlPlaneEndpoint/host").is_empty();
    if !has_endpoint(cluster) && has_endpoint(infra) {
        return cluster.patch(
            json!({"spec": {"controlPlaneEndpoint": infra["spec"]["controlPlaneEndpoint"]}}),
        );
    }
    cluster.patch_status(json!({
        "phase": "Provisioned",
        "initialization": {"infrastructureProvisioned": true},
        "failureDomains": infra["status"]["failureDomains"],
    }))
}

fn delete(cluster: &Value, infra: Option<&Value>, view: &View) -> Option<Write> {
    let query = Query::MachinesOfCluster {
        namespace: cluster.namespace().into(),
        cluster: cluster.name().into(),
    };
    let mut machines = view.find(query).peekable();
    if machines.peek().is_some() {
        return machines.find_map(Object::delete);
    }
    match infra {
        Some(infra) => infra.delete(),
        None => cluster
            .patch(json!({"metadata": {"finalizers": finalizers(cluster, FINALIZER, false)}})),
    }
}
