//! Detects that writes are queueing up, so that status updates that only say "waiting" can be
//! postponed.
//!
//! When many machines are created at once, each waits at every step merely because of the load.
//! Reporting each of those waits would take a third more writes, and make the waits that much
//! longer.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep},
};

/// With more pending writes than this, sent or still to be sent, the API server counts as busy.
const BUSY: usize = 8;
/// How long it still counts as busy afterwards, because a burst's next step is about to follow.
const AFTERMATH: Duration = Duration::from_millis(500);
/// How many passes may write a postponed status at a time. So few cannot exceed [`BUSY`]
/// themselves.
const TURNS: usize = 4;

/// Counts the pending writes to one API server, and hands out turns for postponed status updates.
pub struct StatusDelay {
    state: Mutex<State>,
    turns: Semaphore,
}

#[derive(Default)]
struct State {
    pending: usize,
    last_busy: Option<Instant>,
}

/// Counts as one pending write until it is dropped.
pub(crate) struct Pending<'a>(&'a StatusDelay);

impl Default for StatusDelay {
    fn default() -> Self {
        Self { state: Mutex::default(), turns: Semaphore::new(TURNS) }
    }
}

impl StatusDelay {
    pub(crate) fn add(&self) -> Pending<'_> {
        self.state.lock().pending += 1;
        Pending(self)
    }

    pub(crate) fn is_busy(&self) -> bool {
        let state = self.state.lock();
        state.pending > BUSY || state.last_busy.is_some_and(|at| at.elapsed() < AFTERMATH)
    }

    /// Waits for one of the [`TURNS`], and then until the API server is no longer busy.
    pub(crate) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        let turn = self.turns.acquire().await.ok();
        while self.is_busy() {
            sleep(AFTERMATH / 5).await;
        }
        turn
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        if state.pending > BUSY {
            state.last_busy = Some(Instant::now());
        }
        state.pending -= 1;
    }
}
