//! Reads the replies of the gRPC services.

use ferrule_api::names::phrase;
use tonic::{Response, Status};

/// A gRPC call that gave no usable answer. The same cause always gives the same text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ServiceError(pub String);

impl ServiceError {
    /// The error for a service that did not return exactly one result for each item.
    pub fn miscounted(service: &str) -> Self {
        Self(format!("{} did not give one result for each item", phrase::service(service)))
    }
}

/// The response, or why the call failed.
pub fn answer<T>(service: &str, reply: Result<Response<T>, Status>) -> Result<T, ServiceError> {
    let failed =
        |status| ServiceError(ferrule_service::describe(&phrase::service(service), &status));
    reply.map(Response::into_inner).map_err(failed)
}

/// Collects the results of a batch of `count` items. Fails unless there is exactly one for each.
pub fn each<T>(
    service: &str,
    count: usize,
    results: impl Iterator<Item = Option<T>>,
) -> Result<Vec<T>, ServiceError> {
    let results: Option<Vec<T>> = results.collect();
    results
        .filter(|results| results.len() == count)
        .ok_or_else(|| ServiceError::miscounted(service))
}
