//! The Robot web service.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::Body,
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header::AUTHORIZATION},
    response::{IntoResponse, Response},
    routing::get,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{server::Server, sshd::fingerprint};

/// The web service user.
pub const USERNAME: &str = "#ws+example";
/// Its password.
pub const PASSWORD: &str = "robot-password-of-the-mock";
/// Root's password in every rescue system.
pub const RESCUE_PASSWORD: &str = "rescue-password-of-the-mock";
/// The one file in `/images/`, beside `SHA256SUMS`.
pub const IMAGE: &str = "Ubuntu-2404-noble-amd64-base.tar.gz";

type Reply = Result<Value, (u16, &'static str)>;

/// The account.
pub struct Robot {
    /// Its servers.
    pub servers: Vec<Server>,
    /// Each request that has got past the hook, such as `POST /reset/101 type=hw 200`.
    pub requests: Vec<String>,
    /// Told of each SSH connection as `ssh`, and of each request as `before GET /server` and then `after`.
    /// With `false`, the request or its reply is lost.
    pub hook: Box<dyn FnMut(&str) -> bool + Send>,
    /// How many resets it allows in each `interval`.
    pub reset_limit: usize,
    /// The time that a limit is for.
    pub interval: Duration,
    /// How long a rescue system stays armed.
    pub rescue_validity: Duration,
    /// Whether it publishes the rescue system's host key.
    pub gives_host_keys: bool,
    /// Public keys, by fingerprint.
    keys: HashMap<String, String>,
    sent: HashMap<String, Vec<Instant>>,
    failed_logins: usize,
}

pub fn routes(robot: Arc<Mutex<Robot>>) -> Router {
    let hash: String =
        Sha256::digest(IMAGE).iter().map(|it| format!("{it:02x}")).collect::<Vec<_>>().concat();
    let sums = format!("{}  another.tar.gz\n{hash} *{IMAGE}\n", "0".repeat(64));
    Router::new()
        .route(&format!("/images/{IMAGE}"), get(IMAGE))
        .route("/images/SHA256SUMS", get(sums))
        .fallback(answer)
        .with_state(robot)
}

async fn answer(
    State(robot): State<Arc<Mutex<Robot>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let lost =
        || Body::from_stream(futures::stream::iter([Err::<&str, _>("lost")])).into_response();
    let (mut robot, request) = (robot.lock(), format!("{method} {}", uri.path()));
    if !(robot.hook)(&format!("before {request}")) {
        return lost();
    }
    robot.catch_up();
    let form = url::form_urlencoded::parse(body.as_bytes()).into_owned().collect();
    let (status, reply) =
        match robot.admit(&request, &headers).and_then(|()| robot.act(&request, &form)) {
            Ok(reply) => (if request == "POST /key" { 201 } else { 200 }, reply),
            Err((status, code)) => {
                let limit =
                    json!({"interval": robot.interval.as_secs(), "max_request": robot.reset_limit});
                let mut error = if status == 403 { limit } else { json!({}) };
                json_patch::merge(
                    &mut error,
                    &json!({"status": status, "code": code, "message": code}),
                );
                (status, json!({"error": error}))
            }
        };
    let reset = form.get("type").map(|it| format!(" type={it}")).unwrap_or_default();
    robot.requests.push(format!("{request}{reset} {status}"));
    if !(robot.hook)(&format!("after {request}")) {
        return lost();
    }
    (StatusCode::from_u16(status).unwrap_or_default(), reply.to_string()).into_response()
}

impl Robot {
    pub(super) fn new(servers: Vec<Server>) -> Self {
        Self {
            servers,
            requests: Vec::new(),
            hook: Box::new(|_| true),
            reset_limit: 50,
            interval: Duration::from_hours(1),
            rescue_validity: Duration::from_hours(1),
            gives_host_keys: false,
            keys: HashMap::new(),
            sent: HashMap::new(),
            failed_logins: 0,
        }
    }

    pub(super) fn catch_up(&mut self) {
        for server in &mut self.servers {
            server.armed.take_if(|(since, _)| since.elapsed() > self.rescue_validity);
            if let Err(error) = server.catch_up() {
                tracing::error!(%error, "a mock server cannot boot");
            }
        }
    }

    fn admit(&mut self, request: &str, headers: &HeaderMap) -> Result<(), (u16, &'static str)> {
        let expected =
            format!("Basic {}", BASE64_STANDARD.encode(format!("{USERNAME}:{PASSWORD}")));
        if self.failed_logins >= 3 || headers.get(AUTHORIZATION).is_none_or(|it| *it != expected) {
            self.failed_logins += 1;
            return Err((401, "UNAUTHORIZED"));
        }
        let path =
            request.split('/').enumerate().map(|(at, part)| if at == 2 { "{}" } else { part });
        let endpoint = path.collect::<Vec<_>>().join("/");
        let limit = match &*endpoint {
            "POST /reset/{}" => self.reset_limit,
            _ if endpoint.contains("/server") || endpoint == "POST /key" => 200,
            _ => 500,
        };
        let sent = self.sent.entry(endpoint).or_default();
        sent.retain(|at| at.elapsed() < self.interval);
        if sent.len() >= limit {
            return Err((403, "RATE_LIMIT_EXCEEDED"));
        }
        sent.push(Instant::now());
        Ok(())
    }

    fn act(&mut self, request: &str, form: &HashMap<String, String>) -> Reply {
        let field = |name: &str| form.get(name).map(String::as_str).ok_or((400, "INVALID_INPUT"));
        let (method, path) = request.split_once(" /").unwrap_or_default();
        let (kind, id, rest) = match path.splitn(3, '/').collect::<Vec<_>>()[..] {
            ["server"] => return Ok(self.servers.iter().map(describe).collect()),
            ["key"] if method == "POST" => {
                let (_, data) = (field("name")?, field("data")?);
                let print = fingerprint(data).ok_or((400, "INVALID_INPUT"))?;
                let known = self.keys.insert(print.clone(), data.into());
                return known.map_or(Ok(json!({"key": {"fingerprint": print}})), |_| {
                    Err((409, "KEY_ALREADY_EXISTS"))
                });
            }
            ["key", print] => {
                let data = self.keys.get(print).ok_or((404, "NOT_FOUND"))?;
                return Ok(json!({"key": {"fingerprint": print, "data": data}}));
            }
            [kind, id] => (kind, id, ""),
            [kind, id, rest] => (kind, id, rest),
            _ => return Err((404, "NOT_FOUND")),
        };
        let server = self.servers.iter_mut().find(|it| it.number.to_string() == id);
        let server = server.ok_or((404, "SERVER_NOT_FOUND"))?;
        match (method, kind, rest) {
            ("GET", "server" | "reset", "") | ("GET", "boot", "rescue" | "rescue/last") => {}
            ("POST", "server", "") => server.name = field("server_name")?.into(),
            ("POST", "reset", "") => reset(server, field("type")?)?,
            ("POST", "boot", "rescue") if server.armed.is_some() => {
                return Err((409, "BOOT_ALREADY_ENABLED"));
            }
            ("POST", "boot", "rescue") => {
                let key =
                    self.keys.get(field("authorized_key")?).filter(|_| field("os") == Ok("linux"));
                server.armed = Some((Instant::now(), key.ok_or((400, "INVALID_INPUT"))?.clone()));
            }
            ("DELETE", "boot", "rescue") => server.armed = None,
            _ => return Err((404, "NOT_FOUND")),
        }
        let is_armed = server.armed.is_some();
        let host_keys = server.rescue_host_key.iter().filter(|_| self.gives_host_keys);
        Ok(match kind {
            "server" => describe(server),
            "reset" => {
                let status = server
                    .is_off
                    .map_or("not supported", |is_off| if is_off { "shut off" } else { "running" });
                json!({"reset": {"server_number": server.number, "type": offers(server), "operating_status": status}})
            }
            _ => json!({"rescue": {
                "active": is_armed,
                "os": if is_armed { json!("linux") } else { json!(["linux", "vkvm"]) },
                "password": (is_armed || rest == "rescue/last").then_some(RESCUE_PASSWORD),
                "host_key": host_keys.map(|it| json!({"key": {"fingerprint": it}})).collect::<Vec<_>>(),
            }}),
        })
    }
}

fn offers(server: &Server) -> &'static [&'static str] {
    if server.is_off.is_some() {
        &["power", "power_long", "hw", "man"]
    } else {
        &["sw", "hw", "man"]
    }
}

fn reset(server: &mut Server, kind: &str) -> Result<(), (u16, &'static str)> {
    if !offers(server).contains(&kind) {
        return Err((400, "INVALID_INPUT"));
    }
    if server.has_technician {
        return Err((409, "RESET_MANUAL_ACTIVE"));
    }
    match kind {
        "power" => server.is_off = server.is_off.map(|is_off| !is_off),
        "power_long" => server.is_off = Some(true),
        _ => {}
    }
    let boots = kind != "man" && server.is_off != Some(true);
    if boots { server.boot().map_err(|_| (500, "RESET_FAILED")) } else { Ok(()) }
}

fn describe(server: &Server) -> Value {
    json!({"server": {
        "server_number": server.number,
        "server_ip": format!("127.0.0.{}", server.number),
        "server_ipv6_net": "2001:db8:1::",
        "server_name": server.name,
        "product": "AX41-NVMe",
        "dc": format!("FSN1-DC{}", server.number % 100),
        "status": "ready",
        "cancelled": false,
        "paid_until": "2031-01-31",
    }})
}
