//! Keeps two deletions from both taking the last place under a cluster's limit.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::engine::Key;

/// Lets the machines of a cluster that limits deprovisioning decide one at a time.
#[derive(Default)]
pub struct Brakes(Mutex<HashMap<Key, Weak<tokio::sync::Mutex<()>>>>);

impl Brakes {
    pub(super) async fn turn(&self, cluster: Key) -> OwnedMutexGuard<()> {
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
