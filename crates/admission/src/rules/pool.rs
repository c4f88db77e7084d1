//! IPPools. The ipam library reads their ranges.

use std::{collections::HashMap, slice, sync::Arc};

use ferrule_api::ipam::{AllocationStrategy, IPPool};
use ferrule_ipam::Extent;
use ferrule_wire::ipam as wire;
use kube::ResourceExt;

use super::{Rules, address::parse, immutable};
use crate::Fault;

/// Metal3's IPAM cannot draw from a larger range, and has to be able to take the pool back.
const MAX_RANDOM_RANGE: u128 = (1 << 63) - 1;

impl Rules for IPPool {
    fn faults(&self) -> Vec<Fault> {
        let pool = wire::pool(self);
        let unreadable = ferrule_ipam::faults(&pool).into_iter().map(|invalid| {
            let explained = wire::explain_invalid(&invalid);
            let field = explained.strip_suffix(&format!(": {}", invalid.message));
            Fault::unreadable(field.unwrap_or("spec"), &invalid.message)
        });
        let mut faults: Vec<_> = unreadable.collect();

        for (index, range) in pool.ranges.iter().enumerate().filter(|_| is_random(self)) {
            let is_bounded = !(range.end.is_empty() && range.subnet.is_empty());
            if is_bounded && Extent::of(slice::from_ref(range)).size() > MAX_RANDOM_RANGE {
                let detail = "a range of 2^63 addresses or more cannot be used with \
                              allocationStrategy \"random\"";
                faults.push(Fault::unreadable(format!("spec.pools[{index}]"), detail));
            }
        }

        let extent = Extent::of(&pool.ranges);
        let mut holders = HashMap::new();
        for (claim, text) in &self.spec.pre_allocations {
            let Some(address) = parse(text) else { continue };
            let field = format!("spec.preAllocations[{claim:?}]");
            let holder = *holders.entry(address).or_insert(claim);
            if holder != claim {
                let detail = format!("IP address is already pre-allocated to claim {holder:?}");
                faults.push(Fault::invalid(field, text, &detail));
            } else if !extent.contains(address) && !self.spec.leaves_ranges_to_provider() {
                faults.push(Fault::invalid(field, text, "is out of bounds of the pools given"));
            }
        }
        faults
    }

    fn warnings(&self, pools: &[Arc<IPPool>]) -> Vec<String> {
        let offered = |pool: &IPPool| extent(pool).without(&pool.spec.excluded);
        let own = offered(self);
        let others = pools.iter().filter(|other| other.metadata.name != self.metadata.name);
        let warning = |other: &Arc<IPPool>| {
            let (name, shared) = (other.name_any(), own.first_shared(&offered(other)));
            match (shared, other.spec.name_prefix == self.spec.name_prefix) {
                (Some(address), true) => Some(format!(
                    "spec.pools overlaps IPPool {name} from {address}, with the same namePrefix: \
                     their IPAddress names will clash"
                )),
                (Some(address), false) => Some(format!(
                    "spec.pools overlaps IPPool {name} from {address}: both can hand out the same \
                     address"
                )),
                (None, true) => Some(format!(
                    "spec.namePrefix is also that of IPPool {name}: their IPAddress names will \
                     clash if their ranges ever overlap"
                )),
                (None, false) => None,
            }
        };
        others.filter_map(warning).collect()
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<Fault> {
        let mut faults = immutable([
            ("spec.namePrefix", self.spec.name_prefix != old.spec.name_prefix),
            ("spec.allocationStrategy", is_random(self) != is_random(old)),
        ]);
        if self.spec.leaves_ranges_to_provider() {
            return faults;
        }
        let (now, before) = (extent(self), extent(old));
        for (claim, text) in old.status.iter().flat_map(|status| &status.indexes) {
            if parse(text).is_some_and(|ip| before.contains(ip) && !now.contains(ip)) {
                let detail = format!(
                    "{text} of claim {claim:?} is in use but out of bounds of the pools given"
                );
                faults.push(Fault::forbidden("spec.pools", &detail));
            }
        }
        faults
    }
}

fn is_random(pool: &IPPool) -> bool {
    pool.spec.allocation_strategy == Some(AllocationStrategy::Random)
}

fn extent(pool: &IPPool) -> Extent {
    Extent::of(&wire::pool(pool).ranges)
}
