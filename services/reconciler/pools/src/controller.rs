//! The pass for a whole pool: its finalizer and inventory, then its claims, then its status.

use std::{sync::Arc, time::Duration};

use ferrule_api::{
    ipam::IPPool,
    names::{self, condition_type::PAUSED, finalizer, label},
};
use ferrule_common::{Lifecycle, WatchFilter, condition};
use ferrule_controller::{
    Controller, Edit, Executor, Meta, Mode, Plan, Requeue, View, Write, metadata,
};
use jiff::Timestamp;

use crate::{
    findings::Findings,
    job::Job,
    providers::{Providers, Registered},
    shared::Tenant,
    state::PoolState,
    summary,
};

/// The pool's status is written at most this often.
const SUMMARY_INTERVAL: Duration = Duration::from_secs(1);

/// Runs one pass for each pool, and for each missing pool that a claim or an address names.
pub struct PoolController {
    pub filter: WatchFilter,
    pub providers: Providers,
}

impl Controller for PoolController {
    const NAME: &'static str = "pool";
    const MODE: Mode = Mode::Batch;

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let writer = executor.management;
        if let Some(pool) = view.subject::<IPPool>().filter(|it| it.spec.shared_from.is_some()) {
            return self.serve_tenant(view, executor, &pool).await;
        }
        let observe = || {
            let state = PoolState::observe(view, &self.filter);
            // A move copies the inventory with the pool, so update it once more when a pause
            // begins.
            let pool = state.live_pool().filter(|it| !state.is_paused || was_unpaused(it));
            (pool.map(|pool| state.inventory(view, pool)), state)
        };
        let (mut inventory, mut state) = observe();
        if state.pool.is_none() && state.is_empty() {
            pass.forget();
            return Requeue::Idle;
        }
        if state.pool.as_ref().is_some_and(|pool| !self.filter.acts_on(&**pool)) {
            return Requeue::Idle;
        }
        let stock = inventory.as_ref().zip(state.live_pool());
        if let Some(delay) = stock.and_then(|(all, pool)| all.delay(pool, Timestamp::now())) {
            tokio::time::sleep(delay).await;
            (inventory, state) = observe();
        }
        if let Err(error) = state.check_uninstalling(view, writer).await {
            return Requeue::Failed(error.to_string());
        }
        state.unknown_provider =
            self.providers.get(state.provider(), view.cache).err().map(|it| it.to_string());
        let registered = |provider| Registered::new(provider, state.pool.as_deref());
        state.providers = self.providers.registry.iter().map(registered).collect();
        let job = Job {
            view,
            executor,
            providers: &self.providers,
            state: &state,
            now: Timestamp::now(),
        };

        let (mut next, mut findings) = (Requeue::Idle, Findings::default());
        if !state.is_paused {
            next = job.executor.apply(guard(&state)).await;
            // The pool's finalizer must be stored before its first IPAddress is created.
            if matches!(next, Requeue::Again | Requeue::Retry) {
                return next;
            }
        }
        let stock = inventory.zip(state.live_pool());
        let listing = stock.and_then(|(all, pool)| all.write(&state.missing, pool, job.now));
        let listed = job.executor.apply(Plan::of(listing)).await;
        if !state.is_paused {
            let (claims, (unclaimed, unreleased)) =
                tokio::join!(job.serve_claims(&listed, &mut findings), job.serve_unclaimed());
            findings.unreleased = unreleased;
            next = next.and(listed).and(claims).and(unclaimed);
        } else if listed != Requeue::Idle {
            return listed;
        }
        // Read the pool again, as this pass may have written to it. If its spec or UID has changed,
        // another pass follows and writes the status.
        let is_same = |it: &Arc<IPPool>| {
            state.pool.iter().any(|old| old.uid() == it.uid() && old.spec == it.spec)
        };
        match &view.subject().filter(is_same) {
            None => next,
            Some(pool) if pass.due || findings.is_urgent(pool) => {
                next.and(summary::write(job, pool, &findings).await)
            }
            Some(_) => next.and(Requeue::DelayStatus(SUMMARY_INTERVAL)),
        }
    }
}

impl PoolController {
    /// The pass for a pool that draws on one of another namespace.
    async fn serve_tenant(&self, view: View<'_>, executor: Executor<'_>, pool: &IPPool) -> Requeue {
        let (Some(source), true) = (&pool.spec.shared_from, self.filter.acts_on(pool)) else {
            return Requeue::Idle;
        };
        let mut state = PoolState::observe(view, &self.filter);
        if let Err(error) = state.check_uninstalling(view, executor.management).await {
            return Requeue::Failed(error.to_string());
        }
        let tenant = Tenant::observe(view, &state, pool, source);
        let (mut next, now) = (Requeue::Idle, Timestamp::now());
        if !state.is_paused {
            // Only this pool says where its claims' addresses are held.
            let is_needed =
                state.lifecycle_of_pool() == Some(Lifecycle::Deleting) && tenant.holds_any();
            next = executor.apply(if is_needed { Plan::default() } else { guard(&state) }).await;
            if matches!(next, Requeue::Again | Requeue::Retry) {
                return next;
            }
            next = next.and(tenant.serve(executor, now).await);
        }
        if !view.pass.due {
            return next.and(Requeue::DelayStatus(SUMMARY_INTERVAL));
        }
        next.and(executor.apply(Plan::of(tenant.summary(now))).await)
    }
}

fn was_unpaused(pool: &IPPool) -> bool {
    let conditions = pool.status.as_ref().map_or(&[][..], |status| &status.conditions);
    condition::find(conditions, PAUSED).is_some_and(|it| it.status == "False")
}

/// Maintains the pool's own finalizer, labels and ownerRef.
fn guard(state: &PoolState) -> Plan {
    let Some((pool, lifecycle)) = state.pool.as_deref().zip(state.lifecycle_of_pool()) else {
        return Plan::default();
    };
    Plan::of(match lifecycle {
        Lifecycle::Live => Write::patch("guard the pool", pool, |pool: &mut IPPool| {
            pool.metadata.add_finalizer(finalizer::IP_POOL);
            if let Some(cluster) = &pool.spec.cluster_name {
                pool.metadata.set_label(label::CLUSTER_NAME, cluster);
                pool.metadata.set_label(label::PROVIDER, names::IPAM_PROVIDER);
            }
            if let Some(cluster) = state.cluster.as_deref().filter(|cluster| !cluster.is_deleting())
            {
                let mut owner = metadata::owned_by(cluster);
                owner.controller = Some(false);
                pool.metadata.set_owner(owner);
            }
        }),
        Lifecycle::Deleting if state.addresses().next().is_some() => None,
        Lifecycle::Deleting | Lifecycle::MoveOrUninstall => {
            Write::patch("remove the finalizer", pool, |pool| {
                pool.metadata.remove_finalizer(finalizer::IP_POOL);
            })
        }
    })
}
