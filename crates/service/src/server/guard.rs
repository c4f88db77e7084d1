//! The layer around every call: who may make it, how many at a time, and for how long.

use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use http::{Request, Response};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout},
};
use tonic::{Status, body::Body, transport::server::TlsConnectInfo};
use tower::{Service, ServiceExt};
use tracing::Instrument;

use crate::{
    DEADLINE, RECONCILER_NAME, Usage,
    rpc::{self, Method, Side},
    tls::names_reconciler,
    trace::Span,
};

/// Wraps all of a server's routes.
#[derive(Clone)]
pub(super) struct Guard<S> {
    routes: S,
    plaintext: bool,
    slots: Arc<Semaphore>,
}

impl<S> Guard<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible>,
{
    pub fn new(routes: S, plaintext: bool, calls_at_a_time: usize) -> Self {
        Self { routes, plaintext, slots: Arc::new(Semaphore::new(calls_at_a_time)) }
    }

    async fn answer(self, request: Request<Body>) -> Result<Response<Body>, Status> {
        if !self.plaintext && !is_from_reconciler(&request) {
            return Err(Status::permission_denied(format!(
                "the client certificate lacks the DNS name {RECONCILER_NAME}"
            )));
        }
        if let Some(usage) = usage(&request) {
            usage.record();
        }
        let Ok(_slot) = self.slots.try_acquire() else {
            return Err(Status::resource_exhausted("too many calls at a time"));
        };
        match timeout(DEADLINE, self.routes.oneshot(request)).await {
            Ok(Ok(response)) => Ok(response),
            Err(_) => Err(Status::deadline_exceeded("the call took too long")),
        }
    }
}

impl<S> Service<Request<Body>> for Guard<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error = Infallible>,
    S: Clone + Send + 'static,
    S::Future: Send,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let method = Method::of(request.uri().path());
        let mut span = Span::server(method.to_string(), request.headers());
        let log = tracing::info_span!("call", rpc.method = %method, trace_id = span.trace_id());
        let guard = self.clone();
        let call = async move {
            let started = Instant::now();
            let answer = span.scope(guard.answer(request)).await;
            let response = answer.unwrap_or_else(Status::into_http);
            let (status, elapsed) = (response.extensions().get::<Status>(), started.elapsed());
            if let Some(status) = status {
                tracing::warn!(code = ?status.code(), cause = status.message(), ?elapsed, "failed");
            } else {
                tracing::debug!(?elapsed, "answered");
            }
            let code = rpc::code(response.headers());
            method.record(Side::Server, code, elapsed, &mut span);
            Ok(response)
        };
        Box::pin(call.instrument(log))
    }
}

fn usage(request: &Request<Body>) -> Option<&Usage> {
    let extensions = request.extensions();
    extensions.get().or_else(|| extensions.get().map(TlsConnectInfo::get_ref))
}

fn is_from_reconciler(request: &Request<Body>) -> bool {
    let connection = request.extensions().get::<TlsConnectInfo<Usage>>();
    let chain = connection.and_then(TlsConnectInfo::peer_certs);
    // Only the first certificate is the client's own: it chooses the others freely.
    chain.is_some_and(|chain| chain.first().is_some_and(names_reconciler))
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use tonic::Code;

    use super::*;

    fn code(response: Result<Response<Body>, Infallible>) -> Code {
        Status::from_header_map(response.unwrap().headers()).unwrap().code()
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_past_the_limit_is_refused_and_a_hung_one_frees_its_slot_at_the_deadline() {
        let guard = Guard::new(tower::service_fn(|_| pending()), true, 1);
        let call = || guard.clone().oneshot(Request::new(Body::empty()));
        let started = Instant::now();

        let (first, second) = tokio::join!(biased; call(), call());
        assert_eq!(code(first), Code::DeadlineExceeded);
        assert_eq!(code(second), Code::ResourceExhausted);
        assert_eq!(started.elapsed(), DEADLINE);
        assert_eq!(code(call().await), Code::DeadlineExceeded);
    }
}
