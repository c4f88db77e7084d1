//! The last step of provisioning: find the host's Node, and give it and the machine one providerID.

use std::sync::Arc;

use ferrule_api::{
    bmo::{self, BareMetalHost},
    names::{self, condition_type::READY, label, phrase::CLOUD_PROVIDER},
};
use ferrule_common::{condition, some_of};
use ferrule_controller::{Index, Meta, Plan, Write};
use k8s_openapi::api::core::v1::Node;

use super::{
    observed::{Nodes, Observed},
    prerequisites,
    stage::{Stage, Wait},
};
use crate::{index, workload::Workload};

impl Nodes {
    pub fn observe(
        observed: &Observed,
        host: &BareMetalHost,
        find: impl Fn(Index, &str) -> Vec<Arc<Node>>,
    ) -> Self {
        let mut with_id = find(index::PROVIDER_ID, &provider_id(observed, host));
        if with_id.is_empty() && observed.metal3_machine.spec.provider_id.is_none() {
            // The legacy form, which a kubelet may still be configured to set.
            with_id = find(index::PROVIDER_ID, &format!("metal3://{}", host.uid()));
            with_id
                .extend(hetzner_id(host).into_iter().flat_map(|id| find(index::PROVIDER_ID, &id)));
        }
        let mut named =
            hostname(observed).map(|name| find(index::HOSTNAME, name)).unwrap_or_default();
        // A Node with a host UID label belongs to that host, whatever its hostname.
        named.retain(|node| node.label(label::HOST_UID).is_none());
        Self { with_id, labelled: find(index::HOST_UID, host.uid()), named }
    }
}

/// The machine's providerID. A stored one is never rewritten: a Node's is immutable, and UIDs
/// change in a move.
fn provider_id(observed: &Observed, host: &BareMetalHost) -> String {
    let machine = &observed.metal3_machine;
    let stored = machine.spec.provider_id.clone();
    stored.unwrap_or_else(|| names::provider_id(host.namespace(), host.name(), machine.name()))
}

/// The ID that Hetzner's cloud controller gives a Node. It knows no other form.
fn hetzner_id(host: &BareMetalHost) -> Option<String> {
    bmo::hetzner_server(&host.metadata).map(|number| format!("hrobot://{number}"))
}

fn hostname(observed: &Observed) -> Option<&str> {
    observed.hardware()?.hostname.as_deref()
}

fn id_of(node: &Node) -> Option<&str> {
    node.spec.as_ref()?.provider_id.as_deref().filter(|id| !id.is_empty())
}

pub fn decide(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Result<Stage, Wait> {
    let (owner, _, metal3_cluster) = prerequisites::ancestors(observed)?;
    let outcome = match (&observed.nodes, &observed.workload) {
        (Some(nodes), _) if metal3_cluster.spec.cloud_provider_enabled == Some(true) => {
            await_cloud_provider(observed, host, nodes, plan)
        }
        (Some(nodes), _) => {
            join(observed, host, nodes, owner.spec.bootstrap.config_ref.is_some(), plan)
        }
        (None, Some(Workload::Failed(cause, _))) => Err(Wait::Workload(cause.clone())),
        (None, _) => Ok(Stage::Undecided),
    };
    // Once a Node has joined, its health is Cluster API's concern. It still gets its ID again if
    // it registers anew, as after remediation.
    let machine = &observed.metal3_machine;
    let ready =
        machine.status.as_ref().and_then(|status| condition::find(&status.conditions, READY));
    let joined = owner.node_name().is_some() || ready.is_some_and(|ready| ready.status == "True");
    if joined && machine.spec.provider_id.is_some() { Ok(Stage::Ready) } else { outcome }
}

/// If a Node already has the providerID, stores it on the machine and returns the outcome.
fn identified(observed: &Observed, nodes: &Nodes, plan: &mut Plan) -> Option<Result<Stage, Wait>> {
    let id = id_of(nodes.with_id.first()?)?;
    Some(only(&nodes.with_id, &format!("the providerID {id}")).and_then(|_| {
        if store_id(observed, id, plan) {
            Err(Wait::Node(format!("with the providerID {id}")))
        } else {
            Ok(Stage::Ready)
        }
    }))
}

fn await_cloud_provider(
    observed: &Observed,
    host: &BareMetalHost,
    nodes: &Nodes,
    plan: &mut Plan,
) -> Result<Stage, Wait> {
    identified(observed, nodes, plan).unwrap_or_else(|| {
        Err(Wait::Node(format!(
            "to get the providerID {} {CLOUD_PROVIDER}",
            hetzner_id(host).unwrap_or_else(|| provider_id(observed, host))
        )))
    })
}

fn join(
    observed: &Observed,
    host: &BareMetalHost,
    nodes: &Nodes,
    has_bootstrap_provider: bool,
    plan: &mut Plan,
) -> Result<Stage, Wait> {
    if let Some(outcome) = identified(observed, nodes, plan) {
        return outcome;
    }
    let id = provider_id(observed, host);
    let by_label = format!("the label {}={}", label::HOST_UID, host.uid());
    let by_name = hostname(observed).map(|name| format!("the hostname {name}"));
    let sought = Wait::Node(match &by_name {
        None => format!("with {by_label}"),
        Some(by_name) if has_bootstrap_provider => {
            format!("with {by_label}; the host had {by_name} at inspection")
        }
        Some(by_name) => format!("with {by_label} or {by_name}"),
    });
    let mut node = only(&nodes.labelled, &by_label)?;
    // Without a bootstrap provider nothing may ever set the label, so fall back to the hostname.
    if node.is_none() && !has_bootstrap_provider {
        store_id(observed, &id, plan);
        node = only(&nodes.named, &by_name.unwrap_or_default())?;
    }
    if let Some(node) = node {
        if let Some(other) = id_of(node) {
            return Err(Wait::NodeConflict(format!(
                "Node {} is on this host but has the providerID {other}, not {id}; if it is left from an earlier machine, delete it",
                node.name()
            )));
        }
        let write = Write::patch("set the Node's providerID", node, |node| {
            node.spec.get_or_insert_default().provider_id = Some(id);
        });
        plan.add(write.map(Write::in_workload_cluster));
    }
    Err(sought)
}

fn only<'a>(nodes: &'a [Arc<Node>], what: &str) -> Result<Option<&'a Node>, Wait> {
    match nodes {
        [] => Ok(None),
        [node] => Ok(Some(node)),
        _ => {
            let names = some_of(nodes.iter().map(|node| node.name()));
            Err(Wait::NodeConflict(format!("several Nodes have {what}: {names}")))
        }
    }
}

fn store_id(observed: &Observed, id: &str, plan: &mut Plan) -> bool {
    plan.patch("set the providerID", &*observed.metal3_machine, |machine| {
        machine.spec.provider_id = Some(id.to_owned());
    })
}
