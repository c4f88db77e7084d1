//! A collector that takes real OTLP over gRPC.

use std::collections::HashMap;
use std::fmt::Write;
use std::net::TcpListener;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use crate::eventually;

/// Until a collector starts on it, connections open and nothing answers.
pub struct Socket(LazyLock<TcpListener>);

impl Socket {
    #[allow(clippy::new_without_default, reason = "it is only ever a static")]
    pub const fn new() -> Self {
        Self(LazyLock::new(|| TcpListener::bind("127.0.0.1:0").unwrap()))
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }
}

#[derive(Clone, Debug)]
pub struct Span {
    pub service: String,
    pub trace: String,
    pub id: Vec<u8>,
    pub parent: Vec<u8>,
    pub name: String,
    pub start: Duration,
    pub end: Duration,
    pub attributes: HashMap<String, String>,
    pub error: Option<String>,
}

impl Span {
    pub fn length(&self) -> Duration {
        self.end.saturating_sub(self.start)
    }
}

#[derive(Clone, Default)]
pub struct Collector {
    spans: Arc<Mutex<Vec<Span>>>,
    /// Every request, with all its fields.
    text: Arc<Mutex<String>>,
}

impl Collector {
    pub fn start(socket: &Socket) -> Self {
        let socket = socket.0.try_clone().unwrap();
        socket.set_nonblocking(true).unwrap();
        let incoming = TcpIncoming::from(tokio::net::TcpListener::from_std(socket).unwrap());
        let collector = Self::default();
        let service = TraceServiceServer::new(collector.clone());
        tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, incoming));
        collector
    }

    pub fn spans(&self) -> Vec<Span> {
        self.spans.lock().unwrap().clone()
    }

    pub fn text(&self) -> String {
        self.text.lock().unwrap().clone()
    }

    /// Waits until a trace has spans with these `service: name`s, and returns all of it.
    pub async fn trace(&self, id: &str, wanted: &[&str]) -> Vec<Span> {
        eventually(&format!("the trace {id}"), async || {
            let mut spans = self.spans();
            spans.retain(|span| span.trace == id);
            let names: Vec<_> =
                spans.iter().map(|it| format!("{}: {}", it.service, it.name)).collect();
            match wanted.iter().find(|name| !names.iter().any(|it| it.ends_with(*name))) {
                Some(missing) => Err(format!("no {missing:?} in {names:#?}")),
                None => Ok(spans),
            }
        })
        .await
    }
}

fn texts(attributes: &[KeyValue]) -> HashMap<String, String> {
    let text = |pair: &KeyValue| match pair.value.clone()?.value? {
        any_value::Value::StringValue(text) => Some(text),
        any_value::Value::IntValue(number) => Some(number.to_string()),
        _ => None,
    };
    attributes.iter().filter_map(|pair| Some((pair.key.clone(), text(pair)?))).collect()
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        write!(self.text.lock().unwrap(), "{:?}", request.get_ref()).unwrap();
        for resource in request.into_inner().resource_spans {
            let service = texts(&resource.resource.unwrap().attributes)["service.name"].clone();
            let spans = resource.scope_spans.into_iter().flat_map(|scope| scope.spans);
            self.spans.lock().unwrap().extend(spans.map(|span| Span {
                service: service.clone(),
                trace: format!("{:032x}", u128::from_be_bytes(span.trace_id.try_into().unwrap())),
                id: span.span_id,
                parent: span.parent_span_id,
                name: span.name,
                start: Duration::from_nanos(span.start_time_unix_nano),
                end: Duration::from_nanos(span.end_time_unix_nano),
                attributes: texts(&span.attributes),
                error: span.status.filter(|it| it.code == 2).map(|it| it.message),
            }));
        }
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}
