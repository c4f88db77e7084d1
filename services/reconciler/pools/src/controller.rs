//! IPPools, and the claims and addresses of both flavors that draw on them.
//!
//! The IPAddress objects are the ledger. One pass serves a whole pool and counts its own writes, so
//! it never offers an address twice; and should another process do so, the address's name, which
//! can be created only once, decides. Between pools, and between flavors, [`bind`] does.
//!
//! A provider may keep records too. It is asked only once the claim's key and [`trail`](crate::trail)
//! are stored, and the objects go only once it has released. So a crash at any point leaves enough
//! to repeat the call, or to undo it.

mod allocate;
mod bind;
mod census;
mod conflicts;
mod inventory;
mod judge;
mod ledger;
pub mod nearby;
mod neighbours;
mod release;
mod servers;
mod step;
mod summary;
mod switch;
#[cfg(test)]
mod tests;
mod vet;

use std::{sync::Arc, time::Duration};

use ferrule_api::{
    ipam::IPPool,
    names::{self, finalizer, label},
};
use futures::{FutureExt, future::join_all};
use jiff::Timestamp;

use self::{
    allocate::Wish,
    inventory::Inventory,
    ledger::{Account, Ledger},
    neighbours::Neighbours,
    servers::Registered,
    step::{Lapse, Step},
    summary::Findings,
    switch::Hold,
};
use crate::{
    address::{self, Address, Claim, Flavor},
    cache::View,
    condition::{self, Verdict},
    context::Context,
    engine::{ApiError, Effects, Inputs, Next, Pass, Plan, Write},
    life::Life,
    meta::{self, Edit, Meta},
    services::{Ipam, ServiceError},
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
    let view = context.view(pass);
    let observe = || {
        let ledger = Ledger::observe(view, &context.settings);
        // A move takes the list along, so it is brought up to date once more as a pause begins.
        let pool = ledger.live_pool().filter(|it| !ledger.is_paused || was_unpaused(it));
        (pool.map(|pool| Inventory::take(view, &ledger, pool)), ledger)
    };
    let (mut inventory, mut ledger) = observe();
    if ledger.pool.is_none() && ledger.is_empty() {
        pass.forget();
        return Next::Idle;
    }
    if ledger.pool.as_ref().is_some_and(|pool| !context.settings.acts_on(&**pool)) {
        return Next::Idle;
    }
    let stock = inventory.as_ref().zip(ledger.live_pool());
    if let Some(rest) = stock.and_then(|(all, pool)| all.rest(pool, Timestamp::now())) {
        tokio::time::sleep(rest).await;
        (inventory, ledger) = observe();
    }
    if let Err(error) = ledger.check_uninstalling(context, pass).await {
        return Next::Failed(error.to_string());
    }
    ledger.unknown_provider =
        context.services.ipam(ledger.provider()).err().map(|it| it.to_string());
    let registered = |provider| Registered::new(provider, ledger.pool.as_deref());
    ledger.providers = context.services.providers().map(registered).collect();
    let job =
        Job { context, effects: context.effects(pass), ledger: &ledger, now: Timestamp::now() };

    let (mut next, mut findings) = (Next::Idle, Findings::default());
    if !ledger.is_paused {
        next = job.effects.apply(guard(&ledger)).await;
        // The finalizer has to be stored before the first address is.
        if matches!(next, Next::Again | Next::Retry) {
            return next;
        }
    }
    let stock = inventory.zip(ledger.live_pool());
    let listing = stock.and_then(|(all, pool)| all.write(&ledger, pool, job.now));
    let listed = job.effects.apply(Plan::of(listing)).await;
    if !ledger.is_paused {
        let (claims, (loose, unreleased)) =
            tokio::join!(job.serve_claims(&listed, &mut findings), job.serve_loose());
        findings.unreleased = unreleased;
        next = next.and(listed).and(claims).and(loose);
    } else if listed != Next::Idle {
        return listed;
    }
    // The pass may have written to the pool. If anything else has changed, another follows.
    let is_same = |it: &Arc<IPPool>| {
        ledger.pool.iter().any(|old| old.uid() == it.uid() && old.spec == it.spec)
    };
    match &view.subject().filter(is_same) {
        None => next,
        Some(pool) if pass.due || findings.is_urgent(pool) => {
            next.and(summary::write(job, pool, &findings).await)
        }
        Some(_) => next.and(Next::Linger(SUMMARY_INTERVAL)),
    }
}

fn was_unpaused(pool: &IPPool) -> bool {
    let conditions = pool.status.as_ref().map_or(&[][..], |status| &status.conditions);
    condition::find(conditions, condition::PAUSED).is_some_and(|it| it.status == "False")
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

impl<'a> Job<'a> {
    fn view(self) -> View<'a> {
        self.context.view(self.effects.pass)
    }

    /// The pool's provider.
    fn ipam(self) -> Result<Ipam<'a>, ServiceError> {
        self.context.services.ipam(self.ledger.provider())
    }

    /// What to do after a refusal. One that rests on a provider's own records can end with no
    /// change to any object.
    async fn retry_if_external(self, pool: &IPPool) -> Next {
        let Ok(ipam) = self.ipam() else { return Next::Idle };
        match ipam.keeps_records(&ferrule_wire::ipam::pool(pool)).await {
            Ok(false) => Next::Idle,
            Ok(true) | Err(_) => Next::Retry,
        }
    }

    /// Takes every claim one step on. Each fails alone.
    async fn serve_claims(self, listed: &Next, findings: &mut Findings) -> Next {
        let (mut recoveries, mut wishes) = (Vec::new(), Vec::new());
        let (mut offers, mut releases, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let settled = &self.effects.pass.settled;
        for account in self.ledger.accounts.iter().filter(|account| account.is_served) {
            let inputs = self.inputs(account);
            if settled.has(inputs) {
                continue;
            }
            match step::of_claim(self.ledger, account) {
                Step::Recover(lost) => recoveries.push((&account.claim, Some(lost.to_string()))),
                Step::Allocate(requested) => wishes.push((&account.claim, requested)),
                Step::Bind(address) if address.is_unused() && account.claim.is_new() => {
                    offers.push((account, address));
                }
                Step::Release => releases.push(release::of_claim(self.ledger, account, self.now)),
                step => {
                    steps.push((account, inputs.filter(|_| matches!(step, Step::Keep(_))), step))
                }
            }
        }
        let steps = steps.into_iter().map(|(account, inputs, step)| {
            self.take(account, step).map(move |next| settled.note(inputs, next))
        });
        let (steps, bound, (released, _), allocated) = tokio::join!(
            Effects::each(steps),
            bind::first(self, offers, listed),
            release::run(self, releases),
            self.allocate(recoveries, wishes, findings),
        );
        released.and(allocated).and(steps).and(bound)
    }

    /// All that it takes to keep a claim bound, unless something is going or has to go.
    fn inputs(self, Account { claim, addresses, spares, .. }: &Account) -> Option<Inputs> {
        let is_plain = !claim.is_deleting() && spares.is_empty();
        let address = addresses.first().filter(|it| is_plain && !it.is_deleting())?;
        Some(Inputs::new(
            [claim.object_meta(), address.object_meta()],
            self.ledger.live_pool()?.uid(),
        ))
    }

    /// Tells the provider of every address that is held, and only then asks it for new ones.
    async fn allocate(
        self,
        recoveries: Vec<Wish<'_>>,
        wishes: Vec<Wish<'_>>,
        findings: &mut Findings,
    ) -> Next {
        let mut waiting: Vec<_> = wishes.iter().map(|(claim, _)| *claim).collect();
        let next;
        (next, findings.hold) = switch::run(self, &waiting, !recoveries.is_empty()).await;
        if let Some(Hold::Unavailable(error)) = &findings.hold {
            waiting.extend(recoveries.iter().map(|(claim, _)| *claim));
            return next.and(self.fail_all(waiting, &error.to_string()).await);
        }
        // In a call of their own: the service takes a lost address to be free, so only its claim
        // may ask. And that keeps it, whatever else has it too.
        let recovered = allocate::run(self, recoveries, &Neighbours::default(), findings).await;
        let served = match &findings.hold {
            None if recovered != Next::Again => self.serve_wishes(wishes, findings).await,
            Some(hold @ (Hold::Refused(_) | Hold::Switching(Some(_)))) => {
                let (name, why) = (&self.ledger.key.name, hold.verdict(self.ledger.provider()));
                let cause = format!("IPPool {name} is held: {}", why.message);
                self.refuse_all(waiting, &Verdict::no(step::FAILED, cause)).await
            }
            // The next pass is on its way.
            _ => Next::Idle,
        };
        next.and(recovered).and(served)
    }

    /// Asks for the addresses of claims that never had one.
    async fn serve_wishes(self, wishes: Vec<Wish<'_>>, findings: &mut Findings) -> Next {
        let Some(pool) = self.ledger.live_pool().filter(|_| !wishes.is_empty()) else {
            return Next::Idle;
        };
        let is_external =
            pool.spec.provider.is_some() || self.ipam().is_ok_and(|it| it.0.has_shown_records());
        let neighbours = Neighbours::observe(self.view(), self.ledger, pool, is_external);
        let invalid = vet::unusable(pool, false).map(|fault| Verdict::no(step::FAILED, fault));
        match invalid.as_ref().or(neighbours.obstacle.as_ref()) {
            Some(verdict) => self.refuse_all(wishes.iter().map(|it| it.0).collect(), verdict).await,
            None => allocate::run(self, wishes, &neighbours, findings).await,
        }
    }

    async fn refuse_all(self, claims: Vec<&Claim>, verdict: &Verdict) -> Next {
        let mut plan = Plan::default();
        for claim in claims {
            plan.add(claim.report(None, verdict, self.now));
        }
        self.effects.apply(plan).await
    }

    /// Frees the addresses without a claim whose time has come.
    async fn serve_loose(self) -> (Next, Option<String>) {
        let (mut next, mut plan, mut lapsed) = (Next::Idle, Plan::default(), Vec::new());
        for address in &self.ledger.loose {
            match step::of_loose(self.ledger, address, self.now) {
                Lapse::Keep => {}
                Lapse::After(delay) => next = next.and(Next::After(delay)),
                Lapse::Leave => _ = plan.add(release::unguard(address)),
                Lapse::Withdraw => _ = plan.add(release::remove(address)),
                Lapse::Release => lapsed.push(address),
            }
        }
        let checks = join_all(lapsed.iter().map(|address| self.is_unclaimed(address))).await;
        let mut freed = Vec::new();
        for (address, check) in lapsed.into_iter().zip(checks) {
            match check {
                Ok(true) => freed.push(address),
                Ok(false) => next = next.and(Next::Retry),
                Err(error) => next = next.and(Next::Failed(error.to_string())),
            }
        }
        next = next.and(self.effects.apply(plan).await);
        let (released, cause) = release::run(self, release::of_loose(self.ledger, &freed)).await;
        (next.and(released), cause)
    }

    async fn take(self, account: &Account, step: Step) -> Next {
        let (ledger, claim) = (self.ledger, &account.claim);
        // What to write, and then either the claim's address or why it has none.
        let (plan, standing) = match step {
            Step::Guard => (Plan::of(step::guard(ledger, account, address::new_lease_key)), None),
            Step::Leave => (Plan::of(release::let_leave(claim)), None),
            Step::Refuse(verdict) => (Plan::default(), Some(Err(verdict))),
            Step::Keep(address) => (step::keep(ledger, account, &address), Some(Ok(address))),
            Step::Bind(address) => return bind::again(self, account, &address).await,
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

    async fn fail_all(self, claims: Vec<&Claim>, cause: &str) -> Next {
        Effects::each(claims.into_iter().map(|claim| self.fail(claim, cause.into()))).await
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
