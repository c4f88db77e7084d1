//! Which trace a pass, a call or a write belongs in.

use ferrule_api::{
    capi::{self, IPAddressClaim},
    ipam::{self, IPClaim},
    v1beta2::{Metal3Data, Metal3DataClaim, Metal3Machine},
};
use ferrule_service::trace::Parent;

use super::Route;
use crate::{
    cache::Cache,
    engine::{Key, Kind, Op, Write},
    meta::Meta,
    note,
};

/// The trace that a Metal3Machine is in the middle of. A settled one has none.
pub fn of_machine(cache: &Cache, key: &Key) -> Option<Parent> {
    Some(Parent::root(Route::trace_of(&*cache.metal3_machines.peek(key)?)?.0))
}

/// The traces of those machines that a batched call serves, each once.
pub fn of_machines<'a>(
    cache: &Cache,
    namespace: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Vec<Parent> {
    let mut seen = std::collections::HashSet::new();
    let names = names.into_iter().filter(|name| seen.insert(*name));
    names.filter_map(|name| of_machine(cache, &Key::new(namespace, name))).collect()
}

/// A Metal3Data's claim has the name of its machine.
pub fn of_data(cache: &Cache, key: &Key) -> Option<Parent> {
    of_machine(cache, &key.sibling(&cache.data.peek(key)?.spec.claim.as_ref()?.name))
}

pub fn of_remediation(cache: &Cache, key: &Key) -> Option<Parent> {
    Some(Parent::root(Route::of_remediation(&*cache.remediations.peek(key)?).trace.0))
}

/// The trace of a write by a pass that serves a whole template or pool.
pub fn of_write(cache: &Cache, Write { kind, key, op, .. }: &Write) -> Option<Parent> {
    let claim_of_new = |pointer| match op {
        Op::Create(object) => Some(key.sibling(object.pointer(pointer)?.as_str()?)),
        _ => None,
    };
    let of_ip_claim = |key: &Key| of_claim(cache, &*cache.ip_claims.peek(key)?);
    let of_capi_claim = |key: &Key| of_claim(cache, &*cache.capi_claims.peek(key)?);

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
        let stored = || Some(key.sibling(&cache.ip_addresses.peek(key)?.spec.claim.name));
        of_ip_claim(&claim_of_new("/spec/claim/name").or_else(stored)?)
    } else if *kind == Kind::of::<capi::IPAddress>() {
        let stored = || Some(key.sibling(&cache.capi_addresses.peek(key)?.spec.claim_ref.name));
        of_capi_claim(&claim_of_new("/spec/claimRef/name").or_else(stored)?)
    } else {
        None
    }
}

fn of_claim(cache: &Cache, claim: &impl Meta) -> Option<Parent> {
    of_machine(cache, &claim.key().sibling(claim.annotation(note::MACHINE)?))
}
