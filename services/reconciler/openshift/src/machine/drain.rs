//! Cordons a deleted Machine's Node, and evicts its Pods. Disruption budgets hold for however long.

use ferrule_api::openshift::names::{self, reason};
use ferrule_common::{event, some_of};
use ferrule_controller::{ApiError, Executor, Kind, Meta, Plan, Requeue, View, Write};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;

use super::{stage::Stage, status::hooks_in_words};
use crate::{observed::Observed, stores};

/// The grace period on a Node that does not answer. Its kubelet would never report a Pod's end.
const UNREACHABLE_GRACE_SECONDS: u32 = 1;

/// The steps before the evictions.
pub fn begin(view: View<'_>, observed: &Observed, plan: &mut Plan, now: Timestamp) -> Stage {
    let machine = &*observed.machine;
    let skipped = |why: &str| Stage::Drained(reason::DRAIN_SKIPPED, why.into());
    if machine.node_name().is_none() {
        return skipped("the Machine has no Node");
    }
    if machine.has_annotation(names::EXCLUDE_DRAINING) {
        return skipped(&format!("the Machine has the annotation {}", names::EXCLUDE_DRAINING));
    }
    if let Some(hooks) = hooks_in_words("preDrain", &machine.spec.lifecycle_hooks.pre_drain) {
        return Stage::DrainBlocked(hooks);
    }
    let Some(node) = observed.node.as_deref() else { return skipped("its Node is gone") };
    if stores::is_cordoned(node) {
        return if plan.is_empty() { Stage::Draining } else { Stage::Undecided };
    }
    if stores::is_control_plane(node)
        && let Some(other) = view.within("").find::<Node>(stores::CORDONED, "").first()
    {
        return Stage::DrainBlocked(format!(
            "control-plane Node {} is cordoned already",
            other.name()
        ));
    }
    let cordon = Write::patch("cordon the Node", node, |it| {
        it.spec.get_or_insert_default().unschedulable = Some(true)
    });
    let message = format!("draining Node {}", node.name());
    plan.add(cordon.into_iter().chain([event::normal(
        machine,
        reason::DRAIN_PROCEEDS,
        &message,
        now,
    )]));
    Stage::Undecided
}

/// Asks once for each eviction that is due, and says which Pods are left.
pub async fn evict(
    executor: Executor<'_>,
    observed: &Observed,
    now: Timestamp,
) -> Result<Stage, Requeue> {
    let node = observed.node.as_deref().ok_or(Requeue::Again)?;
    let failed = |cause: String| Requeue::Failed(format!("cannot list the Node's Pods: {cause}"));
    let on_node = ListParams::default().fields(&format!("spec.nodeName={}", node.name()));
    let pods = executor.management.list(&Kind::of::<Pod>(), &on_node).await;
    let mut pods: Vec<Pod> =
        serde_json::from_value(pods.map_err(|it| failed(it.to_string()))?.into())
            .map_err(|it| failed(it.to_string()))?;
    let is_unreachable = stores::readiness(node) == Some("Unknown");
    pods.retain(|pod| is_awaited(pod, is_unreachable, now));
    if pods.is_empty() {
        return Ok(Stage::Drained(
            reason::DRAIN_SUCCEEDED,
            format!("Node {} is drained", node.name()),
        ));
    }
    let grace = is_unreachable.then_some(UNREACHABLE_GRACE_SECONDS);
    let mut left = join_all(pods.iter().map(async |pod| {
        if pod.is_deleting() {
            return (true, pod.key().to_string());
        }
        match executor.attempt(&Write::evict("evict the Pod", pod, grace)).await {
            Ok(()) | Err(ApiError::Stale) => (true, pod.key().to_string()),
            Err(error) => (false, format!("{} ({})", pod.key(), refusal(&error))),
        }
    }))
    .await;
    // Only some are named, and those that will not go matter most.
    left.sort();
    let left = some_of(left.iter().map(|(_, words)| words.as_str()));
    Ok(Stage::DrainRequeued(format!("waiting for Pods to leave Node {}: {left}", node.name())))
}

/// The API server names a disruption budget only among the causes.
fn refusal(error: &ApiError) -> String {
    let cause = match error {
        ApiError::Refused(status) => status.details.as_ref().and_then(|it| it.causes.first()),
        _ => None,
    };
    cause.map_or_else(|| error.to_string(), |it| it.message.clone())
}

/// Whether the drain evicts this Pod, and waits for it.
pub fn is_awaited(pod: &Pod, is_unreachable: bool, now: Timestamp) -> bool {
    let grace = SignedDuration::from_secs(UNREACHABLE_GRACE_SECONDS.into());
    let deadline = pod.metadata.deletion_timestamp.as_ref();
    let is_stuck = is_unreachable && deadline.is_some_and(|it| now.duration_since(it.0) > grace);
    let is_daemon =
        pod.owners().iter().any(|it| it.controller == Some(true) && it.kind == "DaemonSet");
    !(is_stuck || is_daemon || pod.has_annotation("kubernetes.io/config.mirror"))
}
