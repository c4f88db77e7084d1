//! The webhooks' flags, with CAPM3's names and values.

use std::{net::IpAddr, path::PathBuf};

/// How to serve the webhooks.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Args {
    /// The port of the admission and conversion webhooks; 0 turns them off
    #[arg(long, value_name = "PORT", default_value_t = 9443)]
    pub(super) webhook_port: u16,

    /// The address that the webhooks listen on [default: every interface]
    #[arg(long, value_name = "IP")]
    pub(super) webhook_host: Option<IpAddr>,

    /// The folder with the webhooks' tls.crt and tls.key. New files take effect at once
    #[arg(long, value_name = "DIR", default_value = "/tmp/k8s-webhook-server/serving-certs/")]
    pub(super) webhook_cert_dir: PathBuf,

    /// The oldest TLS version that the webhooks accept
    #[arg(long, value_name = "VERSION", default_value = "VersionTLS12")]
    pub(super) tls_min_version: TlsVersion,

    /// The TLS 1.2 cipher suites that the webhooks accept, by their IANA names [default: ECDHE with
    /// AES-GCM or ChaCha20]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = suite_name)]
    pub(super) tls_cipher_suites: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum TlsVersion {
    // Nothing older is implemented, so this meets any lower minimum.
    #[value(name = "VersionTLS12", aliases = ["TLS12", "VersionTLS11", "VersionTLS10"])]
    Tls12,
    #[value(name = "VersionTLS13", alias = "TLS13")]
    Tls13,
}

/// Parses a cipher suite's name. Go also accepts the ChaCha20 suites without the `_SHA256` suffix.
fn suite_name(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        name if name.ends_with("_POLY1305") => Ok(format!("{name}_SHA256")),
        name if name.is_empty() || name.starts_with("TLS_") => Ok(name.to_owned()),
        _ => Err("expected a name such as TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"),
    }
}
