//! Asks the IPAM service for addresses, checks its answers, and stores them.

use std::{
    collections::{BTreeMap, HashSet},
    net::IpAddr,
};

use ferrule_api::{
    ObjectReference,
    capi::{self, IPPoolRef, NameRef},
    ipam::{self, IPPool},
    names::{self, annotation, finalizer, label},
};
use ferrule_proto::ipam::v1::{
    AllocateRequest, Failure, FailureReason, Lease, LeaseRequest, allocate_result::Outcome,
};
use futures::future::join_all;

use super::{
    Job,
    step::{self, FAILED},
};
use crate::{
    address::{Address, Claim, Flavor},
    condition::Verdict,
    engine::{Next, Plan, Write},
    meta::{self, Edit, Meta},
};

/// Keeps a pass short, so that the first claims of a flood are bound before the last are stored.
const MAX_ADDRESSES_PER_PASS: usize = 1000;

/// Why a claim gets no address.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// For a reason that only a change to some object can mend.
    Plain(Verdict),
    /// The address's name is taken by another pool's.
    Clash(String),
    /// The service's answer cannot be right.
    Nonsense(String),
}

pub async fn run(
    job: Job<'_>,
    wishes: Vec<(&Claim, Option<String>)>,
    clashes: &mut Vec<String>,
) -> Next {
    let Some(pool) = job.ledger.live_pool().filter(|_| !wishes.is_empty()) else {
        return Next::Idle;
    };
    let asking: HashSet<_> = wishes.iter().map(|(claim, _)| claim.uid()).collect();
    let requests: Vec<_> =
        wishes.iter().map(|(claim, requested)| request(claim, requested.as_deref())).collect();
    let call = AllocateRequest {
        pool: Some(ferrule_wire::ipam::pool(pool)),
        in_use: job.ledger.in_use(|claim| asking.contains(claim.uid())),
        requests: requests.clone(),
    };
    let claims = wishes.iter().map(|(claim, _)| *claim);
    let outcomes = match job.context.services.allocate(call).await {
        Ok(outcomes) => outcomes,
        Err(error) => {
            let failures = join_all(claims.map(|claim| job.fail(claim, error.to_string()))).await;
            return failures.into_iter().fold(Next::Idle, Next::and);
        }
    };

    let view = job.context.view(job.effects.pass);
    let named = |name: &str| {
        [Flavor::Metal3, Flavor::Capi].into_iter().find_map(|it| Address::get(view, it, name))
    };
    let mut judge = Judge { pool, holders: job.ledger.holders(), given: HashSet::new(), named };
    let (mut next, mut passes, mut room) = (Next::Idle, Vec::new(), 0..MAX_ADDRESSES_PER_PASS);
    for ((claim, request), outcome) in claims.zip(&requests).zip(outcomes) {
        let (plan, verdict) = match judge.judge(request, outcome) {
            Ok(_) if room.next().is_none() => continue,
            Ok((ip, lease)) => (Plan::of([create(pool, claim, ip, lease)]), None),
            Err(Refusal::Plain(verdict)) => (Plan::default(), Some(verdict)),
            Err(Refusal::Clash(message)) => {
                clashes.push(message.clone());
                (Plan::default(), Some(Verdict::no(FAILED, message)))
            }
            Err(Refusal::Nonsense(message)) => {
                next = Next::Failed(message.clone());
                (Plan::default(), Some(Verdict::no(FAILED, message)))
            }
        };
        passes.push(job.effects.conclude(plan, move |failure| {
            let failed = failure.map(|cause| {
                Verdict::no(
                    FAILED,
                    format!("Failed to create associated IPAddress object: {cause}"),
                )
            });
            Plan::of(failed.or(verdict).and_then(|verdict| claim.report(None, &verdict, job.now)))
        }));
    }
    join_all(passes).await.into_iter().fold(next, Next::and)
}

fn request(claim: &Claim, requested: Option<&str>) -> LeaseRequest {
    let text = |text: Option<&str>| text.unwrap_or_default().to_owned();
    LeaseRequest {
        lease_key: text(claim.lease_key()),
        claim_name: claim.name().to_owned(),
        machine_name: text(claim.label(label::MACHINE)),
        host_name: text(claim.label(label::HOST)),
        requested_address: text(requested),
    }
}

/// Decides which of a batch's answers to believe. The service may be anyone's.
pub struct Judge<'a, F> {
    pub pool: &'a IPPool,
    pub holders: BTreeMap<IpAddr, &'a Address>,
    pub given: HashSet<IpAddr>,
    /// Finds an address object of either flavor, and of any pool, by name.
    pub named: F,
}

impl<F: Fn(&str) -> Option<Address>> Judge<'_, F> {
    pub fn judge(
        &mut self,
        request: &LeaseRequest,
        outcome: Outcome,
    ) -> Result<(IpAddr, Lease), Refusal> {
        let lease = match outcome {
            Outcome::Lease(lease) => lease,
            Outcome::Failure(failure) => return Err(Refusal::Plain(self.explain(&failure))),
        };
        let nonsense = |why: &str| {
            Refusal::Nonsense(format!("the ipam service offered {:?}, {why}", lease.address))
        };
        let ip = lease
            .address
            .parse::<IpAddr>()
            .map_err(|_| nonsense("which is not an address"))?
            .to_canonical();
        let requested = request.requested_address.parse::<IpAddr>().ok();
        if lease.lease_key != request.lease_key {
            return Err(nonsense("under another claim's lease key"));
        }
        if requested.is_some_and(|requested| requested.to_canonical() != ip) {
            return Err(nonsense("which is not the requested address"));
        }
        if lease.prefix > if ip.is_ipv4() { 32 } else { 128 } {
            return Err(nonsense("with a prefix longer than itself"));
        }
        if self.holders.contains_key(&ip) || !self.given.insert(ip) {
            return Err(nonsense("which is in use"));
        }
        let name = names::ip_address(&self.pool.spec.name_prefix, ip);
        match (self.named)(&name) {
            None => Ok((ip, lease)),
            Some(other) => Err(Refusal::Clash(format!(
                "IPAddress {name} already exists, {} on pool {}; pools with one namePrefix must not overlap",
                other.holder(),
                other.pool_name(),
            ))),
        }
    }

    fn explain(&self, failure: &Failure) -> Verdict {
        let is_full = failure.reason() == FailureReason::Exhausted;
        let holder = failure.address.parse().ok().and_then(|ip: IpAddr| self.holders.get(&ip));
        Verdict::no(
            if is_full { "PoolExhausted" } else { FAILED },
            match holder {
                Some(holder) => format!("{}; it is {}", failure.message, holder.holder()),
                None => failure.message.clone(),
            },
        )
    }
}

fn create(pool: &IPPool, claim: &Claim, ip: IpAddr, lease: Lease) -> Write {
    const PURPOSE: &str = "store the address";
    let name = names::ip_address(&pool.spec.name_prefix, ip);
    let metadata = |finalizer| {
        let mut metadata = meta::child_of(claim, &name, step::owners(pool, claim), &[finalizer]);
        metadata.set_annotation(annotation::LEASE, &lease.lease_key);
        metadata
    };
    let (address, gateway) =
        (ip.to_string(), Some(lease.gateway.clone()).filter(|it| !it.is_empty()));
    match claim.flavor() {
        Flavor::Metal3 => {
            let metadata = metadata(finalizer::IP_ADDRESS);
            let spec = ipam::IPAddressSpec {
                address,
                gateway,
                prefix: lease.prefix.into(),
                dns_servers: lease.dns_servers,
                pool: ObjectReference::new(pool.namespace(), pool.name()),
                claim: ObjectReference::new(claim.namespace(), claim.name()),
            };
            Write::create(PURPOSE, &ipam::IPAddress { metadata, spec })
        }
        Flavor::Capi => {
            let spec = capi::IPAddressSpec {
                address,
                gateway,
                prefix: lease.prefix.cast_signed(),
                pool_ref: IPPoolRef::ip_pool(pool.name()),
                claim_ref: NameRef { name: claim.name().to_owned() },
            };
            Write::create(
                PURPOSE,
                &capi::IPAddress { metadata: metadata(finalizer::CAPI_IP_ADDRESS), spec },
            )
        }
    }
}
