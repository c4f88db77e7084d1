//! Decides the next step for each claim on a tenant's pool.

use ferrule_api::{
    ObjectReference,
    capi::{self, IPPoolRef, NameRef},
    ipam::{self, IPPool},
    names::{self, annotation, finalizer, reason},
};
use ferrule_common::{ConditionValue, Lifecycle};
use ferrule_controller::{Edit, Meta, Plan, Write, metadata};
use ferrule_wire::ipam as wire;

use super::{
    Tenant,
    proxy::{self, Proxy},
};
use crate::{
    address::{Address, Claim, Flavor},
    release,
    state::{ClaimState, PoolState},
    step,
};

/// A quota counts only the claims that exist, so without this a tenant could empty the pool.
const MAX_ABANDONED: usize = 10;

/// What to report on the claim once there is nothing to write: its address, and its condition.
type Standing = Option<(Option<Address>, ConditionValue)>;

pub fn decide(
    tenant: &Tenant<'_>,
    claim_state: &ClaimState,
    new_key: impl Fn() -> String,
) -> (Plan, Standing) {
    let claim = &claim_state.claim;
    let proxy = tenant.proxy_of(claim);
    match tenant.state.lifecycle_of_claim(claim) {
        Lifecycle::MoveOrUninstall => return (Plan::of(release::let_leave(claim)), None),
        Lifecycle::Deleting if claim.foreign_finalizers(claim.pool_finalizer()).is_empty() => {
            return free(claim_state, proxy);
        }
        Lifecycle::Deleting => {}
        Lifecycle::Live => {
            if let Some(guard) = guard(tenant, claim, &new_key) {
                return (Plan::of([guard]), None);
            }
        }
    }
    let Some(proxy) = proxy else {
        return ask(tenant, claim, &new_key())
            .map_or_else(refuse, |write| (Plan::of([write]), None));
    };
    let release = || Plan::of(proxy.claim.release(finalizer::SHARED_ADDRESS));
    match (&proxy.address, proxy.claim.error()) {
        _ if proxy.claim.is_unused() && proxy.claim.is_deleting() => (release(), None),
        (Some(Address::Metal3(held)), _) => bind(tenant, claim_state, proxy, held),
        // A claim that is still waiting gets nothing once the consent is withdrawn.
        _ if tenant.shared.is_none() && proxy.claim.is_unused() => (release(), None),
        // The cause would name the holder, which may be another tenant.
        (_, Some(error)) => refuse(match proxy.claim.annotation(annotation::REQUESTED_ADDRESS) {
            Some(address) => {
                format!("the shared pool cannot give {address}; its owner can see why")
            }
            None => error.to_owned(),
        }),
        _ => (Plan::default(), None),
    }
}

fn refuse(why: String) -> (Plan, Standing) {
    (Plan::default(), Some((None, ConditionValue::no(reason::ALLOCATION_FAILED, why))))
}

/// Stores the finalizer and the lease key, before there is a proxy. A claim without a key takes back
/// a proxy of its name, whose address a host may still be using.
fn guard(tenant: &Tenant<'_>, claim: &Claim, new_key: impl Fn() -> String) -> Option<Write> {
    let earlier = tenant.proxies_named(claim).iter().find(|it| !it.claim.is_unused());
    claim.patch("guard the claim", |meta| {
        meta.add_finalizer(claim.pool_finalizer());
        // A move would take the copy of the address, and leave the proxy.
        meta.set_annotation(annotation::BLOCK_MOVE, "");
        if claim.lease_key().is_none() {
            let key = earlier.map_or_else(new_key, |it| it.key.clone());
            meta.set_annotation(annotation::LEASE, &key);
        }
    })
}

/// The write that creates the claim's proxy, or why it gets none.
fn ask(tenant: &Tenant<'_>, claim: &Claim, own_key: &str) -> Result<Write, String> {
    let (Some(key), false) = (claim.lease_key(), claim.is_deleting()) else {
        let users = claim.foreign_finalizers(claim.pool_finalizer());
        return Err(format!("held by the finalizers {}", users.join(", ")));
    };
    step::can_serve(tenant.state, claim)?;
    let shared = tenant.shared.as_deref().ok_or_else(|| tenant.not_shared())?;
    // A claim that has had an address takes no other, as a host may still use the first.
    let had = crate::state::given_address(claim, Some(tenant.pool)).map(|ip| ip.to_string());
    let requested = had.as_deref().or(claim.annotation(annotation::REQUESTED_ADDRESS));
    if had.is_none() && tenant.abandoned >= MAX_ABANDONED {
        return Err(format!(
            "{} addresses of the shared pool are held for claims of this namespace that were removed by force; its owner has to free them",
            tenant.abandoned
        ));
    }
    Ok(proxy::create(claim, key, shared, requested, own_key))
}

/// Confirms the proxy, which is never withdrawn after that. Then copies its address, and binds it.
fn bind(
    tenant: &Tenant<'_>,
    ClaimState { claim, addresses, .. }: &ClaimState,
    proxy: &Proxy,
    held: &ipam::IPAddress,
) -> (Plan, Standing) {
    if proxy.claim.is_unused() {
        let confirm = proxy.claim.patch("confirm the shared address", |meta| {
            meta.remove_annotation(annotation::UNUSED);
        });
        return (Plan::of(confirm), None);
    }
    let ip = wire::address(&held.spec.address);
    let Some(address) = addresses.iter().find(|it| it.ip() == ip) else {
        return (Plan::of(copy(tenant.pool, claim, &proxy.key, held)), None);
    };
    let mut plan = Plan::of(step::adopt(tenant.state, claim, address));
    if !claim.is_deleting() {
        plan.add(claim.patch("record the address", |meta| {
            meta.set_annotation(annotation::ADDRESS, address.text());
        }));
    }
    (plan, Some((Some(address.clone()), ConditionValue::yes(reason::READY))))
}

fn copy(pool: &IPPool, claim: &Claim, key: &str, held: &ipam::IPAddress) -> Option<Write> {
    const PURPOSE: &str = "copy the shared address";
    let name = names::ip_address(&pool.spec.name_prefix, wire::address(&held.spec.address)?);
    let metadata = |finalizer| {
        let mut metadata =
            metadata::child_of(claim, &name, step::owners(pool, claim), &[finalizer]);
        metadata.set_annotation(annotation::LEASE, key);
        metadata
    };
    Some(match claim.flavor() {
        Flavor::Metal3 => {
            let spec = ipam::IPAddressSpec {
                pool: ObjectReference::new(pool.namespace(), pool.name()),
                claim: ObjectReference::new(claim.namespace(), claim.name()),
                ..held.spec.clone()
            };
            Write::create(
                PURPOSE,
                &ipam::IPAddress { metadata: metadata(finalizer::IP_ADDRESS), spec },
            )
        }
        Flavor::Capi => {
            let spec = capi::IPAddressSpec {
                address: held.spec.address.clone(),
                gateway: held.spec.gateway.clone(),
                prefix: held.spec.prefix.try_into().ok()?,
                pool_ref: IPPoolRef::ip_pool(pool.name()),
                claim_ref: NameRef { name: claim.name().to_owned() },
            };
            Write::create(
                PURPOSE,
                &capi::IPAddress { metadata: metadata(finalizer::CAPI_IP_ADDRESS), spec },
            )
        }
    })
}

/// Releases in order: the copy, the proxy, the claim's finalizer. That needs no consent.
fn free(
    ClaimState { claim, addresses, .. }: &ClaimState,
    proxy: Option<&Proxy>,
) -> (Plan, Standing) {
    if !addresses.is_empty() {
        return (Plan::of(addresses.iter().flat_map(release::remove)), None);
    }
    let Some(Proxy { claim: proxy, .. }) = proxy else {
        return (Plan::of(release::unguard_claim(claim)), None);
    };
    let failure = proxy.error().map(|_| "the shared pool has not released the address yet");
    let standing = failure.map(|it| (None, ConditionValue::no(reason::RELEASE_FAILED, it)));
    (Plan::of(proxy.release(finalizer::SHARED_ADDRESS)), standing)
}

/// A copy holds nothing, and is made again from its proxy if its claim is restored.
pub fn delete_stray_copies(state: &PoolState) -> Plan {
    let mut plan = Plan::default();
    for address in &state.unclaimed {
        plan.add(release::remove(address));
    }
    plan
}
