//! Validates an IPAM provider's answers. A provider may be third-party code, so it is not trusted.

pub mod bounds;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    net::IpAddr,
};

use ferrule_api::{
    ipam::IPPool,
    names::{self, reason},
};
use ferrule_common::ConditionValue;
use ferrule_controller::{Meta, View};
use ferrule_proto::ipam::v1::{
    AddressRange, Failure, FailureReason, Lease, LeaseRequest, allocate_result::Outcome,
};
use ferrule_wire::ipam as wire;

use self::bounds::Bounds;
use crate::{
    address::{Address, Claim, Flavor},
    neighbours::{ENDPOINT, Neighbours},
    state::PoolState,
};

/// Why a claim gets no address.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// The provider reported a failure, such as an exhausted pool.
    Plain(ConditionValue),
    /// Another pool already has an IPAddress of the name that this address would get.
    Clash(String),
    /// The pool has got an IPAddress of that name since it was observed, so another pass follows.
    Overtaken,
    /// The provider's answer breaks the IPAM contract.
    Invalid {
        offered: String,
        why: &'static str,
        /// The lease should be released, or the provider may return it for this key on every retry.
        is_unwanted: bool,
    },
}

/// Validates the answers of one pass, and remembers which addresses it has accepted.
pub struct Validator<'a> {
    view: View<'a>,
    state: &'a PoolState,
    pool: &'a IPPool,
    holders: BTreeMap<IpAddr, &'a Address>,
    /// Claims that were given an address whose IPAddress object is missing.
    lost: HashMap<IpAddr, &'a Claim>,
    neighbours: &'a Neighbours,
    given: HashSet<IpAddr>,
    bounds: Bounds,
    /// A message that says when the first reuse delay ends.
    resting: Option<String>,
}

impl<'a> Validator<'a> {
    pub fn new(
        view: View<'a>,
        state: &'a PoolState,
        pool: &'a IPPool,
        neighbours: &'a Neighbours,
    ) -> Self {
        let lost = state.claims.iter().filter_map(|it| Some((state.lost_address(it)?, &it.claim)));
        Self {
            view,
            state,
            pool,
            holders: state.holders(),
            lost: lost.collect(),
            neighbours,
            given: HashSet::new(),
            bounds: Bounds::of(pool),
            resting: state.resting(),
        }
    }

    /// The addresses that the next call must not lease, with those that were accepted so far. See
    /// [`PoolState::in_use`] for `is_asking`.
    pub fn in_use(&self, is_asking: impl Fn(&str) -> bool) -> Vec<AddressRange> {
        let mut own = self.state.in_use(is_asking);
        own.extend(wire::merged(self.given.iter().copied()));
        self.neighbours.in_use(own)
    }

    pub fn validate(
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
            // A host may still use an address whose IPAddress is missing, so such a claim's lease
            // is released only if it is clearly for a different address.
            let may_be_running = self.lost.iter().any(|(ip, it)| {
                it.uid() == claim.uid() && wire::address(&lease.address).is_none_or(|it| it == *ip)
            });
            let is_unwanted = lease.lease_key == request.lease_key && !may_be_running;
            Refusal::Invalid { offered: lease.address.chars().take(64).collect(), why, is_unwanted }
        })?;
        let name = names::ip_address(&self.pool.spec.name_prefix, ip);
        let named = |flavor| Address::get(self.view, flavor, &name);
        if let Some(other) = named(Flavor::Metal3).or_else(|| named(Flavor::Capi)) {
            let is_observed = || self.state.addresses().any(|it| it.uid() == other.uid());
            if other.ip_pool() == Some(self.pool.name()) && !is_observed() {
                return Err(Refusal::Overtaken);
            }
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
        let ip = wire::address(&lease.address).ok_or("which is not an address")?;
        let own = self.bounds.preallocation(claim);
        let requested = wire::address(&request.requested_address);
        let is_lost = self.lost.get(&ip).is_some_and(|other| other.uid() != claim.uid());
        let is_taken = self.holders.contains_key(&ip) || !self.neighbours.taken(ip).is_empty();
        let server = self.neighbours.server(ip).map(|server| match server.role {
            ENDPOINT => "which is a control-plane endpoint",
            _ => "which is a gateway or a DNS server",
        });
        let role = bounds::role(ip, lease).or(server).filter(|_| own.or(requested).is_none());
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

    fn explain(&self, failure: &Failure) -> ConditionValue {
        let is_full = failure.reason() == FailureReason::Exhausted;
        let holder = wire::address(&failure.address).and_then(|ip| {
            let own = self.holders.get(&ip).map(|it| it.holder());
            own.or_else(|| Some(self.neighbours.taken(ip).first()?.to_string()))
        });
        let awaited = self.neighbours.awaited().map(|(ip, kept)| format!("{ip} is {kept}"));
        let remark = (holder.map(|holder| format!("it is {holder}")))
            .or(awaited.or(self.resting.clone()).filter(|_| is_full))
            .map(|remark| format!("; {remark}"))
            .unwrap_or_default();
        ConditionValue::no(
            if is_full { reason::POOL_EXHAUSTED } else { reason::ALLOCATION_FAILED },
            cause(failure) + &remark,
        )
    }
}

/// The failure's message, or its reason if the provider sent no message.
pub fn cause(failure: &Failure) -> String {
    match &*failure.message {
        "" => failure.reason().as_str_name().into(),
        message => message.into(),
    }
}
