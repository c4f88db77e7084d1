//! Which review each path serves, and how large it may be.

use std::sync::Arc;

use axum::{
    Extension, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    response::IntoResponse,
    routing::{MethodRouter, post},
};
use ferrule_admission::{DELETION_PATH, Hook, Phase, hooks};
use ferrule_api::names::webhook::CONVERT_PATH;
use ferrule_service::Usage;
use http::{StatusCode, header::CONTENT_TYPE};
use tokio::task::spawn_blocking;
use tower_http::{limit::RequestBodyLimitLayer, timeout::TimeoutLayer};

use super::{DEADLINE, lookup::Lookup, review};

/// Room for the old and the new object at the API server's limit of 3 MiB each, plus the review.
pub(super) const MAX_ADMISSION_BYTES: usize = 7 << 20;

/// A conversion can carry a whole list.
pub(super) const MAX_CONVERSION_BYTES: usize = 64 << 20;

/// A review up to this size is handled inline, which is faster than `spawn_blocking`.
const SMALL_BYTES: usize = 64 << 10;

type Failure = (StatusCode, String);

pub fn router(lookup: Lookup) -> Router {
    let hooks = hooks();
    let paths =
        hooks.iter().flat_map(Hook::routes).chain([(DELETION_PATH.into(), Phase::Validate)]);
    let mut router =
        Router::new().route(CONVERT_PATH, limited(post(convert), MAX_CONVERSION_BYTES));
    for (path, phase) in paths {
        let handler = move |lookup, usage, body| admit(phase, lookup, usage, body);
        router = router.route(&path, limited(post(handler), MAX_ADMISSION_BYTES));
    }
    router
        .layer(TimeoutLayer::with_status_code(StatusCode::REQUEST_TIMEOUT, DEADLINE))
        .with_state(Arc::new(lookup))
}

/// Limits the body's size. Unlike axum's default limit, this rejects an excessive `Content-Length`
/// without waiting for the body.
fn limited(route: MethodRouter<Arc<Lookup>>, bytes: usize) -> MethodRouter<Arc<Lookup>> {
    route.layer((DefaultBodyLimit::disable(), RequestBodyLimitLayer::new(bytes)))
}

async fn admit(
    phase: Phase,
    State(lookup): State<Arc<Lookup>>,
    Extension(usage): Extension<Usage>,
    body: Bytes,
) -> Result<impl IntoResponse, Failure> {
    usage.record();
    let pools = lookup.pools.clone();
    let admit = move |body: &[u8]| review::admit(phase, body, |it| pools.peek_namespace(it));
    Ok(json(parse(body, admit).await?.conclude(&lookup).await))
}

async fn convert(
    Extension(usage): Extension<Usage>,
    body: Bytes,
) -> Result<impl IntoResponse, Failure> {
    usage.record();
    parse(body, review::convert).await.map(json)
}

async fn parse<T: Send + 'static>(
    body: Bytes,
    review: impl FnOnce(&[u8]) -> serde_json::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let is_small = body.len() <= SMALL_BYTES;
    let review = move || review(&body);
    let review = if is_small { Ok(review()) } else { spawn_blocking(review).await };
    let review =
        review.map_err(|_| (StatusCode::INTERNAL_SERVER_ERROR, "the review failed".to_owned()))?;
    review.map_err(|error| (StatusCode::BAD_REQUEST, format!("not a review: {error}")))
}

fn json(text: String) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], text)
}
