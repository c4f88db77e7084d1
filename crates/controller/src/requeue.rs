//! When a key's next pass runs.

use std::time::Duration;

use tokio::time::Instant;
use tracing::warn;

/// When the next pass should run, if no change brings it on sooner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Only on a change.
    Idle,
    /// At a deadline.
    After(Duration),
    /// With `Pass::due` set, this long after the first pass that asked. It holds back a report
    /// that may be outdated in a moment. That of a single object also waits out a backlog.
    Linger(Duration),
    /// After a backoff, silently: the cache was behind, or there is nothing to watch.
    Retry,
    /// After a backoff. The cause is logged once, until it changes.
    Failed(String),
    /// At once.
    Again,
}

impl Next {
    /// The more pressing of two.
    pub fn and(self, other: Self) -> Self {
        let rank = |next: &Self| match *next {
            Self::Idle => (0, Duration::ZERO),
            Self::After(delay) => (1, Duration::MAX.saturating_sub(delay)),
            Self::Retry => (2, Duration::ZERO),
            Self::Failed(_) => (3, Duration::ZERO),
            Self::Linger(_) => (4, Duration::ZERO),
            Self::Again => (5, Duration::ZERO),
        };
        match (self, other) {
            (Self::Failed(one), Self::Failed(other)) => Self::Failed(one.min(other)),
            (one, other) if rank(&other) > rank(&one) => other,
            (one, _) => one,
        }
    }
}

/// Doubling pauses, capped low enough that work resumes soon after its cause is mended.
#[derive(Default)]
pub struct Backoff(Duration);

impl Backoff {
    pub fn next(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(Duration::from_millis(100), Duration::from_secs(8));
        self.0
    }
}

/// What one key remembers between passes.
#[derive(Default)]
pub(super) struct Timers {
    due: Option<Instant>,
    backoff: Backoff,
    logged: Option<String>,
    /// What is due is the report of a plain wait, or was before the key went on to its next.
    is_report: bool,
}

impl Timers {
    pub fn take_due(&mut self, now: Instant, may_report: bool) -> bool {
        self.due.take_if(|at| *at <= now && (may_report || !self.is_report)).is_some()
    }

    /// Makes the first pass from `at` on due, unless an earlier one is to be.
    pub fn due_by(&mut self, at: Instant) -> Instant {
        *self.due.insert(self.due.map_or(at, |due| due.min(at)))
    }

    fn back_off(&mut self, now: Instant) -> Instant {
        let pause = self.backoff.next();
        self.due_by(now + pause)
    }

    pub fn plan(&mut self, next: Next, now: Instant) -> Option<Instant> {
        self.is_report = matches!(next, Next::Linger(_)) || self.is_report && next == Next::Again;
        match next {
            Next::Again => Some(now),
            Next::Linger(delay) => Some(self.due_by(now + delay)),
            Next::Retry => Some(self.back_off(now)),
            Next::Failed(cause) => {
                let at = self.back_off(now);
                if self.logged.as_ref() != Some(&cause) {
                    warn!(cause, "will retry");
                    self.logged = Some(cause);
                }
                Some(at)
            }
            Next::After(delay) => {
                *self = Self::default();
                now.checked_add(delay)
            }
            Next::Idle => {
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
        let [a, b] = ["a", "b"].map(|cause| Next::Failed(cause.into()));
        assert_eq!(a.clone().and(b.clone()), a);
        assert_eq!(b.and(a.clone()), a);
    }
}
