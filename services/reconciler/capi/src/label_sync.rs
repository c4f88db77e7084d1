//! Copies host labels with the Metal3Cluster's chosen prefixes to the Machine and the Node.

mod copies;

use ferrule_api::{
    names::{annotation, is_dns_subdomain},
    v1beta2::{Metal3Cluster, Metal3Machine},
};
use ferrule_common::{Pause, WatchFilter};
use ferrule_controller::{Cache, Controller, Executor, Key, Meta, Plan, Requeue, View, Write};
use ferrule_service::trace::Parent;

use self::copies::{has_only_keys, sync_machine, sync_node};
use crate::{
    owners::{self, Owners},
    telemetry,
    workload::{Workload, Workloads},
};

/// Runs a pass for each Metal3Machine.
pub struct LabelSyncController {
    pub filter: WatchFilter,
    pub workloads: Workloads,
}

impl Controller for LabelSyncController {
    const NAME: &'static str = "label_sync";

    fn trace(cache: &Cache, key: &Key) -> Option<Parent> {
        telemetry::of_machine(cache, key)
    }

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let subject = view.subject::<Metal3Machine>().filter(|it| self.filter.acts_on(&**it));
        let Some(metal3_machine) = subject.filter(|it| !it.is_paused() && !it.is_deleting()) else {
            return Requeue::Idle;
        };
        let owners = Owners::observe(view, &metal3_machine);
        let Owners {
            machine: Some(machine),
            cluster: Some(cluster),
            metal3_cluster: Some(metal3_cluster),
            ..
        } = &owners
        else {
            return Requeue::Idle;
        };
        // The Metal3Cluster's condition reports a prefix that is invalid.
        let Ok(prefixes) = prefixes(metal3_cluster) else { return Requeue::Idle };
        let is_off = prefixes.is_empty() && !machine.has_annotation(annotation::SYNCED_LABELS);
        if is_off || owners.is_paused() || metal3_cluster.is_paused() {
            return Requeue::Idle;
        }
        let host = owners::paired_host(view, &metal3_machine);
        let Some(host) =
            host.as_deref().filter(|host| !host.has_annotation(annotation::HOST_PAUSED))
        else {
            return Requeue::Idle;
        };

        let mut plan = Plan::default();
        let workload = machine.node_name().map(|name| (name, self.workloads.get(pass, &**cluster)));
        let mut executor = executor;
        let mut is_node_behind = workload.is_some();
        if let Some((name, Workload::Ready(connection))) = &workload {
            is_node_behind = connection.node(pass, name).is_some_and(|node| {
                let copy = Write::patch("copy host labels to the Node", &*node, |it| {
                    sync_node(it, machine, host, &prefixes)
                });
                plan.add(copy.map(Write::in_workload_cluster))
            });
            executor = Executor { workload: Some(&connection.writer), ..executor };
        }
        // The older list of keys also covers the Node, so keep it until the Node has its own
        // annotation.
        if !(is_node_behind && has_only_keys(machine)) {
            plan.patch("copy host labels to the Machine", &**machine, |it| {
                sync_machine(it, host, &prefixes)
            });
        }
        executor.apply(plan).await
    }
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
