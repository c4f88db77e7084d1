//! Copies the host labels that have the Metal3Cluster's chosen prefixes to the Machine and the Node.

use std::collections::BTreeMap;

use ferrule_api::{
    bmo::BareMetalHost,
    capi::Machine,
    names::annotation,
    v1beta2::{Metal3Cluster, Metal3Machine},
};
use k8s_openapi::api::core::v1::Node;

use crate::{
    context::Context,
    engine::{Effects, Next, Pass, Plan},
    lineage::Lineage,
    meta::{Edit, Meta},
    note,
    pairing::Hosts,
    workload::Workload,
};

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    let subject = view.subject::<Metal3Machine>().filter(|it| context.settings.acts_on(&**it));
    let Some(metal3_machine) = subject.filter(|it| !it.is_paused() && !it.is_deleting()) else {
        return Next::Idle;
    };
    let lineage = Lineage::observe(view, &metal3_machine);
    let Lineage {
        machine: Some(machine),
        cluster: Some(cluster),
        metal3_cluster: Some(metal3_cluster),
        ..
    } = &lineage
    else {
        return Next::Idle;
    };
    // The Metal3Cluster's condition reports a prefix that is invalid.
    let Ok(prefixes) = prefixes(metal3_cluster) else { return Next::Idle };
    let is_off = prefixes.is_empty() && !machine.has_annotation(note::SYNCED_LABELS);
    if is_off || lineage.is_paused() || metal3_cluster.is_paused() {
        return Next::Idle;
    }
    let hosts = Hosts::observe(view, &metal3_machine);
    let Some(host) = hosts.paired().filter(|host| !host.has_annotation(annotation::HOST_PAUSED))
    else {
        return Next::Idle;
    };

    let mut plan = Plan::default();
    plan.patch("copy host labels to the Machine", &**machine, |it| {
        sync_machine(it, host, &prefixes)
    });
    let workload = machine.node_name().map(|name| (name, context.workloads.get(pass, &**cluster)));
    let mut effects = context.effects(pass);
    if let Some((name, Workload::Ready(connection))) = &workload
        && let Some(node) = connection.node(pass, name)
    {
        plan.patch("copy host labels to the Node", &*node, |it| sync_node(it, host, &prefixes));
        effects = Effects { workload: Some(&connection.writer), ..effects };
    }
    effects.apply(plan).await
}

/// The prefixes that the Metal3Cluster lists. One that is invalid stops the whole sync.
pub fn prefixes(cluster: &Metal3Cluster) -> Result<Vec<&str>, String> {
    const KEY: &str = annotation::LABEL_SYNC_PREFIXES;
    let is_label = |part: &str| {
        !part.is_empty()
            && part.trim_matches('-') == part
            && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    let listed = cluster.annotation(KEY).unwrap_or_default().split(',').map(str::trim);
    listed
        .filter(|prefix| !prefix.is_empty())
        .map(|prefix| {
            let is_valid = prefix.len() <= 253 && prefix.split('.').all(is_label);
            if is_valid {
                Ok(prefix)
            } else {
                Err(format!("annotation {KEY}: {prefix:?} is not a DNS subdomain"))
            }
        })
        .collect()
}

fn chosen<'a>(object: &'a impl Meta, prefixes: &[&str]) -> BTreeMap<&'a str, &'a str> {
    let labels = object.labels().iter().map(|(key, value)| (&**key, &**value));
    labels
        .filter(|(key, _)| {
            key.split_once('/').is_some_and(|(prefix, _)| prefixes.contains(&prefix))
        })
        .collect()
}

/// Under the prefixes, the Node's labels are made equal to the host's.
fn sync_node(node: &mut Node, host: &BareMetalHost, prefixes: &[&str]) {
    let stale: Vec<_> = chosen(node, prefixes).into_keys().map(str::to_owned).collect();
    for key in &stale {
        node.metadata.remove_label(key);
    }
    for (key, value) in chosen(host, prefixes) {
        node.metadata.set_label(key, value);
    }
}

/// A Machine's other labels are Cluster API's, which would put them back. So only those that were
/// copied here are changed or removed.
fn sync_machine(machine: &mut Machine, host: &BareMetalHost, prefixes: &[&str]) {
    let copied = machine.annotation(note::SYNCED_LABELS).unwrap_or_default().to_owned();
    copied.split(',').for_each(|key| machine.metadata.remove_label(key));
    let mut labels = chosen(host, prefixes);
    labels.retain(|key, _| machine.label(key).is_none());
    for (key, value) in &labels {
        machine.metadata.set_label(key, value);
    }
    if labels.is_empty() {
        machine.metadata.remove_annotation(note::SYNCED_LABELS);
    } else {
        machine
            .metadata
            .set_annotation(note::SYNCED_LABELS, &labels.into_keys().collect::<Vec<_>>().join(","));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::{self, parsed};

    const PREFIXES: &[&str] = &["site.example"];

    fn host(labels: &serde_json::Value) -> BareMetalHost {
        parsed(fixture::host("h"), &json!({"metadata": {"labels": labels}}))
    }

    #[test]
    fn a_node_gets_exactly_the_hosts_labels_under_the_prefixes() {
        let labels = json!({"site.example/row": "old", "site.example/rack": "old", "sub.site.example/x": "own"});
        let mut node: Node = parsed(json!({}), &json!({"metadata": {"labels": labels}}));
        sync_node(
            &mut node,
            &host(&json!({"site.example/rack": "r1", "other.example/y": "no"})),
            PREFIXES,
        );
        assert_eq!(
            json!(node.labels()),
            json!({"site.example/rack": "r1", "sub.site.example/x": "own"})
        );
    }

    #[test]
    fn a_machine_keeps_the_labels_that_others_gave_it() {
        let own = json!({"site.example/team": "own"});
        let mut machine: Machine = parsed(json!({}), &json!({"metadata": {"labels": own}}));
        sync_machine(
            &mut machine,
            &host(&json!({"site.example/rack": "r1", "site.example/team": "host"})),
            PREFIXES,
        );
        assert_eq!(
            json!(machine.labels()),
            json!({"site.example/rack": "r1", "site.example/team": "own"})
        );
        sync_machine(&mut machine, &host(&json!({})), PREFIXES);
        assert_eq!((json!(machine.labels()), machine.annotations().len()), (own, 0));
    }

    #[test]
    fn prefixes_are_trimmed_and_one_bad_entry_stops_them_all() {
        let cluster = |text| -> Metal3Cluster {
            parsed(
                json!({}),
                &json!({"metadata": {"annotations": {annotation::LABEL_SYNC_PREFIXES: text}}}),
            )
        };
        assert_eq!(prefixes(&cluster(" a.example, ,b ")).unwrap(), ["a.example", "b"]);
        assert!(prefixes(&cluster("a.example,Not_DNS")).unwrap_err().contains("Not_DNS"));
    }
}
