//! Detects that a cluster's writes are queueing up, so that its status updates that only say
//! "waiting" can be postponed.
//!
//! When many machines are created at once, each waits at every step merely because of the load.
//! Reporting each of those waits would take a third more writes, and make the waits that much
//! longer.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::SemaphorePermit,
    time::{Instant, sleep_until},
};

use crate::{fair::FairSemaphore, scope::Scope};

/// With more pending writes than this, sent or still to be sent, a scope counts as busy.
const BUSY: usize = 8;
/// How long it still counts as busy afterwards, because a burst's next step is about to follow.
const AFTERMATH: Duration = Duration::from_millis(500);
/// How many passes may write a postponed status at a time. So few leave the API server to others.
const TURNS: usize = 4;

/// Counts the pending writes to one API server, and hands out turns for postponed status updates.
pub(crate) struct StatusDelay {
    loads: Mutex<HashMap<Scope, Load>>,
    turns: FairSemaphore,
}

#[derive(Default)]
struct Load {
    pending: usize,
    last_busy: Option<Instant>,
}

/// Counts as one pending write until it is dropped.
pub(crate) struct Pending<'a>(&'a StatusDelay, Scope);

impl Default for StatusDelay {
    fn default() -> Self {
        Self { loads: Mutex::default(), turns: FairSemaphore::new(TURNS) }
    }
}

impl StatusDelay {
    /// A cluster's write counts for its namespace too: an object that names no cluster yet may be
    /// part of the burst.
    pub fn add(&self, scope: Scope) -> Pending<'_> {
        let mut loads = self.loads.lock();
        scope.and_namespace().for_each(|scope| loads.entry(scope).or_default().pending += 1);
        Pending(self, scope)
    }

    pub fn is_busy(&self, scope: Scope) -> bool {
        self.busy_until(scope).is_some()
    }

    /// Waits until `scope` is no longer busy, and for one of the [`TURNS`].
    pub async fn turn(&self, scope: Scope) -> Option<SemaphorePermit<'_>> {
        loop {
            // Holding a turn meanwhile would keep it from the other scopes.
            while let Some(at) = self.busy_until(scope) {
                sleep_until(at).await;
            }
            let turn = self.turns.acquire(scope).await;
            if !self.is_busy(scope) {
                return turn;
            }
        }
    }

    fn busy_until(&self, scope: Scope) -> Option<Instant> {
        self.loads.lock().get(&scope)?.busy_until()
    }
}

impl Load {
    /// The earliest time at which it will not be busy, if it is now.
    fn busy_until(&self) -> Option<Instant> {
        let now = Instant::now();
        let last_busy = if self.pending > BUSY { now } else { self.last_busy? };
        Some(last_busy + AFTERMATH).filter(|at| *at > now)
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let mut loads = self.0.loads.lock();
        for scope in self.1.and_namespace() {
            let load = loads.entry(scope).or_default();
            if load.pending > BUSY {
                load.last_busy = Some(Instant::now());
            }
            load.pending -= 1;
            if load.pending == 0 && load.last_busy.is_none() {
                loads.remove(&scope);
            } else if load.pending == 0 {
                // A burst's entry outlives its writes, so the end of a later one removes it.
                loads.retain(|_, load| load.pending > 0 || load.busy_until().is_some());
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_scope_is_forgotten_when_its_writes_and_their_aftermath_are_over() {
    let delay = StatusDelay::default();
    for (namespace, writes, kept) in [("a", BUSY, 0), ("b", BUSY + 1, 2), ("c", BUSY + 1, 2)] {
        let scope = Scope::new(namespace, Some("cluster"));
        drop((0..writes).map(|_| delay.add(scope)).collect::<Vec<_>>());
        assert_eq!((delay.is_busy(scope), delay.loads.lock().len()), (writes > BUSY, kept));
        tokio::time::sleep(AFTERMATH).await;
        assert!(!delay.is_busy(scope));
    }
}
