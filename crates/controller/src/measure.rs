//! Metrics and trace spans for passes and writes.

use std::{sync::LazyLock, time::Duration};

use ferrule_service::{
    metrics::{self, Histograms, Labels},
    trace::Span,
};
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};

use crate::{
    error::ApiError,
    plan::{Op, Write},
    requeue::Requeue,
};

type Controller = [(&'static str, &'static str); 1];

static PASSES: LazyLock<Family<[(&str, &str); 2], Counter>> = LazyLock::new(|| {
    metrics::register("reconciles", "Passes, by how they ended", Family::default())
});
static DURATIONS: LazyLock<Histograms<Controller>> =
    LazyLock::new(|| metrics::latencies("reconcile_duration_seconds", "How long passes took"));
static DEPTH: LazyLock<Family<Controller, Gauge>> = LazyLock::new(|| {
    metrics::register(
        "queue_depth",
        "Objects whose pass is queued, under way or to be retried, or whose report is postponed",
        Family::default(),
    )
});
static WRITES: LazyLock<Family<Labels<3>, Counter>> = LazyLock::new(|| {
    metrics::register(
        "api_writes",
        "Writes to the management and workload clusters",
        Family::default(),
    )
});

pub(crate) fn depth(controller: &'static str) -> Gauge {
    DEPTH.get_or_create(&[("controller", controller)]).clone()
}

pub(crate) fn pass(controller: &'static str, next: &Requeue, elapsed: Duration) {
    let result = match next {
        Requeue::Failed(_) => "error",
        Requeue::Retry => "retry",
        Requeue::Idle
        | Requeue::After(_)
        | Requeue::DelayStatus(_)
        | Requeue::Postponed(_)
        | Requeue::Again => "idle",
    };
    PASSES.get_or_create(&[("controller", controller), ("result", result)]).inc();
    DURATIONS.get_or_create(&[("controller", controller)]).observe(elapsed.as_secs_f64());
}

/// Starts a write's span. It records the object's name, but none of its content.
pub(crate) fn begin(write: &Write) -> Span {
    let (verb, method) = verb(&write.op);
    let mut span = Span::client(format!("{verb} {}", write.kind));
    span.set("http.request.method", method);
    span.set("ferrule.purpose", write.purpose);
    span.set("k8s.object.kind", write.kind.to_string());
    span.set("k8s.object.name", write.key.name.clone());
    if !write.key.namespace.is_empty() {
        span.set("k8s.namespace.name", write.key.namespace.clone());
    }
    span
}

pub(crate) fn end(write: &Write, error: Option<&ApiError>, span: &mut Span) {
    let code = error.and_then(ApiError::code);
    let result = match (error, code) {
        (None, _) => "ok",
        (_, Some(409)) => "conflict",
        _ => "error",
    };
    if let Some(code) = code {
        span.set("http.response.status_code", i64::from(code));
    }
    // A conflict is a normal result of compare-and-swap, so it does not fail the span. The API
    // server's message is left out, because it may quote the object.
    if result == "error" {
        span.set("error.type", code.map_or("_OTHER".into(), |code| code.to_string()));
        span.fail(if code.is_some() { "the API server refused" } else { "no answer" });
    }
    let (kind, verb) = (write.kind.to_string(), verb(&write.op).0.into());
    WRITES.get_or_create(&[("kind", kind), ("verb", verb), ("result", result.into())]).inc();
}

fn verb(op: &Op) -> (&'static str, &'static str) {
    match op {
        Op::Create(_) => ("create", "POST"),
        Op::Patch(_) | Op::PatchStatus(_) => ("patch", "PATCH"),
        Op::Delete { .. } => ("delete", "DELETE"),
        Op::Evict(_) => ("evict", "POST"),
    }
}
