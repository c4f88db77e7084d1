//! An address of a pool has one holder, across both claim kinds.

use super::{Report, shared};
use crate::{Rule, index::Index, metadata::key};

pub(super) fn check(index: &Index, report: &mut Report) {
    let bound =
        index.bindings().map(|(claim, ip)| ((key(ip.meta).0, ip.pool, &ip.text), claim.id.clone()));
    for ((_, pool, address), claims) in shared(bound) {
        let message = format!("each is bound to {address} of pool {}", pool.name);
        report.add(Rule::AddressHeldTwice, claims, message);
    }

    // Two can exist for a moment: one is withdrawn before it is bound.
    let stored = index.addresses.values();
    let stored = stored.map(|ip| ((key(ip.meta).0, ip.pool, &ip.text), ip.id.clone()));
    for ((_, pool, address), objects) in shared(stored) {
        let message = format!("each stands for {address} of pool {}", pool.name);
        report.add(Rule::DuplicateAddress, objects, message);
    }

    for ip in index.addresses.values().filter(|ip| ip.pool.is_ip_pool() && !ip.is_hold_down()) {
        let claim = ip.claim_name();
        let problem = match index.holder_of(ip).map(|holder| holder.bound_to) {
            None => format!("pool {} has no claim {claim}", ip.pool.name),
            Some(Some(other)) if other != ip.id.name => {
                format!("claim {claim} is bound to {other}")
            }
            Some(_) => continue,
        };
        let message = format!("{} stays reserved, but {problem}", ip.text);
        report.add(Rule::OrphanAddress, [ip.id.clone()], message);
    }
}
