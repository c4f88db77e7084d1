//! Finds held addresses that something else also uses. They are reported, never taken from a claim.

use std::net::IpAddr;

use ferrule_api::{
    ipam::IPPool,
    names::{annotation, finalizer, reason},
};
use ferrule_common::{ConditionValue, some_of};
use ferrule_controller::Meta;

use crate::{
    address::Address,
    neighbours::{ENDPOINT, Neighbours, Taken},
    state::{ClaimState, PoolState},
    validate::bounds::Bounds,
};

pub fn condition(state: &PoolState, pool: &IPPool, neighbours: &Neighbours) -> ConditionValue {
    let (bounds, mut found) = (Bounds::of(pool), Vec::new());
    for claim_state in &state.claims {
        let stored =
            claim_state.addresses.iter().filter(|it| !it.is_unused()).filter_map(Address::ip);
        for ip in stored.chain(state.lost_address(claim_state)) {
            let conflict = conflict(pool, &bounds, neighbours, claim_state, ip);
            found.extend(conflict.map(|what| format!("{ip} of {} is {what}", claim_state.claim)));
        }
    }
    if found.is_empty() {
        return ConditionValue::yes(reason::NO_CONFLICTS);
    }
    let found = some_of(found.iter().map(String::as_str));
    let advice = "a claim keeps its address, so undo the edit or replace what uses it";
    ConditionValue::no(reason::ADDRESS_CONFLICT, format!("{found}; {advice}"))
}

fn conflict(
    pool: &IPPool,
    bounds: &Bounds,
    neighbours: &Neighbours,
    ClaimState { claim, addresses, .. }: &ClaimState,
    ip: IpAddr,
) -> Option<String> {
    let taken = neighbours.taken(ip).iter().find(|taken| match taken {
        Taken::Stored(other) => !other.is_unused() && !other.is_released(),
        Taken::Lost(_) | Taken::Preallocated(_) => true,
        Taken::Awaited(_) => false,
    });
    // A claim that is not a machine's may have been created for the endpoint, which is no conflict.
    let is_endpoint_foreign = claim.has_finalizer(finalizer::DATA) && !pool.spec.separate_network;
    let server = neighbours
        .server(ip)
        .filter(|it| !bounds.is_named(claim, ip) && (it.role != ENDPOINT || is_endpoint_foreign));
    // A provider with records may have ranges of its own.
    let is_ranged = pool.spec.provider.is_none()
        && !addresses.iter().any(|it| it.has_annotation(annotation::PROVIDER_DIGEST));
    (taken.map(|it| format!("also {it}")))
        .or_else(|| server.map(ToString::to_string))
        .or_else(|| bounds.objection(claim, ip, is_ranged))
}
