//! What comes next for each claim, and for each address that has none.

use std::time::Duration;

use ferrule_api::{
    ipam::{self, IPPool},
    names::annotation,
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::ledger::{Account, Ledger};
use crate::{
    address::{Address, Claim},
    condition::Verdict,
    engine::Write,
    life::Life,
    meta::{self, Edit, Meta},
};

/// The reason for every failure but a full pool.
pub const FAILED: &str = "AllocationFailed";

#[derive(Debug)]
pub enum Step {
    /// Store the finalizer and the lease key, before anything is leased.
    Guard,
    /// Ask for an address: any, or this one.
    Allocate(Option<String>),
    /// Write this address in the claim's status.
    Bind(Address),
    /// It is bound to this address.
    Keep(Address),
    Release,
    /// Drop the finalizer and release nothing.
    Leave,
    Refuse(Verdict),
}

pub fn of_claim(ledger: &Ledger, account: &Account) -> Step {
    let claim = &account.claim;
    let life = ledger.life_of_claim(claim);
    let users = claim.foreign_finalizers(claim.pool_finalizer());
    match life {
        Life::Leaving => return Step::Leave,
        Life::Deleting if users.is_empty() => return Step::Release,
        Life::Deleting | Life::Live => {}
    }
    let is_guarded = claim.has_finalizer(claim.pool_finalizer());
    if let Some(address) =
        account.addresses.iter().min_by_key(|it| claim.bound_to() != Some(it.name()))
    {
        let has_key = claim.lease_key().is_some() || address.lease_key().is_none();
        return if life == Life::Live && !(is_guarded && has_key) {
            Step::Guard
        } else if claim.bound_to() == Some(address.name()) {
            Step::Keep(address.clone())
        } else {
            Step::Bind(address.clone())
        };
    }
    if life == Life::Deleting {
        return Step::Refuse(Verdict::no(
            "Deleting",
            format!("held by the finalizers {}", users.join(", ")),
        ));
    }
    if let Err(why) = can_serve(ledger, claim) {
        return Step::Refuse(Verdict::no(FAILED, why));
    }
    if !is_guarded || claim.lease_key().is_none() {
        return Step::Guard;
    }
    let lost = ledger.lost_address(account).map(|address| address.to_string());
    Step::Allocate(
        lost.or_else(|| claim.annotation(annotation::REQUESTED_ADDRESS).map(str::to_owned)),
    )
}

fn can_serve(ledger: &Ledger, claim: &Claim) -> Result<(), String> {
    if let Claim::Metal3(claim) = claim {
        let wanted = &claim.spec.pool;
        if wanted.name.is_empty() {
            return Err("spec.pool.name is required".into());
        }
        if !wanted.is_within(claim.namespace()) {
            return Err("spec.pool.namespace must be the claim's own namespace".into());
        }
        let group = wanted.api_version.as_deref().and_then(|text| text.split('/').next());
        if wanted.kind.as_ref().is_some_and(|kind| kind != "IPPool")
            || group.is_some_and(|it| it != ipam::GROUP)
        {
            return Err("spec.pool must be an IPPool of ipam.metal3.io".into());
        }
    }
    let name = &ledger.key.name;
    match ledger.pool.as_deref() {
        None => Err(format!("IPPool {name} does not exist")),
        Some(pool) if pool.is_deleting() => Err(format!("IPPool {name} is being deleted")),
        Some(pool) if !pool.has_finalizer(ferrule_api::names::finalizer::IP_POOL) => {
            Err(format!("IPPool {name} has no finalizer yet"))
        }
        Some(pool) => match &pool.spec.cluster_name {
            Some(cluster) if ledger.cluster.is_none() => {
                Err(format!("IPPool {name} is waiting for Cluster {cluster}"))
            }
            _ => Ok(()),
        },
    }
}

/// A claim that already has an address takes that one's key, or goes without as it does.
pub fn guard(account: &Account, new_key: impl FnOnce() -> String) -> Option<Write> {
    let claim = &account.claim;
    let key = match (claim.lease_key(), account.addresses.first()) {
        (Some(_), _) => None,
        (None, Some(address)) => address.lease_key().map(str::to_owned),
        (None, None) => Some(new_key()),
    };
    claim.patch("guard the claim", |meta| {
        meta.add_finalizer(claim.pool_finalizer());
        key.iter().for_each(|key| meta.set_annotation(annotation::LEASE, key));
    })
}

/// An address's ownerRefs to its pool and its claim. Cluster API's contract asks for flags on them.
pub fn owners(pool: &IPPool, claim: &Claim) -> [OwnerReference; 2] {
    let blocking = |owner| OwnerReference { block_owner_deletion: Some(true), ..owner };
    match claim {
        Claim::Metal3(claim) => [meta::owned_by(pool), meta::owned_by(&**claim)],
        Claim::Capi(claim) => [
            blocking(OwnerReference { controller: Some(false), ..meta::owned_by(pool) }),
            blocking(meta::controlled_by(&**claim)),
        ],
    }
}

/// Gives a held address back its finalizer and owners, as after a restore.
pub fn adopt(ledger: &Ledger, claim: &Claim, address: &Address) -> Option<Write> {
    if ledger.life_of_address(address) == Life::Leaving {
        return super::release::unguard(address);
    }
    let pool = ledger.live_pool().filter(|_| !claim.is_deleting())?;
    address.patch("adopt the address", |meta| {
        meta.add_finalizer(address.pool_finalizer());
        owners(pool, claim).into_iter().for_each(|owner| meta.set_owner(owner));
    })
}

/// What becomes of an address that no claim holds.
#[derive(Debug, PartialEq, Eq)]
pub enum Lapse {
    /// It stays reserved: a move can leave behind an address that is still in use.
    Keep,
    After(Duration),
    Release,
    Leave,
}

pub fn of_loose(ledger: &Ledger, address: &Address, now: Timestamp) -> Lapse {
    match ledger.life_of_address(address) {
        Life::Leaving => return Lapse::Leave,
        Life::Deleting if address.has_finalizer(address.pool_finalizer()) => return Lapse::Release,
        Life::Deleting => return Lapse::Keep,
        Life::Live => {}
    }
    let until = address
        .annotation(annotation::REUSABLE_AFTER)
        .and_then(|text| text.parse::<Timestamp>().ok());
    match until.map(|until| Duration::try_from(until.duration_since(now))) {
        None => Lapse::Keep,
        Some(Ok(left)) if !left.is_zero() && ledger.live_pool().is_some() => Lapse::After(left),
        Some(_) => Lapse::Release,
    }
}
