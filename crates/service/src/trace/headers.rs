//! Trace context in a call's headers: W3C's for the first trace, and a list of the others.

use std::collections::HashMap;

use http::{HeaderMap, HeaderName};
use opentelemetry::{
    Context, TraceId,
    propagation::TextMapPropagator,
    trace::{SpanContext, TraceContextExt, TraceState},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;

use super::Parent;

/// The further traces that a batched call serves, under the span id of `traceparent`. A server
/// that does not know this header loses nothing but its copies of the span.
const BATCH: &str = "ferrule-batch-traces";
/// 4 KiB of ids. Some gRPC servers refuse 8 KiB of headers.
const MAX_BATCH: usize = 120;

pub(super) fn inject(parents: &[Parent], headers: &mut HeaderMap) {
    let Some((Parent(first), others)) = parents.split_first() else { return };
    let mut fields = HashMap::new();
    let context = Context::new().with_remote_span_context(first.clone());
    TraceContextPropagator::new().inject_context(&context, &mut fields);
    let sampled = others.iter().filter(|other| other.0.is_sampled()).take(MAX_BATCH);
    let ids: Vec<_> = sampled.map(|other| other.0.trace_id().to_string()).collect();
    fields.insert(BATCH.into(), ids.join(","));
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value.try_into()) {
            headers.insert(name, value);
        }
    }
}

pub(super) fn extract(headers: &HeaderMap) -> Vec<Parent> {
    let (propagator, text) =
        (TraceContextPropagator::new(), |name| headers.get(name)?.to_str().ok());
    let fields: HashMap<String, String> = (["traceparent", "tracestate"].into_iter())
        .filter_map(|name| Some((name.into(), text(name)?.into())))
        .collect();
    let first =
        propagator.extract_with_context(&Context::new(), &fields).span().span_context().clone();
    let ids = text(BATCH).unwrap_or_default().split(',').take(MAX_BATCH);
    let others = ids.filter_map(|id| TraceId::from_hex(id).ok()).map(|id| {
        SpanContext::new(id, first.span_id(), first.trace_flags(), true, TraceState::NONE)
    });
    [first.clone()].into_iter().chain(others).filter(SpanContext::is_valid).map(Parent).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(headers: &HeaderMap) -> Vec<u128> {
        extract(headers).iter().map(|it| u128::from_be_bytes(it.0.trace_id().to_bytes())).collect()
    }

    #[test]
    fn the_first_trace_goes_as_w3c_has_it_and_the_list_of_the_others_is_capped() {
        let mut headers = HeaderMap::new();
        inject(&(1..1000).map(Parent::root).collect::<Vec<_>>(), &mut headers);
        let expected = "00-00000000000000000000000000000001-0000000000000001-01";
        assert_eq!(headers["traceparent"], expected);
        assert_eq!(ids(&headers), (1..=121).collect::<Vec<_>>());
    }

    #[test]
    fn headers_that_make_no_sense_name_no_trace() {
        let valid = "00-00000000000000000000000000000001-0000000000000001-01";
        for (parent, batch, expected) in
            [("", "2", vec![]), ("00-x", "", vec![]), (valid, "x,,0,2", vec![1, 2])]
        {
            let mut headers = HeaderMap::new();
            headers.insert("traceparent", parent.try_into().unwrap());
            headers.insert(BATCH, batch.try_into().unwrap());
            assert_eq!(ids(&headers), expected);
        }
    }
}
