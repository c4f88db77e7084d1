//! Wakes a pass again when something that it read has changed.
//!
//! No controller maps events to objects by hand, so none can miss a mapping.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};

use super::{Key, Settled};

pub(super) const WRITES_PER_PASS: usize = 8;

/// The hash of what was read. A collision only wakes a pass for nothing.
type Topic = u64;

/// The passes that wait, by topic and then by the address of their waker. Most topics have one
/// reader, for which a map of its own would take five times the room.
type Readers = BTreeMap<(Topic, usize), Arc<Notify>>;

/// Connects readers to the changes of one source. Clones share it.
#[derive(Clone, Default)]
pub struct Bus(Arc<Mutex<Readers>>);

impl Bus {
    /// Call this before the read, so that no change falls between the two.
    pub fn subscribe(&self, pass: &Pass, topic: impl Hash) {
        let topic = hash(topic);
        if self.0.lock().insert((topic, pass.id()), pass.waker.clone()).is_none() {
            pass.subscriptions.lock().push((self.clone(), topic));
        }
    }

    pub fn publish(&self, topic: impl Hash) {
        let topic = hash(topic);
        for (_, waker) in self.0.lock().range((topic, 0)..=(topic, usize::MAX)) {
            waker.notify_one();
        }
    }
}

pub(super) fn hash(topic: impl Hash) -> Topic {
    let mut hasher = DefaultHasher::new();
    topic.hash(&mut hasher);
    hasher.finish()
}

/// One run of a controller for one key. Its subscriptions last until it is dropped.
pub struct Pass {
    pub key: Key,
    /// The time that an earlier pass chose to linger or to back off has run out.
    pub due: bool,
    /// What earlier passes for this key found in order.
    pub settled: Settled,
    /// Its share of the management cluster's API server, so that a batch leaves room for others.
    pub(super) writes: Semaphore,
    waker: Arc<Notify>,
    subscriptions: Mutex<Vec<(Bus, Topic)>>,
}

impl Pass {
    pub fn new(key: Key, due: bool, waker: Arc<Notify>) -> Self {
        Self {
            key,
            due,
            settled: Settled::default(),
            writes: Semaphore::new(WRITES_PER_PASS),
            waker,
            subscriptions: Mutex::default(),
        }
    }

    /// Ends the subscriptions so far, for a pass that has found nothing to look after.
    pub fn forget(&self) {
        for (bus, topic) in self.subscriptions.lock().drain(..) {
            bus.0.lock().remove(&(topic, self.id()));
        }
    }

    /// Whether it has writes to the management cluster under way.
    pub(super) fn is_writing(&self) -> bool {
        self.writes.available_permits() < WRITES_PER_PASS
    }

    pub(super) fn has_subscriptions(&self) -> bool {
        !self.subscriptions.lock().is_empty()
    }

    fn id(&self) -> usize {
        Arc::as_ptr(&self.waker).addr()
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.forget();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_pass_is_woken_only_by_what_it_read_and_only_while_it_lives() {
        let (bus, waker) = (Bus::default(), Arc::new(Notify::new()));
        let woken = || waker.notified().now_or_never().is_some();
        let pass = Pass::new(Key::new("ns", "a"), false, waker.clone());
        bus.subscribe(&pass, "read");

        bus.publish("unread");
        assert!(!woken());
        bus.publish("read");
        assert!(woken());

        drop(pass);
        bus.publish("read");
        assert!(!woken());
        assert!(bus.0.lock().is_empty());
    }
}
