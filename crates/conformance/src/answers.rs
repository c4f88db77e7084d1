//! What every answer to Allocate must look like.

use std::net::IpAddr;

use ferrule_ipam::Extent;
use ferrule_proto::ipam::v1::{
    AllocateRequest, AllocateResponse, Failure, Lease, Pool, allocate_result::Outcome,
};

use crate::halt::{Step, broken, ensure};

pub type Answer = Result<Lease, Failure>;

/// One answer for each request, or what the reconciler would refuse the response for.
pub fn read(request: &AllocateRequest, response: AllocateResponse) -> Step<Vec<Answer>> {
    let (asked, given) = (request.requests.len(), response.results.len());
    ensure!(asked == given, "{asked} requests got {given} results");
    let pairs = request.requests.iter().zip(response.results);
    let answers = pairs.map(|(claim, result)| match result.outcome {
        None => Err(broken!("a result has neither a lease nor a failure")),
        Some(Outcome::Failure(failure)) => Ok(Err(failure)),
        Some(Outcome::Lease(lease)) => {
            ensure!(lease.lease_key == claim.lease_key, "a lease lacks the key of its request");
            check(&lease, request.pool.as_ref()).map(|()| Ok(lease))
        }
    });
    answers.collect()
}

fn check(lease: &Lease, pool: Option<&Pool>) -> Step {
    let Lease { address: text, prefix, gateway, dns_servers, .. } = lease;
    let address: IpAddr = text.parse().map_err(|_| broken!("{text:?} is not an address"))?;
    ensure!(address.to_canonical().to_string() == *text, "{text} is not in canonical form");
    let width = if address.is_ipv4() { 32 } else { 128 };
    ensure!(*prefix <= width, "{text} came with the prefix length {prefix}");
    let suits = gateway.parse().is_ok_and(|ip: IpAddr| ip.is_ipv4() == address.is_ipv4());
    ensure!(gateway.is_empty() || suits, "{text} came with the gateway {gateway:?}");
    for server in dns_servers {
        ensure!(server.parse::<IpAddr>().is_ok(), "{text} came with the DNS server {server:?}");
    }
    let ranges = pool.map(|pool| pool.ranges.as_slice()).unwrap_or_default();
    ensure!(
        ranges.is_empty() || Extent::of(ranges).contains(address),
        "{text} is in none of the pool's ranges"
    );
    Ok(())
}

/// An answer in a few words.
pub fn words(answer: &Answer) -> String {
    match answer {
        Ok(lease) => lease.address.clone(),
        Err(failure) => format!("{} ({})", failure.reason().as_str_name(), failure.message),
    }
}
