//! Publishes on each Metal3MachineTemplate the capacity that all of its hosts have, so that the
//! cluster autoscaler can scale a group up from zero. One pass serves a namespace.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use ferrule_api::{
    bmo::BareMetalHost,
    v1beta2::{Metal3MachineTemplate, Metal3MachineTemplateStatus, NodeArchitecture, NodeInfo},
};
use ferrule_common::{ClusterPause, Pause, WatchFilter};
use ferrule_controller::{Controller, Executor, Meta, Mode, Plan, Requeue, View, Write};
use ferrule_hosts::{
    placement::{Selector, hardware_data},
    sharing,
};
use ferrule_proto::selector::v1::{MeasureRequest, measure_result::Outcome};
use ferrule_wire::{selector as wire, selector::Candidate};
use parking_lot::Mutex;

use crate::{index, owners};

/// A namespace's last calls to host-selector and their answers, by the hosts' namespace. Most changes
/// to hosts leave a call the same, so it need not be repeated.
type Calls = HashMap<String, (MeasureRequest, Vec<Outcome>)>;

/// Runs one pass for each namespace that has machine templates.
pub struct CapacityController {
    pub filter: WatchFilter,
    pub selector: Selector,
    pub last: Mutex<HashMap<Arc<str>, Calls>>,
}

impl Controller for CapacityController {
    const NAME: &'static str = "capacity";
    const MODE: Mode = Mode::Batch;

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let mut templates = view.find::<Metal3MachineTemplate>(index::ALL, "");
        if templates.is_empty() {
            pass.forget();
        }
        templates.retain(|template| {
            self.filter.acts_on(&**template)
                && !template.is_deleting()
                && !template.is_paused()
                && !view.is_cluster_paused(owners::cluster_of(&**template))
        });
        let mut by_hosts = BTreeMap::<_, Vec<_>>::new();
        for template in &templates {
            let shared = template.spec.template.spec.shared_namespace(view.namespace());
            by_hosts.entry(shared.unwrap_or(view.namespace())).or_default().push(template.clone());
        }
        let mut last = self.last.lock().remove(&pass.key.namespace).unwrap_or_default();
        let (mut calls, mut plan) = (Calls::new(), Plan::default());
        for (owner, templates) in by_hosts {
            if !sharing::allows(view, owner, view.namespace()) {
                publish(&templates, std::iter::repeat_with(<_>::default), &mut plan);
                continue;
            }
            let call = call(view.within(owner), &templates);
            let outcomes = match last.remove(owner) {
                Some((last, outcomes)) if last == call => outcomes,
                _ => match self.selector.measure(call.clone()).await {
                    Ok(outcomes) => outcomes,
                    Err(error) => return Requeue::Failed(error.to_string()),
                },
            };
            publish(&templates, outcomes.iter().map(status), &mut plan);
            calls.insert(owner.to_owned(), (call, outcomes));
        }
        if !calls.is_empty() {
            self.last.lock().insert(pass.key.namespace.clone(), calls);
        }
        executor.apply(plan).await
    }
}

fn call(view: View<'_>, templates: &[Arc<Metal3MachineTemplate>]) -> MeasureRequest {
    let hosts = view.find::<BareMetalHost>(index::ALL, "");
    let data: Vec<_> = hosts.iter().map(|host| hardware_data(view, host)).collect();
    let hosts = hosts.iter().zip(&data).map(|(host, data)| Candidate {
        view: wire::host(host),
        host,
        hardware_data: data.as_deref(),
    });
    let selectors = templates.iter().map(|it| it.spec.template.spec.host_selector.as_ref());
    wire::measure(selectors.map(wire::selector).collect(), hosts)
}

fn publish(
    templates: &[Arc<Metal3MachineTemplate>],
    statuses: impl Iterator<Item = Metal3MachineTemplateStatus>,
    plan: &mut Plan,
) {
    for (template, status) in templates.iter().zip(statuses) {
        if template.status.clone().unwrap_or_default() != status {
            plan.add(Write::status("publish the capacity", &**template, |it| {
                it.status = Some(status)
            }));
        }
    }
}

/// Empty unless both CPUs and memory are known: the autoscaler then leaves the group at zero.
fn status(outcome: &Outcome) -> Metal3MachineTemplateStatus {
    match outcome {
        Outcome::Capacity(least) if least.cpus > 0 && least.memory_bytes > 0 => {
            let amounts =
                [("cpu", least.cpus.to_string()), ("memory", wire::memory(least.memory_bytes))];
            let architecture = NodeArchitecture::from(least.architecture.as_str());
            Metal3MachineTemplateStatus {
                capacity: amounts.map(|(name, amount)| (name.to_owned(), amount)).into(),
                node_info: Some(NodeInfo {
                    architecture: Some(architecture)
                        .filter(|it| !matches!(it, NodeArchitecture::Other(_))),
                    operating_system: Some("linux".to_owned()),
                }),
            }
        }
        _ => Metal3MachineTemplateStatus::default(),
    }
}

#[cfg(test)]
mod tests {
    use ferrule_proto::selector::v1::{Capacity, InvalidSelector};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_the_contract_admits_is_published() {
        let least = |cpus, memory_bytes, architecture: &str| {
            Outcome::Capacity(Capacity {
                cpus,
                memory_bytes,
                architecture: architecture.into(),
                host_count: None,
            })
        };
        let capacity = json!({"cpu": "8", "memory": "1536Mi"});
        let arm = json!({"architecture": "arm64", "operatingSystem": "linux"});
        let unnamed = json!({"operatingSystem": "linux"});
        for (outcome, expected) in [
            (least(8, 3 << 29, "arm64"), json!({"capacity": capacity, "nodeInfo": arm})),
            (least(8, 3 << 29, "riscv64"), json!({"capacity": capacity, "nodeInfo": unnamed})),
            (least(8, 0, "arm64"), json!({})),
            (Outcome::InvalidSelector(InvalidSelector::default()), json!({})),
        ] {
            assert_eq!(json!(status(&outcome)), expected);
        }
    }
}
