//! Metal3Data: a machine's addresses, and the Secrets that are rendered from them.

#[cfg(test)]
pub mod fixture;
mod ip_claims;
mod last_answers;
mod observe;
mod observed;
mod secrets;
#[cfg(test)]
mod tests;
pub mod warnings;

use std::sync::Arc;

use ferrule_api::{
    names::{annotation, condition_type::READY, finalizer, label, reason},
    v1beta2::{Metal3Data, Metal3DataClaim},
};
use ferrule_common::{
    ClusterPause, ClusterState, ConditionValue, Lifecycle, Pause, ServiceError, WatchFilter, event,
};
use ferrule_controller::{
    Cache, Controller, Edit, Executor, Key, Meta, Mode, Plan, Requeue, View, Write,
};
use ferrule_pools::Claim;
use ferrule_proto::renderer::v1::{LeasedItem, render_result, requirements_result};
use ferrule_service::trace::Parent;
use ferrule_wire::renderer as wire;
use jiff::Timestamp;

pub use self::last_answers::LastAnswers;
use self::observed::Observed;
use crate::{
    data_template::{is_blank, running_as, running_host},
    index,
    renderer::Renderer,
    still_running,
    telemetry::{self, OpenTraces, Step, Track},
};

/// Why a pass stopped before the Metal3Data was ready.
#[derive(Debug, PartialEq)]
enum Stop {
    /// A wait that should end by itself.
    Waiting(&'static str, String),
    /// An error that someone has to fix.
    Failed(&'static str, String),
    Service(ServiceError),
    /// Another pass follows, or there is nothing to report.
    Silent,
}

/// Runs a pass for each Metal3Data, and for each missing one that an IP claim names.
pub struct DataController {
    pub filter: WatchFilter,
    pub host_named_claims: bool,
    pub renderer: Renderer,
    pub last_answers: LastAnswers,
    pub traces: Arc<OpenTraces>,
}

impl Controller for DataController {
    const NAME: &'static str = "data";
    const MODE: Mode = Mode::Glancing;

    fn trace(cache: &Cache, key: &Key) -> Option<Parent> {
        telemetry::of_data(cache, key)
    }

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let writer = executor.management;
        let claims = Claim::find(view, index::DATA, &pass.key.name);
        let Some(data) = view.subject::<Metal3Data>() else {
            self.traces.follow(Track::Data, &pass.key, None, None);
            self.last_answers.forget(&pass.key);
            if claims.is_empty() {
                pass.forget();
            }
            let ours = claims.iter().filter(|claim| self.filter.acts_on(*claim));
            return executor.apply(release_abandoned(view, ours)).await;
        };
        if !self.filter.acts_on(&*data) || data.is_paused() {
            return Requeue::Idle;
        }
        let cluster = view.cluster_state(data.label(label::CLUSTER_NAME));
        if cluster == ClusterState::Paused || is_premature(view, &data, cluster) {
            return Requeue::Idle;
        }
        let mut observed = Observed::from_cache(view, data, cluster, claims);
        if let Err(error) = observed.complete(view, writer).await {
            return Requeue::Failed(error.to_string());
        }

        // An earlier machine's IP claim, created late, may have the name that this data needs.
        let earlier =
            observed.claims.iter().filter(|claim| ip_claims::is_anothers(&observed, claim));
        let (mut plan, now) = (release_abandoned(view, earlier), Timestamp::now());
        let outcome = match decide(&observed, &mut plan) {
            Ok(Need::Nothing) => {
                self.last_answers.forget(&pass.key);
                Ok(())
            }
            Ok(Need::Rendering) => self.render(view, &observed, &mut plan, now).await,
            Err(stop) => Err(stop),
        };
        // A new version of the renderer may refuse what the old one asked for.
        if matches!(outcome, Err(Stop::Failed(reason::RENDER_FAILED, _))) {
            self.last_answers.forget(&pass.key);
        }
        self.trace_wait(&observed, &outcome);
        let retry = match &outcome {
            Err(Stop::Service(error)) => Requeue::Failed(error.to_string()),
            // A Secret without a cluster label is not watched, so poll it.
            Err(Stop::Failed(reason::SECRET_IN_USE, _)) => Requeue::Retry,
            _ => Requeue::Idle,
        };
        executor
            .apply_and_report(plan, |failure| report(&observed, outcome, failure, now))
            .await
            .and(retry)
    }
}

impl DataController {
    async fn render(
        &self,
        view: View<'_>,
        observed: &Observed,
        plan: &mut Plan,
        now: Timestamp,
    ) -> Result<(), Stop> {
        let refused = |faults: &[_]| {
            Stop::Failed(
                reason::RENDER_FAILED,
                format!(
                    "Metal3DataTemplate {}: {}",
                    observed.template_name(),
                    wire::explain(faults)
                ),
            )
        };
        let mut inputs = observed.inputs(view)?;
        // Tell the renderer if the host is running: a refusal would then keep it from getting back
        // a lost Secret or IP claim.
        inputs.item.facts.get_or_insert_default().is_provisioned = observed.running.is_some();
        let needs = |item| async {
            match self.renderer.requirements(item).await.map_err(Stop::Service)? {
                requirements_result::Outcome::Needs(needs) => Ok(needs),
                requirements_result::Outcome::Refusal(refusal) => Err(refused(&refusal.faults)),
            }
        };
        let key = &view.pass.key;
        let needs = self.last_answers.needs.get(key, inputs.item.clone(), needs).await?;
        let wants =
            ip_claims::Wants { observed, host: &inputs.host, host_named: self.host_named_claims };
        let leases = wants.gather(view, &needs.pools, ferrule_pools::new_lease_key, plan)?;
        let item = LeasedItem { item: Some(inputs.item), leases };
        let documents = |item| async {
            match self.renderer.render(item).await.map_err(Stop::Service)? {
                render_result::Outcome::Documents(documents) => Ok(documents),
                render_result::Outcome::Refusal(refusal) => Err(refused(&refusal.faults)),
            }
        };
        let documents = self.last_answers.documents.get(key, item, documents).await?;
        // Store the warnings first, so that a Secret never exists without them.
        if plan.add(warnings::record(observed, &documents.warnings)) {
            return Err(Stop::Silent);
        }
        if secrets::create(observed, &documents, plan)? && !documents.warnings.is_empty() {
            plan.add([event::warning(
                &*observed.data,
                reason::RENDER_WARNING,
                &wire::explain(&documents.warnings),
                now,
            )]);
        }
        Ok(())
    }

    /// Shows a wait for addresses in the machine's trace.
    fn trace_wait(&self, observed: &Observed, outcome: &Result<(), Stop>) {
        const STEP: Step = Step::Named("address");
        let is_for_address = |reason: &str| {
            [reason::WAITING_FOR_ADDRESS, reason::ALLOCATION_FAILED].contains(&reason)
        };
        let (traces, key) = (&self.traces, observed.data.key());
        let fault = match outcome {
            Err(Stop::Waiting(reason, _)) if is_for_address(reason) => None,
            Err(Stop::Failed(reason, message)) if is_for_address(reason) => {
                Some((*reason, message.clone()))
            }
            Err(Stop::Silent | Stop::Service(_)) => return,
            _ => return traces.follow(Track::Data, &key, None, None),
        };
        let mut conditions = observed.data.status.iter().flat_map(|status| &status.conditions);
        let reported = conditions.find(|it| is_for_address(&it.reason));
        let mut trace_root = observed.metal3_machine.as_deref().and_then(telemetry::machine_root);
        if let Some(trace_root) = &mut trace_root {
            trace_root.reported = reported.map(|it| (STEP, it.last_transition_time.0));
        }
        traces.follow(Track::Data, &key, trace_root, None);
        traces.wait(Track::Data, &key, Some(STEP), fault);
    }
}

/// Whether the data has yet to be chosen by its claim. A create request that arrives late gives a
/// claim two Metal3Data, and the extra one must take neither addresses nor the Secrets' names.
fn is_premature(view: View<'_>, data: &Metal3Data, cluster: ClusterState) -> bool {
    let is_released = data.is_deleting() && !data.has_finalizer(finalizer::DATA_CLAIM);
    let claim = data.spec.claim.as_ref().and_then(|it| view.get::<Metal3DataClaim>(&it.name));
    let is_awaiting_choice = match claim {
        Some(claim) => claim.bound_to() != Some(data.name()),
        // The claim may not be restored yet, and even a status would make an extra one look used.
        None => !data.is_deleting() && cluster == ClusterState::Missing,
    };
    !is_released && is_awaiting_choice && is_blank(view, data)
}

#[derive(Debug, PartialEq)]
enum Need {
    Nothing,
    Rendering,
}

/// The decisions that need no gRPC service, so that complete data stays ready while those are down.
fn decide(observed: &Observed, plan: &mut Plan) -> Result<Need, Stop> {
    let data = &*observed.data;
    let unguard = |plan: &mut Plan| {
        plan.patch("remove the finalizer", data, |data| {
            data.metadata.remove_finalizer(finalizer::DATA);
        });
        Err(Stop::Silent)
    };
    match observed.lifecycle {
        Lifecycle::MoveOrUninstall => return unguard(plan),
        Lifecycle::Deleting if observed.holder().is_none() => {
            secrets::delete(observed, plan);
            ip_claims::release(observed, plan)?;
            return if plan.is_empty() { unguard(plan) } else { Err(Stop::Silent) };
        }
        Lifecycle::Deleting | Lifecycle::Live => {}
    }
    if plan.patch("prepare the data", data, |data| {
        data.metadata.add_finalizer(finalizer::DATA);
        secrets::record(observed, data);
    }) {
        return Err(Stop::Silent);
    }
    // Under foreground deletion, the garbage collector is removing what would be made here.
    if observed.metal3_machine.iter().any(|machine| machine.is_deleting()) {
        return if observed.is_ready() { Ok(Need::Nothing) } else { Err(Stop::Silent) };
    }
    ip_claims::adopt(observed, plan);
    let has_secrets = secrets::keep(observed, plan)?;
    // Even if its Secrets already exist, a new machine must still claim its addresses.
    let is_proven = observed.running.is_some() || observed.is_ready();
    Ok(if has_secrets && is_proven { Need::Nothing } else { Need::Rendering })
}

/// Releases deleted IP claims that have outlived their Metal3Data, once no host uses their
/// addresses. One that does not name its machine is left for a person to decide.
fn release_abandoned<'a>(view: View<'_>, claims: impl Iterator<Item = &'a Claim>) -> Plan {
    let mut plan = Plan::default();
    for claim in claims.filter(|it| it.is_deleting() && !view.is_cluster_paused(it.cluster_name()))
    {
        let machine = claim.annotation(annotation::MACHINE);
        let on_record = |it: &str| claim.label(label::HOST_NAMESPACE) == Some(it);
        let running = |it| running_as(view, it, on_record).or_else(|| running_host(view, it, &[]));
        if machine.is_some_and(|machine| running(machine).is_none())
            && still_running::user(view, claim).is_none()
        {
            plan.add(claim.release(finalizer::DATA));
        }
    }
    plan
}

fn report(
    observed: &Observed,
    outcome: Result<(), Stop>,
    failure: Option<&str>,
    now: Timestamp,
) -> Plan {
    let data = &*observed.data;
    let is_ready = outcome.is_ok();
    let holder = observed.holder().filter(|_| data.is_deleting());
    let (condition, is_error) = match (outcome, failure, holder) {
        (_, Some(cause), _) => (ConditionValue::no(reason::WRITE_FAILED, cause), true),
        (Ok(()), _, None) => (ConditionValue::yes(reason::READY), false),
        (Ok(()), _, Some(holder)) => (ConditionValue::no(reason::DELETING, holder), false),
        (Err(Stop::Silent), ..) => return Plan::default(),
        (Err(Stop::Waiting(reason, message)), ..) => (ConditionValue::no(reason, message), false),
        (Err(Stop::Failed(reason, message)), ..) => (ConditionValue::no(reason, message), true),
        (Err(Stop::Service(error)), ..) => {
            (ConditionValue::no(reason::SERVICE_UNAVAILABLE, error), true)
        }
    };
    let plan = Plan::of(Write::status("update the status", data, |data| {
        let status = data.status.get_or_insert_default();
        status.ready = is_ready && failure.is_none();
        status.error_message = is_error.then(|| condition.message.clone());
        condition.set(READY, &mut status.conditions, &data.metadata, now);
    }));
    plan.reporting((!is_ready && !is_error).then_some(condition.message))
}
