//! Throttles keys whose passes reconcile many objects, by pausing between their passes.

use std::{future::poll_fn, pin::pin, time::Duration};

use tokio::time::Instant;

/// A key that changes constantly gets about `1 / SHARE` of one core.
const SHARE: u32 = 10;
/// How much idle time counts as credit, so that the few passes for a single machine run
/// unthrottled.
const SAVINGS: Duration = Duration::from_secs(2);
const MIN_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// Tracks how long one key must pause to stay within its share.
#[derive(Default)]
pub(crate) struct Throttle {
    paid_at: Option<Instant>,
}

impl Throttle {
    /// The pause after a pass that did this much `work`. Time spent waiting for replies counts
    /// towards the pause.
    pub fn pause(&mut self, started: Instant, work: Duration, now: Instant) -> Duration {
        let earliest = started.checked_sub(SAVINGS).unwrap_or(started);
        let paid_at = self.paid_at.map_or(earliest, |at| at.max(earliest)) + work * SHARE;
        let paid_at = *self.paid_at.insert(paid_at.min(now + MAX_PAUSE));
        paid_at.saturating_duration_since(now).max(MIN_PAUSE)
    }
}

/// Runs `future`, and measures the time spent polling it, which excludes its waits.
pub(crate) async fn metered<T>(future: impl Future<Output = T>) -> (T, Duration) {
    let (mut future, mut work) = (pin!(future), Duration::ZERO);
    let output = poll_fn(|context| {
        let began = Instant::now();
        let poll = future.as_mut().poll(context);
        work += began.elapsed();
        poll
    });
    (output.await, work)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pauses, in milliseconds, between passes that each work and then wait this long.
    fn pauses(work: u64, wait: u64) -> Vec<u128> {
        let [work, wait] = [work, wait].map(Duration::from_millis);
        let (mut throttle, mut now) = (Throttle::default(), Instant::now() + SAVINGS);
        let pass = |_| {
            let pause = throttle.pause(now, work, now + work + wait);
            now += work + wait + pause;
            pause.as_millis()
        };
        (0..7).map(pass).collect()
    }

    #[test]
    fn a_few_passes_need_no_pause_and_a_stream_gets_its_share() {
        assert_eq!(pauses(50, 0), [1, 1, 1, 1, 246, 450, 450]);
    }

    #[test]
    fn waiting_counts_as_a_pause_and_no_pause_is_long() {
        assert_eq!(pauses(50, 500), [1; 7]);
        assert_eq!(pauses(900, 0), [2000; 7]);
    }
}
