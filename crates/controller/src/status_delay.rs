//! Knows when writes queue up, so that those which only report a wait can stand back.
//!
//! In a burst, every machine waits at every step for no better reason than the burst. To say so
//! each time would take a third more writes, and make each wait that much longer.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, sleep},
};

/// More writes than this, sent or still to be sent, are a backlog.
const BUSY: usize = 8;
/// How long a backlog still counts once it is gone: the next step of the burst is about to follow.
const AFTERMATH: Duration = Duration::from_millis(500);
/// How many passes may report at a time. So few that they are no backlog themselves.
const TURNS: usize = 4;

pub struct Backlog {
    state: Mutex<State>,
    turns: Semaphore,
}

#[derive(Default)]
struct State {
    pending: usize,
    last_busy: Option<Instant>,
}

/// Counts as one write until it is dropped.
pub(super) struct Pending<'a>(&'a Backlog);

impl Default for Backlog {
    fn default() -> Self {
        Self { state: Mutex::default(), turns: Semaphore::new(TURNS) }
    }
}

impl Backlog {
    pub(super) fn add(&self) -> Pending<'_> {
        self.state.lock().pending += 1;
        Pending(self)
    }

    pub(super) fn is_busy(&self) -> bool {
        let state = self.state.lock();
        state.pending > BUSY || state.last_busy.is_some_and(|at| at.elapsed() < AFTERMATH)
    }

    /// Waits until there is no backlog, and few others have a turn.
    pub(super) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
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
