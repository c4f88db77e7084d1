//! One request to NetBox: the token, TLS, and what a status means.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use ferrule_service::{MAX_MESSAGE_BYTES, trace::Span};
use parking_lot::Mutex;
use reqwest::{Certificate, Client, Method, Response, Url, header, redirect};
use serde_json::Value;

use super::{Error, SettingsError};
use crate::Connection;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Below the few seconds after which gunicorn closes an idle connection, perhaps under a write.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// How much of NetBox's reason for a refusal is passed on.
const REASON_BYTES: usize = 200;

/// A request has no deadline of its own: it ends with the gRPC call that it serves.
#[derive(Debug)]
pub struct Http {
    base: Url,
    token_file: PathBuf,
    ca_file: Option<PathBuf>,
    /// The client, and the content of `ca_file` that it was made from.
    client: Mutex<(Client, Option<Vec<u8>>)>,
}

impl Http {
    pub async fn new(args: &Connection) -> Result<Self, SettingsError> {
        ferrule_service::install_crypto();
        let base = base_url(args)?;
        read_token(&args.netbox_token_file).await?;
        let ca = read_ca(args.netbox_ca.as_deref()).await?;
        Ok(Self {
            client: Mutex::new((client(&base, ca.as_deref())?, ca)),
            base,
            token_file: args.netbox_token_file.clone(),
            ca_file: args.netbox_ca.clone(),
        })
    }

    /// Returns the body of a successful answer. `path` is below `/api/`.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        query: &[(String, String)],
        body: Option<&Value>,
    ) -> Result<Vec<u8>, Error> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/api/{path}", self.base.path().trim_end_matches('/')));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let mut span = Span::client(method.to_string());
        span.set("http.request.method", method.to_string());
        span.set("url.full", url.to_string());
        span.set("server.address", url.host_str().unwrap_or_default().to_owned());
        span.set("server.port", i64::from(url.port_or_known_default().unwrap_or_default()));
        let outcome = self.send(method, url, body, &mut span).await;
        if let Err(error) = &outcome {
            span.fail(error.to_string());
        }
        outcome
    }

    async fn send(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
        span: &mut Span,
    ) -> Result<Vec<u8>, Error> {
        let token = read_token(&self.token_file).await?;
        let keyword = if token.starts_with("nbt_") { "Bearer" } else { "Token" };
        let mut authorization = header::HeaderValue::try_from(format!("{keyword} {token}"))
            .map_err(|_| SettingsError::Token(self.token_file.clone()))?;
        authorization.set_sensitive(true);
        let mut request = (self.client().await?.request(method.clone(), url.clone()))
            .header(header::AUTHORIZATION, authorization)
            .header(header::ACCEPT, "application/json")
            .header(header::ACCEPT_LANGUAGE, "en");
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(|error| {
            let (kind, error) = match error.without_url() {
                error if error.is_connect() => ("connect", Error::Connect(error)),
                error => ("no_answer", Error::NoAnswer(error)),
            };
            span.set("error.type", kind);
            error
        })?;

        let status = response.status().as_u16();
        tracing::debug!(%method, %url, status, "NetBox answered");
        span.set("http.response.status_code", i64::from(status));
        if status >= 300 {
            span.set("error.type", status.to_string());
        }
        let body = read_body(response).await?;
        let json = || serde_json::from_slice::<Value>(&body).ok();
        match status {
            200..300 => Ok(body),
            300..400 => Err(Error::Redirect),
            401 | 403 => Err(Error::Denied),
            404 => {
                Err(Error::NotFound { by_netbox: json().is_some_and(|v| v["detail"].is_string()) })
            }
            400 | 409 => {
                let reason = json().map_or("it gave no reason".into(), |json| words(&json));
                let mut reason = reason.replace(&token, "(the token)");
                reason.truncate(reason.floor_char_boundary(REASON_BYTES));
                Err(Error::Refused(reason))
            }
            _ => Err(Error::Failed(status)),
        }
    }

    /// The client, made anew if the authorities have changed.
    async fn client(&self) -> Result<Client, SettingsError> {
        let ca = read_ca(self.ca_file.as_deref()).await?;
        let mut current = self.client.lock();
        if current.1 != ca {
            *current = (client(&self.base, ca.as_deref())?, ca);
        }
        Ok(current.0.clone())
    }
}

fn base_url(args: &Connection) -> Result<Url, SettingsError> {
    let url = Url::parse(&args.netbox_url).map_err(|_| SettingsError::Url("it is not a URL"))?;
    let problem = match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() => {
            "it must hold no credentials"
        }
        _ if url.query().is_some() || url.fragment().is_some() => "it must end with its path",
        "https" => return Ok(url),
        "http" if args.netbox_ca.is_some() => "with --netbox-ca it must start with https://",
        "http" if args.netbox_allow_http || is_loopback(&url) => return Ok(url),
        _ => "it must start with https://, or with http:// given --netbox-allow-http",
    };
    Err(SettingsError::Url(problem))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn client(base: &Url, ca: Option<&[u8]>) -> Result<Client, SettingsError> {
    let mut builder = Client::builder()
        .user_agent(concat!("ferrule-ipam-netbox/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    if let Some(pem) = ca {
        let authorities = Certificate::from_pem_bundle(pem).ok().filter(|all| !all.is_empty());
        builder = builder.tls_certs_only(authorities.ok_or(SettingsError::Authorities)?);
    } else if base.scheme() == "http" {
        // The system need not have any.
        builder = builder.tls_certs_only([]);
    }
    // Over http a proxy would see the token.
    if base.scheme() == "http" || is_loopback(base) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(SettingsError::Client)
}

async fn read(flag: &'static str, path: &Path) -> Result<Vec<u8>, SettingsError> {
    let unreadable = |source| SettingsError::Read { flag, path: path.into(), source };
    tokio::fs::read(path).await.map_err(unreadable)
}

async fn read_ca(path: Option<&Path>) -> Result<Option<Vec<u8>>, SettingsError> {
    let Some(path) = path else { return Ok(None) };
    read("--netbox-ca", path).await.map(Some)
}

/// NetBox shows a new token with its keyword, so the file may have that too.
async fn read_token(path: &Path) -> Result<String, SettingsError> {
    let content = read("--netbox-token-file", path).await?;
    match String::from_utf8_lossy(&content).split_whitespace().collect::<Vec<_>>()[..] {
        [token] | ["Bearer" | "Token", token] if token.bytes().all(|b| b.is_ascii_graphic()) => {
            Ok(token.into())
        }
        _ => Err(SettingsError::Token(path.into())),
    }
}

async fn read_body(mut response: Response) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|e| Error::NoAnswer(e.without_url()))? {
        if body.len() + chunk.len() > MAX_MESSAGE_BYTES {
            return Err(Error::Malformed);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// NetBox's nested lists of errors by field, on one line.
fn words(errors: &Value) -> String {
    let parts: Vec<_> = match errors {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(words).collect(),
        Value::Object(fields) => (fields.iter())
            .map(|(field, errors)| match field.as_str() {
                "detail" | "__all__" => words(errors),
                _ => format!("{field}: {}", words(errors)),
            })
            .collect(),
        other => return other.to_string(),
    };
    parts.join("; ")
}
