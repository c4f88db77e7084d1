//! Fencing: telling the workload cluster that a Node is off, so that its pods and volumes can move.

use std::{collections::BTreeMap, sync::Arc};

use ferrule_api::{
    Time,
    names::{OUT_OF_SERVICE_TAINT, annotation},
    v1beta2::Metal3Remediation,
};
use ferrule_controller::{ApiError, Edit, Key, Kind, Meta, Pass, Plan, Write, Writer};
use jiff::Timestamp;
use k8s_openapi::api::{
    core::v1::{Node, Pod, Taint},
    storage::v1::VolumeAttachment,
};
use kube::api::ListParams;
use serde_json::{Value, json};

use crate::workload::Workload;

/// The first minor version of Kubernetes 1 in which the out-of-service taint is stable.
const TAINT_SINCE_MINOR: u32 = 28;
const BACKUPS: [&str; 2] = [annotation::NODE_ANNOTATIONS_BACKUP, annotation::NODE_LABELS_BACKUP];

/// The result of looking up the Node in the workload cluster.
pub enum Probe {
    Connecting,
    Unreachable(String),
    Forbidden,
    NoNode,
    Node(Target),
}

pub struct Target {
    pub node: Arc<Node>,
    /// The cluster supports the out-of-service taint. In an older one, the Node is deleted instead.
    pub can_taint: bool,
    /// A terminating Pod or a VolumeAttachment that is still on the tainted Node.
    pub attached: Option<String>,
}

/// Reads the Node from the workload cluster's API server. The cache may be stale, as the host that
/// was just powered off may have run the API server.
pub async fn probe(workload: &Workload, pass: &Pass, node: &str) -> Probe {
    let connection = match (workload, workload.connection()) {
        (_, Some(connection)) => connection,
        (Workload::Failed(cause, _), None) => return Probe::Unreachable(cause.clone()),
        (_, None) => return Probe::Connecting,
    };
    // Read the cache only to be woken when the Node changes.
    connection.node(pass, node);
    match target(&connection.writer, node).await {
        Ok(target) => target.map_or(Probe::NoNode, Probe::Node),
        Err(error) if error.is_forbidden() => Probe::Forbidden,
        Err(error) => Probe::Unreachable(error.to_string()),
    }
}

async fn target(writer: &Writer, name: &str) -> Result<Option<Target>, ApiError> {
    let Some(node) = writer.read::<Node>(&Key::new("", name)).await? else { return Ok(None) };
    let version = writer.fetch_path("/version").await?.unwrap_or_default();
    let attached = if is_tainted(&node) { still_attached(writer, name).await } else { Ok(None) };
    // A failed list is not an error: the Node itself could be read, so it can still be restored.
    let attached = attached.unwrap_or_else(|error| Some(format!("its pods and volumes ({error})")));
    Ok(Some(Target { node, can_taint: can_taint(&version), attached }))
}

async fn still_attached(writer: &Writer, node: &str) -> Result<Option<String>, ApiError> {
    let name = |object: &Value| object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
    let on_node = ListParams::default().fields(&format!("spec.nodeName={node}"));
    let pods = writer.list(&Kind::of::<Pod>(), &on_node).await?;
    if let Some(pod) = pods.iter().find(|pod| !pod["metadata"]["deletionTimestamp"].is_null()) {
        return Ok(Some(format!("Pod {}", name(pod))));
    }
    let volumes = writer.list(&Kind::of::<VolumeAttachment>(), &ListParams::default()).await?;
    Ok(volumes
        .iter()
        .find(|it| it["spec"]["nodeName"] == node)
        .map(|it| format!("VolumeAttachment {}", name(it))))
}

/// Whether this Kubernetes version supports the taint. Distributions add to the minor version, as
/// in `28+`.
pub fn can_taint(version: &Value) -> bool {
    let number = |field: &str| {
        version[field].as_str()?.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    number("major").zip(number("minor")).is_some_and(|version| version >= (1, TAINT_SINCE_MINOR))
}

fn is_fence(taint: &Taint) -> bool {
    taint.key == OUT_OF_SERVICE_TAINT && taint.effect == "NoExecute"
}

fn is_tainted(node: &Node) -> bool {
    node.spec.iter().flat_map(|spec| spec.taints.iter().flatten()).any(is_fence)
}

pub fn has_backup(remediation: &Metal3Remediation) -> bool {
    BACKUPS.iter().any(|key| remediation.has_annotation(key))
}

/// Whether the Node may have been fenced, and so has to be restored.
pub fn is_fenced(remediation: &Metal3Remediation) -> bool {
    remediation.has_annotation(annotation::FENCED) || has_backup(remediation)
}

/// Fences the Node of a host that is off. Returns what to wait for, or `None` once it is done.
pub fn fence(
    remediation: &Metal3Remediation,
    target: &Target,
    plan: &mut Plan,
    now: Timestamp,
) -> Option<String> {
    let node = &*target.node;
    let name = node.name();
    if !target.can_taint {
        let backup = Write::patch("back up the Node", remediation, |remediation| {
            for (key, map) in BACKUPS.into_iter().zip([node.annotations(), node.labels()]) {
                // Merge with an earlier attempt's backup, which may never have been restored.
                let mut all = backup(remediation, key);
                all.extend(map.clone());
                remediation.metadata.set_annotation(
                    key,
                    &if all.is_empty() { String::new() } else { json!(all).to_string() },
                );
            }
        });
        let delete = Write::delete("delete the Node", node).map(Write::in_workload_cluster);
        plan.add(backup.into_iter().chain(delete));
        return Some(format!("waiting for Node {name} to be deleted"));
    }
    let record = Write::patch("record the fencing", remediation, |it| {
        it.metadata.set_annotation(annotation::FENCED, name)
    });
    if is_tainted(node) {
        // A taint that CAPM3 added has no annotation yet, but it too must be removed later.
        if plan.add(record) {
            return Some(format!("tainting Node {name}"));
        }
        let attached = target.attached.as_ref();
        return attached.map(|what| format!("waiting for Node {name} to give up {what}"));
    }
    let taint = Write::patch("taint the Node", node, |node| {
        node.spec.get_or_insert_default().taints.get_or_insert_default().push(Taint {
            key: OUT_OF_SERVICE_TAINT.into(),
            value: Some("nodeshutdown".into()),
            effect: "NoExecute".into(),
            time_added: Some(Time(now)),
        });
    });
    plan.add(record.into_iter().chain(taint.map(Write::in_workload_cluster)));
    Some(format!("tainting Node {name}"))
}

/// Undoes either kind of fencing. The Node's current labels and annotations win over the backup.
pub fn restore(remediation: &Metal3Remediation, node: &Node) -> Option<Write> {
    Write::patch("restore the Node", node, |node| {
        if let Some(taints) = node.spec.as_mut().and_then(|spec| spec.taints.as_mut()) {
            taints.retain(|taint| !is_fence(taint));
        }
        for (key, map) in
            BACKUPS.into_iter().zip([&mut node.metadata.annotations, &mut node.metadata.labels])
        {
            for (name, value) in backup(remediation, key) {
                map.get_or_insert_default().entry(name).or_insert(value);
            }
        }
    })
    .map(Write::in_workload_cluster)
}

/// Removes the annotations that record a fencing, once it has been undone.
pub fn forget(remediation: &mut Metal3Remediation) {
    BACKUPS
        .iter()
        .chain([&annotation::FENCED])
        .for_each(|key| remediation.metadata.remove_annotation(key));
}

fn backup(remediation: &Metal3Remediation, key: &str) -> BTreeMap<String, String> {
    remediation.annotation(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}
