//! Machines: from the claim of a host to a Node with a providerID, and back.

mod delete;
mod drain;
mod provision;
mod stage;
mod status;
#[cfg(test)]
mod tests;
mod trace;

use std::{num::NonZeroUsize, sync::Arc};

use ferrule_api::{
    bmo::BareMetalHost,
    openshift::{
        Machine,
        names::{self, phase, reason},
    },
};
use ferrule_common::{event, trace::OpenTraces};
use ferrule_controller::{
    ApiError, Cache, Controller, Edit, Executor, Key, Meta, Mode, Plan, Requeue, View, Write,
};
use ferrule_hosts::{
    BindingState, ChosenBy, DeprovisionLocks, LimitUse,
    placement::{Answer, Requests},
};
use ferrule_service::trace::Parent;
use ferrule_wire::openshift::Wanted;
use jiff::Timestamp;
use tracing::warn;

use self::stage::Stage;
use crate::{
    observed::{Instance, Observed},
    placement::{self, Machines},
    stores, telemetry,
};

/// Runs a pass for each Machine.
pub struct MachineController {
    pub requests: Arc<Requests<Machines>>,
    pub deprovision_limit: Option<NonZeroUsize>,
    pub locks: DeprovisionLocks,
    pub traces: Arc<OpenTraces>,
}

impl Controller for MachineController {
    const NAME: &'static str = "machine";
    const MODE: Mode = Mode::Glancing;

    fn trace(cache: &Cache, key: &Key) -> Option<Parent> {
        telemetry::of_machine(cache, key)
    }

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let machine = view.subject::<Machine>();
        telemetry::follow(&self.traces, &view.pass.key, machine.as_deref());
        let Some(machine) = machine else {
            self.requests.withdraw(&view.pass.key);
            return Requeue::Idle;
        };
        // Deletions take turns, from their count of the hosts being deprovisioned and of the cordoned
        // control-plane Nodes until they have written.
        let turn = if machine.is_deleting() {
            Some(self.locks.turn(view.key("deletions")).await)
        } else {
            None
        };
        let observed = Observed::from_cache(view, machine);
        let (mut plan, now) = (Plan::default(), Timestamp::now());
        let limit = self.deprovision_limit.filter(|_| turn.is_some()).map(|limit| LimitUse {
            limit: limit.get(),
            used: view.find::<BareMetalHost>(stores::DEPROVISIONING, "").len(),
        });
        let stage = decide(view, &observed, limit, &mut plan, now);
        let is_counted =
            limit.is_some() || observed.node.as_deref().is_some_and(stores::is_control_plane);
        let _turn = turn.filter(|_| is_counted && !plan.is_empty());

        if !matches!(stage, Stage::NeedsHost(_)) {
            self.requests.withdraw(&view.pass.key);
        }
        let outcome = match stage {
            Stage::NeedsHost(wanted) => self.claim(view, executor, &observed, &wanted).await,
            Stage::Draining => drain::evict(executor, &observed, now).await,
            stage => confirm_a_missing_host(executor, &observed).await.map(|()| stage),
        };
        let stage = outcome.as_ref().unwrap_or(&Stage::Undecided);
        trace::wait(&self.traces, &observed, stage);
        let report = |failure: Option<&str>| status::report(&observed, stage, failure, now);
        match &outcome {
            Ok(_) => executor.apply_and_report(plan, report).await.and(stage.requeue()),
            Err(Requeue::Failed(cause)) => executor.fail(cause.clone(), report).await,
            Err(next) => next.clone(),
        }
    }
}

impl MachineController {
    /// Asks for a host, and claims it. A host whose claim the API server refuses is passed over.
    async fn claim(
        &self,
        view: View<'_>,
        executor: Executor<'_>,
        Observed { machine, binding, .. }: &Observed,
        wanted: &Wanted,
    ) -> Result<Stage, Requeue> {
        let request = placement::request(machine, wanted);
        let host = match self.requests.ask(view, request).ok_or(Requeue::Idle)? {
            Answer::Host(host) => host,
            Answer::Invalid(fault) => {
                let fault = fault.trim_start_matches("spec.");
                return Ok(Stage::Waiting(reason::INVALID_CONFIGURATION, fault.into()));
            }
            Answer::Refused(why) | Answer::Unfit(why) | Answer::Soon(why) => {
                return Ok(Stage::Waiting(reason::INSUFFICIENT_RESOURCES, why));
            }
        };
        let claim = binding
            .claim(&host, &provision::boot(wanted), ChosenBy::Selector)
            .ok_or(Requeue::Again)?;
        Err(match executor.attempt(&claim).await {
            Ok(()) => Requeue::Again,
            Err(ApiError::Stale) => Requeue::Retry,
            Err(ApiError::Refused(status)) if matches!(status.code, 400 | 403 | 422) => {
                if self.requests.pass_over(&machine.key(), &host, &status.message) {
                    warn!(
                        host = host.name(),
                        cause = status.message,
                        "passing over a host whose claim was refused"
                    );
                }
                Requeue::Again
            }
            Err(error) => Requeue::Failed(claim.failure(&error)),
        })
    }
}

/// A Machine fails, or goes, if its host is gone. So the cache's word for that is not enough.
async fn confirm_a_missing_host(
    executor: Executor<'_>,
    observed: &Observed,
) -> Result<(), Requeue> {
    let BindingState::Missing(key) = &observed.binding.state else { return Ok(()) };
    match executor.management.read::<BareMetalHost>(key).await {
        Ok(None) => Ok(()),
        Ok(Some(_)) => Err(Requeue::Retry),
        Err(error) => Err(Requeue::Failed(error.to_string())),
    }
}

fn decide(
    view: View<'_>,
    observed: &Observed,
    limit: Option<LimitUse>,
    plan: &mut Plan,
    now: Timestamp,
) -> Stage {
    let machine = &*observed.machine;
    if machine.is_paused() {
        return Stage::Paused;
    }
    if let Some(node) = &observed.node {
        plan.patch("remove an old finalizer", &**node, |it| {
            it.metadata.remove_finalizer(names::NODE_FINALIZER)
        });
    }
    if machine.is_deleting() {
        return delete::decide(view, observed, limit, plan, now);
    }
    if let Some(guard) =
        Write::patch("add the finalizer", machine, |it| it.metadata.add_finalizer(names::FINALIZER))
    {
        plan.add([guard].into_iter().chain(warn_of_a_missing_label(machine, now)));
        return Stage::Undecided;
    }
    match &observed.instance {
        _ if machine.phase() == Some(phase::FAILED) => {
            plan.patch("forget the host's state", machine, |it| {
                it.metadata.set_annotation(names::INSTANCE_STATE, "Unknown")
            });
            Stage::Undecided
        }
        Instance::Missing(cause) => Stage::Failed(cause.clone()),
        Instance::Unknown(cause) => Stage::Waiting(reason::ERROR_CHECKING_PROVIDER, cause.clone()),
        Instance::NotCreated => provision::create(observed, plan),
        Instance::Exists(host) => provision::maintain(view, observed, host, plan, now),
    }
}

/// OpenShift's own controller does nothing for such a Machine, but nothing here needs the label.
fn warn_of_a_missing_label(machine: &Machine, now: Timestamp) -> Option<Write> {
    let (new, old) = (names::CLUSTER_LABEL, names::OLD_CLUSTER_LABEL);
    let message = format!("the label {new} is missing; it has replaced {old}. Going on without it");
    let is_missing = machine.label(new).is_none_or(str::is_empty);
    is_missing.then(|| event::warning(machine, reason::FAILED_VALIDATE, &message, now))
}
