//! Metal3Machines: from the claim of a host to a Node with a providerID, and back.

mod delete;
mod host_edits;
mod node;
mod observe;
mod provision;
mod stage;
mod status;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use ferrule_api::{names::finalizer, v1beta2::Metal3Machine};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use self::{
    observe::Observed,
    stage::{Stage, Wait},
};
use crate::{
    context::Context,
    engine::{ApiError, Effects, Key, Next, Pass, Plan},
    life::Life,
    meta::{Edit, Meta},
    placement::Request,
};

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    let Some(machine) =
        view.subject::<Metal3Machine>().filter(|it| context.settings.acts_on(&**it))
    else {
        context.placement.withdraw(&pass.key);
        return Next::Idle;
    };
    let mut observed = Observed::from_cache(view, machine, &context.settings);
    let completed = observed.complete(context, pass).await;
    // Held from counting the hosts that are being deprovisioned until this one is among them.
    let _turn = match observed.braking_cluster() {
        Some(cluster) => Some(context.brakes.turn(cluster).await),
        None => None,
    };
    observed.count_deprovisions(view);

    let (mut plan, now) = (Plan::default(), Timestamp::now());
    let mut stage = match completed {
        Ok(()) => decide(&observed, &mut plan, now),
        Err(_) => Stage::Undecided,
    };
    if stage == Stage::NeedsHost {
        let request = Request::observe(view, &observed.metal3_machine, &observed.lineage);
        stage = provision::place(&observed, context.placement.ask(view, request), &mut plan);
    } else {
        context.placement.withdraw(&pass.key);
    }

    let workload = observed.workload.as_ref().and_then(|it| it.connection());
    let effects = Effects { workload: workload.map(|it| &*it.writer), ..context.effects(pass) };
    let report = |failure: Option<&str>| status::report(&observed, &stage, failure, now);
    match completed {
        Ok(()) => effects.conclude(plan, report).await,
        Err(ApiError::Stale) => Next::Retry,
        Err(error) => effects.fail(error.to_string(), report).await,
    }
}

/// Adds the next writes to `plan`, and says where the machine stands.
fn decide(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Stage {
    let machine = &*observed.metal3_machine;
    if observed.lineage.is_paused() {
        if let Some(host) = observed.hosts.held() {
            let status = observed.host_status.as_deref();
            plan.patch("pause the host", &**host, |host| host_edits::pause(host, status));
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

/// Lets the machines of a cluster that limits deprovisioning decide one at a time.
#[derive(Default)]
pub struct Brakes(Mutex<HashMap<Key, Weak<tokio::sync::Mutex<()>>>>);

impl Brakes {
    async fn turn(&self, cluster: Key) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.0.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(&cluster).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(cluster, Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
