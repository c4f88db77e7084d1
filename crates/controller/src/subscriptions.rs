//! Triggers another pass for a key when something that its last pass read has changed.
//!
//! Each read subscribes. So no controller maps events to keys by hand, and none can miss a mapping.

use std::{
    collections::BTreeMap,
    hash::Hash,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};

use crate::{
    key::{Key, hash},
    unchanged_inputs::UnchangedInputs,
};

/// How many sequences of writes one pass may have in flight to the management cluster.
pub(crate) const WRITES_PER_PASS: usize = 8;

/// The hash of what was read. A collision only causes a needless pass.
type Topic = u64;

/// The subscribers, by topic and then by the address of their waker. Most topics have one reader,
/// so a map per topic would take five times the memory.
type Readers = BTreeMap<(Topic, usize), Arc<Notify>>;

/// The subscribers to one source of changes, such as a store. Clones share them.
#[derive(Clone, Default)]
pub struct Subscriptions(Arc<Mutex<Readers>>);

impl Subscriptions {
    /// Subscribes `pass` to `topic`. Call this before the read, or a change in between is missed.
    pub fn subscribe(&self, pass: &Pass, topic: impl Hash) {
        let topic = hash(topic);
        if self.0.lock().insert((topic, pass.id()), pass.waker.clone()).is_none() {
            pass.subscriptions.lock().push((self.clone(), topic));
        }
    }

    /// Triggers another pass for every subscriber of `topic`.
    pub fn publish(&self, topic: impl Hash) {
        let topic = hash(topic);
        for (_, waker) in self.0.lock().range((topic, 0)..=(topic, usize::MAX)) {
            waker.notify_one();
        }
    }
}

/// One reconcile of one key. Its subscriptions last until it is dropped.
pub struct Pass {
    /// The key being reconciled.
    pub key: Key,
    /// Whether a backoff or status delay from an earlier pass has expired, so that a postponed
    /// status update should be written now.
    pub due: bool,
    /// The wait that has lasted so long that it is reported even in a burst.
    pub(crate) overdue: Option<u64>,
    /// Whether the pass runs out of turn, and so may write only a status.
    pub(crate) is_glance: bool,
    /// Set if it had something else to write.
    pub(crate) is_held_back: AtomicBool,
    /// The inputs for which the previous pass of this key had nothing to do.
    pub unchanged: UnchangedInputs,
    /// Limits the pass's concurrent writes to the management cluster, so that a large batch leaves
    /// room for the passes that wait on it.
    pub(crate) writes: Semaphore,
    /// Each of its requests to the management cluster holds a clone.
    requests: Arc<()>,
    waker: Arc<Notify>,
    subscriptions: Mutex<Vec<(Subscriptions, Topic)>>,
}

impl Pass {
    /// A pass without subscriptions. `waker` is notified when something that it reads changes.
    pub fn new(key: Key, due: bool, waker: Arc<Notify>) -> Self {
        Self {
            key,
            due,
            overdue: None,
            is_glance: false,
            is_held_back: AtomicBool::new(false),
            unchanged: UnchangedInputs::default(),
            writes: Semaphore::new(WRITES_PER_PASS),
            requests: Arc::new(()),
            waker,
            subscriptions: Mutex::default(),
        }
    }

    /// Drops all subscriptions so far. Call this when the key has no objects left, so that its task
    /// can end.
    pub fn forget(&self) {
        for (source, topic) in self.subscriptions.lock().drain(..) {
            source.0.lock().remove(&(topic, self.id()));
        }
    }

    /// For a pass that is about to write more than a status. If this is true, the pass runs out of
    /// turn and must stop: another follows.
    pub(crate) fn must_wait_its_turn(&self) -> bool {
        self.is_held_back.store(self.is_glance, Ordering::Relaxed);
        self.is_glance
    }

    /// Counts as a request to the management cluster until the result is dropped.
    pub(crate) fn begin_request(&self) -> Arc<()> {
        self.requests.clone()
    }

    /// Whether the pass is reading from the management cluster, or writing to it.
    pub(crate) fn awaits_the_management_cluster(&self) -> bool {
        self.writes.available_permits() < WRITES_PER_PASS || Arc::strong_count(&self.requests) > 1
    }

    pub(crate) fn has_subscriptions(&self) -> bool {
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
        let (source, waker) = (Subscriptions::default(), Arc::new(Notify::new()));
        let woken = || waker.notified().now_or_never().is_some();
        let pass = Pass::new(Key::new("ns", "a"), false, waker.clone());
        source.subscribe(&pass, "read");

        source.publish("unread");
        assert!(!woken());
        source.publish("read");
        assert!(woken());

        drop(pass);
        source.publish("read");
        assert!(!woken());
        assert!(source.0.lock().is_empty());
    }
}
