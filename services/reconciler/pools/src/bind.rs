//! The final check of an address before a claim is bound to it.
//!
//! Two pools, or two processes, may pick the same address. So a new IPAddress is created, then
//! added to its pool's inventory, then checked against the API server, and only then bound: of two
//! passes that want one address, at least one sees the other. The inventory write is a
//! compare-and-swap on the pool, so an edit of the pool either comes first and is seen here, or
//! comes after the IPAddress exists and is checked by the admission webhook.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use ferrule_api::{
    ipam::IPPool,
    names::{self, annotation, reason},
};
use ferrule_common::ConditionValue;
use ferrule_controller::{ApiError, Executor, Meta, Plan, Requeue};
use ferrule_ipam::Extent;
use jiff::SignedDuration;

use crate::{
    address::{Address, Flavor},
    index,
    inventory::Inventory,
    job::Job,
    lease, nearby,
    neighbours::{Neighbours, Taken},
    release,
    state::ClaimState,
    step,
    validate::bounds::Bounds,
};

/// How long a new IPAddress waits for another pool to withdraw its duplicate. The wait is limited
/// because that pool may be paused.
const PATIENCE: SignedDuration = SignedDuration::from_secs(10);

/// Binds an address that a host may already be using, and so is never withdrawn. If the other API
/// group has an IPAddress of the same name, a person has to choose between them.
pub async fn again(job: Job<'_>, claim_state: &ClaimState, address: &Address) -> Requeue {
    let twin = match address.lease_key() {
        Some(_) => read(job, address.flavor().other(), address.name()).await,
        None => Ok(None),
    };
    match twin {
        Ok(None) => commit(job, claim_state, address).await,
        Ok(Some(twin)) => {
            let (text, holder) = (address.text(), twin.holder());
            let condition = ConditionValue::no(
                reason::ALLOCATION_FAILED,
                format!("the claim's address {text} is also {holder}"),
            );
            job.executor.apply(Plan::of(claim_state.claim.report(None, &condition, job.now))).await
        }
        Err(error) => job.fail(&claim_state.claim, error.to_string()).await,
    }
}

/// Binds or withdraws new addresses. `listed` is the result of writing the pool's inventory.
pub async fn first(job: Job<'_>, offers: Vec<(&ClaimState, Address)>, listed: &Requeue) -> Requeue {
    let claims = || offers.iter().map(|(claim_state, _)| &claim_state.claim).collect();
    match listed {
        _ if offers.is_empty() => return Requeue::Idle,
        Requeue::Failed(cause) => return job.fail_all(claims(), cause).await,
        Requeue::Retry => return Requeue::Retry,
        _ => {}
    }
    if let Err(error) =
        job.executor.management.catch_up(job.view.cache.store::<IPPool>(), &job.state.key).await
    {
        return job.fail_all(claims(), &error.to_string()).await;
    }
    let pool = job.view.subject::<IPPool>();
    let Some(pool) = pool.filter(|it| !it.is_deleting() && job.state.live_pool().is_some()) else {
        let mut withdrawals = Plan::default();
        for (_, address) in &offers {
            withdrawals.add(release::remove(address));
        }
        return job.executor.apply(withdrawals).await;
    };
    let check = Check::new(job, &pool);
    let each: Vec<_> =
        offers.iter().map(|(claim_state, it)| check.settle(claim_state, it)).collect();
    Executor::each(each.into_iter()).await
}

async fn commit(job: Job<'_>, claim_state: &ClaimState, address: &Address) -> Requeue {
    let report = |failure: Option<&str>| {
        let condition = failure.map(|cause| ConditionValue::no(reason::ALLOCATION_FAILED, cause));
        Plan::of(
            condition.and_then(|condition| claim_state.claim.report(None, &condition, job.now)),
        )
    };
    job.executor.apply_and_report(step::bind(claim_state, address, job.now), report).await
}

async fn read(job: Job<'_>, flavor: Flavor, name: &str) -> Result<Option<Address>, ApiError> {
    let (writer, key) = (job.executor.management, job.state.key.sibling(name));
    let found = match flavor {
        Flavor::Metal3 => writer.read(&key).await?.map(Address::Metal3),
        Flavor::Capi => writer.read(&key).await?.map(Address::Capi),
    };
    // Read it from the cache too, only to be woken when it is deleted: it may be another pool's.
    Ok(found.inspect(|_| drop(Address::get(job.view, flavor, name))))
}

/// Another pool on the network, and what it may hold.
struct Rival {
    pool: Arc<IPPool>,
    inventory: Option<Inventory>,
    extent: Extent,
}

impl Rival {
    fn may_hold(&self, ip: IpAddr) -> bool {
        match &self.inventory {
            Some(listed) if listed.count.is_none() => listed.addresses.contains_key(&ip),
            _ => {
                self.extent.contains(ip)
                    || self.pool.spec.provider.is_some()
                    || self.extent.size() == 0
            }
        }
    }
}

struct Check<'a> {
    job: Job<'a>,
    pool: &'a IPPool,
    bounds: Bounds,
    neighbours: Neighbours,
    rivals: Vec<Rival>,
}

impl<'a> Check<'a> {
    fn new(job: Job<'a>, pool: &'a IPPool) -> Self {
        let mut others = job.view.find::<IPPool>(index::ALL, "");
        others.retain(|it| it.name() != pool.name() && it.spec.shares_network_with(&pool.spec));
        let rival = |pool: Arc<IPPool>| Rival {
            inventory: Inventory::held(&pool),
            extent: nearby::extent(&pool),
            pool,
        };
        Self {
            job,
            pool,
            bounds: Bounds::of(pool),
            neighbours: Neighbours::observe(job.view, job.state, pool, false),
            rivals: others.into_iter().map(rival).collect(),
        }
    }

    async fn settle(&self, claim_state: &ClaimState, address: &Address) -> Requeue {
        let (job, claim) = (self.job, &claim_state.claim);
        let withdraw = || job.executor.apply(Plan::of(release::remove(address)));
        let Some(ip) = address.ip() else { return withdraw().await };
        // A provider may allocate outside the ranges, so check them only if the pool has been
        // edited.
        let is_edited =
            address.annotation(annotation::UNUSED) != Some(&lease::generation(self.pool));
        if self.bounds.objection(claim, ip, is_edited).is_some()
            || self.neighbours.server(ip).is_some() && !self.bounds.is_named(claim, ip)
        {
            // End the lease too, or a provider with records would return the same address again.
            let unwanted = vec![lease::request(claim, None)];
            return match withdraw().await {
                Requeue::Again if claim_state.extras.is_empty() => {
                    Requeue::Again.and(release::give_back(job, unwanted).await)
                }
                next => next,
            };
        }
        let twins = match self.twins(address, ip).await {
            Ok(twins) => twins.into_iter().map(Taken::Stored).collect::<Vec<_>>(),
            Err(error) => return job.fail(claim, error.to_string()).await,
        };
        let others: Vec<_> = self.neighbours.taken(ip).iter().chain(&twins).collect();
        if others.is_empty() {
            commit(job, claim_state, address).await
        } else if others.iter().all(|other| self.outranks(address, other)) {
            Requeue::Retry
        } else {
            withdraw().await
        }
    }

    /// Other IPAddresses for the same IP, read from the API server under every name they could
    /// have.
    async fn twins(&self, address: &Address, ip: IpAddr) -> Result<Vec<Address>, ApiError> {
        let mut names = BTreeSet::from([(address.flavor().other(), address.name().to_owned())]);
        for rival in self.rivals.iter().filter(|rival| rival.may_hold(ip)) {
            let name = names::ip_address(&rival.pool.spec.name_prefix, ip);
            names.extend([(Flavor::Metal3, name.clone()), (Flavor::Capi, name)]);
        }
        names.remove(&(address.flavor(), address.name().to_owned()));
        let mut twins = Vec::new();
        for (flavor, name) in names {
            twins.extend(read(self.job, flavor, &name).await?);
        }
        Ok(twins)
    }

    /// Breaks a tie between two new IPAddresses: the pool whose name sorts first keeps its own. If
    /// both were withdrawn, both pools would pick the same address again.
    fn outranks(&self, address: &Address, other: &Taken) -> bool {
        let is_young =
            address.created().is_some_and(|at| self.job.now.duration_since(at) < PATIENCE);
        is_young
            && matches!(other, Taken::Stored(it) if it.is_unused() && it.pool_name() > self.pool.name())
    }
}
