//! Which trace a pass, a call or a write belongs in.

use ferrule_api::{
    capi::{self, IPAddressClaim},
    ipam::{self, IPClaim},
    names::annotation,
    v1beta2::{Metal3Data, Metal3DataClaim, Metal3Machine, Metal3Remediation},
};
use ferrule_controller::{Cache, Key, Kind, Meta, Op, Write};
use ferrule_service::trace::Parent;

use super::roots;

/// The trace in progress for a Metal3Machine. One that is neither provisioning nor being deleted
/// has none.
pub fn of_machine(cache: &Cache, key: &Key) -> Option<Parent> {
    Some(Parent::root(roots::trace_of(&*cache.store::<Metal3Machine>().peek(key)?)?.0))
}

/// The trace of a Metal3Data's machine, which has the same name as the Metal3Data's claim.
pub fn of_data(cache: &Cache, key: &Key) -> Option<Parent> {
    of_machine(
        cache,
        &key.sibling(&cache.store::<Metal3Data>().peek(key)?.spec.claim.as_ref()?.name),
    )
}

pub fn of_remediation(cache: &Cache, key: &Key) -> Option<Parent> {
    Some(roots::remediation_root(&*cache.store::<Metal3Remediation>().peek(key)?).parent())
}

/// The trace of the machine that a write is for, when one pass serves a whole template or pool.
pub fn of_write(cache: &Cache, Write { kind, key, op, .. }: &Write) -> Option<Parent> {
    let claim_of_new = |pointer| match op {
        Op::Create(object) => Some(key.sibling(object.pointer(pointer)?.as_str()?)),
        _ => None,
    };
    let of_ip_claim = |key: &Key| of_claim(cache, &*cache.store::<IPClaim>().peek(key)?);
    let of_capi_claim = |key: &Key| of_claim(cache, &*cache.store::<IPAddressClaim>().peek(key)?);

    if *kind == Kind::of::<Metal3DataClaim>() || *kind == Kind::of::<Metal3Machine>() {
        of_machine(cache, key)
    } else if *kind == Kind::of::<Metal3Data>() {
        claim_of_new("/spec/claim/name")
            .map_or_else(|| of_data(cache, key), |it| of_machine(cache, &it))
    } else if *kind == Kind::of::<IPClaim>() {
        of_ip_claim(key)
    } else if *kind == Kind::of::<IPAddressClaim>() {
        of_capi_claim(key)
    } else if *kind == Kind::of::<ipam::IPAddress>() {
        let stored =
            || Some(key.sibling(&cache.store::<ipam::IPAddress>().peek(key)?.spec.claim.name));
        of_ip_claim(&claim_of_new("/spec/claim/name").or_else(stored)?)
    } else if *kind == Kind::of::<capi::IPAddress>() {
        let stored =
            || Some(key.sibling(&cache.store::<capi::IPAddress>().peek(key)?.spec.claim_ref.name));
        of_capi_claim(&claim_of_new("/spec/claimRef/name").or_else(stored)?)
    } else {
        None
    }
}

fn of_claim(cache: &Cache, claim: &impl Meta) -> Option<Parent> {
    of_machine(cache, &Key::resolve(claim.namespace(), claim.annotation(annotation::MACHINE)?))
}
