//! Advances each of a pool's claims by one step.

use ferrule_api::names::reason;
use ferrule_common::{ConditionValue, lifecycle::is_newly_deleted};
use ferrule_controller::{Executor, Inputs, Meta, Plan, Requeue};
use futures::FutureExt;

use crate::{
    address::{self, Claim},
    allocate::{self, PendingClaim},
    bind,
    findings::{Findings, Hold},
    job::Job,
    neighbours::Neighbours,
    release, shared,
    state::ClaimState,
    step::{self, Step},
    switch,
    validate::bounds,
};

impl Job<'_> {
    /// Advances every claim by one step. One claim's failure does not affect the others.
    pub async fn serve_claims(self, listed: &Requeue, findings: &mut Findings) -> Requeue {
        let (mut recoveries, mut pending) = (Vec::new(), Vec::new());
        let (mut offers, mut releases, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        let unchanged = &self.executor.pass.unchanged;
        for claim_state in self.state.claims.iter().filter(|claim_state| claim_state.is_served) {
            let inputs = self.inputs(claim_state);
            if unchanged.has(inputs) {
                continue;
            }
            match step::of_claim(self.state, claim_state) {
                Step::Recover(lost) => {
                    recoveries.push((&claim_state.claim, Some(lost.to_string())))
                }
                Step::Allocate(requested) => pending.push((&claim_state.claim, requested)),
                Step::Bind(address) if address.is_unused() && claim_state.claim.is_new() => {
                    offers.push((claim_state, address));
                }
                Step::Release => {
                    releases.push(release::of_claim(self.state, claim_state, self.now))
                }
                step => steps.push((
                    claim_state,
                    inputs.filter(|_| matches!(step, Step::Keep(_))),
                    step,
                )),
            }
        }
        let steps = steps.into_iter().map(|(claim_state, inputs, step)| {
            self.take(claim_state, step).map(move |next| unchanged.record(inputs, next))
        });
        let (steps, bound, (released, _), allocated) = tokio::join!(
            Executor::each(steps),
            bind::first(self, offers, listed),
            release::run(self, releases),
            self.allocate(recoveries, pending, findings),
        );
        released.and(allocated).and(steps).and(bound)
    }

    /// The inputs that decide a bound claim's step, so that it can be skipped while they are
    /// unchanged. `None` if something is being deleted or has to be.
    fn inputs(self, ClaimState { claim, addresses, extras, .. }: &ClaimState) -> Option<Inputs> {
        let is_plain = !claim.is_deleting() && extras.is_empty();
        let address = addresses.first().filter(|it| is_plain && !it.is_deleting())?;
        Some(Inputs::new(
            [claim.object_meta(), address.object_meta()],
            self.state.live_pool()?.uid(),
        ))
    }

    /// Registers every held address with the provider, and only then asks it for new ones.
    async fn allocate(
        self,
        recoveries: Vec<PendingClaim<'_>>,
        pending: Vec<PendingClaim<'_>>,
        findings: &mut Findings,
    ) -> Requeue {
        let mut waiting: Vec<_> = pending.iter().map(|(claim, _)| *claim).collect();
        let next;
        (next, findings.hold) = switch::run(self, &waiting, !recoveries.is_empty()).await;
        if let Some(Hold::Unavailable(error)) = &findings.hold {
            waiting.extend(recoveries.iter().map(|(claim, _)| *claim));
            return next.and(self.fail_all(waiting, &error.to_string()).await);
        }
        // Recover lost addresses in a separate call: the provider is told that they are free, so
        // only their own claims may ask. Neighbours are ignored, as a claim keeps its address even
        // if something else has it too.
        let recovered = allocate::run(self, recoveries, &Neighbours::default(), findings).await;
        let served = match &findings.hold {
            None if recovered != Requeue::Again => self.serve_new(pending, findings).await,
            Some(hold @ (Hold::Refused(_) | Hold::Switching(Some(_)))) => {
                let (name, why) = (&self.state.key.name, hold.condition(self.state.provider()));
                let cause = format!("IPPool {name} is held: {}", why.message);
                self.refuse_all(waiting, &ConditionValue::no(reason::ALLOCATION_FAILED, cause))
                    .await
            }
            // Another pass is about to run.
            _ => Requeue::Idle,
        };
        next.and(recovered).and(served)
    }

    /// Asks for the addresses of claims that never had one.
    async fn serve_new(self, pending: Vec<PendingClaim<'_>>, findings: &mut Findings) -> Requeue {
        let Some(pool) = self.state.live_pool().filter(|_| !pending.is_empty()) else {
            return Requeue::Idle;
        };
        let is_external = pool.spec.provider.is_some()
            || self.ipam().is_ok_and(|it| it.provider.has_shown_records());
        let neighbours = Neighbours::observe(self.view, self.state, pool, is_external);
        let invalid = bounds::unusable(pool, false)
            .map(|fault| ConditionValue::no(reason::ALLOCATION_FAILED, fault));
        if let Some(condition) = invalid.as_ref().or(neighbours.obstacle.as_ref()) {
            return self.refuse_all(pending.iter().map(|it| it.0).collect(), condition).await;
        }
        let (mut allowed, mut denials) = (Vec::new(), Plan::default());
        for (claim, requested) in pending {
            let asked = shared::tenant_of(claim).zip(requested.as_deref());
            match asked.and_then(|(tenant, address)| neighbours.denies(tenant, address)) {
                Some(why) => {
                    let denial = ConditionValue::no(reason::ALLOCATION_FAILED, why);
                    denials.add(claim.report(None, &denial, self.now));
                }
                None => allowed.push((claim, requested)),
            }
        }
        let denied = self.executor.apply(denials).await;
        denied.and(allocate::run(self, allowed, &neighbours, findings).await)
    }

    async fn refuse_all(self, claims: Vec<&Claim>, condition: &ConditionValue) -> Requeue {
        let mut plan = Plan::default();
        for claim in claims {
            plan.add(claim.report(None, condition, self.now));
        }
        self.executor.apply(plan).await
    }

    async fn take(self, claim_state: &ClaimState, step: Step) -> Requeue {
        let (state, claim) = (self.state, &claim_state.claim);
        // What to write, and then either the claim's address or why it has none.
        let (plan, standing) = match step {
            Step::Guard => {
                (Plan::of(step::guard(state, claim_state, address::new_lease_key)), None)
            }
            Step::Leave => (Plan::of(release::let_leave(claim)), None),
            Step::Refuse(condition) => (Plan::default(), Some(Err(condition))),
            Step::Keep(address) => (step::keep(state, claim_state, &address), Some(Ok(address))),
            Step::Bind(address) => return bind::again(self, claim_state, &address).await,
            Step::Allocate(_) | Step::Recover(_) | Step::Release => return Requeue::Idle,
        };
        // A claim's user lets go of it a moment after deleting it.
        let wait = (is_newly_deleted(claim, self.now) && standing.is_some()).then(|| claim.uid());
        let report = |failure: Option<&str>| {
            Plan::of(match (standing, failure) {
                (Some(Ok(address)), _) => {
                    claim.report(Some(&address), &ConditionValue::yes(reason::READY), self.now)
                }
                (Some(Err(condition)), _) => claim.report(None, &condition, self.now),
                (None, Some(cause)) => claim.report(
                    None,
                    &ConditionValue::no(reason::ALLOCATION_FAILED, cause),
                    self.now,
                ),
                (None, None) => None,
            })
            .reporting(wait)
        };
        self.executor.apply_and_report(plan, report).await
    }
}
