//! Fencing: telling the workload cluster that a Node is off, so that its pods and volumes can move.

use std::{collections::BTreeMap, sync::Arc};

use ferrule_api::{
    Time,
    names::{OUT_OF_SERVICE_TAINT, annotation},
    v1beta2::Metal3Remediation,
};
use jiff::Timestamp;
use k8s_openapi::api::{
    core::v1::{Node, Pod, Taint},
    storage::v1::VolumeAttachment,
};
use kube::api::ListParams;
use serde_json::{Value, json};

use crate::{
    engine::{ApiError, Key, Kind, Pass, Plan, Write, Writer},
    meta::{Edit, Meta},
    note,
    workload::Workload,
};

/// The first minor version of Kubernetes 1 in which the out-of-service taint is stable.
const TAINT_SINCE_MINOR: u32 = 28;
const BACKUPS: [&str; 2] = [annotation::NODE_ANNOTATIONS_BACKUP, annotation::NODE_LABELS_BACKUP];

/// What the workload cluster says of the Node.
pub enum Probe {
    Connecting,
    Unreachable(String),
    Forbidden,
    NoNode,
    Node(Target),
}

pub struct Target {
    pub node: Arc<Node>,
    /// The cluster understands the taint. In an older one, the Node is deleted instead.
    pub can_taint: bool,
    /// What a tainted Node has yet to give up.
    pub clinging: Option<String>,
}

/// Asks past the cache: the host that was just switched off may have been the API server's.
pub async fn probe(workload: &Workload, pass: &Pass, node: &str) -> Probe {
    let connection = match (workload, workload.connection()) {
        (_, Some(connection)) => connection,
        (Workload::Failed(cause, _), None) => return Probe::Unreachable(cause.clone()),
        (_, None) => return Probe::Connecting,
    };
    // Only to be woken when it changes.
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
    let clinging = if is_tainted(&node) { clinging(writer, name).await } else { Ok(None) };
    // The Node itself can be read, and so restored, whatever becomes of those lists.
    let clinging = clinging.unwrap_or_else(|error| Some(format!("its pods and volumes ({error})")));
    Ok(Some(Target { node, can_taint: can_taint(&version), clinging }))
}

async fn clinging(writer: &Writer, node: &str) -> Result<Option<String>, ApiError> {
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

/// Distributions add to the minor version, as in `28+`.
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

/// Whether the Node may be owed its restoration.
pub fn is_fenced(remediation: &Metal3Remediation) -> bool {
    remediation.has_annotation(note::FENCED) || has_backup(remediation)
}

/// Fences the Node of a host that is off. Says what is awaited, or `None` once it is done.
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
                // What an earlier attempt saved may never have been restored.
                let mut all = backup(remediation, key);
                all.extend(map.clone());
                remediation.metadata.set_annotation(
                    key,
                    &if all.is_empty() { String::new() } else { json!(all).to_string() },
                );
            }
        });
        plan.add(backup.into_iter().chain(Write::delete("delete the Node", node)));
        return Some(format!("waiting for Node {name} to be deleted"));
    }
    let record = Write::patch("record the fencing", remediation, |it| {
        it.metadata.set_annotation(note::FENCED, name)
    });
    if is_tainted(node) {
        // A taint that CAPM3 began with has no record yet, and is owed its removal all the same.
        if plan.add(record) {
            return Some(format!("tainting Node {name}"));
        }
        let clinging = target.clinging.as_ref();
        return clinging.map(|what| format!("waiting for Node {name} to give up {what}"));
    }
    let taint = Write::patch("taint the Node", node, |node| {
        node.spec.get_or_insert_default().taints.get_or_insert_default().push(Taint {
            key: OUT_OF_SERVICE_TAINT.into(),
            value: Some("nodeshutdown".into()),
            effect: "NoExecute".into(),
            time_added: Some(Time(now)),
        });
    });
    plan.add(record.into_iter().chain(taint));
    Some(format!("tainting Node {name}"))
}

/// Undoes either kind of fencing. What the Node has now wins over its backup.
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
}

/// Drops the record of a fencing that has been undone.
pub fn forget(remediation: &mut Metal3Remediation) {
    BACKUPS
        .iter()
        .chain([&note::FENCED])
        .for_each(|key| remediation.metadata.remove_annotation(key));
}

fn backup(remediation: &Metal3Remediation, key: &str) -> BTreeMap<String, String> {
    remediation.annotation(key).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}
