//! What can go wrong between the adapter and NetBox.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use reqwest::Url;
use serde_json::Value;
use tokio::sync::Notify;

/// What happens to a request.
#[derive(Clone)]
pub enum Fault {
    /// NetBox carries it out, and the caller gets 504.
    LoseReply,
    /// It waits at the gate.
    Hold(Arc<Gate>),
    /// The caller gets 504 at once, and the request waits at the gate.
    GiveUp(Arc<Gate>),
    /// NetBox never sees it, and the caller gets this status and body.
    Answer(u16, String),
    /// The caller is sent to this URL.
    Redirect(String),
    /// NetBox knows no filter but those for paging.
    IgnoreFilters,
    /// Pages have two results, and their `next` is this URL.
    SmallPages(String),
}

/// Holds one request back.
#[derive(Default)]
pub struct Gate {
    reached: Notify,
    opened: Notify,
    passed: Notify,
}

impl Gate {
    /// Waits for the request.
    pub async fn reached(&self) {
        self.reached.notified().await;
    }

    /// Lets it through, and waits until NetBox has answered.
    pub async fn open(&self) {
        self.opened.notify_one();
        self.passed.notified().await;
    }
}

#[derive(Default)]
struct State {
    once: Vec<(Method, Fault)>,
    always: Vec<(Method, Fault)>,
    seen: Vec<Method>,
}

/// Forwards to a NetBox.
pub struct Proxy {
    /// To give to the adapter.
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    /// With no faults yet.
    pub async fn start(netbox: &crate::NetBox) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let (shared, target, client) = (Arc::clone(&state), netbox.url.clone(), crate::client());
        let forward = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let fault = shared.lock().fault_for(&method);
            let url = rewrite(Url::parse(&format!("{target}{uri}")).unwrap(), fault.as_ref());
            // As with a real server, the work goes on when the caller hangs up.
            tokio::spawn(relay(client.request(method, url).headers(headers).body(body), fault))
                .await
                .unwrap()
        };
        Self { url: crate::serve(Router::new().fallback(forward)).await, state }
    }

    /// For the next request with this method.
    pub fn once(&self, method: Method, fault: Fault) {
        self.state.lock().once.push((method, fault));
    }

    /// For every request with this method, until [`Self::mend`].
    pub fn always(&self, method: Method, fault: Fault) {
        self.state.lock().always.push((method, fault));
    }

    /// Ends [`Self::always`].
    pub fn mend(&self) {
        self.state.lock().always.clear();
    }

    /// How many requests with this method have come.
    pub fn count(&self, method: &Method) -> usize {
        self.state.lock().seen.iter().filter(|seen| *seen == method).count()
    }
}

impl State {
    fn fault_for(&mut self, method: &Method) -> Option<Fault> {
        self.seen.push(method.clone());
        let once = self.once.extract_if(.., |(wanted, _)| wanted == method).next();
        let always = || self.always.iter().find(|(wanted, _)| wanted == method).cloned();
        once.or_else(always).map(|(_, fault)| fault)
    }
}

fn rewrite(mut url: Url, fault: Option<&Fault>) -> Url {
    let mut query: Vec<_> = url.query_pairs().into_owned().collect();
    match fault {
        Some(Fault::IgnoreFilters) => {
            query.retain(|(name, _)| ["fields", "ordering", "id__gt", "limit"].contains(&&**name));
        }
        Some(Fault::SmallPages(_)) => {
            query.retain(|(name, _)| name != "limit");
            query.push(("limit".into(), "2".into()));
        }
        _ => return url,
    }
    url.query_pairs_mut().clear().extend_pairs(query);
    url
}

async fn relay(request: reqwest::RequestBuilder, fault: Option<Fault>) -> Response {
    let timeout = StatusCode::GATEWAY_TIMEOUT.into_response();
    let (status, mut body) = match fault.clone() {
        Some(Fault::Answer(status, body)) => (StatusCode::from_u16(status).unwrap(), body),
        Some(Fault::Redirect(url)) => {
            return (StatusCode::TEMPORARY_REDIRECT, [("location", url)]).into_response();
        }
        Some(Fault::LoseReply) => {
            send(request).await;
            return timeout;
        }
        Some(Fault::GiveUp(gate)) => {
            tokio::spawn(send_through(gate, request));
            return timeout;
        }
        Some(Fault::Hold(gate)) => send_through(gate, request).await,
        _ => send(request).await,
    };
    if let Some(Fault::SmallPages(next)) = fault {
        let mut page: Value = serde_json::from_str(&body).unwrap();
        if page["next"].is_string() {
            page["next"] = next.into();
        }
        body = page.to_string();
    }
    (status, body).into_response()
}

async fn send_through(gate: Arc<Gate>, request: reqwest::RequestBuilder) -> (StatusCode, String) {
    gate.reached.notify_one();
    gate.opened.notified().await;
    let answer = send(request).await;
    gate.passed.notify_one();
    answer
}

async fn send(request: reqwest::RequestBuilder) -> (StatusCode, String) {
    let response = request.send().await.unwrap();
    (response.status(), response.text().await.unwrap())
}
