//! IPPools, and the claims and addresses of both flavors that draw on them.
//!
//! The IPAddress objects are the ledger. One pass serves a whole pool and counts its own writes, so
//! it never offers an address twice; and should another process do so, the address's name, which
//! can be created only once, decides.

mod allocate;
mod judge;
mod ledger;
mod release;
mod step;
mod summary;
#[cfg(test)]
mod tests;

use std::time::Duration;

use ferrule_api::{
    ipam::IPPool,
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
    if let Err(error) = ledger.check_uninstalling(context, pass).await {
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
        let (claims, loose) = tokio::join!(job.serve_claims(&mut clashes), job.serve_loose());
        next = next.and(claims).and(loose);
    }
    match &ledger.pool {
        None => next,
        Some(pool) if pass.due => next.and(summary::write(job, pool, &clashes).await),
        Some(_) => next.and(Next::Linger(SUMMARY_INTERVAL)),
    }
}

/// The pool's own metadata.
fn guard(ledger: &Ledger) -> Plan {
    let Some((pool, life)) = ledger.pool.as_deref().zip(ledger.life_of_pool()) else {
        return Plan::default();
    };
    Plan::of(match life {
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
    /// Takes every claim one step on. Each fails alone.
    async fn serve_claims(self, clashes: &mut Vec<String>) -> Next {
        let (mut recoveries, mut wishes) = (Vec::new(), Vec::new());
        let (mut releases, mut steps) = (Vec::new(), Vec::new());
        for account in self.ledger.accounts.iter().filter(|account| account.is_served) {
            match step::of_claim(self.ledger, account) {
                Step::Recover(lost) => recoveries.push((&account.claim, Some(lost.to_string()))),
                Step::Allocate(requested) => wishes.push((&account.claim, requested)),
                Step::Release => releases.push(release::of_claim(self.ledger, account, self.now)),
                step => steps.push(self.take(account, step)),
            }
        }
        // In two calls: the service takes a lost address to be free, so only its claim may ask.
        let allocations = async {
            let recovered = allocate::run(self, recoveries, clashes).await;
            recovered.and(allocate::run(self, wishes, clashes).await)
        };
        let (steps, released, allocated) =
            tokio::join!(join_all(steps), release::run(self, releases), allocations);
        steps.into_iter().fold(released.and(allocated), Next::and)
    }

    /// Frees the addresses without a claim whose time has come.
    async fn serve_loose(self) -> Next {
        let (mut next, mut unguards, mut lapsed) = (Next::Idle, Plan::default(), Vec::new());
        for address in &self.ledger.loose {
            match step::of_loose(self.ledger, address, self.now) {
                Lapse::Keep => {}
                Lapse::After(delay) => next = next.and(Next::After(delay)),
                Lapse::Leave => _ = unguards.add(release::unguard(address)),
                Lapse::Release => lapsed.push(address),
            }
        }
        let checks = join_all(lapsed.iter().map(|address| self.is_unclaimed(address))).await;
        let mut releases = Vec::new();
        for (address, check) in lapsed.into_iter().zip(checks) {
            match check {
                Ok(true) => releases.push(release::of_loose(address)),
                Ok(false) => next = next.and(Next::Retry),
                Err(error) => next = next.and(Next::Failed(error.to_string())),
            }
        }
        next.and(self.effects.apply(unguards).await).and(release::run(self, releases).await)
    }

    async fn take(self, account: &Account, step: Step) -> Next {
        let (ledger, claim) = (self.ledger, &account.claim);
        // What to write, and then either the claim's address or why it has none.
        let (plan, standing) = match step {
            Step::Guard => (Plan::of(step::guard(ledger, account, address::new_lease_key)), None),
            Step::Leave => (Plan::of(release::unguard_claim(claim)), None),
            Step::Refuse(verdict) => (Plan::default(), Some(Err(verdict))),
            Step::Keep(address) => {
                let mut plan = Plan::of(step::adopt(ledger, claim, &address));
                plan.add(step::remember(claim, &address));
                (plan, Some(Ok(address)))
            }
            Step::Bind(address) => match self.twin_of(&address).await {
                Ok(None) => (Plan::default(), Some(Ok(address))),
                Ok(Some(twin)) => match step::yield_to(&twin, claim, &address) {
                    Ok(withdrawal) => (withdrawal, None),
                    Err(verdict) => (Plan::default(), Some(Err(verdict))),
                },
                Err(error) => return self.fail(claim, error.to_string()).await,
            },
            Step::Allocate(_) | Step::Recover(_) | Step::Release => return Next::Idle,
        };
        let report = |failure: Option<&str>| {
            Plan::of(match (standing, failure) {
                (Some(Ok(address)), _) => {
                    claim.report(Some(&address), &Verdict::yes("Ready"), self.now)
                }
                (Some(Err(verdict)), _) => claim.report(None, &verdict, self.now),
                (None, Some(cause)) => {
                    claim.report(None, &Verdict::no(step::FAILED, cause), self.now)
                }
                (None, None) => None,
            })
        };
        self.effects.conclude(plan, report).await
    }

    /// Tells a claim of a failure, and has the pass retried.
    async fn fail(self, claim: &Claim, cause: String) -> Next {
        let verdict = Verdict::no(step::FAILED, &cause);
        self.effects.fail(cause, |_| Plan::of(claim.report(None, &verdict, self.now))).await
    }

    /// A name guards an address only within one flavor, so before an address of ours is bound, the
    /// other flavor's is looked for past the cache.
    async fn twin_of(self, address: &Address) -> Result<Option<Address>, ApiError> {
        if address.lease_key().is_none() {
            return Ok(None);
        }
        let (writer, key) = (&self.context.writer, address.key());
        let twin = match address.flavor() {
            Flavor::Metal3 => writer.read(&key).await?.map(Address::Capi),
            Flavor::Capi => writer.read(&key).await?.map(Address::Metal3),
        };
        if let Some(twin) = &twin {
            // Only to be woken when it goes: it may be another pool's.
            Address::get(self.context.view(self.effects.pass), twin.flavor(), twin.name());
        }
        Ok(twin)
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
