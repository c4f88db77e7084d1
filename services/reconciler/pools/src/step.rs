//! What comes next for each claim, and for each address that has none.

use std::{net::IpAddr, time::Duration};

use ferrule_api::{
    ipam::{self, IPPool},
    names::{annotation, label},
};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::{
    ledger::{Account, Ledger},
    release,
};
use crate::{
    address::{Address, Claim, Flavor},
    condition::Verdict,
    engine::{Plan, Write},
    life::Life,
    meta::{self, Edit, Meta},
    note,
    trail::Trail,
};

/// The reason for every failure but a full pool.
pub const FAILED: &str = "AllocationFailed";

#[derive(Debug)]
pub enum Step {
    /// Store the finalizer, the lease key and the provider, before anything is leased.
    Guard,
    /// Ask for an address: any, or this one.
    Allocate(Option<String>),
    /// Ask for this address again: the claim had it, but its object is missing.
    Recover(IpAddr),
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
    if let Some(address) = account.addresses.first() {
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
    // Before it gets a key, with which it would not take back an address that has none.
    if let Some(wait) = ledger.missing.holds_up(&ledger.key.name, claim.name())
        && claim.is_new()
    {
        return Step::Refuse(wait);
    }
    if !is_guarded || !Trail::of(claim).has(ledger.provider()) || ledger.is_key_elsewhere(account) {
        return Step::Guard;
    }
    match (claim.bound_to(), ledger.lost_address(account)) {
        (None, None) => {
            Step::Allocate(claim.annotation(annotation::REQUESTED_ADDRESS).map(str::to_owned))
        }
        (_, Some(address)) => Step::Recover(address),
        // Bound to another address, the claim would no longer protect the one that is in use.
        (Some(name), None) => Step::Refuse(Verdict::no(
            FAILED,
            format!("IPAddress {name} is gone; restore it, or delete this claim"),
        )),
    }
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
    ledger.serving_pool().map(drop)
}

/// A claim that already has an address takes that one's key, or goes without as it does. One that
/// came with another's key gets its own, or its release would end the other's lease.
pub fn guard(
    ledger: &Ledger,
    account: &Account,
    new_key: impl FnOnce() -> String,
) -> Option<Write> {
    let claim = &account.claim;
    let is_copy = account.addresses.is_empty() && ledger.is_key_elsewhere(account);
    let provider = ledger.provider();
    let lease = match (claim.lease_key(), account.addresses.first()) {
        (Some(_), Some(_)) => None,
        (None, Some(address)) => address.lease_key().map(|key| (key.into(), Trail::of(address))),
        (Some(key), None) if !is_copy => Some((key.into(), Trail::of(claim).with(provider))),
        (_, None) => Some((new_key(), Trail::default().with(provider))),
    };
    claim.patch("guard the claim", |meta| {
        meta.add_finalizer(claim.pool_finalizer());
        if let Some((key, trail)) = lease {
            meta.set_annotation(annotation::LEASE, &key);
            trail.write(meta);
        }
        if is_copy {
            meta.remove_annotation(note::ADDRESS);
        }
    })
}

/// Commits a claim to an address, which from then on is never withdrawn.
fn confirm(address: &Address) -> Option<Write> {
    if !address.is_unused() {
        return None;
    }
    address.patch("confirm the address", |meta| {
        meta.remove_annotation(note::UNUSED);
        // A withdrawal may have got halfway.
        meta.add_finalizer(address.pool_finalizer());
    })
}

/// The spares go first. If an earlier confirmation of one is still on its way, either that fails or
/// this does, so not both are confirmed.
pub fn bind(account: &Account, address: &Address, now: Timestamp) -> Plan {
    let withdrawals = account.spares.iter().flat_map(release::remove);
    let binding = account.claim.report(Some(address), &Verdict::yes("Ready"), now);
    Plan::of(withdrawals.chain(confirm(address)).chain(binding))
}

/// All that a bound claim and its addresses may lack.
pub fn keep(ledger: &Ledger, account: &Account, address: &Address) -> Plan {
    let claim = &account.claim;
    let mut plan = Plan::of(confirm(address).or_else(|| adopt(ledger, claim, address)));
    plan.add(remember(claim, address));
    for spare in &account.spares {
        plan.add(release::remove(spare));
    }
    plan
}

/// Readies a bound claim for a move or a restore, in which it may arrive ahead of its address.
/// CAPM3's claims are left as they are where a Cluster's pause will cover that.
fn remember(claim: &Claim, address: &Address) -> Option<Write> {
    if claim.is_deleting() || claim.lease_key().is_none() && claim.cluster_name().is_some() {
        return None;
    }
    claim.patch("note the address", |meta| {
        meta.set_annotation(note::ADDRESS, address.text());
        // The lease must end with the claim even if the address's object is lost.
        if claim.lease_key().is_some() {
            Trail::of(claim).and(Trail::of(address)).write(meta);
        }
        // Nothing else would make `clusterctl move` take it along with its pool.
        if claim.flavor() == Flavor::Capi && claim.owners().is_empty() {
            meta.set_label(label::MOVE, "");
        }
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
fn adopt(ledger: &Ledger, claim: &Claim, address: &Address) -> Option<Write> {
    if ledger.life_of_address(address) == Life::Leaving {
        return release::unguard(address);
    }
    let pool = ledger.live_pool().filter(|_| !claim.is_deleting())?;
    address.patch("adopt the address", |meta| {
        meta.add_finalizer(address.pool_finalizer());
        for owner in owners(pool, claim) {
            meta.set_owner(owner);
        }
    })
}

/// What becomes of an address that no claim holds.
#[derive(Debug, PartialEq, Eq)]
pub enum Lapse {
    /// It stays reserved: a move can leave behind an address that is still in use.
    Keep,
    After(Duration),
    Release,
    /// Its create arrived after its claim had gone. No lease ends: the claim saw to that, or has
    /// taken its key to another cluster.
    Withdraw,
    Leave,
}

pub fn of_loose(ledger: &Ledger, address: &Address, now: Timestamp) -> Lapse {
    let pool = ledger.life_of_pool();
    let is_pool_going = pool == Some(Life::Deleting);
    match (ledger.life_of_address(address), address.reusable_after()) {
        (Life::Leaving, _) => Lapse::Leave,
        _ if address.is_unused() => Lapse::Withdraw,
        (Life::Deleting, _) if !address.has_finalizer(address.pool_finalizer()) => Lapse::Keep,
        (Life::Deleting, _) if is_pool_going || !is_collected(ledger, address) => Lapse::Release,
        // Its pool has been moved away or uninstalled, and the lease goes on.
        (Life::Deleting, _) if pool != Some(Life::Live) => Lapse::Leave,
        // An orphan; or its pool has been restored, and its claim may follow.
        (Life::Live | Life::Deleting, None) => Lapse::Keep,
        (Life::Deleting, Some(_)) => Lapse::Release,
        (Life::Live, Some(until)) => match Duration::try_from(until.duration_since(now)) {
            Ok(left) if !left.is_zero() && !is_pool_going => Lapse::After(left),
            _ => Lapse::Release,
        },
    }
}

/// Whether the garbage collector, rather than a person, will have deleted a loose address: the pool
/// that owned it is gone.
fn is_collected(ledger: &Ledger, address: &Address) -> bool {
    address.owner::<IPPool>().is_some()
        && !ledger.pool.as_deref().is_some_and(|pool| address.is_owned_by(pool))
}
