//! Metal3Machines: from the claim of a host to a Node with a providerID, and back.

mod addresses;
mod brakes;
mod claim;
pub mod cleaning;
mod crd_removal;
mod data_claim;
mod delete;
mod holding;
mod host_edits;
mod node;
mod observe;
mod prerequisites;
mod provision;
mod secrets;
mod stage;
mod status;
#[cfg(test)]
mod tests;
mod trace;

use ferrule_api::{names::finalizer, v1beta2::Metal3Machine};
use jiff::Timestamp;

pub use self::{
    brakes::Brakes,
    host_edits::{renew_reservation, undo_claim},
};
use self::{
    observe::{Fit, Observed},
    stage::{Stage, Wait},
};
use crate::{
    context::Context,
    engine::{ApiError, Effects, Next, Pass, Plan},
    host,
    life::Life,
    meta::{Edit, Meta},
    placement::{Answer, Request},
};

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    let machine = view.subject::<Metal3Machine>().filter(|it| context.settings.acts_on(&**it));
    trace::follow(&context.journeys, &pass.key, machine.as_deref());
    let Some(machine) = machine else {
        context.placement.withdraw(&pass.key);
        return Next::Idle;
    };
    let mut observed = Observed::from_cache(view, machine, &context.settings);
    let mut failure = match observed.complete(context, pass).await {
        Ok(()) => None,
        Err(ApiError::Stale) => return Next::Retry,
        Err(error) => Some(error.to_string()),
    };
    // Held from counting the hosts that are being deprovisioned until this one is among them.
    let _turn = match observed.braking_cluster() {
        Some(cluster) => Some(context.brakes.turn(cluster).await),
        None => None,
    };
    observed.count_deprovisions(view);

    let (mut plan, now) = (Plan::default(), Timestamp::now());
    let mut stage = match failure {
        None => decide(&observed, &mut plan, now),
        Some(_) => Stage::Undecided,
    };
    trace::wait(&context.journeys, &pass.key, &stage);
    let workload = observed.workload.as_ref().and_then(|it| it.connection());
    let effects = Effects { workload: workload.map(|it| &*it.writer), ..context.effects(pass) };
    if stage == Stage::NeedsHost {
        let request = Request::observe(view, &observed.metal3_machine, &observed.lineage);
        stage = match context.placement.ask(view, request) {
            None => Stage::Undecided,
            Some(Answer::Refused(why)) => Stage::Waiting(Wait::NoHost(why)),
            Some(Answer::Unfit(why)) => Stage::Waiting(Wait::Unfit(why)),
            Some(Answer::Soon(why)) => Stage::Waiting(Wait::ReusedHost(why)),
            Some(Answer::Host(host)) => {
                match claim::offered(context, effects, &observed, &host).await {
                    Ok(next) => return next,
                    Err(cause) => failure = Some(cause),
                }
                Stage::Waiting(Wait::Claiming)
            }
        };
        trace::wait(&context.journeys, &pass.key, &stage);
    } else {
        context.placement.withdraw(&pass.key);
    }

    let report = |failure: Option<&str>| status::report(&observed, &stage, failure, now);
    match (failure, &observed.fit) {
        (Some(cause), _) => effects.fail(cause, report).await,
        (None, Fit::Unknown(cause)) => {
            effects.conclude(plan, report).await.and(Next::Failed(cause.clone()))
        }
        // Only a Secret with a cluster's label is watched.
        (None, _) if !observed.missing_secrets.is_empty() => {
            effects.conclude(plan, report).await.and(Next::Retry)
        }
        (None, _) => effects.conclude(plan, report).await,
    }
}

/// Adds the next writes to `plan`, and says where the machine stands.
fn decide(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Stage {
    let machine = &*observed.metal3_machine;
    if observed.lineage.is_paused() {
        if let Some(host) = observed.hosts.held() {
            let status = observed.host_status.as_deref();
            plan.patch("pause the host", &**host, |host| host::pause::pause(host, status));
        }
        return Stage::Paused;
    }
    if machine.is_paused() {
        return Stage::Paused;
    }
    // First of all, as the garbage collector would delete these hosts with the machine.
    for host in &observed.owned {
        plan.patch("remove an old ownerRef", &**host, |host| host_edits::disown(host, machine));
    }
    match observed.life {
        Life::Live => provision::decide(observed, plan, now).unwrap_or_else(Stage::Waiting),
        Life::Deleting => {
            delete::decide(observed, plan).map_or_else(Stage::Waiting, |()| let_go(machine, plan))
        }
        Life::Leaving => let_go(machine, plan),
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
