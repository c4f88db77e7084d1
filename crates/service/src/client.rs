//! The reconciler's side of a gRPC service.

mod failure;
mod replicas;

use std::{
    io,
    net::{SocketAddr, ToSocketAddrs},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::{BodyExt, Full, Limited};
use tokio::time::{Instant, sleep, timeout};
use tonic::{Code, Status, body::Body};
use tower::{BoxError, Service, ServiceExt};

pub use self::failure::describe;
use self::{
    failure::Cause,
    replicas::{Replica, Replicas, Target},
};
use crate::{
    DEADLINE, Error, MAX_MESSAGE_BYTES, TlsArgs, error_chain,
    rpc::{self, Method, Side},
    trace::Span,
};

/// The pause before each retry: enough to get past a closing connection, and no more. Waiting
/// out a service that is down is the caller's job, as it has a condition to set meanwhile.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(100)];
/// The bytes that gRPC puts before a message.
const FRAME_HEADER_BYTES: usize = 5;

/// The connections to one service, for any generated client. Clones share them.
///
/// Each address of the URL's host is a replica, and calls spread over them. It connects on first
/// use, and again on the first call after a break, with no backoff. A call has a deadline, within
/// which it is retried twice, on another replica, if the service is unavailable. It suits only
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
    replicas: Arc<Replicas>,
    deadline: Duration,
}

impl Channel {
    /// Prepares a connection to `url`, whose host the server's certificate must name. The scheme
    /// is `https`, or with `--plaintext` it is `http`. Call this inside a runtime.
    pub fn new(url: &str, tls: &TlsArgs) -> Result<Self, Error> {
        Self::with_resolver(url, tls, |host, port| Ok((host, port).to_socket_addrs()?.collect()))
    }

    /// Like [`Self::new`], with `resolve` in the place of DNS. It may block.
    pub fn with_resolver(
        url: &str,
        tls: &TlsArgs,
        resolve: impl Fn(&str, u16) -> io::Result<Vec<SocketAddr>> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let bad_url = |problem| Error::Url { url: url.into(), problem };
        let uri: Uri = url.parse().map_err(|_| bad_url("it is not a URL"))?;
        match (uri.scheme_str(), tls.plaintext) {
            (Some("https"), false) | (Some("http"), true) => {}
            (_, false) => return Err(bad_url("without --plaintext it must start with https://")),
            (_, true) => return Err(bad_url("with --plaintext it must start with http://")),
        }
        let target =
            Target::of(uri).ok_or_else(|| bad_url("its host is not a name or an address"))?;
        let replicas = Replicas::new(target, tls.load()?, Arc::new(resolve));
        Ok(Self { replicas: Arc::new(replicas), deadline: DEADLINE })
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
            let mut turn = self.replicas.pick().await?;
            let outcome = attempt(&turn, request.clone()).await.map_err(|error| {
                tracing::debug!(error = error_chain(&*error), "a call got no answer");
                Cause::of(&*error)
            });
            let worth_retrying = match &outcome {
                Ok(response) => code(response) == Code::Unavailable,
                Err(cause) => cause.may_pass_at_once() || turn.has_peers && cause.is_the_replicas(),
            };
            turn.went_well = outcome.is_ok() && !worth_retrying;
            drop(turn);
            match pauses.next() {
                Some(pause) if worth_retrying => sleep(pause).await,
                _ => return outcome.map_err(Status::from),
            }
        }
    }
}

/// Reads the whole answer, so that the deadline and the retries cover its body too.
async fn attempt(replica: &Replica, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
    let request = request.map(|bytes| Body::new(Full::new(bytes)));
    let (mut head, body) = replica.transport.clone().oneshot(request).await?.into_parts();
    let body = Limited::new(body, MAX_MESSAGE_BYTES + FRAME_HEADER_BYTES).collect().await?;
    // Some servers put even a bare failure in the trailers.
    let code = body.trailers().map_or_else(|| rpc::code(&head.headers), rpc::code);
    head.extensions.insert(code);
    Ok(Response::from_parts(head, Body::new(body)))
}

fn code(response: &Response<Body>) -> Code {
    response.extensions().get().copied().unwrap_or(Code::Unknown)
}

impl Service<Request<Body>> for Channel {
    type Response = Response<Body>;
    type Error = Status;
    type Future = BoxFuture<'static, Result<Response<Body>, Status>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let channel = self.clone();
        Box::pin(async move {
            let (method, started) = (Method::of(request.uri().path()), Instant::now());
            let mut span = Span::client(method.to_string());
            span.set("server.address", channel.replicas.target.host.clone());
            span.set("server.port", i64::from(channel.replicas.target.port));
            span.inject(request.headers_mut());
            let outcome = timeout(channel.deadline, channel.call_with_retries(request)).await;
            let outcome = outcome.unwrap_or_else(|_| Err(Cause::TimedOut.into()));
            let code = outcome.as_ref().map_or_else(Status::code, code);
            method.record(Side::Client, code, started.elapsed(), &mut span);
            outcome
        })
    }
}
