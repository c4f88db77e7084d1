//! Counts a cluster's hosts that are being deprovisioned, under a lock, so that two deletions cannot
//! both see room for one more. `Binding::deprovision` compares the count with the limit.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use ferrule_api::bmo::BareMetalHost;
use ferrule_controller::{Cached, Key, Meta, View};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::{consumer::Consumer, index};

/// A cluster's limit on hosts that are deprovisioned at once.
#[derive(Clone, Copy, Debug)]
pub struct LimitUse {
    /// How many hosts may be deprovisioning at once.
    pub limit: usize,
    /// How many are deprovisioning now.
    pub used: usize,
}

/// One lock per cluster, so that its machines check the limit one at a time.
#[derive(Default)]
pub struct DeprovisionLocks(Mutex<HashMap<Key, Weak<tokio::sync::Mutex<()>>>>);

impl DeprovisionLocks {
    /// Counts the cluster's hosts that are being deprovisioned. Hold [`Self::turn`] from before
    /// this call until the write is made.
    pub fn count<C: Cached>(view: View<'_>, cluster: &str) -> usize {
        // Anyone can write a host in another namespace, so its machine must name it too.
        let is_ours = |host: &&Arc<BareMetalHost>| {
            let machine = || view.get::<C>(host.consumer_anywhere::<C>()?.1);
            host.tenant().is_none()
                || machine().is_some_and(|it| Consumer::new(&*it, None).host == Some(host.key()))
        };
        view.find(index::DEPROVISIONING, cluster).iter().filter(is_ours).count()
    }

    /// Takes the cluster's lock.
    pub async fn turn(&self, cluster: Key) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.0.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(&cluster).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(cluster, Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}
