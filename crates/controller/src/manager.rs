//! The controllers, and the objects that start a pass of each.
//!
//! Beyond these, a pass runs again whenever something that it read has changed.

use std::sync::Arc;

use ferrule_service::{
    metrics,
    trace::{self, Parent},
};
use futures::FutureExt;
use tracing::{Span, info};

use crate::{
    cache::Cache,
    capacity, cluster,
    context::Context,
    crd_migration, data, data_template,
    engine::{Cached, Index, Key, Pace, Queue, Store},
    host::still_running,
    index, janitor, label_sync, machine, machine_template,
    meta::Meta,
    placement, pool, remediation, telemetry,
};

/// A queue whose passes call the module's `reconcile`, in the trace that `$trace` finds for the key.
macro_rules! queue {
    ($context:ident, $module:ident, $pace:ident) => {
        queue!($context, $module, $pace, |_, _| None)
    };
    ($context:ident, $module:ident, $pace:ident, $trace:expr) => {{
        let context = $context.clone();
        Queue::new(stringify!($module), Pace::$pace, context.writer.backlog.clone(), move |pass| {
            let context = context.clone();
            async move {
                let parents = trace_of(&context.cache, &pass.key, $trace);
                trace::serving(parents, $module::reconcile(&context, &pass)).await
            }
            .boxed()
        })
    }};
}

fn trace_of(cache: &Cache, key: &Key, find: fn(&Cache, &Key) -> Option<Parent>) -> Vec<Parent> {
    let parent = find(cache, key);
    Span::current().record("trace_id", parent.as_ref().map(Parent::trace_id));
    parent.into_iter().collect()
}

/// Starts each controller once its caches, and those of the ones above it, are filled.
pub async fn start(context: Arc<Context>) {
    let cache = &context.cache;

    for_each(&queue!(context, crd_migration, Single), &cache.crds);

    cache.ready_for_pools().await;
    let pools = queue!(context, pool, Batch);
    for_each(&pools, &cache.pools);
    for_each_group(&pools, &cache.ip_claims, index::POOL);
    for_each_group(&pools, &cache.ip_addresses, index::POOL);
    for_each_group(&pools, &cache.capi_claims, index::POOL);
    for_each_group(&pools, &cache.capi_addresses, index::POOL);
    metrics::collect(telemetry::Fleet(context.clone()));
    info!("serving pools");

    cache.ready_for_clusters().await;
    let clusters = queue!(context, cluster, Single);
    for_each(&clusters, &cache.metal3_clusters);
    for_each_group(&clusters, &cache.ip_claims, index::ENDPOINT);
    for_each_group(&clusters, &cache.capi_claims, index::ENDPOINT);

    cache.ready_for_machines().await;
    context.placement.connect(queue!(context, placement, Batch));
    let templates = queue!(context, data_template, Batch);
    for_each(&templates, &cache.data_templates);
    for_each_group(&templates, &cache.data_claims, index::TEMPLATE);
    for_each_group(&templates, &cache.data, index::TEMPLATE);
    let data = queue!(context, data, Single, telemetry::of_data);
    for_each(&data, &cache.data);
    for_each_group(&data, &cache.ip_claims, index::DATA);
    for_each_group(&data, &cache.capi_claims, index::DATA);
    for_each(&queue!(context, machine, Single, telemetry::of_machine), &cache.metal3_machines);
    for_each(&queue!(context, label_sync, Single, telemetry::of_machine), &cache.metal3_machines);
    for_each(&queue!(context, machine_template, Batch), &cache.machine_templates);
    for_each_group(&queue!(context, capacity, Batch), &cache.machine_templates, index::ALL);
    for_each(&queue!(context, remediation, Single, telemetry::of_remediation), &cache.remediations);
    for_each(&queue!(context, janitor, Single), &cache.hosts);
    let still_running = queue!(context, still_running, Single);
    for_each_group(&still_running, &cache.hosts, index::KEPT);
    for_each_group(&still_running, &cache.ip_claims, index::KEPT);
    for_each_group(&still_running, &cache.capi_claims, index::KEPT);
    info!("serving machines");
}

/// Runs a pass for each object, keyed by its name.
fn for_each<K: Cached>(queue: &Arc<Queue>, store: &Store<K>) {
    let queue = queue.clone();
    store.listen(move |object| queue.wake(object.key()));
}

/// Runs a pass for each value of an index, even if there is no object of that name.
fn for_each_group<K: Cached>(queue: &Arc<Queue>, store: &Store<K>, by: Index) {
    let queue = queue.clone();
    store.listen(move |object| {
        for (_, name) in object.indexes().iter().filter(|(index, _)| *index == by) {
            queue.wake(object.key().sibling(name));
        }
    });
}
