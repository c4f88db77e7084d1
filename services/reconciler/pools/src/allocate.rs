//! Asks the pool's provider for addresses, and stores those that pass the [`Judge`].

use std::{collections::HashSet, net::IpAddr};

use ferrule_api::{
    ObjectReference,
    capi::{self, IPPoolRef, NameRef},
    ipam::{self, IPPool},
    names::{self, annotation, finalizer, label},
};
use ferrule_proto::ipam::v1::{AllocateRequest, Lease, LeaseRequest, Pool};
use ferrule_providers::{ADDRESSES_PER_PASS, Provider};

use super::{
    Job, bind,
    census::Stamp,
    judge::{Judge, Refusal},
    neighbours::Neighbours,
    release,
    servers::Servers,
    step::{self, FAILED},
    summary::Findings,
    vet,
};
use crate::{
    address::{Claim, Flavor},
    condition::Verdict,
    engine::{Effects, Next, Plan, Write},
    meta::{self, Edit, Meta},
    note,
    services::{Ipam, ServiceError},
    trail::Trail,
};

/// A claim, and the address that it asks for, if any.
pub type Wish<'a> = (&'a Claim, Option<String>);

/// A pass ends with the first batch that gets somewhere: the next one has to know of its addresses.
pub async fn run(
    job: Job<'_>,
    mut wishes: Vec<Wish<'_>>,
    neighbours: &Neighbours,
    findings: &mut Findings,
) -> Next {
    let (Some(pool), Ok(ipam), false) = (job.ledger.live_pool(), job.ipam(), wishes.is_empty())
    else {
        return Next::Idle;
    };
    // Those that need one address come before those that could take it, and in calls of their own,
    // as they may have a server's.
    let takes_any = |(claim, requested): &Wish<'_>| {
        requested.is_none() && !pool.spec.pre_allocations.contains_key(claim.name())
    };
    wishes.sort_by_key(takes_any);
    let sorts = wishes.chunk_by(|a, b| takes_any(a) == takes_any(b));
    let batches: Vec<_> = sorts.flat_map(|sort| sort.chunks(ipam.0.batch())).collect();
    let (mut judge, mut next) = (Judge::new(job.view(), job.ledger, pool, neighbours), Next::Idle);
    for (number, batch) in batches.iter().enumerate() {
        let text = if batch.iter().all(takes_any) {
            neighbours.narrow(pool)
        } else {
            ferrule_wire::ipam::pool(pool)
        };
        match serve(job, ipam, (pool, text), batch, &mut judge, findings).await {
            Ok(Next::Again) => return Next::Again,
            Ok(served) => next = next.and(served),
            Err(error) => {
                let unserved = batches[number..].concat().into_iter().map(|(claim, _)| claim);
                return next.and(job.fail_all(unserved.collect(), &error.to_string()).await);
            }
        }
    }
    // Every claim was refused.
    next.and(job.retry_if_external(pool).await)
}

async fn serve(
    job: Job<'_>,
    ipam: Ipam<'_>,
    (pool, text): (&IPPool, Pool),
    wishes: &[Wish<'_>],
    judge: &mut Judge<'_>,
    findings: &mut Findings,
) -> Result<Next, ServiceError> {
    let asking: HashSet<_> = wishes.iter().map(|(claim, _)| claim.uid()).collect();
    let requests: Vec<_> =
        wishes.iter().map(|(claim, requested)| request(claim, requested.as_deref())).collect();
    let call = AllocateRequest {
        pool: Some(text),
        in_use: judge.neighbours.in_use(job.ledger.in_use(|uid| asking.contains(uid))),
        requests: requests.clone(),
    };
    let outcomes = ipam.allocate(call).await?;

    let mut unwanted = Vec::new();
    let (mut next, mut passes, mut room) = (Next::Idle, Vec::new(), 0..ADDRESSES_PER_PASS);
    for ((&(claim, _), request), outcome) in wishes.iter().zip(requests).zip(outcomes) {
        let (plan, verdict) = match judge.judge(claim, &request, outcome) {
            Ok(_) if room.next().is_none() => continue,
            Ok((ip, lease)) => (Plan::of([create(pool, claim, ip, lease, ipam.0)]), None),
            Err(Refusal::Plain(verdict)) => (Plan::default(), Some(verdict)),
            Err(Refusal::Clash(message)) => {
                findings.clashes.push(message.clone());
                (Plan::default(), Some(Verdict::no(FAILED, message)))
            }
            Err(Refusal::Nonsense { offered, why, is_unwanted }) => {
                findings.lacks_prefix |= why == vet::NO_PREFIX;
                unwanted.extend(is_unwanted.then_some(request));
                // A message that followed each new offer would bring on the next pass at once.
                let message = match claim.error() {
                    Some(earlier) if earlier.ends_with(why) => earlier.to_owned(),
                    _ => format!("the {} service offered {offered:?}, {why}", ipam.0.title()),
                };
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
    let next = next.and(Effects::each(passes.into_iter()).await);
    Ok(next.and(release::give_back(job, unwanted).await))
}

/// The names of the machine and the host that a claim or an address is for. Empty if unknown.
pub fn user(object: &impl Meta) -> (String, String) {
    let machine = object.annotation(note::MACHINE).or(object.label(label::MACHINE));
    (machine.unwrap_or_default().into(), object.label(label::HOST).unwrap_or_default().into())
}

pub fn request(claim: &Claim, requested: Option<&str>) -> LeaseRequest {
    let (machine_name, host_name) = user(claim);
    LeaseRequest {
        lease_key: claim.lease_key().unwrap_or_default().to_owned(),
        claim_name: claim.name().to_owned(),
        machine_name,
        host_name,
        requested_address: requested.unwrap_or_default().to_owned(),
    }
}

fn create(pool: &IPPool, claim: &Claim, ip: IpAddr, lease: Lease, provider: &Provider) -> Write {
    const PURPOSE: &str = "store the address";
    let name = names::ip_address(&pool.spec.name_prefix, ip);
    let metadata = |finalizer| {
        let mut metadata = meta::child_of(claim, &name, step::owners(pool, claim), &[finalizer]);
        metadata.set_annotation(annotation::LEASE, &lease.lease_key);
        // Also one that replaces a lost object: its claim protects the address, and confirms it.
        metadata.set_annotation(note::UNUSED, &bind::generation(pool));
        Trail::of(claim).write(&mut metadata);
        Servers::default().with(provider).write(&mut metadata);
        Stamp::new(provider, pool).write(&mut metadata);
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
