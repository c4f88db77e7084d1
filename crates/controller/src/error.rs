//! Why a request to an API server failed.

use std::{error::Error as StdError, time::Duration};

use kube::core::Status;

/// The timeout of a write. It is longer than an admission webhook's usual 10 s, so that the API
/// server has time to report which webhook hangs.
pub(crate) const WRITE_TIMEOUT: Duration = Duration::from_secs(12);

/// Why a request failed. The same cause always gives the same text, so the text can go in a
/// condition without causing a status write on every retry.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// The write was based on an outdated version of the object. The cache has been refreshed.
    #[error("the object has changed")]
    Stale,
    /// The API server answered with an error status.
    #[error("{}", .0.message)]
    Refused(Box<Status>),
    /// The connection failed, or the request timed out.
    #[error("cannot reach {server}: {cause}")]
    Unreachable {
        /// The API server's host and port.
        server: String,
        /// The innermost error, such as "Connection refused".
        cause: String,
    },
    /// A write to this server timed out, although the server still answers reads.
    #[error(
        "{0} answers reads, but did not finish this write within {seconds} s; an admission webhook may hang",
        seconds = WRITE_TIMEOUT.as_secs()
    )]
    Stalled(String),
    /// A patch succeeded but left the resourceVersion unchanged, so nothing was stored.
    #[error("the API server accepted the change but did not keep it")]
    NoEffect,
    /// The write was not sent, because this process does not hold the leader Lease.
    #[error("this process is not the leader")]
    NotLeader,
    /// A reply could not be parsed, or a request could not be built.
    #[error("cannot make sense of {0}")]
    Unreadable(String),
}

impl ApiError {
    /// Whether the API server answered 403 Forbidden.
    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    pub(crate) fn code(&self) -> Option<u16> {
        match self {
            Self::Refused(status) => Some(status.code),
            _ => None,
        }
    }
}

/// The API server's own message if there is one, and else the innermost cause.
pub(crate) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let said = ferrule_service::causes(error).find_map(|cause| match cause.downcast_ref() {
        Some(kube::Error::Api(status)) => Some(status.message.clone()),
        _ => None,
    });
    said.unwrap_or_else(|| ferrule_service::root_cause(error))
}
