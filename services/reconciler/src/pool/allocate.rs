//! Asks the IPAM service for addresses, and stores those that pass the [`Judge`].

use std::{collections::HashSet, net::IpAddr};

use ferrule_api::{
    ObjectReference,
    capi::{self, IPPoolRef, NameRef},
    ipam::{self, IPPool},
    names::{self, annotation, finalizer, label},
};
use ferrule_proto::ipam::v1::{AllocateRequest, Lease, LeaseRequest};
use futures::future::join_all;

use super::{
    Job,
    judge::{Judge, Refusal},
    step::{self, FAILED},
};
use crate::{
    address::{Claim, Flavor},
    condition::Verdict,
    engine::{Next, Plan, Write},
    meta::{self, Edit, Meta},
};

/// Keeps a pass short, so that the first claims of a flood are bound before the last are stored.
const MAX_ADDRESSES_PER_PASS: usize = 1000;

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

    let mut judge = Judge::new(job.context.view(job.effects.pass), job.ledger, pool);
    let (mut next, mut passes, mut room) = (Next::Idle, Vec::new(), 0..MAX_ADDRESSES_PER_PASS);
    for ((claim, request), outcome) in claims.zip(&requests).zip(outcomes) {
        let (plan, verdict) = match judge.judge(claim, request, outcome) {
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

pub fn create(pool: &IPPool, claim: &Claim, ip: IpAddr, lease: Lease) -> Write {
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
