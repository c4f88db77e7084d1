//! Cluster API's Cluster and Machine controllers, as far as an infrastructure provider sees them.

mod cluster;
mod machine;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use super::Simulator;
use super::object::{Object, Write, create};
use super::world::View;
use crate::kind::{self, Kind};

pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
/// In a workload kubeconfig, stands for `<namespace>/<cluster>`. No base64 has these characters.
pub const CLUSTER_PLACEHOLDER: &str = "{cluster}";

pub struct Capi {
    pub workload_kubeconfig: String,
}

impl Simulator for Capi {
    const USER: &'static str = "simulated-cluster-api";
    const SUBJECTS: &'static [Kind] = &[kind::CLUSTER, kind::MACHINE];
    const READS: &'static [Kind] = &[
        kind::METAL3_CLUSTER,
        kind::METAL3_MACHINE,
        kind::KUBEADM_CONFIG,
        kind::SECRET,
        kind::NODE,
    ];

    fn decide(&self, subject: &Value, view: &View) -> Option<Write> {
        if is_paused(subject) {
            None
        } else if subject["kind"] == kind::CLUSTER.name {
            cluster::decide(subject, view, &self.workload_kubeconfig)
        } else {
            machine::decide(subject, view)
        }
    }
}

fn is_paused(object: &Value) -> bool {
    object.flag("/spec/paused") || object.annotation("cluster.x-k8s.io/paused").is_some()
}

/// The object that `from` refers to at `pointer`, if it is of this kind and exists.
fn follow<'a>(from: &Value, pointer: &str, kind: Kind, view: &View<'a>) -> Option<&'a Value> {
    let reference = from.pointer(pointer).filter(|reference| reference["kind"] == kind.name)?;
    view.get(kind, from.namespace(), reference.text("/name"))
}

/// The object's finalizers, with or without `finalizer`.
fn finalizers(object: &Value, finalizer: &str, held: bool) -> Vec<Value> {
    let mut finalizers = object.list("/metadata/finalizers").to_vec();
    if !held {
        finalizers.retain(|other| other != finalizer);
    } else if !finalizers.iter().any(|other| other == finalizer) {
        finalizers.push(finalizer.into());
    }
    finalizers
}

/// The object's ownerRefs with one to `owner`, in place of any to an earlier object of that name.
fn owners(object: &Value, owner: &Value, controller: bool) -> Vec<Value> {
    let mut owners = object.list("/metadata/ownerReferences").to_vec();
    if !owners.iter().any(|other| other["uid"] == owner.uid()) {
        owners.retain(|other| other["kind"] != owner["kind"] || other["name"] != owner.name());
        if !owners.iter().any(|other| other.flag("/controller")) {
            owners.push(owner.as_owner(controller));
        }
    }
    owners
}

fn adopt(object: &Value, owner: &Value, cluster: &str) -> Option<Write> {
    // A Cluster controls its infrastructure only if it was made from a ClusterClass.
    let controller = owner["kind"] != kind::CLUSTER.name || owner["spec"]["topology"].is_object();
    let metadata = json!({"labels": {CLUSTER_LABEL: cluster}, "ownerReferences": owners(object, owner, controller)});
    object.patch(json!({"metadata": metadata})).filter(|_| !object.is_deleting())
}

/// Creates a Secret for `owner`, unless there is one of that name.
fn ensure_secret(
    name: &str,
    content: &Value,
    owner: &Value,
    cluster: &str,
    view: &View,
) -> Option<Write> {
    view.get(kind::SECRET, owner.namespace(), name).is_none().then(|| {
        let metadata = json!({
            "name": name,
            "namespace": owner.namespace(),
            "labels": {CLUSTER_LABEL: cluster},
            "ownerReferences": [owner.as_owner(false)],
        });
        create(
            kind::SECRET,
            json!({"metadata": metadata, "type": "cluster.x-k8s.io/secret", "stringData": content}),
        )
    })
}
