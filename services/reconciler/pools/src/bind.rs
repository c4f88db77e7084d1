//! The last look at an address before a claim is bound to it.
//!
//! A new address is created, then listed on its pool, then checked past the caches, and only then
//! bound. So of two passes that want one address, in any two processes, at least one sees the
//! other. And as the listing is a compare-and-swap on the pool, an edit either comes before it and
//! is seen here, or comes after the address exists and is seen by admission.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use ferrule_api::{ipam::IPPool, names};
use ferrule_ipam::Extent;
use jiff::SignedDuration;

use super::{
    Job, allocate,
    inventory::Inventory,
    ledger::Account,
    nearby,
    neighbours::{Neighbours, Taken},
    release,
    step::{self, FAILED},
    vet::Bounds,
};
use crate::{
    address::{Address, Flavor},
    condition::Verdict,
    engine::{ApiError, Effects, Next, Plan},
    index,
    meta::Meta,
    note,
};

/// How long a new address waits for another pool's to give way, which may be paused.
const PATIENCE: SignedDuration = SignedDuration::from_secs(10);

/// Binds an address that a host may be using, so it is never withdrawn. If its name is in the other
/// flavor too, a person has to choose.
pub async fn again(job: Job<'_>, account: &Account, address: &Address) -> Next {
    let twin = match address.lease_key() {
        Some(_) => read(job, address.flavor().other(), address.name()).await,
        None => Ok(None),
    };
    match twin {
        Ok(None) => commit(job, account, address).await,
        Ok(Some(twin)) => {
            let (text, holder) = (address.text(), twin.holder());
            let verdict =
                Verdict::no(FAILED, format!("the claim's address {text} is also {holder}"));
            job.effects.apply(Plan::of(account.claim.report(None, &verdict, job.now))).await
        }
        Err(error) => job.fail(&account.claim, error.to_string()).await,
    }
}

/// Binds or withdraws new addresses. `listed` is how the write of the pool's inventory has ended.
pub async fn first(job: Job<'_>, offers: Vec<(&Account, Address)>, listed: &Next) -> Next {
    let claims = || offers.iter().map(|(account, _)| &account.claim).collect();
    match listed {
        _ if offers.is_empty() => return Next::Idle,
        Next::Failed(cause) => return job.fail_all(claims(), cause).await,
        Next::Retry => return Next::Retry,
        _ => {}
    }
    if let Err(error) = job.context.writer.catch_up(&job.context.cache.pools, &job.ledger.key).await
    {
        return job.fail_all(claims(), &error.to_string()).await;
    }
    let pool = job.view().subject::<IPPool>();
    let Some(pool) = pool.filter(|it| !it.is_deleting() && job.ledger.live_pool().is_some()) else {
        let mut withdrawals = Plan::default();
        for (_, address) in &offers {
            withdrawals.add(release::remove(address));
        }
        return job.effects.apply(withdrawals).await;
    };
    let check = Check::new(job, &pool);
    let each: Vec<_> = offers.iter().map(|(account, it)| check.settle(account, it)).collect();
    Effects::each(each.into_iter()).await
}

async fn commit(job: Job<'_>, account: &Account, address: &Address) -> Next {
    let report = |failure: Option<&str>| {
        let verdict = failure.map(|cause| Verdict::no(FAILED, cause));
        Plan::of(verdict.and_then(|verdict| account.claim.report(None, &verdict, job.now)))
    };
    job.effects.conclude(step::bind(account, address, job.now), report).await
}

async fn read(job: Job<'_>, flavor: Flavor, name: &str) -> Result<Option<Address>, ApiError> {
    let (writer, key) = (&job.context.writer, job.ledger.key.sibling(name));
    let found = match flavor {
        Flavor::Metal3 => writer.read(&key).await?.map(Address::Metal3),
        Flavor::Capi => writer.read(&key).await?.map(Address::Capi),
    };
    // Only to be woken when it goes: it may be another pool's.
    Ok(found.inspect(|_| drop(Address::get(job.view(), flavor, name))))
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
        let mut others = job.view().find::<IPPool>(index::ALL, "");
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
            neighbours: Neighbours::observe(job.view(), job.ledger, pool, false),
            rivals: others.into_iter().map(rival).collect(),
        }
    }

    async fn settle(&self, account: &Account, address: &Address) -> Next {
        let (job, claim) = (self.job, &account.claim);
        let withdraw = || job.effects.apply(Plan::of(release::remove(address)));
        let Some(ip) = address.ip() else { return withdraw().await };
        // A provider may go outside the ranges, so they count only if they may have changed.
        let is_edited = address.annotation(note::UNUSED) != Some(&generation(self.pool));
        if self.bounds.objection(claim, ip, is_edited).is_some()
            || self.neighbours.server(ip).is_some() && !self.bounds.is_named(claim, ip)
        {
            // Or a provider with records would answer with the same address again.
            let unwanted = vec![allocate::request(claim, None)];
            return match withdraw().await {
                Next::Again if account.spares.is_empty() => {
                    Next::Again.and(release::give_back(job, unwanted).await)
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
            commit(job, account, address).await
        } else if others.iter().all(|other| self.outranks(address, other)) {
            Next::Retry
        } else {
            withdraw().await
        }
    }

    /// The other objects that stand for the address, by any name that one could have.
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

    /// Of two new addresses, that of the first pool by name stays. If both went, both pools would
    /// pick the same one again.
    fn outranks(&self, address: &Address, other: &Taken) -> bool {
        let is_young =
            address.created().is_some_and(|at| self.job.now.duration_since(at) < PATIENCE);
        is_young
            && matches!(other, Taken::Stored(it) if it.is_unused() && it.pool_name() > self.pool.name())
    }
}

/// What a new address notes of the pool that offered it, as the value of [`note::UNUSED`].
pub fn generation(pool: &IPPool) -> String {
    pool.metadata.generation.unwrap_or_default().to_string()
}
