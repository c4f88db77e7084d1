//! Held addresses that something else has too. They are reported, and never taken from a claim.

use std::net::IpAddr;

use ferrule_api::{
    ipam::IPPool,
    names::{annotation, finalizer},
};

use super::{
    ledger::{Account, Ledger},
    neighbours::{ENDPOINT, Neighbours, Taken},
    vet::Bounds,
};
use crate::{
    address::Address,
    condition::{Verdict, some_of},
    meta::Meta,
};

pub fn verdict(ledger: &Ledger, pool: &IPPool, neighbours: &Neighbours) -> Verdict {
    let (bounds, mut found) = (Bounds::of(pool), Vec::new());
    for account in &ledger.accounts {
        let stored = account.addresses.iter().filter(|it| !it.is_unused()).filter_map(Address::ip);
        for ip in stored.chain(ledger.lost_address(account)) {
            let conflict = conflict(pool, &bounds, neighbours, account, ip);
            found.extend(conflict.map(|what| format!("{ip} of {} is {what}", account.claim)));
        }
    }
    if found.is_empty() {
        return Verdict::yes("NoConflicts");
    }
    let found = some_of(found.iter().map(String::as_str));
    let advice = "a claim keeps its address, so undo the edit or replace what uses it";
    Verdict::no("AddressConflict", format!("{found}; {advice}"))
}

fn conflict(
    pool: &IPPool,
    bounds: &Bounds,
    neighbours: &Neighbours,
    Account { claim, addresses, .. }: &Account,
    ip: IpAddr,
) -> Option<String> {
    let taken = neighbours.taken(ip).iter().find(|taken| match taken {
        Taken::Stored(other) => !other.is_unused() && !other.is_released(),
        Taken::Lost(_) | Taken::Preallocated(_) => true,
        Taken::Awaited(_) => false,
    });
    // Any claim but a machine's may have been made for the endpoint.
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
