//! Starts controllers, and queues a pass when their objects change.

use std::sync::Arc;

use ferrule_service::trace::{self, Parent};
use futures::FutureExt;
use tracing::Span;

use crate::{
    cache::{Cache, View},
    executor::Executor,
    key::Key,
    metadata::Meta,
    queue::{Mode, Queue},
    requeue::Requeue,
    scope::Scope,
    store::{Cached, Index},
    writer::Writer,
};

/// Brings objects to their desired state, one key at a time.
pub trait Controller: Send + Sync + 'static {
    /// Its name in logs and in the `controller` label of metrics.
    const NAME: &'static str;
    /// How its passes are scheduled.
    const MODE: Mode = Mode::Single;

    /// The trace that a pass for `key` belongs in, if any.
    fn trace(_cache: &Cache, _key: &Key) -> Option<Parent> {
        None
    }

    /// Runs one pass. It runs again whenever something that it read through `view` changes.
    fn reconcile(
        &self,
        view: View<'_>,
        executor: Executor<'_>,
    ) -> impl Future<Output = Requeue> + Send;
}

/// The cache and the client of the management cluster, which all controllers share.
#[derive(Clone)]
pub struct Manager {
    /// The cached objects.
    pub cache: Arc<Cache>,
    /// The client for writes and uncached reads.
    pub writer: Arc<Writer>,
}

/// Chooses which objects trigger a controller's passes.
pub struct Triggers<'a> {
    cache: &'a Cache,
    /// The controller's queue, for a trigger that is not an object.
    pub queue: Arc<Queue>,
}

impl Manager {
    /// Starts `controller`. Call this only after the stores that it reads have their first list.
    pub fn start<C: Controller>(&self, controller: C) -> Triggers<'_> {
        let shared = Arc::new((self.clone(), controller));
        let queue = Queue::new(C::NAME, C::MODE, self.writer.status_delay.clone(), move |pass| {
            let shared = shared.clone();
            async move {
                let (Self { cache, writer }, controller) = &*shared;
                let parent = C::trace(cache, &pass.key);
                Span::current().record("trace_id", parent.as_ref().map(Parent::trace_id));
                let view = View::new(cache, &pass);
                let executor = Executor { pass: &pass, management: writer, workload: None };
                trace::serving(Vec::from_iter(parent), controller.reconcile(view, executor)).await
            }
            .boxed()
        });
        Triggers { cache: &self.cache, queue }
    }
}

#[allow(clippy::return_self_not_must_use, reason = "each call takes effect at once")]
impl Triggers<'_> {
    /// Runs a pass for each `K`, keyed by its name.
    pub fn for_each<K: Cached>(self) -> Self {
        let (queue, store) = (self.queue.clone(), self.cache.store::<K>().clone());
        queue.find_scopes_with(move |key| Some(Scope::of(store.peek(key)?.meta())));
        self.cache.store::<K>().listen(move |object| queue.wake(object.key()));
        self
    }

    /// Runs a pass for each value that `index` gives for a `K`. The value is the key's name, even
    /// if no object has that name.
    pub fn for_each_value<K: Cached>(self, index: Index) -> Self {
        let (queue, store) = (self.queue.clone(), self.cache.store::<K>().clone());
        self.cache.store::<K>().listen(move |object| {
            let keys = store.options().values(index, object);
            for key in keys {
                queue.wake(key);
            }
        });
        self
    }
}
