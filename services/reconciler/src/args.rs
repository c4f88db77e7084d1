//! The reconciler's flags.

use std::{net::SocketAddr, path::PathBuf};

use clap::builder::BoolishValueParser;
use ferrule_api::names::label;
use ferrule_service::{LogArgs, TlsArgs};

use crate::meta::Meta;

/// Watches Kubernetes, asks Ferrule's three services what to do, and makes every write.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "ferrule-reconciler", version)]
pub struct Args {
    /// The management cluster [default: KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,

    /// The host-selector service
    #[arg(long, value_name = "URL")]
    pub(crate) host_selector: String,

    /// The ipam service, or another that implements its contract
    #[arg(long, value_name = "URL")]
    pub(crate) ipam: String,

    /// The data-renderer service
    #[arg(long, value_name = "URL")]
    pub(crate) data_renderer: String,

    #[command(flatten)]
    pub(crate) tls: TlsArgs,

    /// Where to serve /healthz and /readyz
    #[arg(long, value_name = "ADDR", default_value = ":9440", value_parser = listen_address)]
    pub(crate) health_addr: SocketAddr,

    #[command(flatten)]
    pub(crate) settings: Settings,

    /// How to log.
    #[command(flatten)]
    pub log: LogArgs,
}

/// The flags that bear on decisions.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// Watch only this namespace
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,

    /// Act only on objects whose cluster.x-k8s.io/watch-filter label has this value
    #[arg(long, value_name = "VALUE")]
    watch_filter: Option<String>,

    /// Name IP claims <host>-<pool>, so that a pool can preallocate an address to a host
    #[arg(
        long = "enable-bmh-name-based-preallocation",
        value_name = "BOOL", num_args = 0..=1, require_equals = true,
        default_value = "false", default_missing_value = "true",
        action = clap::ArgAction::Set, value_parser = BoolishValueParser::new(),
    )]
    pub host_named_claims: bool,

    /// Leave a released host powered on, unless its cleaning is disabled
    #[arg(
        long, env = "CAPM3_FAST_TRACK",
        value_name = "BOOL", num_args = 0..=1, require_equals = true,
        default_value = "false", default_missing_value = "true",
        action = clap::ArgAction::Set, value_parser = fast_track,
    )]
    pub fast_track: bool,
}

impl Settings {
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|name| !name.is_empty())
    }

    /// Whether this process acts on `object`. The caches hold every object regardless.
    pub fn acts_on(&self, object: &impl Meta) -> bool {
        let filter = self.watch_filter.as_deref().filter(|value| !value.is_empty());
        filter.is_none() || object.label(label::WATCH_FILTER) == filter
    }
}

/// Accepts `:9440` for every interface, as Go programs do.
fn listen_address(text: &str) -> Result<SocketAddr, std::net::AddrParseError> {
    if text.starts_with(':') { format!("0.0.0.0{text}").parse() } else { text.parse() }
}

/// A manifest that leaves the variable empty means "no".
fn fast_track(text: &str) -> Result<bool, std::str::ParseBoolError> {
    if text.is_empty() { Ok(false) } else { text.parse() }
}
