//! Frees the proxies whose claims are gone.

use ferrule_api::{capi::IPAddressClaim, ipam::IPClaim, names::finalizer};
use ferrule_controller::{Controller, Executor, Meta, Plan, Requeue, View};

use super::proxy::Borrower;
use crate::address::{Claim, Flavor};

/// Runs a pass for each proxy. One that was never used is withdrawn. Any other stays until the pool's
/// owner deletes it: its claim may have been removed by force, while a host still has the address.
pub struct Strays;

impl Controller for Strays {
    const NAME: &'static str = "shared_address";

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let proxy = view.subject::<IPClaim>().map(Claim::Metal3);
        let Some(proxy) = proxy.filter(|it| it.is_unused() || it.is_deleting()) else {
            return Requeue::Idle;
        };
        let Some(borrower) = Borrower::of(&proxy) else { return Requeue::Idle };
        let view = view.within(borrower.namespace);
        if borrower.is(Claim::get(view, borrower.flavor(), borrower.name)) {
            return Requeue::Idle;
        }
        // The two kinds are watched apart, so the claim may not have reached the cache.
        let (writer, key) = (executor.management, view.key(borrower.name));
        let fresh = if borrower.flavor() == Flavor::Capi {
            writer.read::<IPAddressClaim>(&key).await.map(|it| it.map(Claim::Capi))
        } else {
            writer.read::<IPClaim>(&key).await.map(|it| it.map(Claim::Metal3))
        };
        match fresh.map(|it| borrower.is(it)) {
            Ok(true) => Requeue::Idle,
            Ok(false) => executor.apply(Plan::of(proxy.release(finalizer::SHARED_ADDRESS))).await,
            Err(error) => Requeue::Failed(error.to_string()),
        }
    }
}
