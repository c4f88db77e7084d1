//! Runs a controller's passes: one at a time per key, and many keys at once.
//!
//! There is no pool of workers for a slow key to fill: passes wait for each other only while their
//! writes would have to.

use std::{collections::HashMap, panic::AssertUnwindSafe, pin::pin, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::{
    sync::{Notify, Semaphore, SemaphorePermit},
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};
use tracing::{Instrument, field, info_span, warn};

use super::{
    Backlog, Key, Pace, Pass, Settled, measure,
    pace::{Debt, metered},
};

/// When the next pass should run, if no change brings it on sooner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Only on a change.
    Idle,
    /// At a deadline.
    After(Duration),
    /// With [`Pass::due`] set, this long after the first pass that asked. It holds back a report
    /// that may be outdated in a moment. That of a single object also waits out a [`Backlog`].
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
        if rank(&other) > rank(&self) { other } else { self }
    }
}

/// How many passes of one controller are at work at a time. More would only add to the backlog
/// of writes, each with its plan in memory and growing stale.
const SLOTS: usize = 64;
/// A pass that takes longer than this without a backlog waits on something else, and gives up its
/// slot and its turn.
const PATIENCE: Duration = Duration::from_millis(200);

/// Doubling pauses, capped low enough that work resumes soon after its cause is mended.
#[derive(Default)]
pub struct Backoff(Duration);

impl Backoff {
    pub fn next(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(Duration::from_millis(100), Duration::from_secs(8));
        self.0
    }
}

type Handler = dyn Fn(Arc<Pass>) -> BoxFuture<'static, Next> + Send + Sync;

/// The passes of one controller.
pub struct Queue {
    name: &'static str,
    pace: Pace,
    backlog: Arc<Backlog>,
    slots: Semaphore,
    handler: Box<Handler>,
    wakers: Mutex<HashMap<Key, Arc<Notify>>>,
    depth: Gauge,
}

impl Queue {
    pub fn new(
        name: &'static str,
        pace: Pace,
        backlog: Arc<Backlog>,
        handler: impl Fn(Arc<Pass>) -> BoxFuture<'static, Next> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            name,
            pace,
            backlog,
            slots: Semaphore::new(SLOTS),
            handler: Box::new(handler),
            wakers: Mutex::default(),
            depth: measure::depth(name),
        })
    }

    /// Sees to it that a pass for `key` starts after this call.
    pub fn wake(self: &Arc<Self>, key: Key) {
        let mut wakers = self.wakers.lock();
        if let Some(waker) = wakers.get(&key) {
            waker.notify_one();
        } else {
            let waker = Arc::new(Notify::new());
            wakers.insert(key.clone(), waker.clone());
            tokio::spawn(self.clone().serve(key, waker));
        }
    }

    async fn serve(self: Arc<Self>, key: Key, waker: Arc<Notify>) {
        let (mut timers, mut debt) = (Timers::default(), Debt::default());
        let (mut turn, mut stands_back) = (None, false);
        let mut settled = Settled::default();
        loop {
            self.depth.inc();
            let slot = self.slots.acquire().await.ok();
            let started = Instant::now();
            // This pass sees whatever an earlier wake was about.
            waker.notified().now_or_never();
            let may_report = !stands_back || turn.is_some() || !self.backlog.is_busy();
            let due = may_report && timers.take_due(started);
            let mut pass = Pass::new(key.clone(), due, waker.clone());
            pass.settled = settled;
            let pass = Arc::new(pass);
            let span = info_span!(parent: None, "reconcile", controller = self.name, object = %key, trace_id = field::Empty);
            // Boxed, so that an idle key does not hold the room for it.
            let run = Box::pin(self.run(pass.clone(), [slot, turn.take()]));
            let (next, work) = metered(run).instrument(span.clone()).await;
            settled = pass.settled.hand_over();
            measure::pass(self.name, &next, started.elapsed());
            let is_retried = matches!(next, Next::Retry | Next::Failed(_));
            let lingers = self.pace == Pace::Single && matches!(next, Next::Linger(_));
            // The time to report a wait may have come while the key went on to its next.
            stands_back = lingers || stands_back && next == Next::Again;
            let timer = span.in_scope(|| timers.plan(next, Instant::now()));
            drop(span);

            if self.pace == Pace::Batch {
                sleep(debt.rest(started, work, Instant::now())).await;
            }
            if !is_retried {
                self.depth.dec();
            }
            match timer {
                Some(at) if lingers => turn = Box::pin(self.linger(at, &waker)).await,
                Some(at) => drop(timeout_at(at, waker.notified()).await),
                None if pass.has_subscriptions() => waker.notified().await,
                None => {
                    let mut wakers = self.wakers.lock();
                    if waker.notified().now_or_never().is_none() {
                        wakers.remove(&key);
                        return;
                    }
                }
            }
            if is_retried {
                self.depth.dec();
            }
        }
    }

    async fn run(&self, pass: Arc<Pass>, permits: [Option<SemaphorePermit<'_>>; 2]) -> Next {
        let run = AssertUnwindSafe((self.handler)(pass)).catch_unwind();
        let mut run = pin!(run.map(|outcome| {
            outcome.unwrap_or_else(|_| Next::Failed("the pass panicked; please report this".into()))
        }));
        loop {
            match timeout(PATIENCE, &mut run).await {
                Ok(next) => return next,
                Err(_) if self.backlog.is_busy() => {}
                Err(_) => break,
            }
        }
        drop(permits);
        run.await
    }

    /// Waits for a turn to report, from `at` on, unless a change comes first.
    async fn linger(&self, at: Instant, waker: &Notify) -> Option<SemaphorePermit<'_>> {
        tokio::select! {
            turn = sleep_until(at).then(|()| self.backlog.turn()) => turn,
            () = waker.notified() => None,
        }
    }
}

/// What one key remembers between passes.
#[derive(Default)]
struct Timers {
    due: Option<Instant>,
    backoff: Backoff,
    logged: Option<String>,
}

impl Timers {
    fn take_due(&mut self, now: Instant) -> bool {
        self.due.take_if(|at| *at <= now).is_some()
    }

    fn plan(&mut self, next: Next, now: Instant) -> Option<Instant> {
        let mut due_within = |delay| {
            let at = self.due.map_or(now + delay, |due| due.min(now + delay));
            *self.due.insert(at)
        };
        match next {
            Next::Again => Some(now),
            Next::Linger(delay) => Some(due_within(delay)),
            Next::Retry => Some(due_within(self.backoff.next())),
            Next::Failed(cause) => {
                let at = due_within(self.backoff.next());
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

    /// When each pass began, in milliseconds, and whether it was due.
    type Passes = Arc<Mutex<Vec<(u128, bool)>>>;

    fn recording(next: impl Fn(&Pass) -> Next + Send + Sync + 'static) -> (Arc<Queue>, Passes) {
        let (passes, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
        let (record, next) = (passes.clone(), Arc::new(next));
        let queue = Queue::new("test", Pace::Single, Arc::default(), move |pass| {
            record.lock().push((start.elapsed().as_millis(), pass.due));
            let next = next.clone();
            async move { next(&pass) }.boxed()
        });
        (queue, passes)
    }

    fn key() -> Key {
        Key::new("ns", "a")
    }

    #[tokio::test(start_paused = true)]
    async fn wakes_before_a_pass_share_it_and_an_idle_key_costs_nothing() {
        let (queue, passes) = recording(|_| Next::Idle);
        (0..5).for_each(|_| queue.wake(key()));
        sleep(Duration::from_hours(1)).await;
        assert_eq!(*passes.lock(), [(0, false)]);
        assert!(queue.wakers.lock().is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_key_cannot_put_off_its_report_for_ever() {
        let linger = Next::Linger(Duration::from_millis(250));
        let (queue, passes) =
            recording(move |pass| if pass.due { Next::Idle } else { linger.clone() });
        for _ in 0..3 {
            queue.wake(key());
            sleep(Duration::from_millis(100)).await;
        }
        assert_eq!(*passes.lock(), [(0, false), (100, false), (200, false), (250, true)]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_report_waits_out_a_backlog_but_a_change_and_a_retry_do_not() {
        let linger = Next::Linger(Duration::from_millis(300));
        for (next, expected) in [
            (linger, vec![(0, false), (2050, false), (3550, true)]),
            (Next::Retry, vec![(0, false), (100, true), (2050, false), (2150, true)]),
        ] {
            let (queue, passes) =
                recording(move |pass| if pass.due { Next::Idle } else { next.clone() });
            let burst: Vec<_> = (0..100).map(|_| queue.backlog.add()).collect();
            for pause in [2050, 990] {
                queue.wake(key());
                sleep(Duration::from_millis(pause)).await;
            }
            drop(burst);
            sleep(Duration::from_secs(1)).await;
            assert_eq!(*passes.lock(), expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_report_that_is_overdue_still_stands_back_after_a_write() {
        let linger = Next::Linger(Duration::from_millis(300));
        let script = Mutex::new([linger.clone(), Next::Again, linger].into_iter());
        let (queue, passes) = recording(move |_| script.lock().next().unwrap_or(Next::Idle));
        let _burst: Vec<_> = (0..100).map(|_| queue.backlog.add()).collect();
        for _ in 0..2 {
            queue.wake(key());
            sleep(Duration::from_secs(1)).await;
        }
        assert_eq!(*passes.lock(), [(0, false), (1000, false), (1000, false)]);
    }

    #[tokio::test(start_paused = true)]
    async fn passes_that_hang_hold_up_others_only_for_a_moment_unless_writes_queue_up() {
        for (writes, expected) in [(0, 10 * SLOTS), (100, SLOTS)] {
            let started = Arc::new(Mutex::new(0));
            let count = started.clone();
            let queue = Queue::new("test", Pace::Single, Arc::default(), move |_| {
                *count.lock() += 1;
                std::future::pending().boxed()
            });
            let _backlog: Vec<_> = (0..writes).map(|_| queue.backlog.add()).collect();
            (0..10 * SLOTS).for_each(|name| queue.wake(Key::new("ns", &name.to_string())));
            sleep(Duration::from_secs(2)).await;
            assert_eq!(*started.lock(), expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_pass_that_panics_is_retried_with_a_capped_backoff() {
        let (queue, passes) = recording(|_| std::panic::resume_unwind(Box::new(())));
        queue.wake(key());
        sleep(Duration::from_secs(30)).await;
        let pauses: Vec<_> = passes.lock().windows(2).map(|two| two[1].0 - two[0].0).collect();
        assert_eq!(pauses, [100, 200, 400, 800, 1600, 3200, 6400, 8000, 8000]);
    }
}
