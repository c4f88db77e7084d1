//! Asks the pool's provider for addresses, and stores those that pass the [`Validator`].

use std::{collections::HashSet, net::IpAddr};

use ferrule_api::{
    ObjectReference,
    capi::{self, IPPoolRef, NameRef},
    ipam::{self, IPPool},
    names::{self, annotation, finalizer, phrase, reason},
};
use ferrule_common::{ConditionValue, ServiceError};
use ferrule_controller::{Edit, Executor, Meta, Plan, Requeue, Write, metadata};
use ferrule_proto::ipam::v1::{AllocateRequest, Lease, Pool};
use ferrule_providers::{ADDRESSES_PER_BATCH, Provider};

use crate::{
    address::{Claim, Flavor},
    findings::Findings,
    job::Job,
    lease,
    neighbours::Neighbours,
    providers::Ipam,
    providers_asked::ProvidersAsked,
    registration::ProviderRecord,
    release,
    servers::Servers,
    step,
    validate::{Refusal, Validator, bounds},
};

/// A claim, and the address that it asks for, if any.
pub type PendingClaim<'a> = (&'a Claim, Option<String>);

/// A pass stores one batch for this many claims of its pool. Each pass reads all of them, so with a
/// fixed number of batches a flood's cost would grow with the square of its size.
const CLAIMS_PER_BATCH: usize = 10_000;

/// Leaves the rest of a flood to later passes, so that its first claims are bound soon.
pub async fn run(
    job: Job<'_>,
    mut pending: Vec<PendingClaim<'_>>,
    neighbours: &Neighbours,
    findings: &mut Findings,
) -> Requeue {
    let (Some(pool), Ok(ipam), false) = (job.state.live_pool(), job.ipam(), pending.is_empty())
    else {
        return Requeue::Idle;
    };
    // Claims that need a specific address go before those that could take it from them. They get
    // separate calls, because they may ask for a gateway's, DNS server's or endpoint's address.
    let takes_any = |(claim, requested): &PendingClaim<'_>| {
        requested.is_none() && !pool.spec.pre_allocations.contains_key(claim.name())
    };
    pending.sort_by_key(takes_any);
    let sorts = pending.chunk_by(|a, b| takes_any(a) == takes_any(b));
    let batches: Vec<_> = sorts.flat_map(|sort| sort.chunks(ipam.provider.batch())).collect();
    let (mut validator, mut next) =
        (Validator::new(job.view, job.state, pool, neighbours), Requeue::Idle);
    let mut to_store = job.state.claims.len().div_ceil(CLAIMS_PER_BATCH);
    for (number, batch) in batches.iter().enumerate() {
        let text = if batch.iter().all(takes_any) {
            neighbours.narrow(pool)
        } else {
            ferrule_wire::ipam::pool(pool)
        };
        match serve(job, ipam, (pool, text), batch, &mut validator, findings).await {
            Ok(Requeue::Again) if to_store <= 1 => return Requeue::Again,
            Ok(Requeue::Again) => (next, to_store) = (Requeue::Again, to_store - 1),
            Ok(served) => next = next.and(served),
            Err(error) => {
                let unserved = batches[number..].concat().into_iter().map(|(claim, _)| claim);
                return next.and(job.fail_all(unserved.collect(), &error.to_string()).await);
            }
        }
    }
    // For the claims that were refused.
    next.and(job.retry_if_external(pool).await)
}

async fn serve(
    job: Job<'_>,
    ipam: Ipam<'_>,
    (pool, text): (&IPPool, Pool),
    pending: &[PendingClaim<'_>],
    validator: &mut Validator<'_>,
    findings: &mut Findings,
) -> Result<Requeue, ServiceError> {
    let asking: HashSet<_> = pending.iter().map(|(claim, _)| claim.uid()).collect();
    let requests: Vec<_> = pending
        .iter()
        .map(|(claim, requested)| lease::request(claim, requested.as_deref()))
        .collect();
    let call = AllocateRequest {
        pool: Some(text),
        in_use: validator.in_use(|uid| asking.contains(uid)),
        requests: requests.clone(),
    };
    let outcomes = ipam.allocate(call).await?;

    let mut unwanted = Vec::new();
    let (mut next, mut passes, mut room) = (Requeue::Idle, Vec::new(), 0..ADDRESSES_PER_BATCH);
    for ((&(claim, _), request), outcome) in pending.iter().zip(requests).zip(outcomes) {
        let (plan, condition) = match validator.validate(claim, &request, outcome) {
            Ok(_) if room.next().is_none() => continue,
            Ok((ip, lease)) => (Plan::of([create(pool, claim, ip, lease, ipam.provider)]), None),
            Err(Refusal::Overtaken) => continue,
            Err(Refusal::Plain(condition)) => (Plan::default(), Some(condition)),
            Err(Refusal::Clash(message)) => {
                findings.clashes.push(message.clone());
                (Plan::default(), Some(ConditionValue::no(reason::ALLOCATION_FAILED, message)))
            }
            Err(Refusal::Invalid { offered, why, is_unwanted }) => {
                findings.lacks_prefix |= why == bounds::NO_PREFIX;
                unwanted.extend(is_unwanted.then_some(request));
                // Keep the earlier message: one that changed with each offer would trigger the next
                // pass at once.
                let message = match claim.error() {
                    Some(earlier) if earlier.ends_with(why) => earlier.to_owned(),
                    _ => format!(
                        "{} offered {offered:?}, {why}",
                        phrase::service(&ipam.provider.title())
                    ),
                };
                next = Requeue::Failed(message.clone());
                (Plan::default(), Some(ConditionValue::no(reason::ALLOCATION_FAILED, message)))
            }
        };
        passes.push(job.executor.apply_and_report(plan, move |failure| {
            let failed = failure.map(|cause| {
                ConditionValue::no(
                    reason::ALLOCATION_FAILED,
                    format!("Failed to create associated IPAddress object: {cause}"),
                )
            });
            Plan::of(
                failed.or(condition).and_then(|condition| claim.report(None, &condition, job.now)),
            )
        }));
    }
    let next = next.and(Executor::each(passes.into_iter()).await);
    Ok(next.and(release::give_back(job, unwanted).await))
}

fn create(pool: &IPPool, claim: &Claim, ip: IpAddr, lease: Lease, provider: &Provider) -> Write {
    const PURPOSE: &str = "store the address";
    let name = names::ip_address(&pool.spec.name_prefix, ip);
    let metadata = |finalizer| {
        let mut metadata =
            metadata::child_of(claim, &name, step::owners(pool, claim), &[finalizer]);
        metadata.set_annotation(annotation::LEASE, &lease.lease_key);
        // Also when this replaces a lost IPAddress: the claim protects the address and confirms it.
        metadata.set_annotation(annotation::UNUSED, &lease::generation(pool));
        ProvidersAsked::of(claim).write(&mut metadata);
        Servers::default().with(provider).write(&mut metadata);
        ProviderRecord::new(provider, pool).write(&mut metadata);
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
