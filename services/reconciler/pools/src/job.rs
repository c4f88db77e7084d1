//! What the parts of one pool's pass share.

use ferrule_api::{ipam::IPPool, names::reason};
use ferrule_common::{ConditionValue, ServiceError};
use ferrule_controller::{Executor, Plan, Requeue, View};
use jiff::Timestamp;

use crate::{
    address::Claim,
    providers::{Ipam, Providers},
    state::PoolState,
};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub view: View<'a>,
    pub executor: Executor<'a>,
    pub providers: &'a Providers,
    pub state: &'a PoolState,
    pub now: Timestamp,
}

impl<'a> Job<'a> {
    /// The pool's provider.
    pub fn ipam(self) -> Result<Ipam<'a>, ServiceError> {
        self.providers.get(self.state.provider(), self.view.cache)
    }

    /// Whether to retry after a refusal. A provider with its own records may change its answer
    /// without any change to a Kubernetes object, so it has to be polled.
    pub async fn retry_if_external(self, pool: &IPPool) -> Requeue {
        let Ok(ipam) = self.ipam() else { return Requeue::Idle };
        match ipam.keeps_records(&ferrule_wire::ipam::pool(pool)).await {
            Ok(false) => Requeue::Idle,
            Ok(true) | Err(_) => Requeue::Retry,
        }
    }

    /// Reports a failure in the claim's status, and has the pass retried.
    pub async fn fail(self, claim: &Claim, cause: String) -> Requeue {
        let condition = ConditionValue::no(reason::ALLOCATION_FAILED, &cause);
        self.executor.fail(cause, |_| Plan::of(claim.report(None, &condition, self.now))).await
    }

    pub async fn fail_all(self, claims: Vec<&Claim>, cause: &str) -> Requeue {
        Executor::each(claims.into_iter().map(|claim| self.fail(claim, cause.into()))).await
    }
}
