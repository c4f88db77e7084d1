//! OTLP export, as the `OTEL_*` variables set it.

use std::{
    env, fs,
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use opentelemetry::{InstrumentationScope, KeyValue, TraceId, trace::SpanKind};
use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    resource::{EnvResourceDetector, TelemetryResourceDetector},
    runtime::Tokio,
    trace::{
        BatchConfigBuilder, Config, SamplingDecision, SpanData, SpanExporter, SpanProcessor,
        span_processor_with_async_runtime::BatchSpanProcessor,
    },
};
use parking_lot::Mutex;
use tokio::{task::spawn_blocking, time::timeout};
use tonic::transport::{Certificate, ClientTlsConfig, Identity};
use tower::BoxError;
use tracing::{info, warn};

use crate::Error;

/// Spans that may wait for the collector. Further ones are dropped.
const QUEUE: usize = 8192;
/// How long a process that is ending waits for the collector.
const LAST_EXPORT: Duration = Duration::from_secs(1);

static EXPORTER: OnceLock<Exporter> = OnceLock::new();

pub(super) struct Exporter {
    processor: BatchSpanProcessor<Tokio>,
    pub scope: InstrumentationScope,
}

impl Exporter {
    /// Never waits.
    pub fn send(&self, span: SpanData) {
        self.processor.on_end(span);
    }
}

pub(super) fn exporter() -> Option<&'static Exporter> {
    EXPORTER.get()
}

/// What `OTEL_TRACES_SAMPLER` makes of a new trace.
pub(super) fn samples(trace_id: TraceId) -> bool {
    static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
    // A ratio goes by the leading bits of the id's second half, which in a UID hold its variant.
    // The last seven bytes are random in every id, so the sampler gets those in their place.
    let random = TraceId::from(u128::from_be_bytes(trace_id.to_bytes()).rotate_left(8));
    let result = CONFIG.sampler.should_sample(None, random, "", &SpanKind::Internal, &[], &[]);
    result.decision == SamplingDecision::RecordAndSample
}

/// Starts to export, if the environment asks for it. Call this inside a runtime.
pub(crate) fn start(program: &'static str) -> Result<(), Error> {
    let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
    let Some(settings) = Settings::read(variable).map_err(Error::Traces)? else { return Ok(()) };
    let protocol = settings.protocol;
    let otlp = Collector::new(settings).map_err(Error::Traces)?;
    let mut batches = BatchConfigBuilder::default();
    if variable("OTEL_BSP_MAX_QUEUE_SIZE").is_none() {
        batches = batches.with_max_queue_size(QUEUE);
    }
    let mut processor =
        BatchSpanProcessor::builder(otlp, Tokio).with_batch_config(batches.build()).build();

    let version = env!("CARGO_PKG_VERSION");
    let resource = Resource::builder_empty()
        .with_service_name(program)
        .with_attribute(KeyValue::new("service.version", version))
        .with_detectors(&[
            Box::new(TelemetryResourceDetector),
            Box::new(EnvResourceDetector::new()),
        ])
        .with_attributes(variable("OTEL_SERVICE_NAME").map(|it| KeyValue::new("service.name", it)));
    processor.set_resource(&resource.build());
    let scope = InstrumentationScope::builder("ferrule").with_version(version).build();
    EXPORTER.get_or_init(|| Exporter { processor, scope });
    info!(?protocol, "exporting traces");
    Ok(())
}

/// Sends the spans that wait, if the collector takes them at once.
pub(crate) async fn flush() {
    if let Some(exporter) = exporter() {
        drop(timeout(LAST_EXPORT, spawn_blocking(|| exporter.processor.force_flush())).await);
    }
}

/// What the exporter's library does not read for itself.
#[derive(Debug, PartialEq)]
struct Settings {
    protocol: Protocol,
    uses_tls: bool,
    authority: Option<String>,
    /// The files of the client certificate and its key.
    identity: Option<[String; 2]>,
}

impl Settings {
    fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, BoxError> {
        let otlp = |name: &str| {
            variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
                .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        let is_true =
            |value: Option<String>| value.is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let endpoint = otlp("ENDPOINT");
        let wanted = match variable("OTEL_TRACES_EXPORTER").as_deref() {
            None => endpoint.is_some(),
            Some("otlp") => true,
            Some("none") => false,
            Some(other) => return Err(format!("the exporter {other:?} is not otlp or none").into()),
        };
        if !wanted || is_true(variable("OTEL_SDK_DISABLED")) {
            return Ok(None);
        }
        let endpoint = endpoint.unwrap_or_else(|| "http://".into());
        let protocol = match otlp("PROTOCOL").as_deref() {
            Some("http/protobuf") => Protocol::HttpBinary,
            // The port and the path of OTLP over HTTP leave no doubt.
            None if endpoint.contains(":4318") || endpoint.ends_with("/v1/traces") => {
                Protocol::HttpBinary
            }
            Some("grpc") | None => Protocol::Grpc,
            Some(other) => {
                return Err(format!("the protocol {other:?} is not grpc or http/protobuf").into());
            }
        };
        let uses_tls = match endpoint.split_once("://") {
            Some((scheme, _)) => scheme == "https",
            None => !is_true(otlp("INSECURE")),
        };
        let identity = match (otlp("CLIENT_CERTIFICATE"), otlp("CLIENT_KEY")) {
            (None, None) => None,
            (Some(certificate), Some(key)) if uses_tls => Some([certificate, key]),
            (Some(_), Some(_)) => return Err("a client certificate needs an https endpoint".into()),
            _ => return Err("set both CLIENT_CERTIFICATE and CLIENT_KEY, or neither".into()),
        };
        Ok(Some(Self { protocol, uses_tls, authority: otlp("CERTIFICATE"), identity }))
    }

    fn connect(&self) -> Result<opentelemetry_otlp::SpanExporter, BoxError> {
        let read = |path| fs::read(path).map_err(|error| format!("cannot read {path}: {error}"));
        let authority = self.authority.as_ref().map(read).transpose()?;
        let identity = match &self.identity {
            Some([certificate, key]) => Some((read(certificate)?, read(key)?)),
            None => None,
        };
        let builder = opentelemetry_otlp::SpanExporter::builder();
        if self.protocol == Protocol::Grpc {
            let builder = builder.with_tonic();
            let mut tls = match authority {
                _ if !self.uses_tls => return Ok(builder.build()?),
                Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
                None => ClientTlsConfig::new().with_native_roots(),
            };
            if let Some((certificate, key)) = identity {
                tls = tls.identity(Identity::from_pem(certificate, key));
            }
            return Ok(builder.with_tls_config(tls).build()?);
        }
        let mut client = reqwest::Client::builder().timeout(crate::PEER_TIMEOUT);
        // Without TLS, the system's authorities are not needed, and an image may have none.
        if authority.is_some() || !self.uses_tls {
            let pem = authority.unwrap_or_default();
            client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem)?);
        }
        if let Some((certificate, key)) = identity {
            client =
                client.identity(reqwest::Identity::from_pem(&[certificate, key].join(&b'\n'))?);
        }
        crate::install_crypto();
        Ok(builder
            .with_http()
            .with_protocol(self.protocol)
            .with_http_client(client.build()?)
            .build()?)
    }
}

/// The connection to the collector. Logs when exports begin to fail, and when they work again.
#[derive(Debug)]
struct Collector {
    settings: Settings,
    resource: Resource,
    otlp: Mutex<Arc<opentelemetry_otlp::SpanExporter>>,
    failing: AtomicBool,
}

impl Collector {
    fn new(settings: Settings) -> Result<Self, BoxError> {
        let otlp = Mutex::new(Arc::new(settings.connect()?));
        let resource = Resource::builder_empty().build();
        Ok(Self { settings, resource, otlp, failing: false.into() })
    }

    /// Reads the certificates again, since they may have been renewed. If they cannot be read just
    /// now, the old ones stay until the next failure.
    fn reconnect(&self) {
        if let Ok(mut otlp) = self.settings.connect() {
            otlp.set_resource(&self.resource);
            *self.otlp.lock() = Arc::new(otlp);
        }
    }
}

impl SpanExporter for Collector {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let otlp = Arc::clone(&self.otlp.lock());
        let outcome = otlp.export(batch).await;
        if outcome.is_err() && self.settings.uses_tls {
            self.reconnect();
        }
        match (&outcome, self.failing.swap(outcome.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => warn!(%error, "cannot export traces; dropping them for now"),
            (Ok(()), true) => info!("exporting traces again"),
            _ => {}
        }
        outcome
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.resource = resource.clone();
        if let Some(otlp) = Arc::get_mut(self.otlp.get_mut()) {
            otlp.set_resource(resource);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &str) -> Result<Option<(Protocol, bool)>, String> {
        let variable = |name: &str| {
            let short = name.trim_start_matches("OTEL_").trim_start_matches("EXPORTER_OTLP_");
            variables
                .split(' ')
                .find_map(|it| Some(it.strip_prefix(short)?.strip_prefix('=')?.into()))
        };
        let settings = Settings::read(variable).map_err(|error| error.to_string())?;
        Ok(settings.map(|it| (it.protocol, it.uses_tls)))
    }

    #[test]
    fn the_variables_choose_whether_and_how_to_export() {
        use Protocol::{Grpc, HttpBinary};
        for (variables, expected) in [
            ("", None),
            ("ENDPOINT=http://c:4317", Some((Grpc, false))),
            ("ENDPOINT=c:4317", Some((Grpc, true))),
            ("ENDPOINT=c:4317 INSECURE=true", Some((Grpc, false))),
            ("ENDPOINT=https://c:4318", Some((HttpBinary, true))),
            ("TRACES_ENDPOINT=http://c/v1/traces ENDPOINT=https://d", Some((HttpBinary, false))),
            ("ENDPOINT=http://c:1 PROTOCOL=http/protobuf", Some((HttpBinary, false))),
            ("TRACES_EXPORTER=otlp", Some((Grpc, false))),
            ("ENDPOINT=http://c TRACES_EXPORTER=none", None),
            ("ENDPOINT=http://c SDK_DISABLED=TRUE", None),
        ] {
            assert_eq!(read(variables), Ok(expected), "{variables}");
        }
        assert!(read("TRACES_EXPORTER=zipkin").unwrap_err().contains("not otlp or none"));
        assert!(read("ENDPOINT=http://c PROTOCOL=http/json").unwrap_err().contains("not grpc"));
    }

    #[test]
    fn a_client_certificate_needs_its_key_and_tls() {
        let both = "CLIENT_CERTIFICATE=c TRACES_CLIENT_KEY=k";
        assert_eq!(read(&format!("ENDPOINT=https://c {both}")), Ok(Some((Protocol::Grpc, true))));
        assert!(read(&format!("ENDPOINT=http://c {both}")).unwrap_err().contains("https"));
        assert!(read("ENDPOINT=https://c CLIENT_KEY=k").unwrap_err().contains("or neither"));
    }
}
