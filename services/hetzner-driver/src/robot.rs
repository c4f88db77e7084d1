//! A client of Hetzner's Robot web service. No reply is logged: one has the rescue system's password.

mod budget;

use std::{net::Ipv4Addr, sync::LazyLock, time::Duration};

use ferrule_controller::WriteDeadline;
use ferrule_service::{
    metrics::{self, Labels},
    trace::Span,
};
use prometheus_client::metrics::{counter::Counter, family::Family};
use reqwest::{Client, Method, redirect::Policy};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};
use url::{Host, Url};

use self::budget::{Budgets, Endpoint};

/// Where Robot is.
pub const URL: &str = "https://robot-ws.your-server.de";
const TIMEOUT: Duration = Duration::from_secs(30);
/// Room for some 50,000 servers.
const MAX_REPLY_BYTES: usize = 32 << 20;

static REQUESTS: LazyLock<Family<Labels<2>, Counter>> = LazyLock::new(|| {
    metrics::register("robot_requests", "Requests to Hetzner's Robot", Family::default())
});

/// A web service user. It has no `Debug`, because of the password.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Login {
    /// Its name.
    pub username: String,
    /// Its password.
    pub password: String,
}

/// Why a request failed. The same cause always gives the same text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum Error {
    #[error("Robot's URL must begin with https://, unless it is on loopback")]
    Url,
    #[error("Robot has refused the user name or the password; they are not tried again")]
    Unauthorized,
    #[error(
        "new credentials wait up to 10 minutes: one more failed login would have Robot block this address"
    )]
    NearLockOut,
    #[error("the account has used up Robot's limit for {0}; it goes on by itself within an hour")]
    RateLimited(&'static str),
    #[error("Robot answered {endpoint} with {status} {code}")]
    Refused { endpoint: &'static str, status: u16, code: String },
    #[error("cannot reach Robot: {0}")]
    Unreachable(String),
    #[error("Robot gave no usable answer to {0}")]
    NoAnswer(&'static str),
    #[error("this process is not the leader")]
    NotLeader,
}

impl Error {
    /// Whether Robot may have done what was asked all the same.
    pub fn may_have_acted(&self) -> bool {
        matches!(self, Self::NoAnswer(_) | Self::Refused { status: 500..=502 | 504.., .. })
    }

    fn has_code(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code == wanted)
    }
}

/// A dedicated server.
#[derive(Debug, Deserialize)]
pub struct Server {
    /// Its number.
    #[serde(rename = "server_number")]
    pub number: u32,
    /// Its main address. Some have only IPv6.
    #[serde(rename = "server_ip")]
    pub address: Option<Ipv4Addr>,
    /// Its model, such as `AX41-NVMe`.
    pub product: String,
    /// Its data centre, such as `FSN1-DC14`.
    pub dc: String,
    /// `ready`, or `in process` while it is being set up.
    pub status: String,
    /// Whether its contract is ending.
    pub cancelled: bool,
}

impl Server {
    /// Its host's labels.
    pub fn labels(&self) -> [(&'static str, String); 2] {
        use ferrule_api::names::label::{HETZNER_DC, HETZNER_PRODUCT};
        let value = |text: &str| {
            let words =
                text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
            let all = words.collect::<Vec<_>>().join("-");
            all[..all.len().min(63)].trim_end_matches('-').to_owned()
        };
        [(HETZNER_DC, value(&self.dc)), (HETZNER_PRODUCT, value(&self.product))]
    }
}

/// The resets that may be automated. Robot's `man` would send a technician.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reset {
    CtrlAltDel,
    Button,
    /// A toggle, so only for a server that is off.
    Power,
}

/// The resets that a server offers.
#[derive(Deserialize)]
pub(crate) struct Resets {
    #[serde(rename = "type")]
    offered: Vec<String>,
    operating_status: Option<String>,
}

impl Reset {
    fn as_str(self) -> &'static str {
        match self {
            Self::CtrlAltDel => "sw",
            Self::Button => "hw",
            Self::Power => "power",
        }
    }
}

impl Resets {
    /// The reset that starts the server anew, if it offers any.
    pub fn choose(&self, is_gentle: bool) -> Option<Reset> {
        let order: &[_] = match (self.operating_status.as_deref(), is_gentle) {
            (Some("shut off"), _) => &[Reset::Power],
            (_, true) => &[Reset::CtrlAltDel, Reset::Button],
            (_, false) => &[Reset::Button, Reset::CtrlAltDel],
        };
        order.iter().copied().find(|reset| self.offered.iter().any(|it| it == reset.as_str()))
    }
}

/// Robot, with the budgets of all accounts.
pub struct Robot {
    base: Url,
    client: Client,
    /// Held through each request, so that a wrong password or a limit costs only one.
    budgets: Mutex<Budgets>,
}

impl Robot {
    /// Sends nothing yet.
    pub fn new(url: &str) -> Result<Self, Error> {
        ferrule_service::install_crypto();
        let base = Url::parse(url).map_err(|_| Error::Url)?;
        let is_loopback = match base.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback(),
            Some(Host::Ipv6(ip)) => ip.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        if base.scheme() != "https" && !(base.scheme() == "http" && is_loopback) {
            return Err(Error::Url);
        }
        // A request on a pooled connection that has just closed could not be told from a lost reply.
        let builder =
            Client::builder().redirect(Policy::none()).timeout(TIMEOUT).pool_max_idle_per_host(0);
        let builder = if is_loopback { builder.no_proxy() } else { builder };
        let client =
            builder.retry(reqwest::retry::never()).build().map_err(|it| unreachable(&it))?;
        Ok(Self { base, client, budgets: Mutex::default() })
    }

    /// Robot as one user.
    pub fn account<'a>(&'a self, login: &'a Login) -> Account<'a> {
        Account { robot: self, login }
    }
}

/// Robot as one user.
#[derive(Clone, Copy)]
pub struct Account<'a> {
    robot: &'a Robot,
    login: &'a Login,
}

impl Account<'_> {
    /// Every server.
    pub async fn servers(self) -> Result<Vec<Server>, Error> {
        let all = match self.call(budget::SERVERS, "", &[]).await {
            Err(error) if error.has_code("SERVER_NOT_FOUND") => return Ok(Vec::new()),
            all => all?,
        };
        let all = all.as_array().ok_or(Error::NoAnswer(budget::SERVERS.name))?;
        all.iter().map(|it| parse(budget::SERVERS, &it["server"])).collect()
    }

    pub(crate) async fn server(self, number: u32) -> Result<Server, Error> {
        self.read(budget::SERVER, number, "/server").await
    }

    pub(crate) async fn rename(self, number: u32, name: &str) -> Result<(), Error> {
        self.call(budget::RENAME, &number.to_string(), &[("server_name", name)]).await.map(drop)
    }

    pub(crate) async fn resets(self, number: u32) -> Result<Resets, Error> {
        self.read(budget::RESETS, number, "/reset").await
    }

    /// Fails if a reset would not be sent now.
    pub(crate) async fn may_reset(self) -> Result<(), Error> {
        self.robot.budgets.lock().await.check(self.login, budget::RESET, Instant::now())
    }

    /// The request waits its turn, so `deadline` is checked only then.
    pub(crate) async fn reset(
        self,
        number: u32,
        reset: Reset,
        deadline: &WriteDeadline,
    ) -> Result<(), Error> {
        let mut budgets = self.robot.budgets.lock().await;
        if deadline.left().is_some_and(|it| it.is_zero()) {
            return Err(Error::NotLeader);
        }
        self.call_within(
            &mut budgets,
            budget::RESET,
            &number.to_string(),
            &[("type", reset.as_str())],
        )
        .await
        .map(drop)
    }

    /// Whether the server's next boot is into the rescue system.
    pub(crate) async fn is_armed(self, number: u32) -> Result<bool, Error> {
        self.read(budget::RESCUE, number, "/rescue/active").await
    }

    /// Arms it for the key with this fingerprint.
    pub(crate) async fn arm(self, number: u32, key: &str) -> Result<(), Error> {
        let form = [("os", "linux"), ("authorized_key", key)];
        self.call(budget::ARM, &number.to_string(), &form).await.map(drop)
    }

    pub(crate) async fn disarm(self, number: u32) -> Result<(), Error> {
        if self.is_armed(number).await? {
            self.call(budget::DISARM, &number.to_string(), &[]).await?;
        }
        Ok(())
    }

    /// The fingerprints of the last rescue system's host keys. Robot may give none.
    pub(crate) async fn host_keys(self, number: u32) -> Result<Vec<String>, Error> {
        let all: Vec<Value> = self.read(budget::LAST_RESCUE, number, "/rescue/host_key").await?;
        Ok(all
            .iter()
            .filter_map(|it| Some(it["key"]["fingerprint"].as_str()?.to_owned()))
            .collect())
    }

    /// Uploads a public key, unless the account has it.
    pub(crate) async fn ensure_key(self, fingerprint: &str, data: &str) -> Result<(), Error> {
        let name = format!("ferrule-{}", fingerprint.replace(':', ""));
        let outcome = match self.call(budget::KEY, fingerprint, &[]).await {
            Err(error) if error.has_code("NOT_FOUND") => {
                self.call(budget::ADD_KEY, "", &[("name", &name), ("data", data)]).await
            }
            found => found,
        };
        outcome
            .map(drop)
            .or_else(|it| if it.has_code("KEY_ALREADY_EXISTS") { Ok(()) } else { Err(it) })
    }

    async fn read<T: DeserializeOwned>(
        self,
        endpoint: Endpoint,
        number: u32,
        pointer: &str,
    ) -> Result<T, Error> {
        let reply = self.call(endpoint, &number.to_string(), &[]).await?;
        parse(endpoint, reply.pointer(pointer).unwrap_or(&Value::Null))
    }

    /// `id` takes the place of `{}` in the endpoint's path.
    async fn call(
        self,
        endpoint: Endpoint,
        id: &str,
        form: &[(&str, &str)],
    ) -> Result<Value, Error> {
        self.call_within(&mut *self.robot.budgets.lock().await, endpoint, id, form).await
    }

    async fn call_within(
        self,
        budgets: &mut Budgets,
        endpoint: Endpoint,
        id: &str,
        form: &[(&str, &str)],
    ) -> Result<Value, Error> {
        budgets.check(self.login, endpoint, Instant::now())?;
        let mut span = Span::client(endpoint.name);
        let answer = self.send(endpoint, id, form).await;
        let result = answer.as_ref().map_or("no_answer".into(), |(status, _)| status.to_string());
        REQUESTS.get_or_create(&[("endpoint", endpoint.name.into()), ("result", result)]).inc();
        let now = Instant::now();
        if !matches!(answer, Err(Error::Unreachable(_))) {
            budgets.spend(self.login, endpoint, now);
        }
        let outcome = answer.and_then(|(status, body)| {
            span.set("http.response.status_code", i64::from(status));
            budgets.learn(self.login, endpoint, status, &body["error"], now).map(|()| body)
        });
        outcome.inspect_err(|error| span.fail(error.to_string()))
    }

    async fn send(
        self,
        endpoint: Endpoint,
        id: &str,
        form: &[(&str, &str)],
    ) -> Result<(u16, Value), Error> {
        let (method, path) = endpoint.name.split_once(' ').unwrap_or_default();
        let method = Method::from_bytes(method.as_bytes()).unwrap_or_default();
        let mut url = self.robot.base.clone();
        url.set_path(
            &[self.robot.base.path().trim_end_matches('/'), &path.replace("{}", id)].concat(),
        );
        let Login { username, password } = self.login;
        let request = self.robot.client.request(method, url).basic_auth(username, Some(password));
        let request = if form.is_empty() { request } else { request.form(form) };
        let lost = || Error::NoAnswer(endpoint.name);
        let mut reply = request
            .send()
            .await
            .map_err(|it| if it.is_connect() { unreachable(&it) } else { lost() })?;
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(|_| lost())? {
            body.extend(chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Err(lost());
            }
        }
        Ok((reply.status().as_u16(), serde_json::from_slice(&body).unwrap_or_default()))
    }
}

/// The parser's message is dropped, as it may quote the reply.
fn parse<T: DeserializeOwned>(endpoint: Endpoint, value: &Value) -> Result<T, Error> {
    T::deserialize(value).map_err(|_| Error::NoAnswer(endpoint.name))
}

fn unreachable(error: &(dyn std::error::Error + 'static)) -> Error {
    Error::Unreachable(ferrule_service::root_cause(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_reset_sends_a_technician_or_switches_a_running_server_off() {
        for (offered, status, expected) in [
            ("sw hw man", "not supported", [Some(Reset::CtrlAltDel), Some(Reset::Button)]),
            ("power power_long hw man", "running", [Some(Reset::Button); 2]),
            ("power power_long hw man", "shut off", [Some(Reset::Power); 2]),
            ("power man", "running", [None; 2]),
        ] {
            let offered = offered.split(' ').map(Into::into).collect();
            let resets = Resets { offered, operating_status: Some(status.into()) };
            assert_eq!([true, false].map(|it| resets.choose(it)), expected);
        }
    }

    #[test]
    fn a_password_goes_unencrypted_only_to_loopback() {
        for (url, is_accepted) in [
            ("http://127.0.0.1:1", true),
            ("https://robot.example", true),
            ("http://robot.example", false),
            ("http://127.0.0.1.example", false),
            ("robot.example", false),
        ] {
            assert_eq!(Robot::new(url).is_ok(), is_accepted, "{url}");
        }
    }
}
