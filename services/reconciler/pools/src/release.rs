//! Releases addresses, in order: the providers' leases, the IPAddresses, the claim's finalizer.
//!
//! This does not look at hosts. The claim's user keeps a finalizer on it until its host has stopped.

use std::collections::{BTreeMap, HashMap};

use ferrule_api::{
    ipam::IPPool,
    names::{annotation, finalizer, phrase, reason},
};
use ferrule_common::ConditionValue;
use ferrule_controller::{Edit, Meta, Plan, Requeue, Write};
use ferrule_proto::ipam::v1::{LeaseRelease, LeaseRequest, ReleaseRequest};
use ferrule_wire::ipam as wire;
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};

use crate::{
    address::{Address, Claim},
    job::Job,
    lease,
    providers_asked::ProvidersAsked,
    servers::Servers,
    state::{ClaimState, PoolState},
    validate,
};

pub struct Release<'a> {
    /// The claim on which to report a failure.
    claim: Option<&'a Claim>,
    /// The leases to end before `writes` are made, by provider and key. CAPM3's addresses have
    /// none, as no provider ever knew them.
    pub leases: BTreeMap<(String, String), LeaseRelease>,
    pub writes: Vec<Write>,
    /// Why a lease may still be held.
    refusal: Option<String>,
}

impl<'a> Release<'a> {
    fn new(claim: Option<&'a Claim>) -> Self {
        Self { claim, leases: BTreeMap::new(), writes: Vec::new(), refusal: None }
    }

    fn end_address(&mut self, state: &PoolState, address: &Address) {
        let servers = Servers::of(state, address);
        let asked =
            servers.providers(state).fold(ProvidersAsked::of(address), |all, it| all.with(&it));
        self.end(address, asked, address.claim_name(), address.text());
        self.refusal = self.refusal.take().or_else(|| servers.obstacle(state));
    }

    /// Ends the lease under an object's key, with every provider that may have it.
    fn end(&mut self, object: &impl Meta, asked: ProvidersAsked, claim_name: &str, address: &str) {
        let key = object.annotation(annotation::LEASE).unwrap_or_default();
        let (machine_name, _) = self.claim.map_or_else(|| lease::user(object), lease::user);
        for provider in asked.names() {
            self.leases.entry((provider, key.into())).or_insert_with(|| LeaseRelease {
                lease_key: key.into(),
                claim_name: claim_name.into(),
                address: address.into(),
                machine_name: machine_name.clone(),
            });
        }
    }
}

pub fn of_claim<'a>(state: &PoolState, claim_state: &'a ClaimState, now: Timestamp) -> Release<'a> {
    let claim = &claim_state.claim;
    let (mut release, mut freed) = (Release::new(Some(claim)), Vec::new());
    for address in &claim_state.addresses {
        let rest = state.live_pool().and_then(|pool| reusable_after(pool, claim, address, now));
        // If a server with a lease is out of reach, keep the IPAddress after its claim has gone.
        match rest.or_else(|| Servers::of(state, address).obstacle(state).map(|_| now)) {
            None => {
                release.writes.extend(remove(address));
                release.end_address(state, address);
                freed.push(address);
            }
            Some(time) => {
                release.writes.extend(address.patch("hold the address back from reuse", |meta| {
                    meta.set_annotation(annotation::REUSABLE_AFTER, &format!("{time:.3}"));
                    meta.remove_owner(claim.uid());
                    // The IPAddress keeps the lease, so it must later be released and not just
                    // withdrawn.
                    meta.remove_annotation(annotation::UNUSED);
                }));
            }
        }
    }
    release.writes.extend(unguard_claim(claim));
    if !release.writes.is_empty() && !state.is_key_elsewhere(claim_state) {
        release.end(claim, ProvidersAsked::of(claim), claim.name(), "");
    }
    // A lease lasts while any IPAddress has its key, such as one in its reuse delay.
    release.leases.retain(|(_, key), _| {
        freed.iter().filter(|it| it.lease_key() == Some(key)).count() == state.carriers(key)
    });
    release
}

/// Frees IPAddresses that no claim holds. A lease does not end while another IPAddress has its key.
pub fn of_unclaimed(state: &PoolState, addresses: &[&Address]) -> Vec<Release<'static>> {
    let mut freed = HashMap::<_, usize>::new();
    for key in addresses.iter().filter_map(|address| address.lease_key()) {
        *freed.entry(key).or_default() += 1;
    }
    let release = |&address: &&Address| {
        let mut release = Release { writes: remove(address).collect(), ..Release::new(None) };
        if address.lease_key().is_some_and(|key| freed.get(key) == Some(&state.carriers(key))) {
            release.end_address(state, address);
        }
        release
    };
    addresses.iter().map(release).collect()
}

/// The end of the reuse delay, if there is one. An address preallocated to a host's name needs no
/// delay: it goes back to the same host, so ARP caches on the network stay correct.
fn reusable_after(
    pool: &IPPool,
    claim: &Claim,
    address: &Address,
    now: Timestamp,
) -> Option<Timestamp> {
    let delay = pool.spec.reuse_delay_seconds;
    let preallocated = pool.spec.pre_allocations.get(claim.name()).and_then(|it| wire::address(it));
    let stays_with_host = claim.is_host_named() && preallocated == address.ip();
    if delay <= 0 || address.is_deleting() || stays_with_host {
        return None;
    }
    now.checked_add(SignedDuration::from_secs(delay.into())).ok()
}

pub fn remove(address: &Address) -> impl Iterator<Item = Write> + use<> {
    unguard(address).into_iter().chain(address.delete("delete the address"))
}

pub fn unguard(address: &Address) -> Option<Write> {
    address.patch("let go of the address", |meta| meta.remove_finalizer(address.pool_finalizer()))
}

/// Removes the pool's finalizer for a move or uninstall, and also that of the claim's Metal3Data or
/// Metal3Cluster, which may have gone already and so cannot remove its own.
pub fn let_leave(claim: &Claim) -> Option<Write> {
    claim.patch("remove the finalizers", |meta| {
        for name in [claim.pool_finalizer(), finalizer::DATA, finalizer::CLUSTER] {
            meta.remove_finalizer(name);
        }
    })
}

pub fn unguard_claim(claim: &Claim) -> Option<Write> {
    claim.patch("remove the finalizer", |meta| meta.remove_finalizer(claim.pool_finalizer()))
}

/// Ends each release's leases, then makes its writes. Also returns why an unclaimed IPAddress could
/// not be released, as it has no status in which to say so.
pub async fn run(job: Job<'_>, mut releases: Vec<Release<'_>>) -> (Requeue, Option<String>) {
    // The pool's current provider goes last, so that it keeps the lease if another release fails
    // and the IPAddress stays.
    let own = job.state.provider();
    end_leases(job, &mut releases, |provider| provider != own).await;
    end_leases(job, &mut releases, |provider| provider == own).await;
    let unheard = releases.iter().filter(|it| it.claim.is_none()).find_map(|it| it.refusal.clone());

    let passes = releases.into_iter().map(|Release { claim, writes, refusal, .. }| {
        let report = move |failure: Option<&str>| {
            let condition = failure.map(|cause| ConditionValue::no(reason::RELEASE_FAILED, cause));
            Plan::of(
                claim
                    .zip(condition)
                    .and_then(|(claim, condition)| claim.report(None, &condition, job.now)),
            )
        };
        async move {
            match refusal {
                None => job.executor.apply_and_report(Plan::of(writes), report).await,
                Some(cause) => {
                    job.executor.fail(format!("cannot release the address: {cause}"), report).await
                }
            }
        }
    });
    let passes: Vec<_> = passes.collect();
    (join_all(passes).await.into_iter().fold(Requeue::Idle, Requeue::and), unheard)
}

/// Ends the leases at the `chosen` providers, skipping releases that have already failed.
async fn end_leases(job: Job<'_>, releases: &mut [Release<'_>], chosen: impl Fn(&str) -> bool) {
    let mut calls = BTreeMap::<String, (Vec<usize>, Vec<LeaseRelease>)>::new();
    for (index, release) in releases.iter().enumerate().filter(|(_, it)| it.refusal.is_none()) {
        for ((provider, _), lease) in release.leases.iter().filter(|((name, _), _)| chosen(name)) {
            let (indexes, leases) = calls.entry(provider.clone()).or_default();
            indexes.push(index);
            leases.push(lease.clone());
        }
    }
    let calls: Vec<_> = (calls.into_iter())
        .map(|(provider, (indexes, leases))| async move {
            indexes.into_iter().zip(call(job, &provider, &leases).await)
        })
        .collect();
    for (index, refusal) in join_all(calls).await.into_iter().flatten() {
        releases[index].refusal = releases[index].refusal.take().or(refusal);
    }
}

/// Ends leases that the pool's provider granted but that cannot be used, so that the next request
/// with the same key can get another address.
pub async fn give_back(job: Job<'_>, requests: Vec<LeaseRequest>) -> Requeue {
    let release = |LeaseRequest { lease_key, claim_name, machine_name, .. }| LeaseRelease {
        lease_key,
        claim_name,
        machine_name,
        address: String::new(),
    };
    let leases: Vec<_> = requests.into_iter().map(release).collect();
    let refusals = call(job, job.state.provider(), &leases).await;
    refusals.into_iter().flatten().next().map_or(Requeue::Idle, Requeue::Failed)
}

/// Asks one provider to end the leases. Returns, for each, why it may not have ended.
async fn call(job: Job<'_>, provider: &str, leases: &[LeaseRelease]) -> Vec<Option<String>> {
    let (state, key) = (job.state, &job.state.key);
    let own = state.pool.as_deref().filter(|_| provider == state.provider());
    let is_former = state.pool.is_some() && own.is_none();
    let ipam = match job.providers.get(provider, job.view.cache) {
        Ok(ipam) => ipam,
        // The pool no longer uses this provider and it is not registered, so it is gone for good.
        Err(_) if is_former => return vec![None; leases.len()],
        Err(error) => return vec![Some(error.to_string()); leases.len()],
    };
    let bare = || ferrule_wire::ipam::bare_pool(&key.namespace, &key.name);
    let mut refusals = Vec::new();
    for batch in leases.chunks(ipam.provider.batch()) {
        let pool = Some(own.map_or_else(bare, ferrule_wire::ipam::pool));
        match ipam.release(ReleaseRequest { pool, releases: batch.to_vec() }).await {
            Ok(results) => refusals.extend(results.into_iter().map(|result| {
                let cause = validate::cause(&result.failure?);
                Some(format!("{} refused: {cause}", phrase::service(&ipam.provider.title())))
            })),
            Err(error) => {
                refusals.resize(leases.len(), Some(error.to_string()));
                break;
            }
        }
    }
    refusals
}
