//! Ends leases: first with the providers, then in the ledger, and last on the claim.

use std::collections::{BTreeMap, HashMap};

use ferrule_api::{
    ipam::IPPool,
    names::{annotation, finalizer},
};
use ferrule_proto::ipam::v1::{LeaseRelease, LeaseRequest, ReleaseRequest};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};

use super::{
    Job, allocate, judge,
    ledger::{Account, Ledger},
    servers::Servers,
};
use crate::{
    address::{self, Address, Claim},
    condition::Verdict,
    engine::{Next, Plan, Write},
    meta::{Edit, Meta},
    note,
    trail::Trail,
};

pub const FAILED: &str = "ReleaseFailed";

pub struct Release<'a> {
    /// The claim to tell of a failure.
    claim: Option<&'a Claim>,
    /// What has to be confirmed first, by provider and key. CAPM3's leases were never known to one.
    pub leases: BTreeMap<(String, String), LeaseRelease>,
    pub writes: Vec<Write>,
    /// Why a lease may still be held.
    refusal: Option<String>,
}

impl<'a> Release<'a> {
    fn new(claim: Option<&'a Claim>) -> Self {
        Self { claim, leases: BTreeMap::new(), writes: Vec::new(), refusal: None }
    }

    fn end_address(&mut self, ledger: &Ledger, address: &Address) {
        let servers = Servers::of(ledger, address);
        let trail = servers.providers(ledger).fold(Trail::of(address), |all, it| all.with(&it));
        self.end(address, trail, address.claim_name(), address.text());
        self.refusal = self.refusal.take().or_else(|| servers.obstacle(ledger));
    }

    /// Ends the lease under an object's key, with every provider that may have it.
    fn end(&mut self, object: &impl Meta, trail: Trail, claim_name: &str, address: &str) {
        let key = object.annotation(annotation::LEASE).unwrap_or_default();
        let (machine_name, _) = self.claim.map_or_else(|| allocate::user(object), allocate::user);
        for provider in trail.names() {
            self.leases.entry((provider, key.into())).or_insert_with(|| LeaseRelease {
                lease_key: key.into(),
                claim_name: claim_name.into(),
                address: address.into(),
                machine_name: machine_name.clone(),
            });
        }
    }
}

pub fn of_claim<'a>(ledger: &Ledger, account: &'a Account, now: Timestamp) -> Release<'a> {
    let claim = &account.claim;
    let (mut release, mut freed) = (Release::new(Some(claim)), Vec::new());
    for address in &account.addresses {
        let rest = ledger.live_pool().and_then(|pool| reusable_after(pool, claim, address, now));
        // The address outlasts its claim for as long as a server cannot be told.
        match rest.or_else(|| Servers::of(ledger, address).obstacle(ledger).map(|_| now)) {
            None => {
                release.writes.extend(remove(address));
                release.end_address(ledger, address);
                freed.push(address);
            }
            Some(time) => {
                release.writes.extend(address.patch("hold the address back from reuse", |meta| {
                    meta.set_annotation(annotation::REUSABLE_AFTER, &format!("{time:.3}"));
                    meta.remove_owner(claim.uid());
                    // It keeps the lease, so it must be released in its turn, and not withdrawn.
                    meta.remove_annotation(note::UNUSED);
                }));
            }
        }
    }
    release.writes.extend(unguard_claim(claim));
    if !release.writes.is_empty() && !ledger.is_key_elsewhere(account) {
        release.end(claim, Trail::of(claim), claim.name(), "");
    }
    // A lease lasts for as long as some address has its key, such as one that is held back.
    release.leases.retain(|(_, key), _| {
        freed.iter().filter(|it| it.lease_key() == Some(key)).count() == ledger.carriers(key)
    });
    release
}

/// Frees addresses that no claim holds. One with a copy of another's key ends no lease.
pub fn of_loose(ledger: &Ledger, addresses: &[&Address]) -> Vec<Release<'static>> {
    let mut freed = HashMap::<_, usize>::new();
    for key in addresses.iter().filter_map(|address| address.lease_key()) {
        *freed.entry(key).or_default() += 1;
    }
    let release = |&address: &&Address| {
        let mut release = Release { writes: remove(address).collect(), ..Release::new(None) };
        if address.lease_key().is_some_and(|key| freed.get(key) == Some(&ledger.carriers(key))) {
            release.end_address(ledger, address);
        }
        release
    };
    addresses.iter().map(release).collect()
}

/// The end of the reuse delay, if there is one. An address that is preallocated to a host's name
/// needs none: it goes back to that host, so its neighbours' ARP entries stay right.
fn reusable_after(
    pool: &IPPool,
    claim: &Claim,
    address: &Address,
    now: Timestamp,
) -> Option<Timestamp> {
    let delay = pool.spec.reuse_delay_seconds;
    let preallocated =
        pool.spec.pre_allocations.get(claim.name()).and_then(|it| address::parse(it));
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

/// The claim's maker may have left before it, and cannot take its own finalizer off any more.
pub fn let_leave(claim: &Claim) -> Option<Write> {
    claim.patch("remove the finalizers", |meta| {
        for name in [claim.pool_finalizer(), finalizer::DATA, finalizer::CLUSTER] {
            meta.remove_finalizer(name);
        }
    })
}

fn unguard_claim(claim: &Claim) -> Option<Write> {
    claim.patch("remove the finalizer", |meta| meta.remove_finalizer(claim.pool_finalizer()))
}

/// Makes each release's writes once its leases have ended. Also says why an address without a
/// claim, which has no status of its own, is still there.
pub async fn run(job: Job<'_>, mut releases: Vec<Release<'_>>) -> (Next, Option<String>) {
    // The pool's own provider is last, so that it has the lease for as long as the address exists.
    let own = job.ledger.provider();
    end_leases(job, &mut releases, |provider| provider != own).await;
    end_leases(job, &mut releases, |provider| provider == own).await;
    let unheard = releases.iter().filter(|it| it.claim.is_none()).find_map(|it| it.refusal.clone());

    let passes = releases.into_iter().map(|Release { claim, writes, refusal, .. }| {
        let report = move |failure: Option<&str>| {
            let verdict = failure.map(|cause| Verdict::no(FAILED, cause));
            Plan::of(
                claim
                    .zip(verdict)
                    .and_then(|(claim, verdict)| claim.report(None, &verdict, job.now)),
            )
        };
        async move {
            match refusal {
                None => job.effects.conclude(Plan::of(writes), report).await,
                Some(cause) => {
                    job.effects.fail(format!("cannot release the address: {cause}"), report).await
                }
            }
        }
    });
    let passes: Vec<_> = passes.collect();
    (join_all(passes).await.into_iter().fold(Next::Idle, Next::and), unheard)
}

/// Ends the leases with the `chosen` providers, of the releases that have met no refusal yet.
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

/// Ends leases that the pool's provider has granted but that are of no use, so that their keys can
/// ask afresh.
pub async fn give_back(job: Job<'_>, requests: Vec<LeaseRequest>) -> Next {
    let release = |LeaseRequest { lease_key, claim_name, machine_name, .. }| LeaseRelease {
        lease_key,
        claim_name,
        machine_name,
        address: String::new(),
    };
    let leases: Vec<_> = requests.into_iter().map(release).collect();
    let refusals = call(job, job.ledger.provider(), &leases).await;
    refusals.into_iter().flatten().next().map_or(Next::Idle, Next::Failed)
}

/// For each lease, why the provider may still have it.
async fn call(job: Job<'_>, provider: &str, leases: &[LeaseRelease]) -> Vec<Option<String>> {
    let (ledger, key) = (job.ledger, &job.ledger.key);
    let own = ledger.pool.as_deref().filter(|_| provider == ledger.provider());
    let is_former = ledger.pool.is_some() && own.is_none();
    let ipam = match job.context.services.ipam(provider) {
        Ok(ipam) => ipam,
        // The pool has left it and the operator has removed it: it is gone for good.
        Err(_) if is_former => return vec![None; leases.len()],
        Err(error) => return vec![Some(error.to_string()); leases.len()],
    };
    let bare = || ferrule_wire::ipam::bare_pool(&key.namespace, &key.name);
    let mut refusals = Vec::new();
    for batch in leases.chunks(ipam.0.batch()) {
        let pool = Some(own.map_or_else(bare, ferrule_wire::ipam::pool));
        match ipam.release(ReleaseRequest { pool, releases: batch.to_vec() }).await {
            Ok(results) => refusals.extend(results.into_iter().map(|result| {
                let cause = judge::cause(&result.failure?);
                Some(format!("the {} service refused: {cause}", ipam.0.title()))
            })),
            Err(error) => {
                refusals.resize(leases.len(), Some(error.to_string()));
                break;
            }
        }
    }
    refusals
}
