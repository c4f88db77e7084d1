//! Addresses that a claim must get, and those that it must not.

use ferrule_proto::ipam::v1::{AllocateRequest, FailureReason, Pool};

use crate::{
    answers::words,
    halt::{Step, ensure},
    session::{Session, claim, claim_for, only},
};

/// A multicast address, which no pool has.
const FOREIGN: &str = "233.252.0.1";

pub async fn requested(s: &Session) -> Step {
    let [low, _, high] = s.free_addresses().await?;
    // The claim for any address comes first, and must not take what a later one requests.
    let [_, got_high, got_low] = s.lease([claim(), claim_for(&high), claim_for(&low)]).await?;
    for (wanted, got) in [(high, got_high.address), (low, got_low.address)] {
        ensure!(wanted == got, "a request for {wanted} got {got}");
    }
    Ok(())
}

pub async fn refusals(s: &Session) -> Step {
    let [held] = s.lease([claim()]).await?;
    let cases = [
        (held.address.as_str(), FailureReason::InUse),
        ("not-an-address", FailureReason::InvalidAddress),
        (FOREIGN, FailureReason::OutOfRange),
    ];
    let claims = cases.iter().map(|(address, _)| claim_for(address)).chain([claim()]);
    let answers = s.allocate(&s.request(claims.collect())).await?;
    for ((address, reason), answer) in cases.into_iter().zip(&answers) {
        ensure!(
            answer.as_ref().is_err_and(|failure| failure.reason() == reason),
            "a request for {address} got {}, not {}",
            words(answer),
            reason.as_str_name()
        );
        let named = answer.as_ref().is_err_and(|failure| failure.address == address);
        ensure!(
            named || reason == FailureReason::InvalidAddress,
            "the refusal of {address} does not give that address"
        );
    }
    ensure!(answers.last().is_some_and(Result::is_ok), "a refusal failed another claim as well");
    Ok(())
}

pub async fn in_use(s: &Session) -> Step {
    let addresses = s.free_addresses().await?;
    let mut request = attempts_on(s, &addresses);
    request.in_use.extend(addresses.iter().map(|address| only(address)));
    withholds(s, &request, &addresses, "in use").await
}

pub async fn excluded(s: &Session) -> Step {
    let addresses = s.free_addresses().await?;
    let mut pool = s.pool.clone();
    let [a, b, c] = &addresses;
    let width = if c.contains(':') { 128 } else { 32 };
    pool.excluded.extend([a.clone(), format!("{b}-{b}"), format!("{c}/{width}")]);
    let request = AllocateRequest { pool: Some(pool), ..attempts_on(s, &addresses) };
    withholds(s, &request, &addresses, "excluded").await
}

pub async fn preallocation(s: &Session) -> Step {
    let addresses = s.free_addresses().await?;
    let owners = [claim(), claim(), claim()];
    let names = owners.iter().map(|owner| owner.claim_name.clone());
    let pool =
        Some(Pool { preallocations: names.zip(addresses.clone()).collect(), ..s.pool.clone() });
    let request = AllocateRequest { pool: pool.clone(), ..attempts_on(s, &addresses) };
    withholds(s, &request, &addresses, "preallocated to another claim").await?;

    let ([.., owner], [.., address]) = (owners, addresses);
    for lease in s.leases(&AllocateRequest { pool, ..s.request(vec![owner]) }).await? {
        let got = lease.address;
        ensure!(got == address, "the claim that {address} is preallocated to got {got}");
    }
    Ok(())
}

/// A claim for any address, and one for each of these.
fn attempts_on(s: &Session, addresses: &[String; 3]) -> AllocateRequest {
    let named = addresses.iter().map(|address| claim_for(address));
    s.request([claim()].into_iter().chain(named).collect())
}

async fn withholds(s: &Session, request: &AllocateRequest, kept: &[String], why: &str) -> Step {
    let answers = s.allocate(request).await?;
    for address in answers.iter().flatten().map(|lease| &lease.address) {
        ensure!(!kept.contains(address), "{address} was leased though it is {why}");
    }
    ensure!(answers.first().is_some_and(Result::is_ok), "a claim for any address got none");
    Ok(())
}
