//! How long this process may go on writing.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

/// The time at which the leader must stop writing. A process that was frozen until its Lease
/// expired could otherwise write before its election loop notices, so every write checks this.
///
/// Clones share the deadline. The default has none.
#[derive(Clone, Default)]
pub struct WriteDeadline(Arc<Mutex<Option<Instant>>>);

impl WriteDeadline {
    /// Sets the deadline, which may be earlier or later than before.
    pub fn end_at(&self, end: Instant) {
        *self.0.lock() = Some(end);
    }

    /// The time that is left, which may be zero, or `None` without a limit.
    pub fn left(&self) -> Option<Duration> {
        self.0.lock().map(|end| end.saturating_duration_since(Instant::now()))
    }

    /// Waits until the deadline has passed. Each renewal of the Lease extends the wait.
    pub async fn end(&self) {
        loop {
            match self.left() {
                Some(Duration::ZERO) => return,
                Some(left) => tokio::time::sleep(left).await,
                None => std::future::pending().await,
            }
        }
    }
}
