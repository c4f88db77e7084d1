//! Decides which of the IPAM service's answers to believe. The service may be anyone's.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    net::IpAddr,
};

use ferrule_api::{ipam::IPPool, names};
use ferrule_proto::ipam::v1::{
    Failure, FailureReason, Lease, LeaseRequest, allocate_result::Outcome,
};

use super::{
    ledger::Ledger,
    neighbours::{ENDPOINT, Neighbours},
    step::FAILED,
    vet::{self, Bounds},
};
use crate::{
    address::{self, Address, Claim, Flavor},
    cache::View,
    condition::Verdict,
    meta::Meta,
};

/// Why a claim gets no address.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// For a reason that only a change to some object can mend.
    Plain(Verdict),
    /// The address's name is taken by another pool's.
    Clash(String),
    /// The service's answer cannot be right.
    Nonsense {
        offered: String,
        why: &'static str,
        /// The claim's key may hold a lease that is not wanted, and would get it every time.
        is_unwanted: bool,
    },
}

/// Judges the answers of one batch.
pub struct Judge<'a> {
    view: View<'a>,
    pool: &'a IPPool,
    holders: BTreeMap<IpAddr, &'a Address>,
    /// The claims whose address has no object.
    lost: HashMap<IpAddr, &'a Claim>,
    pub neighbours: &'a Neighbours,
    given: HashSet<IpAddr>,
    bounds: Bounds,
    /// When the first released address is free again, in words.
    resting: Option<String>,
}

impl<'a> Judge<'a> {
    pub fn new(
        view: View<'a>,
        ledger: &'a Ledger,
        pool: &'a IPPool,
        neighbours: &'a Neighbours,
    ) -> Self {
        let lost =
            ledger.accounts.iter().filter_map(|it| Some((ledger.lost_address(it)?, &it.claim)));
        Self {
            view,
            pool,
            holders: ledger.holders(),
            lost: lost.collect(),
            neighbours,
            given: HashSet::new(),
            bounds: Bounds::of(pool),
            resting: ledger.resting(),
        }
    }

    pub fn judge(
        &mut self,
        claim: &Claim,
        request: &LeaseRequest,
        outcome: Outcome,
    ) -> Result<(IpAddr, Lease), Refusal> {
        let lease = match outcome {
            Outcome::Lease(lease) => lease,
            Outcome::Failure(failure) => return Err(Refusal::Plain(self.explain(&failure))),
        };
        let ip = self.check(claim, request, &lease).map_err(|why| {
            // A host may be running with a lost address, so its lease ends only if it is clearly
            // for another.
            let may_be_running = self.lost.iter().any(|(ip, it)| {
                it.uid() == claim.uid() && address::parse(&lease.address).is_none_or(|it| it == *ip)
            });
            let is_unwanted = lease.lease_key == request.lease_key && !may_be_running;
            Refusal::Nonsense {
                offered: lease.address.chars().take(64).collect(),
                why,
                is_unwanted,
            }
        })?;
        let name = names::ip_address(&self.pool.spec.name_prefix, ip);
        let named = |flavor| Address::get(self.view, flavor, &name);
        if let Some(other) = named(Flavor::Metal3).or_else(|| named(Flavor::Capi)) {
            let (holder, pool) = (other.holder(), other.pool_name());
            return Err(Refusal::Clash(format!(
                "IPAddress {name} already exists, {holder} on pool {pool}; pools with one namePrefix must not overlap",
            )));
        }
        self.given.insert(ip);
        Ok((ip, lease))
    }

    /// The lease's address, or how the lease breaks the contract.
    fn check(
        &self,
        claim: &Claim,
        request: &LeaseRequest,
        lease: &Lease,
    ) -> Result<IpAddr, &'static str> {
        let ip = address::parse(&lease.address).ok_or("which is not an address")?;
        let own = self.bounds.preallocation(claim);
        let requested = address::parse(&request.requested_address);
        let is_lost = self.lost.get(&ip).is_some_and(|other| other.uid() != claim.uid());
        let is_taken = self.holders.contains_key(&ip) || !self.neighbours.taken(ip).is_empty();
        let server = self.neighbours.server(ip).map(|server| match server.role {
            ENDPOINT => "which is a control-plane endpoint",
            _ => "which is a gateway or a DNS server",
        });
        let role = vet::role(ip, lease).or(server).filter(|_| own.or(requested).is_none());
        if lease.lease_key != request.lease_key {
            Err("under another claim's lease key")
        } else if own.iter().chain(&requested).any(|wanted| *wanted != ip) {
            Err("which is not the preallocated or requested address")
        } else if let Some(fault) = self.bounds.fault(ip, lease) {
            Err(fault)
        } else if let Some(role) = role {
            Err(role)
        } else if !self.lost.contains_key(&ip) && self.bounds.excludes(ip) {
            Err("which is excluded")
        } else if is_taken || self.given.contains(&ip) || is_lost {
            Err("which is in use")
        } else if own.is_none() && self.bounds.is_preallocated(ip) {
            Err("which is preallocated to another claim")
        } else {
            Ok(ip)
        }
    }

    fn explain(&self, failure: &Failure) -> Verdict {
        let is_full = failure.reason() == FailureReason::Exhausted;
        let holder = address::parse(&failure.address).and_then(|ip| {
            let own = self.holders.get(&ip).map(|it| it.holder());
            own.or_else(|| Some(self.neighbours.taken(ip).first()?.to_string()))
        });
        let awaited = self.neighbours.awaited().map(|(ip, kept)| format!("{ip} is {kept}"));
        let remark = (holder.map(|holder| format!("it is {holder}")))
            .or(awaited.or(self.resting.clone()).filter(|_| is_full))
            .map(|remark| format!("; {remark}"))
            .unwrap_or_default();
        Verdict::no(if is_full { "PoolExhausted" } else { FAILED }, cause(failure) + &remark)
    }
}

/// A failure in words, even if the service gave none.
pub fn cause(failure: &Failure) -> String {
    match &*failure.message {
        "" => failure.reason().as_str_name().into(),
        message => message.into(),
    }
}
