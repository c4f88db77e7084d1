//! What is recorded of a gRPC call, at either end.

use std::{fmt, sync::LazyLock, time::Duration};

use http::HeaderMap;
use tonic::{Code, Status};

use crate::{
    metrics::{self, Histograms, Labels},
    trace::Span,
};

static CLIENT: LazyLock<Histograms<Labels<3>>> = LazyLock::new(|| {
    metrics::latencies("grpc_client_duration_seconds", "Calls made, with their retries")
});
static SERVER: LazyLock<Histograms<Labels<3>>> =
    LazyLock::new(|| metrics::latencies("grpc_server_duration_seconds", "Calls answered"));

/// The codes' names in the gRPC specification, by number.
const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Client,
    Server,
}

pub(crate) struct Method {
    service: String,
    name: String,
}

impl Method {
    pub fn of(path: &str) -> Self {
        let (service, name) = path.trim_start_matches('/').split_once('/').unwrap_or_default();
        Self { service: service.into(), name: name.into() }
    }

    pub fn record(self, side: Side, code: Code, elapsed: Duration, span: &mut Span) {
        let code_name = CODES.get(code as usize).copied().unwrap_or("UNKNOWN");
        span.set("rpc.system.name", "grpc");
        span.set("rpc.method", self.to_string());
        span.set("rpc.response.status_code", code_name);
        if code != Code::Ok {
            span.set("error.type", code_name);
            span.fail(code_name);
        }
        // A call that was refused before it was routed may have any path at all.
        let unrouted = [Code::Unimplemented, Code::PermissionDenied, Code::ResourceExhausted];
        let (service, name) = match side {
            Side::Server if unrouted.contains(&code) => ("other".into(), "other".into()),
            _ => (self.service, self.name),
        };
        let family = if side == Side::Client { &CLIENT } else { &SERVER };
        let labels = [("service", service), ("method", name), ("code", code_name.into())];
        family.get_or_create(&labels).observe(elapsed.as_secs_f64());
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.service, self.name)
    }
}

/// The code in a response's headers or trailers. Headers have none if an answer follows.
pub(crate) fn code(headers: &HeaderMap) -> Code {
    headers.get(Status::GRPC_STATUS).map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()))
}
