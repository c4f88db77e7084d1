//! IPPools, and the claims and addresses of both flavors that draw on them.
//!
//! The IPAddress objects are the ledger. One pass serves a whole pool and counts its own writes, so
//! it never offers an address twice; and should another process do so, the address's name, which
//! can be created only once, decides.

mod allocate;
mod ledger;
mod release;
mod step;
mod summary;
#[cfg(test)]
mod tests;

use std::time::Duration;

use ferrule_api::{
    capi,
    ipam::{self, IPPool},
    names::{self, finalizer, label},
};
use futures::future::join_all;
use jiff::Timestamp;

use self::{
    ledger::{Account, Ledger},
    step::{Lapse, Step},
};
use crate::{
    address::{self, Address, Claim, Flavor},
    condition::Verdict,
    context::Context,
    engine::{ApiError, Effects, Next, Pass, Plan, Write},
    life::Life,
    meta::{self, Edit, Meta},
};

/// A summary is written at most this often.
const SUMMARY_INTERVAL: Duration = Duration::from_secs(1);

/// What the parts of one pass share.
#[derive(Clone, Copy)]
struct Job<'a> {
    context: &'a Context,
    effects: Effects<'a>,
    ledger: &'a Ledger,
    now: Timestamp,
}

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let mut ledger = Ledger::observe(context.view(pass), &context.settings);
    if ledger.pool.is_none() && ledger.is_empty() {
        pass.forget();
        return Next::Idle;
    }
    if ledger.pool.as_ref().is_some_and(|pool| !context.settings.acts_on(&**pool)) {
        return Next::Idle;
    }
    if let Err(error) = ledger.check_uninstalling(&context.writer).await {
        return Next::Failed(error.to_string());
    }
    let job =
        Job { context, effects: context.effects(pass), ledger: &ledger, now: Timestamp::now() };

    let (mut next, mut clashes) = (Next::Idle, Vec::new());
    if !ledger.is_paused {
        next = job.effects.apply(guard(&ledger)).await;
        // The finalizer has to be stored before the first address is.
        if matches!(next, Next::Again | Next::Retry) {
            return next;
        }
        next = next.and(job.serve(&mut clashes).await);
    }
    match &ledger.pool {
        None => next,
        Some(pool) if pass.due => next.and(summary::write(job, pool, &clashes).await),
        Some(_) => next.and(Next::Linger(SUMMARY_INTERVAL)),
    }
}

/// The pool's own metadata.
fn guard(ledger: &Ledger) -> Plan {
    let Some(pool) = ledger.pool.as_deref() else { return Plan::default() };
    Plan::of(match Life::of(pool, ledger.uninstalling.pool) {
        Life::Live => Write::patch("guard the pool", pool, |pool: &mut IPPool| {
            pool.metadata.add_finalizer(finalizer::IP_POOL);
            if let Some(cluster) = &pool.spec.cluster_name {
                pool.metadata.set_label(label::CLUSTER_NAME, cluster);
                pool.metadata.set_label(label::PROVIDER, names::IPAM_PROVIDER);
            }
            if let Some(cluster) =
                ledger.cluster.as_deref().filter(|cluster| !cluster.is_deleting())
            {
                let mut owner = meta::owned_by(cluster);
                owner.controller = Some(false);
                pool.metadata.set_owner(owner);
            }
        }),
        Life::Deleting if ledger.addresses().next().is_some() => None,
        Life::Deleting | Life::Leaving => Write::patch("remove the finalizer", pool, |pool| {
            pool.metadata.remove_finalizer(finalizer::IP_POOL);
        }),
    })
}

impl Job<'_> {
    /// Takes every claim and loose address one step on. Each fails alone.
    async fn serve(self, clashes: &mut Vec<String>) -> Next {
        let (mut wishes, mut releases, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let mut next = Next::Idle;
        for account in self.ledger.accounts.iter().filter(|account| account.is_served) {
            match step::of_claim(self.ledger, account) {
                Step::Allocate(requested) => wishes.push((&account.claim, requested)),
                Step::Release => releases.push(release::of_claim(self.ledger, account, self.now)),
                step => steps.push(self.take(account, step)),
            }
        }
        let mut dropped = Vec::new();
        for address in &self.ledger.loose {
            match step::of_loose(self.ledger, address, self.now) {
                Lapse::Keep => {}
                Lapse::After(delay) => next = next.and(Next::After(delay)),
                Lapse::Leave => {
                    dropped.push(self.effects.apply(Plan::of(release::unguard(address))))
                }
                Lapse::Release => match self.is_unclaimed(address).await {
                    Ok(true) => releases.push(release::of_loose(address)),
                    Ok(false) => next = next.and(Next::Retry),
                    Err(error) => next = next.and(Next::Failed(error.to_string())),
                },
            }
        }
        let (steps, dropped, released, allocated) = tokio::join!(
            join_all(steps),
            join_all(dropped),
            release::run(self, releases),
            allocate::run(self, wishes, clashes),
        );
        steps.into_iter().chain(dropped).chain([released, allocated]).fold(next, Next::and)
    }

    async fn take(self, account: &Account, step: Step) -> Next {
        let claim = &account.claim;
        let (plan, address, verdict) = match step {
            Step::Guard => (Plan::of(step::guard(account, address::new_lease_key)), None, None),
            Step::Leave => (Plan::of(release::unguard_claim(claim)), None, None),
            Step::Refuse(verdict) => (Plan::default(), None, Some(verdict)),
            Step::Bind(address) => match self.has_twin(&address).await {
                Ok(true) => (Plan::of(release::remove(&address)), None, None),
                Ok(false) => (Plan::default(), Some(address), Some(Verdict::yes("Ready"))),
                Err(error) => return self.fail(claim, error.to_string()).await,
            },
            Step::Keep(address) => (
                Plan::of(step::adopt(self.ledger, claim, &address)),
                Some(address),
                Some(Verdict::yes("Ready")),
            ),
            Step::Allocate(_) | Step::Release => return Next::Idle,
        };
        let report = |failure: Option<&str>| {
            let verdict = verdict.or_else(|| failure.map(|cause| Verdict::no(step::FAILED, cause)));
            Plan::of(verdict.and_then(|verdict| claim.report(address.as_ref(), &verdict, self.now)))
        };
        self.effects.conclude(plan, report).await
    }

    /// Tells a claim of a failure, and has the pass retried.
    async fn fail(self, claim: &Claim, cause: String) -> Next {
        let verdict = Verdict::no(step::FAILED, &cause);
        self.effects.fail(cause, |_| Plan::of(claim.report(None, &verdict, self.now))).await
    }

    /// A name guards an address only within one flavor, so before an address of ours is bound, the
    /// other flavor's is looked for past the cache. If both are new, both withdraw and try again.
    async fn has_twin(self, address: &Address) -> Result<bool, ApiError> {
        if address.lease_key().is_none() {
            return Ok(false);
        }
        let (writer, key) = (&self.context.writer, address.key());
        Ok(match address.flavor() {
            Flavor::Metal3 => writer.read::<capi::IPAddress>(&key).await?.is_some(),
            Flavor::Capi => writer.read::<ipam::IPAddress>(&key).await?.is_some(),
        })
    }

    /// Confirms past the cache that no claim has come for an address that someone has deleted.
    async fn is_unclaimed(self, address: &Address) -> Result<bool, ApiError> {
        if address.is_released() {
            return Ok(true);
        }
        let (writer, key) = (&self.context.writer, address.key().sibling(address.claim_name()));
        let claim = match address.flavor() {
            Flavor::Metal3 => writer.read(&key).await?.map(Claim::Metal3),
            Flavor::Capi => writer.read(&key).await?.map(Claim::Capi),
        };
        Ok(!claim.is_some_and(|claim| ledger::holds(&claim, address)))
    }
}
