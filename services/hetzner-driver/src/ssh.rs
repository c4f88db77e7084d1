//! SSH to a rescue system. A command is always a constant: anything else goes on standard input.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, LazyLock, OnceLock},
    time::Duration,
};

use ferrule_service::{metrics, trace::Span};
use md5::{Digest, Md5};
use prometheus_client::metrics::{counter::Counter, family::Family};
use russh::{
    ChannelMsg,
    client::{self, Config, Handle},
    keys::{HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate},
};
use tokio::time::timeout;

/// Long enough to wipe every disk's signatures. What takes longer runs detached.
const COMMAND_TIMEOUT: Duration = Duration::from_mins(2);
const MAX_OUTPUT_BYTES: usize = 1 << 20;

static LOGINS: LazyLock<Family<[(&str, &str); 1], Counter>> = LazyLock::new(|| {
    metrics::register("ssh_logins", "Logins to rescue systems", Family::default())
});

/// The driver's own key.
pub struct Identity {
    key: Arc<PrivateKey>,
    /// As Robot names it.
    pub fingerprint: String,
    /// As in `authorized_keys`.
    pub public: String,
}

impl Identity {
    pub fn parse(text: &str) -> Option<Self> {
        let key = russh::keys::decode_secret_key(text, None).ok()?;
        let public = PublicKey::from(key.public_key().key_data().clone());
        Some(Self { fingerprint: md5(&public), public: public.to_openssh().ok()?, key: key.into() })
    }
}

fn md5(key: &PublicKey) -> String {
    let digest = Md5::digest(key.to_bytes().unwrap_or_default());
    digest.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it does not answer")]
    Silent,
    #[error("it refuses the connection")]
    Closed,
    #[error("it has another host key")]
    OtherHostKey,
    #[error("it refuses the key")]
    KeyRefused,
    #[error("{0}")]
    Other(String),
}

impl From<russh::Error> for Error {
    fn from(error: russh::Error) -> Self {
        use io::ErrorKind::{
            BrokenPipe, ConnectionRefused, ConnectionReset, HostUnreachable, NetworkUnreachable,
            TimedOut, UnexpectedEof,
        };
        match error {
            russh::Error::UnknownKey => Self::OtherHostKey,
            russh::Error::Disconnect | russh::Error::HUP => Self::Closed,
            russh::Error::IO(error) => match error.kind() {
                ConnectionRefused | ConnectionReset | BrokenPipe | UnexpectedEof => Self::Closed,
                TimedOut | HostUnreachable | NetworkUnreachable => Self::Silent,
                _ => Self::Other(error.to_string()),
            },
            error => Self::Other(error.to_string()),
        }
    }
}

/// Checks the server's key before the login.
struct Pins {
    /// Fingerprints, of which it must have one. Without any, it is trusted on first use.
    known: Vec<String>,
    seen: Arc<OnceLock<String>>,
}

impl client::Handler for Pins {
    type Error = russh::Error;

    async fn check_server_key(
        &mut self,
        key: &PublicKeyOrCertificate,
    ) -> Result<bool, Self::Error> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = key else { return Ok(false) };
        let own = self.seen.get_or_init(|| key.fingerprint(HashAlg::Sha256).to_string());
        Ok(self.known.is_empty() || self.known.contains(own) || self.known.contains(&md5(key)))
    }
}

pub struct Session {
    handle: Handle<Pins>,
    /// The fingerprint of the server's key.
    pub host_key: String,
}

/// How a command has ended.
pub struct Output {
    pub is_success: bool,
    pub text: String,
    pub errors: String,
}

impl Session {
    pub async fn open(
        address: SocketAddr,
        user: &str,
        identity: &Identity,
        known: Vec<String>,
        patience: Duration,
    ) -> Result<Self, Error> {
        let mut span = Span::client("ssh login");
        span.set("server.address", address.ip().to_string());
        span.set("server.port", i64::from(address.port()));
        let (mut config, seen) = (Config::default(), Arc::default());
        (config.nodelay, config.inactivity_timeout) = (true, Some(COMMAND_TIMEOUT));
        let login = async {
            let mut handle =
                client::connect(config.into(), address, Pins { known, seen: Arc::clone(&seen) })
                    .await?;
            let key = PrivateKeyWithHashAlg::new(identity.key.clone(), Some(HashAlg::Sha512));
            if !handle.authenticate_publickey(user, key).await?.success() {
                return Err(Error::KeyRefused);
            }
            Ok(Self { handle, host_key: seen.get().cloned().ok_or(Error::OtherHostKey)? })
        };
        let outcome = timeout(patience, login).await.unwrap_or(Err(Error::Silent));
        let result = match &outcome {
            Ok(_) => "ok",
            Err(Error::Silent) => "timeout",
            Err(Error::Closed) => "refused",
            Err(Error::OtherHostKey) => "other_host_key",
            Err(Error::KeyRefused) => "key_refused",
            Err(Error::Other(_)) => "error",
        };
        LOGINS.get_or_create(&[("result", result)]).inc();
        outcome.inspect_err(|error| span.fail(error.to_string()))
    }

    pub async fn run(
        &self,
        purpose: &'static str,
        command: &'static str,
        input: &[u8],
    ) -> Result<Output, Error> {
        let mut span = Span::client(format!("ssh: {purpose}"));
        let outcome = timeout(COMMAND_TIMEOUT, self.exchange(command, input))
            .await
            .unwrap_or(Err(Error::Silent));
        if !outcome.as_ref().is_ok_and(|it| it.is_success) {
            span.fail("the command has failed");
        }
        outcome
    }

    async fn exchange(&self, command: &str, input: &[u8]) -> Result<Output, Error> {
        let mut channel = self.handle.channel_open_session().await?;
        channel.exec(true, command).await?;
        // A command that reads nothing may have ended already.
        if channel.data(input).await.is_ok() {
            drop(channel.eof().await);
        }
        let (mut text, mut errors, mut status) = (Vec::new(), Vec::new(), None);
        while let Some(message) = channel.wait().await {
            match message {
                ChannelMsg::Data { data } => text.extend_from_slice(&data),
                ChannelMsg::ExtendedData { data, .. } => errors.extend_from_slice(&data),
                ChannelMsg::ExitStatus { exit_status } => status = Some(exit_status),
                _ => {}
            }
            if text.len() + errors.len() > MAX_OUTPUT_BYTES {
                return Err(Error::Other("a command has printed more than 1 MiB".into()));
            }
        }
        let [text, errors] = [text, errors].map(|it| String::from_utf8_lossy(&it).into_owned());
        Ok(Output { is_success: status.ok_or(Error::Closed)? == 0, text, errors })
    }
}
