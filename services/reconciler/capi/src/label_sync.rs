//! Copies the host labels that have the Metal3Cluster's chosen prefixes to the Machine and the Node.

mod copies;

use ferrule_api::{
    names::annotation,
    v1beta2::{Metal3Cluster, Metal3Machine},
};

use self::copies::{has_only_keys, sync_machine, sync_node};
use crate::{
    context::Context,
    engine::{Effects, Next, Pass, Plan},
    lineage::Lineage,
    meta::Meta,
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
    let workload = machine.node_name().map(|name| (name, context.workloads.get(pass, &**cluster)));
    let mut effects = context.effects(pass);
    let mut is_node_behind = workload.is_some();
    if let Some((name, Workload::Ready(connection))) = &workload {
        is_node_behind = connection.node(pass, name).is_some_and(|node| {
            plan.patch("copy host labels to the Node", &*node, |it| {
                sync_node(it, machine, host, &prefixes)
            })
        });
        effects = Effects { workload: Some(&connection.writer), ..effects };
    }
    // A list of keys also stands for the Node, until that has a record of its own.
    if !(is_node_behind && has_only_keys(machine)) {
        plan.patch("copy host labels to the Machine", &**machine, |it| {
            sync_machine(it, host, &prefixes)
        });
    }
    effects.apply(plan).await
}

/// The prefixes that the Metal3Cluster lists. One that is invalid stops the whole sync.
pub fn prefixes(cluster: &Metal3Cluster) -> Result<Vec<&str>, String> {
    const KEY: &str = annotation::LABEL_SYNC_PREFIXES;
    let listed = cluster.annotation(KEY).unwrap_or_default().split(',').map(str::trim);
    listed
        .filter(|prefix| !prefix.is_empty())
        .map(|prefix| {
            if is_dns_subdomain(prefix) {
                Ok(prefix)
            } else {
                Err(format!("annotation {KEY}: {prefix:?} is not a DNS subdomain"))
            }
        })
        .collect()
}

pub fn is_dns_subdomain(text: &str) -> bool {
    let is_label = |part: &str| {
        !part.is_empty()
            && part.trim_matches('-') == part
            && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::parsed;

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
