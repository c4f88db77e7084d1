//! OpenTelemetry spans.
//!
//! A task says on whose behalf it works with [`serving`], and each [`Span`] that begins meanwhile
//! goes into all those traces. Outside one, a span costs nothing and is not sent.
//!
//! Spans are built here, and not by the SDK's tracer, for two things that it cannot do: a root
//! whose id is known before it exists, so that any process can add to the trace, and one span in
//! many traces, for a call that serves a batch.

mod export;
mod headers;

use std::{borrow::Cow, time::SystemTime};

use http::HeaderMap;
use opentelemetry::{
    KeyValue, SpanId, TraceFlags, Value,
    trace::{Link, SpanContext, SpanKind, Status, TraceState},
};
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator, SpanData, SpanEvents, SpanLinks};

pub(crate) use self::export::{flush, start};

tokio::task_local! {
    static SERVING: Vec<Parent>;
}

/// A span that others can go under.
#[derive(Clone, Debug, PartialEq)]
pub struct Parent(SpanContext);

impl Parent {
    /// The root of the trace with this id. Every process derives the same one, and the same
    /// choice of whether to sample it.
    pub fn root(trace_id: u128) -> Self {
        let bytes = trace_id.to_be_bytes();
        let folded: [u8; 8] = std::array::from_fn(|at| bytes[at] ^ bytes[at + 8]);
        let span_id = SpanId::from(u64::from_be_bytes(folded).max(1));
        let flags = TraceFlags::default().with_sampled(export::samples(trace_id.into()));
        Self(SpanContext::new(trace_id.into(), span_id, flags, false, TraceState::NONE))
    }

    /// The id of its trace, for a log line.
    pub fn trace_id(&self) -> String {
        self.0.trace_id().to_string()
    }

    fn with_span(&self, span_id: SpanId) -> Self {
        let (flags, state) = (self.0.trace_flags(), self.0.trace_state().clone());
        Self(SpanContext::new(self.0.trace_id(), span_id, flags, false, state))
    }
}

/// Runs `work` on behalf of these traces. A task that it spawns works for none.
pub fn serving<F: Future>(parents: Vec<Parent>, work: F) -> impl Future<Output = F::Output> {
    SERVING.scope(parents, work)
}

/// The traces that this task works for.
pub fn parents() -> Vec<Parent> {
    SERVING.try_with(Clone::clone).unwrap_or_default()
}

/// Something that took time. It ends when it is dropped.
#[derive(Debug)]
pub struct Span {
    name: Cow<'static, str>,
    kind: SpanKind,
    /// The same in each of its traces.
    id: SpanId,
    parents: Vec<Parent>,
    start: SystemTime,
    attributes: Vec<KeyValue>,
    status: Status,
}

impl Span {
    /// A request to another system, in the traces that this task works for.
    pub fn client(name: impl Into<Cow<'static, str>>) -> Self {
        Self::new(name.into(), SpanKind::Client, parents())
    }

    /// A step that began at `start`.
    pub fn since(name: impl Into<Cow<'static, str>>, parent: Parent, start: SystemTime) -> Self {
        let mut span = Self::new(name.into(), SpanKind::Internal, vec![parent]);
        span.start = span.start.min(start);
        span
    }

    /// The span that [`Parent::root`] stands for.
    pub fn root(name: &'static str, root: &Parent, start: SystemTime) -> Self {
        let mut span = Self::since(name, root.with_span(SpanId::INVALID), start);
        span.id = root.0.span_id();
        span
    }

    /// The answering of a call, in the traces that its headers name.
    pub(crate) fn server(name: String, headers: &HeaderMap) -> Self {
        Self::new(name.into(), SpanKind::Server, headers::extract(headers))
    }

    fn new(name: Cow<'static, str>, kind: SpanKind, mut parents: Vec<Parent>) -> Self {
        // Only the first is certain to be propagated, so it should be one that is recorded.
        parents.sort_by_key(|parent| !parent.0.is_sampled());
        let (id, start) = (RandomIdGenerator::default().new_span_id(), SystemTime::now());
        Self { name, kind, id, parents, start, attributes: Vec::new(), status: Status::Unset }
    }

    /// Sets an attribute. It must not hold anything from a Secret.
    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        if !self.parents.is_empty() {
            self.attributes.push(KeyValue::new(key, value));
        }
    }

    /// Marks the span as failed.
    pub fn fail(&mut self, cause: impl Into<Cow<'static, str>>) {
        self.status = Status::error(cause);
    }

    pub(crate) fn trace_id(&self) -> Option<String> {
        self.parents.first().map(Parent::trace_id)
    }

    /// Names this span as the parent of whatever answers a request with these headers.
    pub(crate) fn inject(&self, headers: &mut HeaderMap) {
        headers::inject(&self.as_parents().collect::<Vec<_>>(), headers);
    }

    /// Runs `work` under this span, in its first trace only: what a batch of N causes, copied into
    /// N traces, would cost N squared.
    pub(crate) fn scope<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        serving(self.as_parents().take(1).collect(), work)
    }

    fn as_parents(&self) -> impl Iterator<Item = Parent> {
        self.parents.iter().map(|parent| parent.with_span(self.id))
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let (Some(exporter), Some(first)) = (export::exporter(), self.as_parents().next()) else {
            return;
        };
        if self.parents.len() > 1 {
            self.set("ferrule.batch.size", i64::try_from(self.parents.len()).unwrap_or(i64::MAX));
        }
        let end_time = SystemTime::now().max(self.start);
        for (parent, Parent(context)) in self.parents.iter().zip(self.as_parents()) {
            let mut links = SpanLinks::default();
            if context != first.0 {
                links.links.push(Link::with_context(first.0.clone()));
            }
            exporter.send(SpanData {
                span_context: context,
                parent_span_id: parent.0.span_id(),
                parent_span_is_remote: parent.0.is_remote(),
                span_kind: self.kind.clone(),
                name: self.name.clone(),
                start_time: self.start,
                end_time,
                attributes: self.attributes.clone(),
                dropped_attributes_count: 0,
                events: SpanEvents::default(),
                links,
                status: self.status.clone(),
                instrumentation_scope: exporter.scope.clone(),
            });
        }
    }
}
