//! Stands between a reconciler and the API server, and fails as it is told to.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use ferrule_harness::*;

type Body = UnsyncBoxBody<Bytes, std::convert::Infallible>;
/// A watch's events with their times, and the signals that expire and stall it.
type Watch =
    (mpsc::UnboundedReceiver<(Instant, Bytes)>, watch::Receiver<()>, watch::Receiver<bool>);
/// Closes the connection.
type Cut = &'static str;

/// A write that its sender has given up on, and that has yet to arrive.
pub type HeldUp = Request<Vec<u8>>;

/// What becomes of one write.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// It is made, and is the process's last: see [`ApiProxy::crashed`].
    Crash { is_answered: bool },
    /// It is made, and its connection breaks.
    LoseReply,
    /// Its connection breaks, and it is made this much later.
    LandLate(Duration),
    /// It is answered with this status, and not made.
    Refuse(u16),
    /// It waits for [`ApiProxy::thaw`], and [`ApiProxy::crashed`] is told.
    Withhold,
}

pub struct Script {
    /// Chooses the fault of each write other than a Lease's.
    pub on_write: Box<dyn FnMut() -> Option<Fault> + Send>,
    /// Which writes that is asked about, by their path.
    pub is_concerned: fn(&str) -> bool,
    /// How late watch events come.
    pub lag: Duration,
    /// Patches lose their resourceVersion, and so are no compare-and-swap.
    pub strips_versions: bool,
    /// No write gets through.
    pub is_cut_off: bool,
    /// See [`ApiProxy::hold_up`].
    pub snare: Option<(&'static str, oneshot::Sender<HeldUp>)>,
}

impl Default for Script {
    fn default() -> Self {
        Self {
            on_write: Box::new(|| None),
            is_concerned: |_| true,
            lag: Duration::ZERO,
            strips_versions: false,
            is_cut_off: false,
            snare: None,
        }
    }
}

pub struct ApiProxy {
    pub kubeconfig: String,
    /// Told when the reconciler is to be killed, or frozen.
    pub crashed: Notify,
    /// While this is true, watches deliver nothing.
    pub stalled: watch::Sender<bool>,
    pub thaw: Notify,
    expiry: watch::Sender<()>,
    script: Mutex<Script>,
    management: kube::Client,
    /// The workload cluster is the same server, with other rights.
    workload: kube::Client,
}

impl ApiProxy {
    pub async fn start(t: &T, tasks: &mut JoinSet<()>) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = format!("http://{}", listener.local_addr().unwrap());
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": server}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
        });
        let proxy = Arc::new(Self {
            kubeconfig: kubeconfig.to_string(),
            crashed: Notify::new(),
            stalled: watch::Sender::new(false),
            thaw: Notify::new(),
            expiry: watch::Sender::new(()),
            script: Mutex::default(),
            management: t.sandbox.reconciler_client().await,
            workload: t.client.clone(),
        });
        let shared = proxy.clone();
        tasks.spawn(async move {
            loop {
                let (stream, proxy) = (listener.accept().await.unwrap().0, shared.clone());
                stream.set_nodelay(true).unwrap();
                // In a task of its own, a write goes on when its sender dies.
                let answer = hyper::service::service_fn(move |request| {
                    let task = tokio::spawn(proxy.clone().answer(request));
                    async { task.await.unwrap() }
                });
                let server = hyper::server::conn::http1::Builder::new();
                tokio::spawn(server.serve_connection(TokioIo::new(stream), answer));
            }
        });
        proxy
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    /// Ends every watch with 410 Gone, dropping the events that are late.
    pub fn expire_watches(&self) {
        self.expiry.send_replace(());
    }

    /// Holds up the next write that has `text` in its method, its path's last part or its body, as
    /// in `POST ipclaims {…}`. No other gets through until the reconciler is restarted.
    pub fn hold_up(&self, text: &'static str) -> impl Future<Output = HeldUp> + use<> {
        let (sender, write) = oneshot::channel();
        self.script().snare = Some((text, sender));
        async move {
            let write = tokio::time::timeout(Duration::from_mins(1), write).await;
            write.unwrap_or_else(|_| panic!("no write has {text}")).unwrap()
        }
    }

    /// Lets a write that was held up arrive, and returns the status of the answer.
    pub async fn land(&self, write: HeldUp) -> u16 {
        self.forward(write).await.unwrap().status().as_u16()
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>, Cut> {
        let (head, body) = request.into_parts();
        let mut body =
            body.collect().await.map_err(|_| "the request broke off")?.to_bytes().to_vec();
        if head.uri.query().is_some_and(|query| query.contains("watch=true")) {
            return self.watch(Request::from_parts(head, body)).await;
        }
        let mut fault = None;
        if head.method != Method::GET && !head.uri.path().contains("/leases") {
            let mut script = self.script();
            if script.is_cut_off {
                return Err("the sender has crashed");
            }
            let target = head.uri.path().rsplit('/').next().unwrap();
            let text = format!("{} {target} {}", head.method, String::from_utf8_lossy(&body));
            if let Some((_, sender)) = script.snare.take_if(|(wanted, _)| text.contains(*wanted)) {
                script.is_cut_off = true;
                drop(sender.send(Request::from_parts(head, body)));
                return Err("the request is held up");
            }
            fault = (script.is_concerned)(head.uri.path()).then(|| (script.on_write)()).flatten();
            script.is_cut_off = matches!(fault, Some(Fault::Crash { .. }));
            if script.strips_versions && head.method == Method::PATCH {
                let mut patch: Value = serde_json::from_slice(&body).unwrap();
                patch["metadata"].as_object_mut().unwrap().remove("resourceVersion");
                body = patch.to_string().into_bytes();
            }
        }
        let send = self.clone().relay(Request::from_parts(head, body));
        match fault {
            None => send.await,
            Some(Fault::Refuse(code)) => Ok(Response::builder()
                .status(code)
                .body(whole(status(code).to_string().into()))
                .unwrap()),
            Some(Fault::LoseReply) => send.await.and(Err("the reply is lost")),
            Some(Fault::LandLate(delay)) => {
                tokio::spawn(async move { (sleep(delay).await, send.await) });
                Err("the request is held up")
            }
            Some(Fault::Crash { is_answered }) => {
                let reply = send.await;
                self.crashed.notify_one();
                if is_answered { reply } else { std::future::pending().await }
            }
            Some(Fault::Withhold) => {
                self.crashed.notify_one();
                self.thaw.notified().await;
                send.await
            }
        }
    }

    async fn forward(
        &self,
        mut request: Request<Vec<u8>>,
    ) -> Result<Response<kube::client::Body>, Cut> {
        for header in ["host", "content-length"] {
            request.headers_mut().remove(header);
        }
        let is_workload = request.uri().path().starts_with("/api/v1/nodes");
        let client = if is_workload { &self.workload } else { &self.management };
        client.send(request.map(Into::into)).await.map_err(|_| "the API server is down")
    }

    async fn relay(self: Arc<Self>, request: Request<Vec<u8>>) -> Result<Response<Body>, Cut> {
        let (head, body) = self.forward(request).await?.into_parts();
        Ok(Response::from_parts(
            head,
            whole(body.collect_bytes().await.map_err(|_| "the reply broke off")?),
        ))
    }

    async fn watch(self: Arc<Self>, request: Request<Vec<u8>>) -> Result<Response<Body>, Cut> {
        let (head, mut body) = self.forward(request).await?.into_parts();
        let (sender, events) = mpsc::unbounded_channel();
        let proxy = self.clone();
        tokio::spawn(async move {
            let mut pending = Vec::new();
            let read = async {
                while let Some(Ok(frame)) = body.frame().await {
                    pending.extend(frame.into_data().unwrap_or_default());
                    let end =
                        pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
                    // Each kind is late by its own amount.
                    let due = Instant::now() + proxy.script().lag.mul_f64(fastrand::f64());
                    drop(sender.send((due, pending.drain(..end).collect::<Bytes>())));
                }
            };
            tokio::select! { () = read => {}, () = sender.closed() => {} }
        });
        let next = async |state: Option<Watch>| {
            let (mut events, mut expiry, mut stalled) = state?;
            let event = async {
                let (due, lines) = events.recv().await?;
                sleep_until(due).await;
                stalled.wait_for(|stalled| !stalled).await.ok().map(|_| lines)
            };
            tokio::select! {
                lines = event => Some((lines?, Some((events, expiry, stalled)))),
                _ = expiry.changed() => {
                    Some((format!("{}\n", json!({"type": "ERROR", "object": status(410)})).into(), None))
                }
            }
        };
        let lines =
            stream::unfold(Some((events, self.expiry.subscribe(), self.stalled.subscribe())), next);
        Ok(Response::from_parts(
            head,
            StreamBody::new(lines.map(|lines| Ok(Frame::data(lines)))).boxed_unsync(),
        ))
    }
}

fn whole(bytes: Bytes) -> Body {
    Full::new(bytes).boxed_unsync()
}

fn status(code: u16) -> Value {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": "Injected", "message": "an injected fault"})
}
