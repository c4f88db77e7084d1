//! Registers a pool's addresses with a provider that does not know them yet.
//!
//! Each address goes through three steps, any of which may be repeated: the provider is added to
//! its [`ProvidersAsked`], the provider is asked for that specific address, and the address gets
//! the [`ProviderRecord`].
//!
//! The former provider keeps its lease until the address is freed. If the lease ended sooner, an
//! address in use would look free to other users of that provider, and to the new provider too if
//! both names refer to one system.

use std::collections::HashSet;

use ferrule_api::ipam::IPPool;
use ferrule_common::{ServiceError, some_of};
use ferrule_controller::{Meta, Plan, Requeue};
use ferrule_proto::ipam::v1::{
    AllocateRequest, FailureReason, LeaseRequest, Pool, allocate_result::Outcome,
};
use ferrule_wire::ipam as wire;

use crate::{
    address::{self, Claim},
    findings::Hold,
    job::Job,
    lease,
    providers::Ipam,
    providers_asked::ProvidersAsked,
    registration::{self, ProviderRecord, Unconfirmed},
    release,
    servers::Servers,
    step::{self, Step},
    validate,
};

/// Advances a switch of provider by one step, if one is needed. `waiting` are the claims that never
/// had an address.
pub async fn run(job: Job<'_>, waiting: &[&Claim], is_recovering: bool) -> (Requeue, Option<Hold>) {
    let state = job.state;
    let (Ok(pool), Ok(ipam)) = (state.serving_pool(), job.ipam()) else {
        return (Requeue::Idle, None);
    };
    // The `ProviderRecord` depends on whether the provider keeps records, so ask it first. A pass
    // that only binds claims need not wait for that call.
    let record = ProviderRecord::new(ipam.provider, pool);
    let is_busy = !waiting.is_empty() || is_recovering || job.executor.pass.due;
    if (is_busy || state.addresses().any(|address| !record.is_on(address)))
        && let Err(error) = ipam.keeps_records(&ferrule_wire::ipam::pool(pool)).await
    {
        return (Requeue::Failed(error.to_string()), Some(Hold::Unavailable(error)));
    }
    let record = ProviderRecord::new(ipam.provider, pool);
    let entries = registration::unconfirmed(state, &record, job.now);
    if entries.is_empty() {
        // An address whose IPAddress is missing is registered through its claim, which must first
        // record the provider.
        let is_behind = state.claims.iter().any(|claim_state| {
            claim_state.is_served
                && state.lost_address(claim_state).is_some()
                && !ProvidersAsked::of(&claim_state.claim).has(record.provider)
                && matches!(step::of_claim(state, claim_state), Step::Guard)
        });
        return (Requeue::Idle, is_behind.then_some(Hold::Switching(None)));
    }
    let (next, hold) = Switch { job, ipam, pool, record, waiting }.advance(entries).await;
    (next, Some(hold))
}

struct Switch<'a> {
    job: Job<'a>,
    ipam: Ipam<'a>,
    pool: &'a IPPool,
    record: ProviderRecord<'a>,
    waiting: &'a [&'a Claim],
}

impl Switch<'_> {
    /// Stops after the first batch that writes something, so that the next pass soon sees a pause
    /// or another change. An address that the provider refuses does not block the others.
    async fn advance(&self, mut entries: Vec<Unconfirmed<'_>>) -> (Requeue, Hold) {
        let paused: Vec<_> = entries.extract_if(.., |entry| entry.is_paused).collect();
        let plan = match self.prepare(&mut entries).await {
            Ok(plan) => plan,
            Err(error) => return (Requeue::Failed(error.to_string()), Hold::Unavailable(error)),
        };
        let (mut next, mut refusals) = (self.job.executor.apply(plan).await, Vec::new());
        for batch in entries.chunks(self.ipam.provider.batch()) {
            if next == Requeue::Again {
                break;
            }
            match self.register(batch, &mut refusals).await {
                Ok(written) => next = next.and(written),
                Err(error) => {
                    return (Requeue::Failed(error.to_string()), Hold::Unavailable(error));
                }
            }
        }
        let hold = match &next {
            Requeue::Again => Hold::Switching(None),
            _ if !refusals.is_empty() => {
                let what = refusals.join("; ");
                return (Requeue::Failed(format!("cannot register {what}")), Hold::Refused(what));
            }
            Requeue::Failed(cause) => Hold::Switching(Some(cause.clone())),
            Requeue::Idle => {
                let names = some_of(paused.iter().map(|entry| entry.address.name()));
                Hold::Switching(Some(format!("IPAddress {names} is paused")))
            }
            _ => Hold::Switching(None),
        };
        (next, hold)
    }

    /// Removes the entries that need a write before registration, and returns those writes. If the
    /// server at a new URL already has an address's lease, it is the old server at a new location,
    /// so nothing is left to release at the earlier URL.
    async fn prepare(&self, entries: &mut Vec<Unconfirmed<'_>>) -> Result<Plan, ServiceError> {
        let (state, provider) = (self.job.state, self.ipam.provider);
        let servers = |entry: &Unconfirmed<'_>| Servers::of(state, entry.address);
        let mut known = HashSet::new();
        if entries.iter().any(|entry| servers(entry).may_have_moved(state, provider)) {
            known = self.ipam.lease_keys(&ferrule_wire::ipam::pool(self.pool)).await?;
        }
        let mut plan = Plan::default();
        entries.retain(|entry| {
            let mut servers = servers(entry);
            if servers.may_have_moved(state, provider)
                && entry.key.is_some_and(|it| known.contains(it))
            {
                servers = servers.moved(state, provider);
            }
            !plan.add(entry.prepare(
                provider.name(),
                &servers.with(provider),
                address::new_lease_key,
            ))
        });
        Ok(plan)
    }

    async fn register(
        &self,
        batch: &[Unconfirmed<'_>],
        refusals: &mut Vec<String>,
    ) -> Result<Requeue, ServiceError> {
        let requests: Vec<_> = batch.iter().map(request).collect();
        let asking: HashSet<_> = batch.iter().map(|entry| entry.address.uid()).collect();
        // Exclusions and preallocations apply to new allocations, and may be newer than these
        // addresses. They must not make the provider refuse an address that is already held.
        let (excluded, preallocations) = <_>::default();
        let call = AllocateRequest {
            pool: Some(Pool { excluded, preallocations, ..ferrule_wire::ipam::pool(self.pool) }),
            in_use: self.job.state.in_use(|uid| asking.contains(uid)),
            requests: requests.clone(),
        };
        let outcomes = self.ipam.allocate(call).await?;

        let (mut records, mut unwanted, mut is_contested) = (Plan::default(), Vec::new(), false);
        for ((entry, request), outcome) in batch.iter().zip(requests).zip(outcomes) {
            let why = match outcome {
                Outcome::Failure(failure) => {
                    is_contested |= failure.reason() == FailureReason::InUse;
                    validate::cause(&failure)
                }
                Outcome::Lease(lease) if lease.lease_key != request.lease_key => {
                    "it answers under another lease key".into()
                }
                Outcome::Lease(lease) => match wire::address(&lease.address) {
                    Some(ip) if ip == entry.ip => {
                        records.add(self.record.put_on(entry.address));
                        continue;
                    }
                    Some(_) => {
                        unwanted.push(request);
                        "it answers with another address".into()
                    }
                    None => "its answer is not an address".into(),
                },
            };
            refusals.push(format!("IPAddress {}: {why}", entry.address.name()));
        }
        // If a reply was lost before the pool last left this provider, a waiting claim may still
        // have a lease on the address there. Release those leases.
        if is_contested {
            unwanted.extend(self.waiting.iter().map(|claim| lease::request(claim, None)));
        }
        let recorded = self.job.executor.apply(records).await;
        Ok(recorded.and(release::give_back(self.job, unwanted).await))
    }
}

fn request(entry: &Unconfirmed<'_>) -> LeaseRequest {
    let address = entry.address;
    let (machine_name, host_name) = entry.claim.map_or_else(|| lease::user(address), lease::user);
    LeaseRequest {
        lease_key: address.lease_key().unwrap_or_default().to_owned(),
        claim_name: address.claim_name().to_owned(),
        machine_name,
        host_name,
        requested_address: entry.ip.to_string(),
    }
}
