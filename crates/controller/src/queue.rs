//! Runs a controller's passes: one at a time per key, and many keys at once.
//!
//! Slow keys could fill a fixed pool of workers, so there is none. A pass holds up others for long
//! only while it writes to the management cluster, where they would have to queue anyway.

use std::{collections::HashMap, panic::AssertUnwindSafe, pin::pin, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::{
    sync::{Notify, Semaphore, SemaphorePermit},
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};
use tracing::{Instrument, field, info_span};

use crate::{
    key::Key,
    measure,
    requeue::{Requeue, Timers},
    status_delay::StatusDelay,
    subscriptions::Pass,
    throttle::{Mode, Throttle, metered},
    unchanged_inputs::UnchangedInputs,
};

/// How many passes of one controller run at a time. More would only queue up to write, each with a
/// plan that takes memory and grows stale.
const SLOTS: usize = 64;
/// A pass that is not writing after this long is waiting for a service or a workload cluster. It
/// then gives up its slot and its [`StatusDelay`] turn, so that other passes can run.
const PATIENCE: Duration = Duration::from_millis(200);
/// A batch controller that writes in every pass never returns [`Requeue::DelayStatus`], so its
/// status would freeze during a burst. After this long, a pass gets [`Pass::due`] anyway.
const OVERDUE: Duration = Duration::from_secs(30);

type Handler = dyn Fn(Arc<Pass>) -> BoxFuture<'static, Requeue> + Send + Sync;

/// The work queue of one controller. Each active key has its own task.
pub struct Queue {
    name: &'static str,
    mode: Mode,
    status_delay: Arc<StatusDelay>,
    slots: Semaphore,
    handler: Box<Handler>,
    wakers: Mutex<HashMap<Key, Arc<Notify>>>,
    depth: Gauge,
}

impl Queue {
    /// A queue that runs `handler` for each pass. `name` is the controller's, for logs and metrics.
    pub fn new(
        name: &'static str,
        mode: Mode,
        status_delay: Arc<StatusDelay>,
        handler: impl Fn(Arc<Pass>) -> BoxFuture<'static, Requeue> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            name,
            mode,
            status_delay,
            slots: Semaphore::new(SLOTS),
            handler: Box::new(handler),
            wakers: Mutex::default(),
            depth: measure::depth(name),
        })
    }

    /// Ensures that a pass for `key` starts after this call.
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
        let (mut timers, mut throttle) = (Timers::default(), Throttle::default());
        let (mut turn, mut unchanged) = (None, UnchangedInputs::default());
        loop {
            self.depth.inc();
            let slot = self.slots.acquire().await.ok();
            let started = Instant::now();
            // Drop any earlier wake-up: this pass will see the change that caused it.
            waker.notified().now_or_never();
            let may_report =
                self.mode == Mode::Batch || turn.is_some() || !self.status_delay.is_busy();
            let due = timers.take_due(started, may_report);
            let mut pass = Pass::new(key.clone(), due, waker.clone());
            pass.unchanged = unchanged;
            let pass = Arc::new(pass);
            let span = info_span!(parent: None, "reconcile", controller = self.name, object = %key, trace_id = field::Empty);
            // Boxed, so that the task of an idle key does not keep the memory of this future.
            let run = Box::pin(self.run(pass.clone(), [slot, turn.take()]));
            let (next, work) = metered(run).instrument(span.clone()).await;
            unchanged = pass.unchanged.hand_over();
            measure::pass(self.name, &next, started.elapsed());
            let is_retried = matches!(next, Requeue::Retry | Requeue::Failed(_));
            let is_delayed = self.mode == Mode::Single && matches!(next, Requeue::DelayStatus(_));
            if self.mode == Mode::Batch && next == Requeue::Again {
                timers.due_by(Instant::now() + OVERDUE);
            }
            let timer = span.in_scope(|| timers.plan(next, Instant::now()));
            drop(span);

            if self.mode == Mode::Batch {
                sleep(throttle.pause(started, work, Instant::now())).await;
            }
            if !is_retried {
                self.depth.dec();
            }
            match timer {
                Some(at) if is_delayed => turn = Box::pin(self.delay_status(at, &waker)).await,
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

    async fn run(&self, pass: Arc<Pass>, permits: [Option<SemaphorePermit<'_>>; 2]) -> Requeue {
        let run = AssertUnwindSafe((self.handler)(pass.clone())).catch_unwind();
        let mut run = pin!(run.map(|outcome| {
            outcome
                .unwrap_or_else(|_| Requeue::Failed("the pass panicked; please report this".into()))
        }));
        loop {
            match timeout(PATIENCE, &mut run).await {
                Ok(next) => return next,
                Err(_) if pass.is_writing() => {}
                Err(_) => break,
            }
        }
        drop(permits);
        run.await
    }

    /// Waits until `at`, and then for a turn to write a postponed status. Returns `None` if a
    /// change wakes the key first.
    async fn delay_status(&self, at: Instant, waker: &Notify) -> Option<SemaphorePermit<'_>> {
        tokio::select! {
            turn = sleep_until(at).then(|()| self.status_delay.turn()) => turn,
            () = waker.notified() => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When each pass began, in milliseconds, and whether it was due.
    type Passes = Arc<Mutex<Vec<(u128, bool)>>>;

    fn recording(next: impl Fn(&Pass) -> Requeue + Send + Sync + 'static) -> (Arc<Queue>, Passes) {
        let (passes, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
        let (record, next) = (passes.clone(), Arc::new(next));
        let queue = Queue::new("test", Mode::Single, Arc::default(), move |pass| {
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
        let (queue, passes) = recording(|_| Requeue::Idle);
        (0..5).for_each(|_| queue.wake(key()));
        sleep(Duration::from_hours(1)).await;
        assert_eq!(*passes.lock(), [(0, false)]);
        assert!(queue.wakers.lock().is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_key_cannot_put_off_its_report_for_ever() {
        let delay_status = Requeue::DelayStatus(Duration::from_millis(250));
        let (queue, passes) =
            recording(move |pass| if pass.due { Requeue::Idle } else { delay_status.clone() });
        for _ in 0..3 {
            queue.wake(key());
            sleep(Duration::from_millis(100)).await;
        }
        assert_eq!(*passes.lock(), [(0, false), (100, false), (200, false), (250, true)]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_batch_that_writes_in_every_pass_is_still_due_now_and_then() {
        let (due, start) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
        let record = due.clone();
        let queue = Queue::new("test", Mode::Batch, Arc::default(), move |pass| {
            record.lock().extend(pass.due.then(|| start.elapsed().as_secs()));
            sleep(Duration::from_secs(4)).map(|()| Requeue::Again).boxed()
        });
        queue.wake(key());
        sleep(Duration::from_secs(100)).await;
        assert_eq!(*due.lock(), [36, 72]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_status_update_waits_for_queued_writes_but_a_change_and_a_retry_do_not() {
        let delay_status = Requeue::DelayStatus(Duration::from_millis(300));
        for (next, expected) in [
            (delay_status, vec![(0, false), (2050, false), (3550, true)]),
            (Requeue::Retry, vec![(0, false), (100, true), (2050, false), (2150, true)]),
        ] {
            let (queue, passes) =
                recording(move |pass| if pass.due { Requeue::Idle } else { next.clone() });
            let burst: Vec<_> = (0..100).map(|_| queue.status_delay.add()).collect();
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
        let delay_status = Requeue::DelayStatus(Duration::from_millis(300));
        let script = Mutex::new([delay_status.clone(), Requeue::Again, delay_status].into_iter());
        let (queue, passes) = recording(move |_| script.lock().next().unwrap_or(Requeue::Idle));
        let _burst: Vec<_> = (0..100).map(|_| queue.status_delay.add()).collect();
        for _ in 0..2 {
            queue.wake(key());
            sleep(Duration::from_secs(1)).await;
        }
        assert_eq!(*passes.lock(), [(0, false), (1000, false), (1000, false)]);
    }

    #[tokio::test(start_paused = true)]
    async fn passes_that_hang_hold_up_others_only_for_a_moment_unless_they_are_writing() {
        for (writes, expected) in [(0, 10 * SLOTS), (1, SLOTS)] {
            let started = Arc::new(Mutex::new(0));
            let count = started.clone();
            let queue = Queue::new("test", Mode::Single, Arc::default(), move |pass| {
                *count.lock() += 1;
                pass.writes.try_acquire_many(writes).unwrap().forget();
                std::future::pending().boxed()
            });
            let _others_burst: Vec<_> = (0..100).map(|_| queue.status_delay.add()).collect();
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
