//! How long a key whose pass serves many objects rests between passes.

use std::{future::poll_fn, pin::pin, time::Duration};

use tokio::time::Instant;

/// Whether a key rests between passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// A pass serves one object, and the next may follow at once.
    Single,
    /// A pass serves many. It rests in proportion to its work, so that changes gather into batches
    /// and one large key cannot take a whole core.
    Batch,
}

/// A key that is woken without end works for one part in this many.
const SHARE: u32 = 10;
/// The rest that a key can save up, so that the few passes for a lone machine need none.
const SAVINGS: Duration = Duration::from_secs(2);
const MIN_REST: Duration = Duration::from_millis(1);
const MAX_REST: Duration = Duration::from_secs(2);

/// The rest that one key owes.
#[derive(Default)]
pub(super) struct Debt {
    paid_at: Option<Instant>,
}

impl Debt {
    /// The rest after a pass that did this much `work`. Its waits for answers count as rest.
    pub fn rest(&mut self, started: Instant, work: Duration, now: Instant) -> Duration {
        let earliest = started.checked_sub(SAVINGS).unwrap_or(started);
        let paid_at = self.paid_at.map_or(earliest, |at| at.max(earliest)) + work * SHARE;
        let paid_at = *self.paid_at.insert(paid_at.min(now + MAX_REST));
        paid_at.saturating_duration_since(now).max(MIN_REST)
    }
}

/// Runs `future`, and says for how long it was at work rather than waiting.
pub(super) async fn metered<T>(future: impl Future<Output = T>) -> (T, Duration) {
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

    /// The rests, in milliseconds, between passes that each work and then wait this long.
    fn rests(work: u64, wait: u64) -> Vec<u128> {
        let [work, wait] = [work, wait].map(Duration::from_millis);
        let (mut debt, mut now) = (Debt::default(), Instant::now() + SAVINGS);
        let pass = |_| {
            let rest = debt.rest(now, work, now + work + wait);
            now += work + wait + rest;
            rest.as_millis()
        };
        (0..7).map(pass).collect()
    }

    #[test]
    fn a_few_passes_need_no_rest_and_a_stream_gets_its_share() {
        assert_eq!(rests(50, 0), [1, 1, 1, 1, 246, 450, 450]);
    }

    #[test]
    fn waiting_is_rest_and_no_rest_is_long() {
        assert_eq!(rests(50, 500), [1; 7]);
        assert_eq!(rests(900, 0), [2000; 7]);
    }
}
