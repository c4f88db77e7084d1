//! How long this process may go on writing.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

/// Checked before each write, so a leader that was frozen past its Lease writes nothing on waking,
/// even before its election loop has noticed. Clones share it. The default has no limit.
#[derive(Clone, Default)]
pub struct Tenure(Arc<Mutex<Option<Instant>>>);

impl Tenure {
    pub fn end_at(&self, end: Instant) {
        *self.0.lock() = Some(end);
    }

    /// The time that is left, which may be zero, or `None` without a limit.
    pub fn left(&self) -> Option<Duration> {
        self.0.lock().map(|end| end.saturating_duration_since(Instant::now()))
    }

    /// Returns once no time is left, which each renewal puts off.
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
