//! Decides the next step for each claim, and for each IPAddress that has no claim.

use std::{net::IpAddr, time::Duration};

use ferrule_api::{
    ipam::{self, IPPool},
    names::{annotation, label, reason},
};
use ferrule_common::{ConditionValue, Lifecycle};
use ferrule_controller::{Edit, Meta, Plan, Write, metadata};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use crate::{
    address::{Address, Claim, Flavor},
    providers_asked::ProvidersAsked,
    release,
    state::{ClaimState, PoolState},
};

#[derive(Debug)]
pub enum Step {
    /// Store the finalizer, the lease key and the provider's name on the claim, before any lease.
    Guard,
    /// Ask the provider for an address: any, or the requested one.
    Allocate(Option<String>),
    /// Ask for this address again: the claim had it, but its IPAddress is missing.
    Recover(IpAddr),
    /// Write this address in the claim's status.
    Bind(Address),
    /// The claim is already bound to this address.
    Keep(Address),
    Release,
    /// Drop the finalizer and release nothing.
    Leave,
    Refuse(ConditionValue),
}

pub fn of_claim(state: &PoolState, claim_state: &ClaimState) -> Step {
    let claim = &claim_state.claim;
    let lifecycle = state.lifecycle_of_claim(claim);
    let users = claim.foreign_finalizers(claim.pool_finalizer());
    match lifecycle {
        Lifecycle::MoveOrUninstall => return Step::Leave,
        Lifecycle::Deleting if users.is_empty() => return Step::Release,
        Lifecycle::Deleting | Lifecycle::Live => {}
    }
    let is_guarded = claim.has_finalizer(claim.pool_finalizer());
    if let Some(address) = claim_state.addresses.first() {
        let has_key = claim.lease_key().is_some() || address.lease_key().is_none();
        return if lifecycle == Lifecycle::Live && !(is_guarded && has_key) {
            Step::Guard
        } else if claim.bound_to() == Some(address.name()) {
            Step::Keep(address.clone())
        } else {
            Step::Bind(address.clone())
        };
    }
    if lifecycle == Lifecycle::Deleting {
        return Step::Refuse(ConditionValue::no(
            reason::DELETING,
            format!("held by the finalizers {}", users.join(", ")),
        ));
    }
    if let Err(why) = can_serve(state, claim) {
        return Step::Refuse(ConditionValue::no(reason::ALLOCATION_FAILED, why));
    }
    // Wait before the claim gets a lease key: with a key, it could not take back a restored
    // IPAddress that has none.
    if let Some(wait) = state.missing.holds_up(&state.key.name, claim.name())
        && claim.is_new()
    {
        return Step::Refuse(wait);
    }
    if !is_guarded
        || !ProvidersAsked::of(claim).has(state.provider())
        || state.is_key_elsewhere(claim_state)
    {
        return Step::Guard;
    }
    match (claim.bound_to(), state.lost_address(claim_state)) {
        (None, None) => {
            Step::Allocate(claim.annotation(annotation::REQUESTED_ADDRESS).map(str::to_owned))
        }
        (_, Some(address)) => Step::Recover(address),
        // If the claim were bound to another address, it would no longer protect the one in use.
        (Some(name), None) => Step::Refuse(ConditionValue::no(
            reason::ALLOCATION_FAILED,
            format!("IPAddress {name} is gone; restore it, or delete this claim"),
        )),
    }
}

pub fn can_serve(state: &PoolState, claim: &Claim) -> Result<(), String> {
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
    state.serving_pool().map(drop)
}

/// Adds the finalizer and lease key. A claim that already has an IPAddress takes that object's key,
/// if any. A claim with a copy of another claim's key gets a new one, or its release would end the
/// other's lease.
pub fn guard(
    state: &PoolState,
    claim_state: &ClaimState,
    new_key: impl FnOnce() -> String,
) -> Option<Write> {
    let claim = &claim_state.claim;
    let is_copy = claim_state.addresses.is_empty() && state.is_key_elsewhere(claim_state);
    let provider = state.provider();
    let lease = match (claim.lease_key(), claim_state.addresses.first()) {
        (Some(_), Some(_)) => None,
        (None, Some(address)) => {
            address.lease_key().map(|key| (key.into(), ProvidersAsked::of(address)))
        }
        (Some(key), None) if !is_copy => {
            Some((key.into(), ProvidersAsked::of(claim).with(provider)))
        }
        (_, None) => Some((new_key(), ProvidersAsked::default().with(provider))),
    };
    claim.patch("guard the claim", |meta| {
        meta.add_finalizer(claim.pool_finalizer());
        if let Some((key, asked)) = lease {
            meta.set_annotation(annotation::LEASE, &key);
            asked.write(meta);
        }
        if is_copy {
            meta.remove_annotation(annotation::ADDRESS);
        }
    })
}

/// Removes the `UNUSED` annotation, which commits the claim to the address: it is never withdrawn
/// after that.
fn confirm(address: &Address) -> Option<Write> {
    if !address.is_unused() {
        return None;
    }
    address.patch("confirm the address", |meta| {
        meta.remove_annotation(annotation::UNUSED);
        // An interrupted withdrawal may have removed the finalizer.
        meta.add_finalizer(address.pool_finalizer());
    })
}

/// Deletes the claim's extra IPAddresses, then confirms and binds this one. A delayed write may
/// still try to confirm an extra; either it or the deletion then fails, so only one is confirmed.
pub fn bind(claim_state: &ClaimState, address: &Address, now: Timestamp) -> Plan {
    let withdrawals = claim_state.extras.iter().flat_map(release::remove);
    let binding = claim_state.claim.report(Some(address), &ConditionValue::yes(reason::READY), now);
    Plan::of(withdrawals.chain(confirm(address)).chain(binding))
}

/// The writes that keep a bound claim and its IPAddresses in order. Usually there are none.
pub fn keep(state: &PoolState, claim_state: &ClaimState, address: &Address) -> Plan {
    let claim = &claim_state.claim;
    let mut plan = Plan::of(confirm(address).or_else(|| adopt(state, claim, address)));
    plan.add(remember(claim, address));
    for extra in &claim_state.extras {
        plan.add(release::remove(extra));
    }
    plan
}

/// In a move or restore, a claim may arrive before its IPAddress, so record the address on the
/// claim. CAPM3's claims that belong to a Cluster are left alone: the Cluster's pause protects
/// them.
fn remember(claim: &Claim, address: &Address) -> Option<Write> {
    if claim.is_deleting() || claim.lease_key().is_none() && claim.cluster_name().is_some() {
        return None;
    }
    claim.patch("record the address", |meta| {
        meta.set_annotation(annotation::ADDRESS, address.text());
        // The lease must end with the claim even if the IPAddress is lost.
        if claim.lease_key().is_some() {
            ProvidersAsked::of(claim).and(ProvidersAsked::of(address)).write(meta);
        }
        // Without an owner or this label, `clusterctl move` would leave the claim behind.
        if claim.flavor() == Flavor::Capi && claim.owners().is_empty() {
            meta.set_label(label::MOVE, "");
        }
    })
}

/// An IPAddress's ownerRefs to its pool and its claim, with the flags that Cluster API's contract
/// requires on its own kind.
pub fn owners(pool: &IPPool, claim: &Claim) -> [OwnerReference; 2] {
    let blocking = |owner| OwnerReference { block_owner_deletion: Some(true), ..owner };
    match claim {
        Claim::Metal3(claim) => [metadata::owned_by(pool), metadata::owned_by(&**claim)],
        Claim::Capi(claim) => [
            blocking(OwnerReference { controller: Some(false), ..metadata::owned_by(pool) }),
            blocking(metadata::controlled_by(&**claim)),
        ],
    }
}

/// Puts the finalizer and ownerRefs back on a claim's IPAddress, for example after a restore.
pub fn adopt(state: &PoolState, claim: &Claim, address: &Address) -> Option<Write> {
    if state.lifecycle_of_address(address) == Lifecycle::MoveOrUninstall {
        return release::unguard(address);
    }
    let pool = state.live_pool().filter(|_| !claim.is_deleting())?;
    address.patch("adopt the address", |meta| {
        meta.add_finalizer(address.pool_finalizer());
        for owner in owners(pool, claim) {
            meta.set_owner(owner);
        }
    })
}

/// The next step for an IPAddress that no claim holds.
#[derive(Debug, PartialEq, Eq)]
pub enum UnclaimedStep {
    /// Keep it reserved: a move can leave behind an address that is still in use.
    Keep,
    After(Duration),
    Release,
    /// Delete it without calling the provider. It was created after its claim had gone, and the
    /// claim has either ended the lease or taken its key to another management cluster.
    Withdraw,
    Leave,
}

pub fn of_unclaimed(state: &PoolState, address: &Address, now: Timestamp) -> UnclaimedStep {
    let pool = state.lifecycle_of_pool();
    let is_pool_going = pool == Some(Lifecycle::Deleting);
    match (state.lifecycle_of_address(address), address.reusable_after()) {
        (Lifecycle::MoveOrUninstall, _) => UnclaimedStep::Leave,
        _ if address.is_unused() => UnclaimedStep::Withdraw,
        (Lifecycle::Deleting, _) if !address.has_finalizer(address.pool_finalizer()) => {
            UnclaimedStep::Keep
        }
        (Lifecycle::Deleting, _) if is_pool_going || !is_collected(state, address) => {
            UnclaimedStep::Release
        }
        // Its pool has been moved or uninstalled, so the lease must continue.
        (Lifecycle::Deleting, _) if pool != Some(Lifecycle::Live) => UnclaimedStep::Leave,
        // It is an orphan, or its pool has been restored and its claim may follow.
        (Lifecycle::Live | Lifecycle::Deleting, None) => UnclaimedStep::Keep,
        (Lifecycle::Deleting, Some(_)) => UnclaimedStep::Release,
        (Lifecycle::Live, Some(until)) => match Duration::try_from(until.duration_since(now)) {
            Ok(left) if !left.is_zero() && !is_pool_going => UnclaimedStep::After(left),
            _ => UnclaimedStep::Release,
        },
    }
}

/// Whether an unclaimed IPAddress was presumably deleted by the garbage collector and not by a
/// person, because the pool that owned it is gone.
fn is_collected(state: &PoolState, address: &Address) -> bool {
    address.owner::<IPPool>().is_some()
        && !state.pool.as_deref().is_some_and(|pool| address.is_owned_by(pool))
}
