//! When a key's next pass runs.

use std::time::Duration;

use tokio::time::Instant;
use tracing::warn;

/// How long the report of a wait is postponed at least. Most waits end sooner, and cost no write.
const SHORTEST_DELAY: Duration = Duration::from_millis(300);
/// How long the report of a wait is postponed at most, in a burst.
pub const LONGEST_DELAY: Duration = Duration::from_secs(10);

/// When the next pass should run, unless a change triggers it sooner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Requeue {
    /// Only on a change.
    Idle,
    /// After this delay.
    After(Duration),
    /// With [`Pass::due`](crate::Pass::due) set, this long after the first pass that asked. It
    /// gathers the changes to a summary.
    DelayStatus(Duration),
    /// To report the wait with this hash, unless it ends in a moment. A burst in the object's
    /// cluster postpones that further, until the wait has lasted [`LONGEST_DELAY`]. A
    /// [batch](crate::Mode::Batch) has many waits, and must keep that bound itself.
    Postponed(u64),
    /// After a backoff, without logging: the cache was stale, or no watch will report the change.
    Retry,
    /// After a backoff. The cause is logged only when it differs from the last one.
    Failed(String),
    /// At once.
    Again,
}

impl Requeue {
    /// Combines two results, keeping the more urgent.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let rank = |next: &Self| match *next {
            Self::Idle => (0, Duration::ZERO),
            Self::After(delay) => (1, Duration::MAX.saturating_sub(delay)),
            Self::Retry => (2, Duration::ZERO),
            Self::Failed(_) => (3, Duration::ZERO),
            Self::DelayStatus(_) => (4, Duration::ZERO),
            Self::Postponed(_) => (5, Duration::ZERO),
            Self::Again => (6, Duration::ZERO),
        };
        match (self, other) {
            (Self::Failed(one), Self::Failed(other)) => Self::Failed(one.min(other)),
            (one, other) if rank(&other) > rank(&one) => other,
            (one, _) => one,
        }
    }
}

/// Exponential backoff. The cap is low, so that work resumes soon after a failure is fixed.
#[derive(Default)]
pub struct Backoff(Duration);

impl Backoff {
    /// The next delay: 100 ms at first, then doubling up to 8 s.
    pub fn next_pause(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(Duration::from_millis(100), Duration::from_secs(8));
        self.0
    }
}

/// The requeue state that one key keeps between passes.
#[derive(Default)]
pub(crate) struct Timers {
    due: Option<Instant>,
    backoff: Backoff,
    logged: Option<String>,
    /// Whether `due` is for a postponed status update. This stays set across [`Requeue::Again`], so
    /// that a write in between does not let the update skip its turn.
    is_report: bool,
    /// The wait whose report is postponed, and when that has to end.
    wait: Option<(u64, Instant)>,
}

impl Timers {
    pub fn take_due(&mut self, now: Instant, may_report: bool) -> bool {
        self.due.take_if(|at| *at <= now && (may_report || !self.is_report)).is_some()
    }

    /// When the postponed report has to be written, burst or not.
    pub fn deadline(&self) -> Option<Instant> {
        self.wait.map(|(_, deadline)| deadline)
    }

    /// The wait whose [deadline](Self::deadline) has passed.
    pub fn overdue(&self, now: Instant) -> Option<u64> {
        self.wait.filter(|(_, deadline)| *deadline <= now).map(|(wait, _)| wait)
    }

    /// Makes the first pass from `at` on due, unless an earlier time is set. Returns the earlier.
    pub fn due_by(&mut self, at: Instant) -> Instant {
        *self.due.insert(self.due.map_or(at, |due| due.min(at)))
    }

    fn back_off(&mut self, now: Instant) -> Instant {
        let pause = self.backoff.next_pause();
        self.due_by(now + pause)
    }

    /// When the next pass runs. `queued` is when the last one was asked for: a wait that it found
    /// may be that old.
    pub fn plan(&mut self, next: Requeue, queued: Instant, now: Instant) -> Option<Instant> {
        self.is_report =
            matches!(next, Requeue::Postponed(_)) || self.is_report && next == Requeue::Again;
        self.wait.take_if(|(wait, _)| next != Requeue::Postponed(*wait));
        match next {
            Requeue::Postponed(wait) => {
                self.wait.get_or_insert((wait, queued + LONGEST_DELAY));
                Some(self.due_by(now + SHORTEST_DELAY))
            }
            Requeue::Again => Some(now),
            Requeue::DelayStatus(delay) => Some(self.due_by(now + delay)),
            Requeue::Retry => Some(self.back_off(now)),
            Requeue::Failed(cause) => {
                let at = self.back_off(now);
                if self.logged.as_ref() != Some(&cause) {
                    warn!(cause, "will retry");
                    self.logged = Some(cause);
                }
                Some(at)
            }
            Requeue::After(delay) => {
                *self = Self::default();
                now.checked_add(delay)
            }
            Requeue::Idle => {
                *self = Self::default();
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_to_log_does_not_depend_on_which_failure_came_first() {
        let [a, b] = ["a", "b"].map(|cause| Requeue::Failed(cause.into()));
        assert_eq!(a.clone().and(b.clone()), a);
        assert_eq!(b.and(a.clone()), a);
    }
}
