//! The controller for IPPools, and for their IP claims and IPAddresses in both API groups: Metal3's
//! and Cluster API's.
//!
//! The IPAddress objects are the record of what is allocated. One pass serves a whole pool and sees
//! its own writes, so it never offers an address twice. If another process does, both IPAddresses
//! have the same name and only one create succeeds. The `bind` module prevents duplicates between
//! pools and between the two API groups.
//!
//! An IPAM provider may keep records too. It is called only after the claim stores its lease key
//! and the provider's name, and the objects are deleted only after it has ended the lease. So a
//! crash at any point leaves enough to repeat the call or to undo it.

mod address;
mod allocate;
mod bind;
mod claims;
mod conflicts;
mod controller;
mod findings;
#[cfg(test)]
mod fixture;
mod index;
mod inventory;
mod job;
mod lease;
mod linked;
mod nearby;
mod neighbours;
mod providers;
mod providers_asked;
mod registration;
mod release;
mod servers;
mod shared;
mod state;
mod step;
mod summary;
mod switch;
#[cfg(test)]
mod tests;
mod unclaimed;
mod validate;

use ferrule_api::{
    bmo::BareMetalHost,
    capi::{self, Cluster, IPAddressClaim, IPPoolRef},
    ipam::{self, IPClaim, IPPool},
    v1beta2::Metal3Cluster,
};
use ferrule_common::{WatchFilter, trace::FindTrace};
use ferrule_controller::{Cache, Manager};
use ferrule_providers::Registry;
use tracing::info;

use crate::{controller::PoolController, providers::Providers};

pub use self::{
    address::{Address, Claim, Flavor, flavor_for, new_lease_key},
    shared::is_served_by,
};

/// The pool controller's settings.
pub struct Settings {
    /// Which pools and claims this process serves.
    pub filter: WatchFilter,
    /// The IPAM providers that pools may name.
    pub providers: Registry,
    /// Finds a machine's trace, so that provider calls for its claims appear in it.
    pub find_trace: FindTrace,
}

/// Registers the kinds and indexes that this crate reads.
pub fn register(cache: &mut Cache) {
    ferrule_common::register(cache);
    nearby::register(cache);
    shared::register(cache);
    cache
        .register::<IPPool>()
        .index(index::ALL, ferrule_common::index::all)
        .is_same_but_for_summary = |old, new| old.metadata == new.metadata && old.spec == new.spec;
    cache.register::<IPClaim>().index(index::POOL, |claim| Some(&claim.spec.pool.name));
    cache.register::<ipam::IPAddress>().index(index::POOL, |it| Some(&it.spec.pool.name));
    cache.register::<IPAddressClaim>().index(index::POOL, |it| ip_pool(&it.spec.pool_ref));
    cache.register::<capi::IPAddress>().index(index::POOL, |it| ip_pool(&it.spec.pool_ref));
}

fn ip_pool(pool: &IPPoolRef) -> Option<&str> {
    pool.is_ip_pool().then_some(&pool.name)
}

/// Waits until the caches have every pool, claim and address.
pub async fn listed(cache: &Cache) {
    cache.store::<IPPool>().listed().await;
    cache.store::<IPClaim>().listed().await;
    cache.store::<ipam::IPAddress>().listed().await;
    cache.store::<IPAddressClaim>().listed_or_missing().await;
    cache.store::<capi::IPAddress>().listed_or_missing().await;
}

/// Starts the pool controller once its caches have synced. It works without the CRDs of Cluster API
/// or BareMetalHost.
pub async fn start(manager: &Manager, Settings { filter, providers, find_trace }: Settings) {
    listed(&manager.cache).await;
    // These name the control-plane endpoints that a pool must skip.
    manager.cache.store::<Cluster>().listed_or_missing().await;
    manager.cache.store::<Metal3Cluster>().listed_or_missing().await;
    manager.cache.store::<BareMetalHost>().listed_or_missing().await;
    if ferrule_common::is_sharing(&manager.cache) {
        manager.start(shared::Strays).for_each_value::<IPClaim>(shared::PROXY);
    }
    let providers = Providers { registry: providers, find_trace };
    manager
        .start(PoolController { filter, providers })
        .for_each::<IPPool>()
        .for_each_value::<IPClaim>(index::POOL)
        .for_each_value::<ipam::IPAddress>(index::POOL)
        .for_each_value::<IPAddressClaim>(index::POOL)
        .for_each_value::<capi::IPAddress>(index::POOL);
    info!("serving pools");
}
