//! Copies a host's labels to a Node or Machine, and later removes only those that it copied.
//!
//! The object's [`annotation::SYNCED_LABELS`] records each copy, in the same write.

use std::collections::BTreeMap;

use ferrule_api::{bmo::BareMetalHost, capi::Machine, names::annotation};
use ferrule_controller::{Edit, Meta};
use k8s_openapi::api::core::v1::Node;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The Node's bootstrap sets these once, perhaps after the copy, and nothing would set them again.
const NEVER_REMOVED: [&str; 2] =
    ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

/// The labels that were copied to one object, by key.
type Record = BTreeMap<String, Copied>;

#[derive(Serialize, Deserialize)]
struct Copied {
    value: String,
    /// The value that someone else had given the label, to be put back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    was: Option<String>,
}

/// Syncs a Node. The host's value wins, and the value that it replaced is put back when the host's
/// label is removed.
pub(super) fn sync_node(
    node: &mut Node,
    machine: &Machine,
    host: &BareMetalHost,
    prefixes: &[&str],
) {
    let mut record = match stored(node) {
        Some(record) => record,
        None if has_only_keys(machine) => on_machine(machine),
        None => Record::new(),
    };
    // Workloads may select by the labels of a prefix that is no longer listed, so those stay.
    let mut earlier: Record = record.extract_if(.., |key, _| is_chosen(key, prefixes)).collect();
    earlier.retain(|key, copied| node.label(key) == Some(&copied.value));
    for (key, copied) in &earlier {
        match &copied.was {
            Some(was) => node.metadata.set_label(key, was),
            None if NEVER_REMOVED.contains(&&**key) => {}
            None => node.metadata.remove_label(key),
        }
    }
    for (key, value) in chosen(host, prefixes) {
        // A label that already had the host's value, as CAPM3 leaves it, is not put back once the
        // host's value has changed.
        let was = match earlier.remove(key) {
            Some(old) => old.was.filter(|was| old.value == value || *was != old.value),
            None => node.label(key).map(str::to_owned),
        };
        record.insert(key.into(), Copied { value: value.into(), was });
        node.metadata.set_label(key, value);
    }
    store(&mut node.metadata, &record);
}

/// Syncs a Machine. Its existing labels are never replaced, as Cluster API would put them back.
pub(super) fn sync_machine(machine: &mut Machine, host: &BareMetalHost, prefixes: &[&str]) {
    for (key, copied) in on_machine(machine) {
        if machine.label(&key) == Some(&copied.value) {
            machine.metadata.remove_label(&key);
        }
    }
    let mut record = Record::new();
    for (key, value) in chosen(host, prefixes) {
        if machine.label(key).is_none() {
            machine.metadata.set_label(key, value);
            record.insert(key.into(), Copied { value: value.into(), was: None });
        }
    }
    store(&mut machine.metadata, &record);
}

/// Whether the annotation has the older format: a list of keys, from before Nodes had their own.
pub(super) fn has_only_keys(machine: &Machine) -> bool {
    machine.has_annotation(annotation::SYNCED_LABELS) && stored(machine).is_none()
}

fn on_machine(machine: &Machine) -> Record {
    stored(machine).unwrap_or_else(|| {
        let keys = machine.annotation(annotation::SYNCED_LABELS).unwrap_or_default().split(',');
        let copied = |key| Some(Copied { value: machine.label(key)?.into(), was: None });
        keys.filter_map(|key| Some((key.into(), copied(key)?))).collect()
    })
}

fn stored(object: &impl Meta) -> Option<Record> {
    serde_json::from_str(object.annotation(annotation::SYNCED_LABELS)?).ok()
}

fn store(metadata: &mut ObjectMeta, record: &Record) {
    if record.is_empty() {
        metadata.remove_annotation(annotation::SYNCED_LABELS);
    } else {
        metadata.set_annotation(annotation::SYNCED_LABELS, &json!(record).to_string());
    }
}

fn is_chosen(key: &str, prefixes: &[&str]) -> bool {
    key.split_once('/').is_some_and(|(prefix, _)| prefixes.contains(&prefix))
}

fn chosen<'a>(
    host: &'a BareMetalHost,
    prefixes: &[&str],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let labels = host.labels().iter().map(|(key, value)| (&**key, &**value));
    labels.filter(|(key, _)| is_chosen(key, prefixes))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::fixture::{self, parsed};

    const RACK: &str = "site.example/rack";
    const PREFIXES: &[&str] = &["site.example", "node-role.kubernetes.io"];

    fn labelled(labels: &Value) -> Value {
        json!({"metadata": {"labels": labels}})
    }

    fn host(labels: &Value) -> BareMetalHost {
        parsed(fixture::host("h"), &labelled(labels))
    }

    /// Syncs, and requires that a second pass would write nothing.
    fn sync(node: &mut Node, host_labels: &Value, prefixes: &[&str]) {
        let (machine, host) = (parsed(json!({}), &json!({})), host(host_labels));
        sync_node(node, &machine, &host, prefixes);
        let synced = node.clone();
        sync_node(node, &machine, &host, prefixes);
        assert_eq!(*node, synced);
    }

    #[test]
    fn a_node_follows_the_host_and_ends_with_what_others_gave_it() {
        let role = NEVER_REMOVED[0];
        for (key, own, on_host, left) in [
            (RACK, None, &["r1", "r2"][..], None),
            (RACK, Some("own"), &["r1", "r2"], Some("own")),
            (RACK, Some("r1"), &["r1"], Some("r1")),
            (RACK, Some("r1"), &["r1", "r2"], None),
            (role, Some(""), &[], Some("")),
            (role, Some(""), &["", "true"], Some("true")),
            (role, None, &[""], Some("")),
        ] {
            let mut node: Node = parsed(json!({}), &labelled(&json!({key: own})));
            for value in on_host {
                sync(&mut node, &json!({key: value, "sub.site.example/x": "no"}), PREFIXES);
                assert_eq!(json!(node.labels()), json!({key: value}));
            }
            sync(&mut node, &json!({}), PREFIXES);
            assert_eq!((node.label(key), node.annotations().len()), (left, 0), "{on_host:?}");
        }
    }

    #[test]
    fn a_copy_stays_once_someone_has_changed_it_or_its_prefix_is_unlisted() {
        let mut node = Node::default();
        sync(&mut node, &json!({RACK: "r1"}), PREFIXES);
        sync(&mut node, &json!({}), &[]);
        assert_eq!(node.label(RACK), Some("r1"));
        node.metadata.set_label(RACK, "own");
        sync(&mut node, &json!({}), PREFIXES);
        assert_eq!(node.label(RACK), Some("own"));
    }

    #[test]
    fn a_machine_keeps_the_labels_that_others_gave_it() {
        let own = json!({"site.example/team": "own"});
        let mut machine: Machine = parsed(json!({}), &labelled(&own));
        sync_machine(
            &mut machine,
            &host(&json!({RACK: "r1", "site.example/team": "host"})),
            PREFIXES,
        );
        assert_eq!(json!(machine.labels()), json!({RACK: "r1", "site.example/team": "own"}));
        sync_machine(&mut machine, &host(&json!({})), PREFIXES);
        assert_eq!((json!(machine.labels()), machine.annotations().len()), (own, 0));
    }
}
