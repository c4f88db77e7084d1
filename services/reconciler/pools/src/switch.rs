//! Registers a pool's addresses with a provider that does not know them yet.
//!
//! Each address goes through three steps, any of which may be repeated: the provider is noted in
//! its [trail](crate::trail), it is asked for as a requested address, and it gets the [`Stamp`].
//!
//! The former provider keeps its lease until the address is freed. Released any sooner, an address
//! that is in use would be free in a system that others may still draw on; and if both names stand
//! for one system, it would be free in the new one too.

use std::collections::HashSet;

use ferrule_api::ipam::IPPool;
use ferrule_proto::ipam::v1::{
    AllocateRequest, FailureReason, LeaseRequest, Pool, allocate_result::Outcome,
};

use super::{
    Job, allocate,
    census::{self, Stamp, Unconfirmed},
    judge, release,
    servers::Servers,
    step::{self, Step},
};
use crate::{
    address::{self, Claim},
    condition::{Verdict, some_of},
    engine::{Next, Plan},
    meta::Meta,
    services::{Ipam, ServiceError},
    trail::Trail,
};

const SWITCHING: &str = "SwitchingProvider";

/// Why a pool gives out no new address.
pub enum Hold {
    /// The switch is under way, or waits for what this says.
    Switching(Option<String>),
    Refused(String),
    Unavailable(ServiceError),
}

impl Hold {
    pub fn verdict(&self, provider: &str) -> Verdict {
        let task = format!("registering its addresses with the provider {provider}");
        match self {
            Self::Switching(None) => Verdict::no(SWITCHING, task),
            Self::Switching(Some(wait)) => Verdict::no(SWITCHING, format!("{task}: {wait}")),
            Self::Refused(what) => Verdict::no(
                "RegistrationRefused",
                format!("the provider {provider} does not accept {what}"),
            ),
            Self::Unavailable(error) => Verdict::no("ServiceUnavailable", error),
        }
    }
}

/// Takes the switch one step on, if there is one. `waiting` are the claims that never had an address.
pub async fn run(job: Job<'_>, waiting: &[&Claim], is_recovering: bool) -> (Next, Option<Hold>) {
    let ledger = job.ledger;
    let (Ok(pool), Ok(ipam)) = (ledger.serving_pool(), job.ipam()) else {
        return (Next::Idle, None);
    };
    // The stamp depends on the answer. A pass that only binds claims need not wait for it.
    let stamp = Stamp::new(ipam.0, pool);
    let is_busy = !waiting.is_empty() || is_recovering || job.effects.pass.due;
    if (is_busy || ledger.addresses().any(|address| !stamp.is_on(address)))
        && let Err(error) = ipam.keeps_records(&ferrule_wire::ipam::pool(pool)).await
    {
        return (Next::Failed(error.to_string()), Some(Hold::Unavailable(error)));
    }
    let stamp = Stamp::new(ipam.0, pool);
    let entries = census::unconfirmed(ledger, &stamp, job.now);
    if entries.is_empty() {
        // An address without an object is registered by its claim, which first notes the provider.
        let is_behind = ledger.accounts.iter().any(|account| {
            account.is_served
                && ledger.lost_address(account).is_some()
                && !Trail::of(&account.claim).has(stamp.provider)
                && matches!(step::of_claim(ledger, account), Step::Guard)
        });
        return (Next::Idle, is_behind.then_some(Hold::Switching(None)));
    }
    let (next, hold) = Switch { job, ipam, pool, stamp, waiting }.advance(entries).await;
    (next, Some(hold))
}

struct Switch<'a> {
    job: Job<'a>,
    ipam: Ipam<'a>,
    pool: &'a IPPool,
    stamp: Stamp<'a>,
    waiting: &'a [&'a Claim],
}

impl Switch<'_> {
    /// A pass ends with the first batch that gets somewhere, so that it soon sees a pause or a
    /// further change. Addresses that are refused hold up no others.
    async fn advance(&self, mut entries: Vec<Unconfirmed<'_>>) -> (Next, Hold) {
        let paused: Vec<_> = entries.extract_if(.., |entry| entry.is_paused).collect();
        let plan = match self.prepare(&mut entries).await {
            Ok(plan) => plan,
            Err(error) => return (Next::Failed(error.to_string()), Hold::Unavailable(error)),
        };
        let (mut next, mut refusals) = (self.job.effects.apply(plan).await, Vec::new());
        for batch in entries.chunks(self.ipam.0.batch()) {
            if next == Next::Again {
                break;
            }
            match self.register(batch, &mut refusals).await {
                Ok(written) => next = next.and(written),
                Err(error) => return (Next::Failed(error.to_string()), Hold::Unavailable(error)),
            }
        }
        let hold = match &next {
            Next::Again => Hold::Switching(None),
            _ if !refusals.is_empty() => {
                let what = refusals.join("; ");
                return (Next::Failed(format!("cannot register {what}")), Hold::Refused(what));
            }
            Next::Failed(cause) => Hold::Switching(Some(cause.clone())),
            Next::Idle => {
                let names = some_of(paused.iter().map(|entry| entry.address.name()));
                Hold::Switching(Some(format!("IPAddress {names} is paused")))
            }
            _ => Hold::Switching(None),
        };
        (next, hold)
    }

    /// Takes out the entries that need a write first. A server that has a lease before it is asked
    /// for it has only moved, so nothing is left to release at its earlier URL.
    async fn prepare(&self, entries: &mut Vec<Unconfirmed<'_>>) -> Result<Plan, ServiceError> {
        let (ledger, provider) = (self.job.ledger, self.ipam.0);
        let servers = |entry: &Unconfirmed<'_>| Servers::of(ledger, entry.address);
        let mut known = HashSet::new();
        if entries.iter().any(|entry| servers(entry).may_have_moved(ledger, provider)) {
            known = self.ipam.lease_keys(&ferrule_wire::ipam::pool(self.pool)).await?;
        }
        let mut plan = Plan::default();
        entries.retain(|entry| {
            let mut servers = servers(entry);
            if servers.may_have_moved(ledger, provider)
                && entry.key.is_some_and(|it| known.contains(it))
            {
                servers = servers.moved(ledger, provider);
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
    ) -> Result<Next, ServiceError> {
        let requests: Vec<_> = batch.iter().map(request).collect();
        let asking: HashSet<_> = batch.iter().map(|entry| entry.address.uid()).collect();
        // These say what to give out next, and may have been written since. What is held stays held.
        let (excluded, preallocations) = <_>::default();
        let call = AllocateRequest {
            pool: Some(Pool { excluded, preallocations, ..ferrule_wire::ipam::pool(self.pool) }),
            in_use: self.job.ledger.in_use(|uid| asking.contains(uid)),
            requests: requests.clone(),
        };
        let outcomes = self.ipam.allocate(call).await?;

        let (mut stamps, mut unwanted, mut is_contested) = (Plan::default(), Vec::new(), false);
        for ((entry, request), outcome) in batch.iter().zip(requests).zip(outcomes) {
            let why = match outcome {
                Outcome::Failure(failure) => {
                    is_contested |= failure.reason() == FailureReason::InUse;
                    judge::cause(&failure)
                }
                Outcome::Lease(lease) if lease.lease_key != request.lease_key => {
                    "it answers under another lease key".into()
                }
                Outcome::Lease(lease) => match address::parse(&lease.address) {
                    Some(ip) if ip == entry.ip => {
                        stamps.add(self.stamp.put_on(entry.address));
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
        // A reply that was lost before the pool switched away can have left a lease in the way.
        if is_contested {
            unwanted.extend(self.waiting.iter().map(|claim| allocate::request(claim, None)));
        }
        let stamped = self.job.effects.apply(stamps).await;
        Ok(stamped.and(release::give_back(self.job, unwanted).await))
    }
}

fn request(entry: &Unconfirmed<'_>) -> LeaseRequest {
    let address = entry.address;
    let (machine_name, host_name) =
        entry.claim.map_or_else(|| allocate::user(address), allocate::user);
    LeaseRequest {
        lease_key: address.lease_key().unwrap_or_default().to_owned(),
        claim_name: address.claim_name().to_owned(),
        machine_name,
        host_name,
        requested_address: entry.ip.to_string(),
    }
}
