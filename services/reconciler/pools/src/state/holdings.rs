//! Compares what a pool holds with its [`Inventory`].

use std::{collections::BTreeSet, net::IpAddr};

use ferrule_api::ipam::IPPool;
use ferrule_controller::{Meta, View};

use super::PoolState;
use crate::{
    address::Address,
    inventory::{Inventory, MAX_ADDRESSES},
    nearby::{self, Reach},
};

const MAX_POOLS: usize = 64;

impl PoolState {
    /// The part of a restored or moved pool's inventory that has not arrived yet.
    pub(super) fn find_missing(&self, view: View<'_>) -> Inventory {
        let Some(pool) = self.pool.as_deref() else { return Inventory::default() };
        let mut missing = Inventory::awaited(pool);
        if missing != Inventory::default() {
            let present: BTreeSet<_> = holdings(self).filter_map(|(ip, _)| ip()).collect();
            missing.addresses.retain(|ip, _| !present.contains(ip));
            missing.count = missing.count.filter(|&count| count > holdings(self).count());
            for (ip, ..) in Reach::of(pool, missing.endpoints.clone()).endpoints(view, &self.linked)
            {
                missing.endpoints.remove(&ip);
            }
            missing.pools.retain(|name| view.get::<IPPool>(name).is_none());
        }
        missing
    }

    /// The inventory of what the pool holds now.
    pub fn inventory(&self, view: View<'_>, pool: &IPPool) -> Inventory {
        let (own, reach) = (nearby::extent(pool), Reach::of(pool, []));
        let neighbours = reach.neighbours(view, pool);
        let overlapping =
            neighbours.iter().filter(|it| own.first_shared(&nearby::extent(it)).is_some());
        let pools = overlapping.take(MAX_POOLS).map(|it| it.name().to_owned()).collect();
        let listed = holdings(self).filter_map(|(ip, claim)| Some((ip()?, claim.to_owned())));
        let addresses = listed.take(MAX_ADDRESSES + 1).collect();
        let endpoints = reach.endpoints(view, &self.linked).into_iter().map(|(ip, ..)| ip);
        let endpoints = endpoints.filter(|&ip| own.contains(ip)).take(MAX_ADDRESSES).collect();
        Inventory { addresses, count: None, endpoints, pools }.bounded(holdings(self).count())
    }
}

/// Each address that a host uses or is about to use, with its claim's name. The IP is parsed
/// lazily, because most addresses of a large pool are only counted.
fn holdings(state: &PoolState) -> impl Iterator<Item = (impl Fn() -> Option<IpAddr>, &str)> {
    let held = state.claims.iter().flat_map(|claim_state| &claim_state.addresses);
    let unclaimed = state.unclaimed.iter().chain(&state.paused);
    let stored = held.chain(unclaimed.filter(|it| !it.is_unused() && !it.is_released()));
    let lost = (state.claims.iter())
        .filter_map(|it| Some((None, Some(state.lost_address(it)?), it.claim.name())));
    let all = stored.map(|it| (Some(it), None, it.claim_name())).chain(lost);
    all.map(|(stored, lost, claim)| (move || stored.and_then(Address::ip).or(lost), claim))
}
