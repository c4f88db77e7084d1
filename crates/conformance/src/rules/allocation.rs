//! Claims for any address.

use std::collections::HashSet;

use ferrule_proto::ipam::v1::{FailureReason, Lease, LeaseRequest};
use futures::future::join_all;

use crate::{
    answers::words,
    halt::{Step, broken, ensure},
    session::{Session, claim, claims, only},
};

/// How many calls run at once.
const CALLERS: usize = 6;

pub async fn allocate(s: &Session) -> Step {
    s.leases(&s.request(claims(3))).await.map(drop)
}

pub async fn unique(s: &Session) -> Step {
    let first = s.lease([claim(), claim()]).await?;
    let second = s.lease([claim(), claim()]).await?;
    distinct(&[first, second].concat())
}

pub async fn idempotence(s: &Session) -> Step {
    let request = s.request(claims(2));
    let first = s.leases(&request).await?;
    same(&first, &s.leases(&request).await?)
}

pub async fn known_key(s: &Session) -> Step {
    let (one, other) = (claim(), claim());
    let [lease, neighbour] = s.lease([one.clone(), other]).await?;
    let first = [lease];
    let mut held = s.request(vec![one.clone()]);
    held.in_use.push(only(&first[0].address));
    same(&first, &s.leases(&held).await?)?;
    same(&first, &s.lease([LeaseRequest { requested_address: neighbour.address, ..one }]).await?)
}

pub async fn duplicate_key(s: &Session) -> Step {
    let original = claim();
    let copy = LeaseRequest { lease_key: original.lease_key.clone(), ..claim() };
    match s.allocate(&s.request(vec![original, copy])).await?.as_slice() {
        [Ok(_), Err(failure)] if failure.reason() == FailureReason::DuplicateLeaseKey => Ok(()),
        answers => {
            let answers: Vec<_> = answers.iter().map(words).collect();
            Err(broken!("two claims with one key got {}", answers.join(" and ")))
        }
    }
}

pub async fn concurrency(s: &Session) -> Step {
    let mut requests: Vec<_> = (0..CALLERS).map(|_| s.request(claims(1))).collect();
    if s.stateless {
        // Only the caller keeps such calls apart: each is told of the others' addresses.
        let leases = s.leases(&s.request(claims(CALLERS))).await?;
        for (index, request) in requests.iter_mut().enumerate() {
            let others = leases.iter().enumerate().filter(|(other, _)| *other != index);
            request.in_use = others.map(|(_, lease)| only(&lease.address)).collect();
            request.requests[0].requested_address.clone_from(&leases[index].address);
        }
    }
    let answers = join_all(requests.iter().map(|request| s.leases(request))).await;
    distinct(&answers.into_iter().collect::<Step<Vec<_>>>()?.concat())
}

pub async fn concurrent_repeat(s: &Session) -> Step {
    let request = s.request(claims(1));
    let answers = join_all((0..CALLERS).map(|_| s.leases(&request))).await;
    let answers = answers.into_iter().collect::<Step<Vec<_>>>()?;
    answers.windows(2).try_for_each(|pair| same(&pair[0], &pair[1]))
}

pub fn distinct(leases: &[Lease]) -> Step {
    let mut seen = HashSet::new();
    for Lease { address, .. } in leases {
        ensure!(seen.insert(address), "{address} was leased to two keys");
    }
    Ok(())
}

fn same(first: &[Lease], second: &[Lease]) -> Step {
    for (a, b) in first.iter().zip(second) {
        ensure!(a.address == b.address, "one key got {} and then {}", a.address, b.address);
        ensure!(a == b, "the prefix length, gateway or DNS servers of {} changed", a.address);
    }
    Ok(())
}
