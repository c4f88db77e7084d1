//! The reconciler's side of a gRPC service.

mod failure;

use std::{
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::{BodyExt, Full, Limited};
use tokio::time::{sleep, timeout};
use tonic::{
    Code, Status,
    body::Body,
    transport::{ClientTlsConfig, Endpoint},
};
use tower::{BoxError, Service, ServiceExt};

use self::failure::Cause;
pub use self::failure::describe;
use crate::{
    DEADLINE, Error, KEEPALIVE_INTERVAL, MAX_MESSAGE_BYTES, PEER_TIMEOUT, TlsArgs, error_chain,
};

/// The pause before each retry: enough to get past a closing connection, and no more. Waiting
/// out a service that is down is the caller's job, as it has a condition to set meanwhile.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(100)];
/// The bytes that gRPC puts before a message.
const FRAME_HEADER_BYTES: usize = 5;

/// A connection to one service, for any generated client. Clones share it.
///
/// It connects on first use, and again on the first call after a break, with no backoff. A call
/// has a deadline, within which it is retried twice if the service is unavailable. It suits only
/// unary calls that are safe to repeat, as all of Ferrule's are.
///
/// ```no_run
/// # use ferrule_proto::ipam::v1::ipam_client::IpamClient;
/// # use ferrule_service::{Channel, Error, MAX_MESSAGE_BYTES, TlsArgs};
/// # fn connect(tls: &TlsArgs) -> Result<(), Error> {
/// let channel = Channel::new("https://ferrule-ipam:50051", tls)?;
/// let ipam = IpamClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Channel {
    transport: tonic::transport::Channel,
    deadline: Duration,
}

impl Channel {
    /// Prepares a connection to `url`, whose host the server's certificate must name. The scheme
    /// is `https`, or with `--plaintext` it is `http`. Call this inside a runtime.
    pub fn new(url: &str, tls: &TlsArgs) -> Result<Self, Error> {
        let bad_url = |problem| Error::Url { url: url.into(), problem };
        let uri: Uri = url.parse().map_err(|_| bad_url("it is not a URL"))?;
        match (uri.scheme_str(), tls.plaintext) {
            (Some("https"), false) | (Some("http"), true) => {}
            (_, false) => return Err(bad_url("without --plaintext it must start with https://")),
            (_, true) => return Err(bad_url("with --plaintext it must start with http://")),
        }
        // A certificate names an IPv6 address without the brackets of a URL.
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let mut endpoint = Endpoint::from(uri)
            .connect_timeout(PEER_TIMEOUT)
            .http2_keep_alive_interval(KEEPALIVE_INTERVAL)
            .keep_alive_timeout(PEER_TIMEOUT);
        if let Some(credentials) = tls.load()? {
            let tls = ClientTlsConfig::new()
                .domain_name(host)
                .identity(credentials.identity)
                .ca_certificate(credentials.ca)
                .timeout(PEER_TIMEOUT);
            endpoint = endpoint.tls_config(tls).map_err(Error::Tls)?;
        }
        Ok(Self { transport: endpoint.connect_lazy(), deadline: DEADLINE })
    }

    /// Replaces the default [`DEADLINE`] of each call, retries included.
    #[must_use]
    pub fn with_deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    async fn call_with_retries(&self, request: Request<Body>) -> Result<Response<Body>, Status> {
        let (mut head, body) = request.into_parts();
        // Tells the server when to give up. The header holds at most eight digits.
        let millis = self.deadline.as_millis().min(99_999_999);
        if let Ok(value) = HeaderValue::try_from(format!("{millis}m")) {
            head.headers.insert("grpc-timeout", value);
        }
        let request = Request::from_parts(head, body.collect().await?.to_bytes());

        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let outcome = self.attempt(request.clone()).await.map_err(|error| {
                tracing::debug!(error = error_chain(&*error), "a call got no answer");
                Cause::of(&*error)
            });
            let worth_retrying = match &outcome {
                Ok(response) => {
                    let code = response.headers().get(Status::GRPC_STATUS);
                    code.is_some_and(|code| Code::from_bytes(code.as_bytes()) == Code::Unavailable)
                }
                Err(cause) => cause.may_pass_at_once(),
            };
            match pauses.next() {
                Some(pause) if worth_retrying => sleep(pause).await,
                _ => return outcome.map_err(Status::from),
            }
        }
    }

    /// Reads the whole answer, so that the deadline and the retries cover its body too.
    async fn attempt(&self, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let request = request.map(|bytes| Body::new(Full::new(bytes)));
        let (head, body) = self.transport.clone().oneshot(request).await?.into_parts();
        let body = Limited::new(body, MAX_MESSAGE_BYTES + FRAME_HEADER_BYTES).collect().await?;
        Ok(Response::from_parts(head, Body::new(body)))
    }
}

impl Service<Request<Body>> for Channel {
    type Response = Response<Body>;
    type Error = Status;
    type Future = BoxFuture<'static, Result<Response<Body>, Status>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let channel = self.clone();
        Box::pin(async move {
            let outcome = timeout(channel.deadline, channel.call_with_retries(request)).await;
            outcome.unwrap_or_else(|_| Err(Cause::TimedOut.into()))
        })
    }
}
