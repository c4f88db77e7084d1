//! What a gRPC handler needs to wrap a pure function.

use std::{num::NonZero, sync::LazyLock, thread};

use tokio::sync::Semaphore;
use tonic::{Code, Request, Response, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::MAX_BATCH_ITEMS;

/// A malformed request. As a [`Status`] it is `INVALID_ARGUMENT`, with the field both in the
/// message and in `BadRequest` details.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct InvalidArgument {
    /// The path within the request, such as `hosts[3].name`.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

impl InvalidArgument {
    /// Blames `field` for `problem`.
    pub fn new(field: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { field: field.into(), problem: problem.into() }
    }

    /// Refuses the list `field` if it has more than [`MAX_BATCH_ITEMS`].
    pub fn check_batch(field: &str, items: usize) -> Result<(), Self> {
        if items <= MAX_BATCH_ITEMS {
            return Ok(());
        }
        Err(Self::new(field, format!("has {items} items, and the limit is {MAX_BATCH_ITEMS}")))
    }
}

impl From<InvalidArgument> for Status {
    fn from(mut invalid: InvalidArgument) -> Self {
        // A status travels in headers, which a quoted input of any size must not overflow.
        for text in [&mut invalid.field, &mut invalid.problem] {
            text.truncate(text.floor_char_boundary(512));
        }
        let message = invalid.to_string();
        let details = ErrorDetails::with_bad_request_violation(invalid.field, invalid.problem);
        Status::with_error_details(Code::InvalidArgument, message, details)
    }
}

/// One decision per core: more would finish no sooner, and each holds a thread.
static CORES: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(thread::available_parallelism().map_or(1, NonZero::get)));

/// Answers a call with a synchronous function. It runs off the I/O threads, so that a large batch
/// delays neither health checks nor deadlines.
pub async fn decide<In, Out, E>(
    request: Request<In>,
    decision: impl FnOnce(&In) -> Result<Out, E> + Send + 'static,
) -> Result<Response<Out>, Status>
where
    In: Send + 'static,
    Out: Send + 'static,
    E: Into<Status>,
{
    let core = CORES.acquire().await;
    let span = tracing::Span::current();
    let task = tokio::task::spawn_blocking(move || {
        let _core = core;
        span.in_scope(|| decision(request.get_ref())).map(Response::new).map_err(Into::into)
    });
    task.await.unwrap_or_else(|error| {
        tracing::error!(%error, "a decision did not finish");
        Err(Status::internal("the decision did not finish"))
    })
}
