//! Metal3Machines: from the claim of a host to a Node with a providerID, and back.

mod addresses;
mod binding;
mod boot;
mod claim;
mod crd_removal;
mod credentials;
mod data_claim;
mod delete;
mod disks;
mod failures;
mod maintenance;
mod node;
mod observe;
mod observed;
mod prerequisites;
mod provision;
mod secrets;
mod stage;
mod status;
#[cfg(test)]
mod tests;
mod trace;

use std::sync::Arc;

use ferrule_api::{
    bmo::BareMetalHost,
    names::{annotation, finalizer, label, phrase::CANNOT_MOVE},
    v1beta2::Metal3Machine,
};
use ferrule_common::{Lifecycle, Pause, WatchFilter};
use ferrule_controller::{
    ApiError, Cache, Controller, Edit, Executor, Key, Meta, Mode, Plan, Requeue, View,
};
use ferrule_hosts::{
    DeprovisionLocks, pause,
    placement::{Answer, Requests},
};
use ferrule_service::trace::Parent;
use jiff::Timestamp;

use self::{
    observed::{Fit, Observed},
    stage::{Stage, Wait},
};
use crate::{
    placement::{self, MachinePlacement},
    telemetry::{self, OpenTraces},
};

pub use self::observe::Remote;
/// Runs a pass for each Metal3Machine.
pub struct MachineController {
    pub filter: WatchFilter,
    pub fast_track: bool,
    pub requests: Arc<Requests<MachinePlacement>>,
    pub deprovision_locks: DeprovisionLocks,
    pub remote: Remote,
    pub traces: Arc<OpenTraces>,
}

impl Controller for MachineController {
    const NAME: &'static str = "machine";
    const MODE: Mode = Mode::Glancing;

    fn trace(cache: &Cache, key: &Key) -> Option<Parent> {
        telemetry::of_machine(cache, key)
    }

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let writer = executor.management;
        let machine = view.subject::<Metal3Machine>().filter(|it| self.filter.acts_on(&**it));
        trace::follow(&self.traces, &pass.key, machine.as_deref());
        let Some(machine) = machine else {
            self.requests.withdraw(&pass.key);
            return Requeue::Idle;
        };
        let mut observed = Observed::from_cache(view, machine, self.fast_track);
        let mut failure = match observed.complete(view, writer, &self.remote).await {
            Ok(()) => None,
            Err(ApiError::Stale) => return Requeue::Retry,
            Err(error) => Some(error.to_string()),
        };
        // Hold this lock from counting the hosts being deprovisioned until this one is among them,
        // or concurrent passes could exceed the limit.
        let _turn = match observed.limited_cluster() {
            Some(cluster) => Some(self.deprovision_locks.turn(cluster).await),
            None => None,
        };
        // Likewise, or several machines with one bad image could each mark a host.
        let _marking = match observed.hopeless_host() {
            Some(host) => {
                Some(self.deprovision_locks.turn(host.key().sibling("marking a host")).await)
            }
            None => None,
        };
        observed.count_deprovisions(view);
        observed.find_failed_hosts(view);

        let (mut plan, now) = (Plan::default(), Timestamp::now());
        let mut stage = match failure {
            None => decide(&observed, &mut plan, now),
            Some(_) => Stage::Undecided,
        };
        trace::wait(&self.traces, &pass.key, &stage);
        let workload = observed.workload.as_ref().and_then(|it| it.connection());
        let executor = Executor { workload: workload.map(|it| &*it.writer), ..executor };
        if stage == Stage::NeedsHost {
            let request = placement::request(view, &observed.metal3_machine, &observed.owners);
            stage = match self.requests.ask(view, request) {
                None => Stage::Undecided,
                Some(Answer::Refused(why) | Answer::Invalid(why)) => {
                    Stage::Waiting(Wait::NoHost(why))
                }
                Some(Answer::Unfit(why)) => Stage::Waiting(Wait::Unfit(why)),
                Some(Answer::Soon(why)) => Stage::Waiting(Wait::ReusedHost(why)),
                Some(Answer::Host(host)) => {
                    match claim::offered(&self.requests, executor, &observed, &host).await {
                        Ok(next) => return next,
                        Err(cause) => failure = Some(cause),
                    }
                    Stage::Waiting(Wait::Claiming)
                }
            };
            trace::wait(&self.traces, &pass.key, &stage);
        } else {
            self.requests.withdraw(&pass.key);
        }

        let report = |failure: Option<&str>| status::report(&observed, &stage, failure, now);
        match (failure, &observed.fit) {
            (Some(cause), _) => executor.fail(cause, report).await,
            (None, Fit::Unknown(cause)) => {
                executor.apply_and_report(plan, report).await.and(Requeue::Failed(cause.clone()))
            }
            // Only Secrets with a cluster label are watched, so poll for the missing ones.
            (None, _) if observed.awaits_a_secret() => {
                executor.apply_and_report(plan, report).await.and(Requeue::Retry)
            }
            (None, _) => executor.apply_and_report(plan, report).await,
        }
    }
}

/// Adds the next writes to `plan`, and returns the machine's stage.
fn decide(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Stage {
    let machine = &*observed.metal3_machine;
    if observed.owners.is_paused() {
        // A shared host stays in its owner's hands, and does not move.
        if machine.shared_namespace().is_some() && machine.has_finalizer(finalizer::MACHINE) {
            plan.patch("block the move", machine, binding::block_move);
        }
        if let Some(host) = observed.binding.claimed().filter(|it| it.tenant().is_none()) {
            let status = observed.host_status.as_deref();
            plan.patch("pause the host", &**host, |host| pause::pause(host, status));
        }
        return Stage::Paused;
    }
    if machine.is_paused() {
        return Stage::Paused;
    }
    // This comes first, or the garbage collector would delete these hosts with the machine.
    for host in &observed.owned {
        plan.patch("remove an old ownerRef", &**host, |host| disown(host, machine));
    }
    match observed.lifecycle {
        Lifecycle::Live => provision::decide(observed, plan, now).unwrap_or_else(Stage::Waiting),
        Lifecycle::Deleting => {
            delete::decide(observed, plan).map_or_else(Stage::Waiting, |()| let_go(machine, plan))
        }
        // Without its machine, the host would be taken back and wiped.
        Lifecycle::MoveOrUninstall
            if machine.has_annotation(annotation::DELETE_FOR_MOVE)
                && observed.binding.shared().is_some() =>
        {
            Stage::Waiting(Wait::DeletionBlocked(format!(
                "a machine on a shared host {CANNOT_MOVE}; to have it deleted and its host wiped, remove its annotation {}",
                annotation::DELETE_FOR_MOVE
            )))
        }
        Lifecycle::MoveOrUninstall => let_go(machine, plan),
    }
}

/// Removes the finalizer, once nothing else is left to write.
fn let_go(machine: &Metal3Machine, plan: &mut Plan) -> Stage {
    if plan.is_empty() {
        plan.patch("remove the finalizer", machine, |it| {
            it.metadata.remove_finalizer(finalizer::MACHINE)
        });
    }
    if plan.is_empty() { Stage::Undecided } else { Stage::Waiting(Wait::Releasing) }
}

/// Removes the ownerRef that CAPM3 wrote up to v1.13. `clusterctl move` found the host through it,
/// so a label takes its place.
fn disown(host: &mut BareMetalHost, machine: &Metal3Machine) {
    host.metadata.remove_owner(machine.uid());
    if !machine.is_deleting() {
        host.metadata.set_label(label::MOVE_HIERARCHY, "");
    }
}
