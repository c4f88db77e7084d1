//! Leases addresses to a batch of claims.

use std::collections::{BTreeSet, HashSet};

use ferrule_proto::ipam::v1::{
    AllocateRequest, AllocateResponse, AllocateResult, Failure, FailureReason, Lease, LeaseRequest,
    allocate_result::Outcome,
};
use ferrule_service::InvalidArgument;
use sha2::{Digest, Sha256};

use crate::{
    address::{Address, Span, quote},
    pool::Pool,
    range::Range,
    request,
    set::AddressSet,
    unusable::parse_usable,
};

/// Gives each claim an address, or says why it gets none. No address is leased twice, and none
/// that is in use or excluded. The same request always gets the same answer.
pub fn allocate(request: &AllocateRequest) -> Result<AllocateResponse, InvalidArgument> {
    let claims = &request.requests;
    let pool = request::pool(request.pool.as_ref())?;
    let in_use = request::in_use(&request.in_use)?;
    request::lease_keys("requests", claims.iter().map(|claim| &claim.lease_key))?;

    let (outcomes, invalid_pool) = match parse_usable(pool) {
        Ok(pool) => (serve(&pool, in_use, claims), None),
        Err(invalid) => {
            let message = format!("Invalid IP pool: {}: {}", invalid.field, invalid.message);
            (vec![Err(failure(FailureReason::InvalidPool, message)); claims.len()], Some(invalid))
        }
    };
    let results = outcomes.into_iter().map(|outcome| AllocateResult {
        outcome: Some(outcome.map_or_else(Outcome::Failure, Outcome::Lease)),
    });
    Ok(AllocateResponse { results: results.collect(), invalid_pool })
}

fn serve(
    pool: &Pool<'_>,
    in_use: AddressSet,
    claims: &[LeaseRequest],
) -> Vec<Result<Lease, Failure>> {
    // Claims for one particular address go first, so that no other claim takes it from them.
    let preallocated = pool.preallocations.values().copied().collect();
    let mut named = NamedLeases { pool, preallocated, in_use };
    let mut keys = HashSet::new();
    let settled: Vec<_> = claims
        .iter()
        .map(|claim| {
            if keys.insert(&claim.lease_key) {
                named.lease(claim).transpose()
            } else {
                // A copied claim carries its original's key, and must not share its address.
                let message = "Another claim has the same lease key";
                Some(Err(failure(FailureReason::DuplicateLeaseKey, message)))
            }
        })
        .collect();

    let unavailable = pool.unavailable(named.in_use);
    let mut free = FreeAddresses { ranges: &pool.ranges, random: pool.random, unavailable };
    let outcomes = settled.into_iter().zip(claims);
    outcomes.map(|(settled, claim)| settled.unwrap_or_else(|| free.lease(claim))).collect()
}

/// Serves the claims that have a preallocation or request an address.
struct NamedLeases<'a> {
    pool: &'a Pool<'a>,
    preallocated: BTreeSet<Address>,
    in_use: AddressSet,
}

impl NamedLeases<'_> {
    /// `None` means that any address will do.
    fn lease(&mut self, claim: &LeaseRequest) -> Result<Option<Lease>, Failure> {
        let own = self.pool.preallocations.get(claim.claim_name.as_str()).copied();
        let requested = requested_address(claim)?;
        let Some(address) = own.or(requested) else { return Ok(None) };
        let refuse =
            |reason, message| Failure { address: address.to_string(), ..failure(reason, message) };
        let subject = if own.is_some() { "Pre-allocated IP" } else { "Requested IP" };

        if requested.is_some_and(|requested| requested != address) {
            let message = "PreAllocation and requested ip address are conflicting";
            return Err(refuse(FailureReason::PreallocationConflict, message.into()));
        }
        let Some(range) = self.pool.ranges.iter().find(|range| range.span.contains(address)) else {
            return Err(refuse(FailureReason::OutOfRange, format!("{subject} out of bounds")));
        };
        if self.pool.excluded.contains(address) {
            return Err(refuse(FailureReason::Excluded, format!("{subject} is excluded")));
        }
        if self.in_use.contains(address) {
            return Err(refuse(FailureReason::InUse, format!("{subject} not available")));
        }
        if own.is_none() && self.preallocated.contains(&address) {
            return Err(refuse(FailureReason::Reserved, format!("{subject} not available")));
        }
        self.in_use.insert(address.into());
        Ok(Some(range.lease(&claim.lease_key, address)))
    }
}

fn requested_address(claim: &LeaseRequest) -> Result<Option<Address>, Failure> {
    let text = &claim.requested_address;
    (!text.is_empty()).then(|| Address::parse(text)).transpose().map_err(|_| {
        let message =
            format!("Invalid ipAddress annotation {}: not a valid IP address", quote(text));
        failure(FailureReason::InvalidAddress, message)
    })
}

/// Serves the claims for any address.
struct FreeAddresses<'a> {
    /// The ranges that are not yet known to be used up.
    ranges: &'a [Range<'a>],
    random: bool,
    unavailable: AddressSet,
}

impl FreeAddresses<'_> {
    fn lease(&mut self, claim: &LeaseRequest) -> Result<Lease, Failure> {
        let offset = if self.random { hash(&claim.lease_key) } else { 0 };
        while let [range, later @ ..] = self.ranges {
            let found = self
                .take_lowest(range, range.span.skip_wrapping(offset))
                .or_else(|| self.take_lowest(range, range.span));
            if let Some(address) = found {
                return Ok(range.lease(&claim.lease_key, address));
            }
            self.ranges = later;
        }
        Err(failure(FailureReason::Exhausted, "Exhausted IP Pools"))
    }

    /// Marks the network and broadcast addresses that it meets as unavailable too. So no search
    /// meets one twice, and a later range that overlaps this one cannot lease them either.
    fn take_lowest(&mut self, range: &Range<'_>, within: Span) -> Option<Address> {
        loop {
            let address = self.unavailable.first_gap(within)?.first();
            self.unavailable.insert(address.into());
            if range.is_host_address(address) {
                return Some(address);
            }
        }
    }
}

/// Unlike the standard library's hashers, the same in every build, and so on every replica.
fn hash(lease_key: &str) -> u128 {
    Sha256::digest(lease_key).iter().take(16).fold(0, |hash, &byte| hash << 8 | u128::from(byte))
}

fn failure(reason: FailureReason, message: impl Into<String>) -> Failure {
    Failure { reason: reason.into(), message: message.into(), address: String::new() }
}
