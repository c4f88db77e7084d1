//! A pool that draws on one of another namespace.
//!
//! ```text
//! tenant:  claim -> IPPool (sharedFrom)          IPAddress, a copy
//!            |                                       ^
//! owner:   IPClaim, its proxy -> IPPool (sharedWith) -> IPAddress
//! ```
//!
//! Each of the tenant's claims gets a *proxy*: an ordinary IPClaim beside the shared pool. So that
//! pool stays the one ledger, with its own provider and guards, and a tenant reads only its own
//! namespace. A proxy is named after its claim's lease key, and so never passes to a later claim.

mod proxy;
mod step;
mod strays;

use std::{collections::HashMap, sync::Arc};

use ferrule_api::{
    Time,
    ipam::{IPClaim, IPPool, SharedPool},
    names::{
        self,
        condition_type::{PAUSED, READY},
        phrase, reason,
    },
};
use ferrule_common::{ConditionValue, is_sharing};
use ferrule_controller::{Cache, Executor, Index, Meta, Plan, Requeue, View, Write};
use jiff::Timestamp;

use self::proxy::{Borrower, Proxy};
pub use self::strays::Strays;
use crate::{
    address::{self, Claim},
    state::PoolState,
    summary,
};

/// Proxies by their own name.
pub const PROXY: Index = Index("proxy");
/// Proxies by `<tenant>/<shared pool>`.
const TENANT: Index = Index("tenant");

pub fn register(cache: &mut Cache) {
    cache
        .register::<IPClaim>()
        .index(PROXY, |claim| Borrower::of(claim).map(|_| claim.name()))
        .index_each(TENANT, |claim| {
            Vec::from_iter(
                Borrower::of(claim).map(|it| format!("{}/{}", it.namespace, claim.spec.pool.name)),
            )
        });
}

/// A tenant's pool, and what is held for it beside the shared one.
pub struct Tenant<'a> {
    state: &'a PoolState,
    pool: &'a IPPool,
    source: &'a SharedPool,
    /// The shared pool, if it exists and all three parties agree.
    shared: Option<Arc<IPPool>>,
    /// By the kind and name of the claim that they are for.
    proxies: HashMap<(String, String), Vec<Proxy>>,
    /// How many of them hold an address for a claim that is gone.
    abandoned: usize,
}

/// The namespace that the claim is a proxy for.
pub fn tenant_of(claim: &Claim) -> Option<&str> {
    Borrower::of(claim).map(|it| it.namespace)
}

/// Whether a pool of the namespace `owner` holds an address for this claim.
pub fn is_served_by(view: View<'_>, claim: &Claim, owner: &str) -> bool {
    let (kind, key) = (claim.flavor().claim_kind(), claim.lease_key().unwrap_or_default());
    let proxy = names::shared_claim(claim.namespace(), kind, claim.name(), key);
    view.within(owner).get::<IPClaim>(&proxy).is_some()
}

impl<'a> Tenant<'a> {
    pub fn observe(
        view: View<'_>,
        state: &'a PoolState,
        pool: &'a IPPool,
        source: &'a SharedPool,
    ) -> Self {
        let (tenant, view) = (pool.namespace(), view.within(&source.namespace));
        let shared = is_sharing(view.cache).then(|| view.get::<IPPool>(&source.name)).flatten();
        let (mut proxies, mut abandoned) = (HashMap::<_, Vec<_>>::new(), 0);
        for claim in view.find::<IPClaim>(TENANT, &format!("{tenant}/{}", source.name)) {
            if let Some(borrower @ Borrower { kind, name, key, .. }) = Borrower::of(&*claim) {
                let is_gone =
                    !borrower.is(Claim::get(view.within(tenant), borrower.flavor(), name));
                let (id, key) = ((kind.to_owned(), name.to_owned()), key.to_owned());
                let claim = Claim::Metal3(claim);
                abandoned += usize::from(is_gone && !claim.is_unused());
                proxies.entry(id).or_default().push(Proxy {
                    key,
                    address: claim.address(view),
                    claim,
                });
            }
        }
        let shared = shared.filter(|it| it.spec.is_shared_with(tenant));
        Self { state, pool, source, shared, proxies, abandoned }
    }

    /// The proxies that were made for a claim of this kind and name, whichever its lease key.
    fn proxies_named(&self, claim: &Claim) -> &[Proxy] {
        let id = (claim.flavor().claim_kind().to_owned(), claim.name().to_owned());
        self.proxies.get(&id).map_or(&[], Vec::as_slice)
    }

    fn proxy_of(&self, claim: &Claim) -> Option<&Proxy> {
        self.proxies_named(claim).iter().find(|it| Some(&*it.key) == claim.lease_key())
    }

    /// Whether any of the pool's claims has a proxy.
    pub fn holds_any(&self) -> bool {
        self.state.claims.iter().any(|it| self.proxy_of(&it.claim).is_some())
    }

    fn not_shared(&self) -> String {
        phrase::pool_not_shared(&self.source.namespace, &self.source.name, self.pool.namespace())
    }

    /// Advances every claim by one step, and deletes the copies that no claim holds.
    pub async fn serve(&self, executor: Executor<'_>, now: Timestamp) -> Requeue {
        let served: Vec<_> = self.state.claims.iter().filter(|it| it.is_served).collect();
        let steps = served.into_iter().map(|claim_state| {
            let (plan, standing) = step::decide(self, claim_state, address::new_lease_key);
            executor.apply_and_report(plan, move |failure| {
                let failed =
                    failure.map(|it| (None, ConditionValue::no(reason::ALLOCATION_FAILED, it)));
                let report = failed.or(standing).and_then(|(address, condition)| {
                    claim_state.claim.report(address.as_ref(), &condition, now)
                });
                Plan::of(report)
            })
        });
        let steps: Vec<_> = steps.collect();
        let next = Executor::each(steps.into_iter()).await;
        next.and(executor.apply(step::delete_stray_copies(self.state)).await)
    }

    /// The pool's status. It counts this namespace's addresses alone.
    pub fn summary(&self, now: Timestamp) -> Option<Write> {
        let ready = match (self.state.serving_pool(), &self.shared) {
            _ if self.pool.is_deleting() => {
                ConditionValue::no(reason::DELETING, "waiting for its claims to be released")
            }
            (Err(why), _) => ConditionValue::no(reason::WAITING_FOR_CLUSTER, why),
            (Ok(_), None) => ConditionValue::no(reason::INVALID_CONFIGURATION, self.not_shared()),
            (Ok(_), Some(_)) => ConditionValue::yes(reason::READY),
        };
        let indexes = summary::indexes(self.state);
        Write::status("update the status", self.pool, |pool| {
            let status = pool.status.get_or_insert_default();
            if status.indexes != indexes {
                (status.indexes, status.last_updated) = (indexes, Some(Time(now)));
            }
            status.used = Some(self.state.addresses().count().to_string());
            ready.set(READY, &mut status.conditions, &pool.metadata, now);
            let paused = ConditionValue::paused(self.state.is_paused);
            paused.set(PAUSED, &mut status.conditions, &pool.metadata, now);
        })
    }
}
