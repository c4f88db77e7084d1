//! IPPools. The ipam library reads their ranges.

use std::{collections::HashMap, slice, sync::Arc};

use ferrule_api::{
    ipam::{AllocationStrategy, IPPool, SharedPool},
    names::finalizer,
};
use ferrule_ipam::{Extent, Unusable};
use ferrule_proto::ipam::v1::InvalidPool;
use ferrule_wire::ipam as wire;
use kube::ResourceExt;

use super::{Rules, address::parse, immutable};
use crate::Fault;

/// Metal3's IPAM cannot draw from a larger range, and has to be able to take the pool back.
const MAX_RANDOM_RANGE: u128 = (1 << 63) - 1;

impl Rules for IPPool {
    fn faults(&self) -> Vec<Fault> {
        if let Some(source) = &self.spec.shared_from {
            return of_tenant(self, source);
        }
        let pool = wire::pool(self);
        let mut faults: Vec<_> = ferrule_ipam::faults(&pool).iter().map(fault).collect();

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
            let same_prefix = other.spec.name_prefix == self.spec.name_prefix;
            let Some(address) = shared else {
                return same_prefix.then(|| {
                    format!(
                        "spec.namePrefix is also that of IPPool {name}: their IPAddress names \
                         will clash if they ever overlap as separate networks"
                    )
                });
            };
            let outcome = match (self.spec.shares_network_with(&other.spec), same_prefix) {
                (true, false) => {
                    ": each skips the addresses that the other holds. If they are different \
                     networks, set spec.separateNetwork"
                }
                (true, true) => {
                    ", with the same namePrefix: each skips the addresses that the other holds. If \
                     they are different networks, set spec.separateNetwork and another namePrefix"
                }
                (false, true) => ", with the same namePrefix: their IPAddress names will clash",
                (false, false) => return None,
            };
            Some(format!("spec.pools overlaps IPPool {name} from {address}{outcome}"))
        };
        // A provider may have prefixes of its own.
        let unprefixed =
            unusable(self).filter(|it| it.lacks_prefix && self.spec.provider.is_none());
        let unprefixed = unprefixed.map(|it| {
            format!("the pool will give out no address: {}", wire::explain_invalid(&it.fault))
        });
        unprefixed.chain(others.filter_map(warning)).collect()
    }

    fn introduced_faults(&self, old: Option<&Self>) -> Vec<Fault> {
        if old.is_none() && self.finalizers().iter().any(|it| it == finalizer::IP_POOL) {
            return Vec::new();
        }
        let mut found: Vec<_> = unusable(self).filter(|it| !it.lacks_prefix).collect();
        // Not by field: a range keeps its fault when another is put before it.
        for stored in old.into_iter().flat_map(unusable) {
            let same = found.iter().position(|it| it.fault.message == stored.fault.message);
            if let Some(index) = same {
                found.remove(index);
            }
        }
        found.iter().map(|it| fault(&it.fault)).collect()
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<Fault> {
        immutable([
            ("spec.namePrefix", self.spec.name_prefix != old.spec.name_prefix),
            ("spec.allocationStrategy", is_random(self) != is_random(old)),
            ("spec.sharedFrom", self.spec.shared_from != old.spec.shared_from),
        ])
    }
}

/// A pool that draws on another has no settings of its own, which would be silently ignored.
fn of_tenant(pool: &IPPool, source: &SharedPool) -> Vec<Fault> {
    let spec = &pool.spec;
    let fields = [
        ("allocationStrategy", is_random(pool)),
        ("dnsServers", !spec.dns_servers.is_empty()),
        ("excluded", !spec.excluded.is_empty()),
        ("gateway", spec.gateway.is_some()),
        ("pools", !spec.pools.is_empty()),
        ("preAllocations", !spec.pre_allocations.is_empty()),
        ("prefix", spec.prefix.is_some()),
        ("provider", spec.provider.is_some()),
        ("reuseDelaySeconds", spec.reuse_delay_seconds != 0),
        ("sharedWith", !spec.shared_with.is_empty()),
    ];
    let detail = "cannot be set beside sharedFrom: the shared pool's owner decides";
    let set = fields.into_iter().filter(|(_, is_set)| *is_set);
    let mut faults: Vec<_> =
        set.map(|(field, _)| Fault::forbidden(format!("spec.{field}"), detail)).collect();
    if pool.metadata.namespace.as_ref() == Some(&source.namespace) {
        let detail = "must be another namespace; within one, name the pool itself";
        faults.push(Fault::invalid("spec.sharedFrom.namespace", &source.namespace, detail));
    }
    faults
}

fn fault(invalid: &InvalidPool) -> Fault {
    let explained = wire::explain_invalid(invalid);
    let field = explained.strip_suffix(&format!(": {}", invalid.message));
    Fault::unreadable(field.unwrap_or("spec"), &invalid.message)
}

fn unusable(pool: &IPPool) -> impl Iterator<Item = Unusable> {
    ferrule_ipam::unusable(&wire::pool(pool)).into_iter()
}

fn is_random(pool: &IPPool) -> bool {
    pool.spec.allocation_strategy == Some(AllocationStrategy::Random)
}

pub(crate) fn extent(pool: &IPPool) -> Extent {
    Extent::of(&wire::pool(pool).ranges)
}
