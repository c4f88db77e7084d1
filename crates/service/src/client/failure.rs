//! Failed calls, in words that stay the same for as long as the cause does.

use std::{error::Error as StdError, io, sync::Arc};

use http_body_util::LengthLimitError;
use rustls::CertificateError;
use tonic::{Code, Status, TimeoutExpired};

use crate::error::causes;

/// How much of a service's own message is repeated.
const MESSAGE_BYTES: usize = 300;

/// A short sentence on why a call through a [`Channel`](crate::Channel) failed, such as "the ipam
/// service is unavailable: connection refused". `service` is its subject.
///
/// It is meant for a condition, where a changed word costs a write, so it has no ports, times or
/// counts. The service's own message is repeated only where it is about the request or the caller.
pub fn describe(service: &str, status: &Status) -> String {
    let cause = status.source().and_then(|source| source.downcast_ref::<Cause>());
    let message = status.message();
    let message = &message[..message.floor_char_boundary(MESSAGE_BYTES)];
    let what = match (status.code(), cause) {
        // tonic servers report a deadline that has passed as a cancellation.
        (Code::DeadlineExceeded | Code::Cancelled, _) => "did not answer in time".into(),
        (_, Some(cause)) => format!("is unavailable: {cause}"),
        (Code::Unavailable, _) => "is unavailable".into(),
        (Code::ResourceExhausted, _) => "is overloaded".into(),
        (Code::Unimplemented, _) => "does not know this call: check its URL and version".into(),
        (Code::PermissionDenied | Code::Unauthenticated, _) => format!("denied access: {message}"),
        (
            Code::InvalidArgument | Code::FailedPrecondition | Code::NotFound | Code::OutOfRange,
            _,
        ) => format!("refused the request: {message}"),
        (code, _) => format!("failed with the gRPC code {code:?}: see its log"),
    };
    format!("{service} {what}")
}

/// Why a call got no answer. One fault can surface as several transport errors, depending on
/// timing, so these are coarse on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error("connection refused")]
    Refused,
    #[error("its name does not resolve")]
    UnknownName,
    #[error("there is no route to it")]
    NoRoute,
    #[error("no answer in time")]
    TimedOut,
    #[error("its certificate does not name the host in its URL")]
    WrongName,
    #[error("its certificate has expired or is not valid yet")]
    Expired,
    #[error("its certificate is not signed by a trusted authority")]
    Untrusted,
    #[error("it closed the connection: it is stopping, or the two ends' TLS settings disagree")]
    Closed,
    #[error("its answer is too large")]
    TooLarge,
}

impl Cause {
    pub fn of(error: &(dyn StdError + 'static)) -> Self {
        causes(error).find_map(Self::of_one).unwrap_or(Self::Closed)
    }

    fn of_one(error: &(dyn StdError + 'static)) -> Option<Self> {
        if let Some(cause) = error.downcast_ref() {
            return Some(*cause);
        }
        if error.is::<TimeoutExpired>() {
            return Some(Self::TimedOut);
        }
        if error.is::<LengthLimitError>() {
            return Some(Self::TooLarge);
        }
        let Some(error) = error.downcast_ref::<io::Error>() else {
            // The type of this error is private to hyper.
            return (error.to_string() == "operation timed out").then_some(Self::TimedOut);
        };
        let tls = error.get_ref().and_then(|inner| inner.downcast_ref());
        match (error.kind(), tls) {
            (_, Some(rustls::Error::InvalidCertificate(fault))) => {
                Some(Self::of_certificate(fault))
            }
            (io::ErrorKind::ConnectionRefused, _) => Some(Self::Refused),
            (io::ErrorKind::TimedOut, _) => Some(Self::TimedOut),
            (io::ErrorKind::HostUnreachable | io::ErrorKind::NetworkUnreachable, _) => {
                Some(Self::NoRoute)
            }
            _ => None,
        }
    }

    fn of_certificate(fault: &CertificateError) -> Self {
        use CertificateError as E;
        match fault {
            E::NotValidForName | E::NotValidForNameContext { .. } => Self::WrongName,
            E::Expired
            | E::ExpiredContext { .. }
            | E::NotValidYet
            | E::NotValidYetContext { .. } => Self::Expired,
            _ => Self::Untrusted,
        }
    }

    /// Whether another try, perhaps reaching another replica, could go better.
    pub fn may_pass_at_once(self) -> bool {
        matches!(self, Self::Refused | Self::Closed | Self::NoRoute)
    }

    /// Whether another replica, with a network path and a certificate of its own, could do better.
    pub fn is_the_replicas(self) -> bool {
        !matches!(self, Self::TooLarge | Self::UnknownName)
    }
}

impl From<Cause> for Status {
    fn from(cause: Cause) -> Self {
        let code = match cause {
            Cause::TimedOut => Code::DeadlineExceeded,
            _ => Code::Unavailable,
        };
        let mut status = Status::new(code, cause.to_string());
        status.set_source(Arc::new(cause));
        status
    }
}
