//! The kinds that this front end caches.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    openshift::{Machine, MachineHealthCheck, MachineSet},
    v1beta1::Metal3Remediation,
};
use ferrule_common::index::{ALL, all};
use ferrule_controller::{Cache, Index, Meta};
use k8s_openapi::api::core::v1::{Node, NodeCondition, NodeStatus};

/// Hosts that are being deprovisioned for a Machine, under the empty value.
pub const DEPROVISIONING: Index = Index("deprovisioning for a Machine");
/// Metal3Remediations by their UID.
pub const UID: Index = Index("uid");
/// Control-plane Nodes that are cordoned, under the empty value.
pub const CORDONED: Index = Index("cordoned control plane");

/// Registers the kinds and indexes that this crate reads.
pub fn register(cache: &mut Cache) {
    ferrule_hosts::register::<Machine>(cache, |_| None);
    cache.register::<BareMetalHost>().index(DEPROVISIONING, |host| {
        use HostState::{Deprovisioning, Provisioned, Provisioning};
        let has_run = matches!(host.state(), Provisioning | Provisioned | Deprovisioning);
        host.consumer::<Machine>().filter(|_| has_run && !host.has_deployment()).map(|_| "")
    });
    cache.register::<Machine>().index(ALL, all);
    cache.register::<MachineSet>();
    cache.register::<MachineHealthCheck>().index(ALL, all);
    cache.register::<Metal3Remediation>().index(UID, |it| Some(it.uid()));
    let nodes = cache.register::<Node>();
    (nodes.is_cluster_wide, nodes.trim) = (true, keep_only_readiness);
    nodes.index(CORDONED, |node| (is_control_plane(node) && is_cordoned(node)).then_some(""));
}

/// Waits for the first lists. Only Machines, hosts and Nodes have to exist.
pub async fn listed(cache: &Cache) {
    cache.store::<Machine>().listed().await;
    cache.store::<BareMetalHost>().listed().await;
    cache.store::<Node>().listed().await;
    cache.store::<MachineSet>().listed_or_missing().await;
    cache.store::<MachineHealthCheck>().listed_or_missing().await;
    cache.store::<Metal3Remediation>().listed_or_missing().await;
}

/// So that a kubelet's reports trigger no pass.
fn keep_only_readiness(node: &mut Node) {
    let ready = readiness(node).map(|status| NodeCondition {
        type_: "Ready".into(),
        status: status.to_owned(),
        ..NodeCondition::default()
    });
    node.status = Some(NodeStatus { conditions: ready.map(|it| vec![it]), ..<_>::default() });
}

/// The status of the Node's `Ready` condition.
pub fn readiness(node: &Node) -> Option<&str> {
    let conditions = node.status.as_ref()?.conditions.as_ref()?;
    Some(&conditions.iter().find(|it| it.type_ == "Ready")?.status)
}

pub fn is_control_plane(node: &Node) -> bool {
    ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"]
        .iter()
        .any(|key| node.label(key).is_some())
}

pub fn is_cordoned(node: &Node) -> bool {
    node.spec.as_ref().is_some_and(|it| it.unschedulable == Some(true))
}
