//! Frees the IPAddresses that no claim holds, once they are deleted or their reuse delay ends.

use ferrule_controller::{ApiError, Meta, Plan, Requeue};
use futures::future::join_all;

use crate::{
    address::{Address, Claim, Flavor},
    job::Job,
    release, state,
    step::{self, UnclaimedStep},
};

impl Job<'_> {
    /// Frees the unclaimed addresses that are due. Also returns why a release failed, if one did.
    pub async fn serve_unclaimed(self) -> (Requeue, Option<String>) {
        let (mut next, mut plan, mut due) = (Requeue::Idle, Plan::default(), Vec::new());
        for address in &self.state.unclaimed {
            match step::of_unclaimed(self.state, address, self.now) {
                UnclaimedStep::Keep => {}
                UnclaimedStep::After(delay) => next = next.and(Requeue::After(delay)),
                UnclaimedStep::Leave => _ = plan.add(release::unguard(address)),
                UnclaimedStep::Withdraw => _ = plan.add(release::remove(address)),
                UnclaimedStep::Release => due.push(address),
            }
        }
        let checks = join_all(due.iter().map(|address| self.is_unclaimed(address))).await;
        let mut freed = Vec::new();
        for (address, check) in due.into_iter().zip(checks) {
            match check {
                Ok(true) => freed.push(address),
                Ok(false) => next = next.and(Requeue::Retry),
                Err(error) => next = next.and(Requeue::Failed(error.to_string())),
            }
        }
        next = next.and(self.executor.apply(plan).await);
        let (released, cause) = release::run(self, release::of_unclaimed(self.state, &freed)).await;
        (next.and(released), cause)
    }

    /// The cache may lag, so ask the API server whether a claim holds this deleted IPAddress after
    /// all.
    async fn is_unclaimed(self, address: &Address) -> Result<bool, ApiError> {
        if address.is_released() {
            return Ok(true);
        }
        let (writer, key) = (self.executor.management, address.key().sibling(address.claim_name()));
        let claim = match address.flavor() {
            Flavor::Metal3 => writer.read(&key).await?.map(Claim::Metal3),
            Flavor::Capi => writer.read(&key).await?.map(Claim::Capi),
        };
        Ok(!claim.is_some_and(|claim| state::holds(&claim, address)))
    }
}
