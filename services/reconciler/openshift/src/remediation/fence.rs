//! Deletes a Node, and gives its labels and annotations to the Node that registers in its place.

use std::collections::BTreeMap;

use ferrule_api::{
    bmo::BareMetalHost,
    names::annotation::{NODE_ANNOTATIONS_BACKUP, NODE_LABELS_BACKUP},
};
use ferrule_controller::{Edit, Meta, Object, Write};
use k8s_openapi::api::core::v1::Node;
use serde_json::json;

/// The next write that removes the Node. `keeper` holds the backups. Those of an earlier attempt are
/// kept, as they have not been restored yet.
pub fn remove<K: Object>(keeper: &K, node: &Node) -> Option<Write> {
    if has_backups(keeper) {
        return Write::delete("delete the Node", node);
    }
    Write::patch("back up the Node", keeper, |it| {
        it.meta_mut().set_annotation(NODE_LABELS_BACKUP, &json!(node.labels()).to_string());
        it.meta_mut()
            .set_annotation(NODE_ANNOTATIONS_BACKUP, &json!(node.annotations()).to_string());
    })
}

pub fn has_backups(keeper: &impl Meta) -> bool {
    keeper.has_annotation(NODE_LABELS_BACKUP) || keeper.has_annotation(NODE_ANNOTATIONS_BACKUP)
}

/// The writes that add what the Node lacks, and then drop the backups. None while it is the old Node.
pub fn restore<K: Object>(keeper: &K, node: &Node) -> Vec<Write> {
    if node.is_deleting() {
        return Vec::new();
    }
    let merge = |key, own: &mut Option<BTreeMap<String, String>>| {
        let saved = keeper.annotation(key).and_then(|it| serde_json::from_str(it).ok());
        let saved: BTreeMap<_, _> = saved.unwrap_or_default();
        for (key, value) in saved {
            own.get_or_insert_default().entry(key).or_insert(value);
        }
    };
    let restore = Write::patch("restore the Node", node, |it| {
        merge(NODE_LABELS_BACKUP, &mut it.metadata.labels);
        merge(NODE_ANNOTATIONS_BACKUP, &mut it.metadata.annotations);
    });
    let forget = Write::patch("drop the Node's backups", keeper, |it| {
        it.meta_mut().remove_annotation(NODE_LABELS_BACKUP);
        it.meta_mut().remove_annotation(NODE_ANNOTATIONS_BACKUP);
    });
    restore.into_iter().chain(forget).collect()
}

/// Why the host must not be power-cycled now: someone has taken it out of service.
pub fn obstacle(host: &BareMetalHost) -> Option<&'static str> {
    if host.maintenance().is_some() {
        Some("is in maintenance")
    } else if host.is_unattended() {
        Some("is paused or detached")
    } else {
        (!host.spec.online).then_some("is switched off by its spec.online")
    }
}
