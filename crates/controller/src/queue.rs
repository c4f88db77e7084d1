//! Runs a controller's passes: one at a time per key, and many keys at once.
//!
//! Slow keys could fill a fixed pool of workers, so there is none. A pass holds up others for long
//! only while it waits for the management cluster, where they would have to queue anyway. Clusters
//! take turns, both here and at the writer, so that one's burst does not delay another.

use std::{
    collections::HashMap,
    convert::Infallible,
    future::{pending, ready},
    ops::Range,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, OnceLock, atomic::Ordering},
    time::Duration,
};

use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use tokio::{
    sync::{Notify, SemaphorePermit},
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};
use tracing::{Instrument, field, info_span};

use crate::{
    fair::FairSemaphore,
    key::Key,
    measure,
    requeue::{LONGEST_DELAY, Requeue, Timers},
    scope::Scope,
    status_delay::StatusDelay,
    subscriptions::Pass,
    throttle::{Throttle, metered},
    unchanged_inputs::UnchangedInputs,
    writer::{CALLER, Caller},
};

/// How many passes of one controller run at a time. More would only queue up to write, each with a
/// plan that takes memory and grows stale.
const SLOTS: usize = 64;
/// How many [glances](Mode::Glancing) of one controller run at a time.
const GLANCES: usize = 4;
/// A pass that is waiting for a service or a workload cluster after this long gives up its slot
/// and its [`StatusDelay`] turn, so that other passes can run.
const PATIENCE: Duration = Duration::from_millis(200);
/// A batch controller that writes in every pass never returns [`Requeue::DelayStatus`], so its
/// status would freeze during a burst. After this long, a pass gets [`Pass::due`] anyway.
const OVERDUE: Duration = Duration::from_secs(30);

type Handler = dyn Fn(Arc<Pass>) -> BoxFuture<'static, Requeue> + Send + Sync;
/// A place in the queue for a slot.
type Place<'a> = BoxFuture<'a, Option<SemaphorePermit<'a>>>;
type FindScope = dyn Fn(&Key) -> Option<Scope> + Send + Sync;

/// How a controller's passes are scheduled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A pass reconciles one object, and the next may follow at once.
    Single,
    /// Like `Single`, and a key that has queued for [`LONGEST_DELAY`] gets a *glance*: a pass out of
    /// turn that may write only a status. So it can say what it waits for, however long the queue is.
    /// A pass must change nothing except through its [`Executor`](crate::Executor).
    Glancing,
    /// A pass reconciles many objects. A pause in proportion to its work follows, so that changes
    /// collect into batches and one large key cannot take a whole core.
    Batch,
}

/// The work queue of one controller. Each active key has its own task.
pub struct Queue {
    name: &'static str,
    mode: Mode,
    status_delay: Arc<StatusDelay>,
    slots: FairSemaphore,
    glances: FairSemaphore,
    handler: Box<Handler>,
    find_scope: OnceLock<Box<FindScope>>,
    wakers: Mutex<HashMap<Key, Arc<Notify>>>,
    depth: Gauge,
}

/// What a key keeps while it is idle.
#[derive(Default)]
struct KeyState {
    throttle: Throttle,
    unchanged: UnchangedInputs,
}

impl Queue {
    /// A queue that runs `handler` for each pass. `name` is the controller's, for logs and metrics.
    pub(crate) fn new(
        name: &'static str,
        mode: Mode,
        status_delay: Arc<StatusDelay>,
        handler: impl Fn(Arc<Pass>) -> BoxFuture<'static, Requeue> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            name,
            mode,
            status_delay,
            slots: FairSemaphore::new(SLOTS),
            glances: FairSemaphore::new(if mode == Mode::Glancing { GLANCES } else { 0 }),
            handler: Box::new(handler),
            find_scope: OnceLock::new(),
            wakers: Mutex::default(),
            depth: measure::depth(name),
        })
    }

    /// Tells the queue which cluster a key belongs to. The first call counts.
    pub(crate) fn find_scopes_with(
        &self,
        find: impl Fn(&Key) -> Option<Scope> + Send + Sync + 'static,
    ) {
        self.find_scope.get_or_init(|| Box::new(find));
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
        let mut state = KeyState::default();
        // Boxed, so that the task of an idle key does not keep the memory of these futures.
        while let Some(pass) = Box::pin(self.until_idle(&key, &waker, &mut state)).await {
            waker.notified().await;
            drop(pass);
        }
    }

    /// Runs passes until one sets no timer. Returns that one for the sake of its subscriptions, or
    /// `None` if it has none and the key's task is to end.
    async fn until_idle(
        &self,
        key: &Key,
        waker: &Arc<Notify>,
        state: &mut KeyState,
    ) -> Option<Arc<Pass>> {
        let (mut timers, mut turn, mut place) = (Timers::default(), None, None);
        loop {
            self.depth.inc();
            let (scope, queued) = (self.scope(key), Instant::now());
            let deadline = timers.deadline().unwrap_or(queued + LONGEST_DELAY);
            let slot = self.slot(scope, deadline, &mut place).await;
            let started = Instant::now();
            // Drop any earlier wake-up: this pass will see the change that caused it.
            waker.notified().now_or_never();
            // A due pass may read past the cache, so none is due for a report that cannot be written.
            let may_report =
                self.mode == Mode::Batch || turn.is_some() || !self.status_delay.is_busy(scope);
            let due = timers.take_due(started, may_report);
            let mut pass = Pass::new(key.clone(), due, waker.clone());
            pass.is_glance = place.is_some();
            pass.overdue = timers.overdue(started);
            pass.unchanged = std::mem::take(&mut state.unchanged);
            let pass = Arc::new(pass);
            let span = info_span!(parent: None, "reconcile", controller = self.name, object = %key, trace_id = field::Empty);
            let caller = Caller { lane: (self.name, scope), pass: pass.clone() };
            let run = CALLER.scope(caller, self.run(pass.clone(), [slot, turn.take()]));
            let (next, work) = tokio::select! {
                outcome = metered(Box::pin(run)).instrument(span.clone()) => outcome,
                never = move_up(&mut place) => match never {},
            };
            state.unchanged = pass.unchanged.hand_over();
            if pass.is_held_back.load(Ordering::Relaxed) {
                if due {
                    timers.due_by(started);
                }
                self.depth.dec();
                continue;
            }
            place = None;
            measure::pass(self.name, &next, started.elapsed());
            let is_unfinished =
                matches!(next, Requeue::Retry | Requeue::Failed(_) | Requeue::Postponed(_));
            if self.mode == Mode::Batch && next == Requeue::Again {
                timers.due_by(Instant::now() + OVERDUE);
            }
            let timer = span.in_scope(|| timers.plan(next, queued, Instant::now()));
            drop(span);

            if self.mode == Mode::Batch {
                sleep(state.throttle.pause(started, work, Instant::now())).await;
            }
            if !is_unfinished {
                self.depth.dec();
            }
            match (timer, timers.deadline().filter(|_| self.mode != Mode::Batch)) {
                (Some(at), Some(deadline)) => {
                    turn = self.postpone(scope, at..deadline, waker).await
                }
                (Some(at), None) => drop(timeout_at(at, waker.notified()).await),
                (None, _) if pass.has_subscriptions() => return Some(pass),
                (None, _) => {
                    let mut wakers = self.wakers.lock();
                    if waker.notified().now_or_never().is_none() {
                        wakers.remove(key);
                        return None;
                    }
                }
            }
            if is_unfinished {
                self.depth.dec();
            }
        }
    }

    fn scope(&self, key: &Key) -> Scope {
        let found = self.find_scope.get().and_then(|find| find(key));
        found.unwrap_or_else(|| Scope::new(&key.namespace, None))
    }

    /// Waits for a slot or, from `deadline` on, for a glance. During a glance, `place` keeps the key's
    /// place in the queue, and a call with that waits for the slot alone.
    async fn slot<'a>(
        &'a self,
        scope: Scope,
        deadline: Instant,
        place: &mut Option<Place<'a>>,
    ) -> Option<SemaphorePermit<'a>> {
        if let Some(place) = place.take() {
            return place.await;
        }
        let mut slot = self.slots.acquire(scope).boxed();
        tokio::select! {
            biased;
            slot = &mut slot => slot,
            glance = sleep_until(deadline).then(|()| self.glances.acquire(scope)) => {
                *place = Some(slot);
                glance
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
                Err(_) if pass.awaits_the_management_cluster() => {}
                Err(_) => break,
            }
        }
        drop(permits);
        run.await
    }

    /// Waits for a turn to write a postponed report, from the start of `time` on. Returns `None` at
    /// its end, or if a change wakes the key first.
    async fn postpone(
        &self,
        scope: Scope,
        time: Range<Instant>,
        waker: &Notify,
    ) -> Option<SemaphorePermit<'_>> {
        tokio::select! {
            turn = sleep_until(time.start).then(|()| self.status_delay.turn(scope)) => turn,
            _ = timeout_at(time.end, waker.notified()) => None,
        }
    }
}

/// Keeps a place moving during its key's glance, or it would block those behind it. If its turn
/// comes meanwhile, it passes the slot on, and the key's next pass needs none.
async fn move_up(place: &mut Option<Place<'_>>) -> Infallible {
    if let Some(place) = place {
        drop(place.as_mut().await);
        *place = ready(None).boxed();
    }
    pending().await
}

#[cfg(test)]
mod tests;
