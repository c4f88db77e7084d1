//! Ends leases: first with the IPAM service, then in the ledger, and last on the claim.

use ferrule_api::{ipam::IPPool, names::annotation};
use ferrule_proto::ipam::v1::{LeaseRelease, Pool, ReleaseRequest};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};

use super::{
    Job,
    ledger::{Account, Ledger},
};
use crate::{
    address::{self, Address, Claim},
    condition::Verdict,
    engine::{Next, Plan, Write},
    meta::{Edit, Meta},
};

pub struct Release<'a> {
    /// The claim to tell of a failure.
    claim: Option<&'a Claim>,
    /// What the service has to confirm first. CAPM3's leases were never known to one.
    pub lease: Option<LeaseRelease>,
    pub writes: Vec<Write>,
}

pub fn of_claim<'a>(ledger: &Ledger, account: &'a Account, now: Timestamp) -> Release<'a> {
    let claim = &account.claim;
    let mut writes = Vec::new();
    // The lease of an address that is held back ends with the delay.
    let mut lease_lasts = ledger.is_key_elsewhere(account);
    for address in &account.addresses {
        match ledger.live_pool().and_then(|pool| reusable_after(pool, claim, address, now)) {
            None => writes.extend(remove(address)),
            Some(time) => {
                lease_lasts = true;
                writes.extend(address.patch("hold the address back from reuse", |meta| {
                    meta.set_annotation(annotation::REUSABLE_AFTER, &format!("{time:.3}"));
                    meta.remove_owner(claim.uid());
                }));
            }
        }
    }
    writes.extend(unguard_claim(claim));
    let lease =
        claim.lease_key().filter(|_| !lease_lasts && !writes.is_empty()).map(|key| LeaseRelease {
            lease_key: key.to_owned(),
            claim_name: claim.name().to_owned(),
            address: account.addresses.first().map(Address::text).unwrap_or_default().to_owned(),
        });
    Release { claim: Some(claim), lease, writes }
}

pub fn of_loose(address: &Address) -> Release<'static> {
    let lease = address.lease_key().map(|key| LeaseRelease {
        lease_key: key.to_owned(),
        claim_name: address.claim_name().to_owned(),
        address: address.text().to_owned(),
    });
    Release { claim: None, lease, writes: remove(address).collect() }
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

pub fn unguard_claim(claim: &Claim) -> Option<Write> {
    claim.patch("remove the finalizer", |meta| meta.remove_finalizer(claim.pool_finalizer()))
}

pub async fn run(job: Job<'_>, releases: Vec<Release<'_>>) -> Next {
    let leases: Vec<_> = releases.iter().filter_map(|release| release.lease.clone()).collect();
    let mut refusals = end_leases(job, leases).await.into_iter();
    let passes = releases.into_iter().map(|Release { claim, lease, writes }| {
        let refusal = lease.and_then(|_| refusals.next().flatten());
        let report = move |failure: Option<&str>| {
            let verdict = failure.map(|cause| Verdict::no("ReleaseFailed", cause));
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
    join_all(passes).await.into_iter().fold(Next::Idle, Next::and)
}

/// For each lease, why it may still be held.
async fn end_leases(job: Job<'_>, releases: Vec<LeaseRelease>) -> Vec<Option<String>> {
    let (count, key) = (releases.len(), &job.ledger.key);
    if count == 0 {
        return Vec::new();
    }
    let gone = || Pool {
        namespace: key.namespace.to_string(),
        name: key.name.to_string(),
        ..Pool::default()
    };
    let pool = job.ledger.pool.as_deref().map_or_else(gone, ferrule_wire::ipam::pool);
    match job.context.services.release(ReleaseRequest { pool: Some(pool), releases }).await {
        Ok(results) => results.into_iter().map(|result| Some(result.failure?.message)).collect(),
        Err(error) => vec![Some(error.to_string()); count],
    }
}
