//! The driver's flags.

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf, time::Duration};

use ferrule_service::LogArgs;

use crate::robot;

/// Plays the baremetal operator for Hetzner's dedicated servers.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "ferrule-hetzner-driver", version, args_override_self = true)]
pub struct Args {
    /// The management cluster [default: KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,

    /// Watch only this namespace
    #[arg(long, value_name = "NAME")]
    pub(crate) namespace: Option<String>,

    /// Hetzner's Robot web service
    #[arg(long, value_name = "URL", default_value = robot::URL)]
    pub(crate) robot_url: String,

    #[command(flatten)]
    pub(crate) settings: Settings,

    /// Where to serve /healthz, /readyz and /metrics over HTTP
    #[arg(long, value_name = "ADDR", default_value = ":9440", value_parser = ferrule_service::listen_address)]
    pub(crate) health_addr: SocketAddr,

    /// Act only while holding the Lease
    #[arg(long, value_name = "BOOL", default_value = "true", action = clap::ArgAction::Set)]
    pub(crate) leader_elect: bool,

    /// Where the Lease is kept
    #[arg(long, value_name = "NAME", default_value = "ferrule-system")]
    pub(crate) leader_elect_namespace: String,

    /// How to log.
    #[command(flatten)]
    pub log: LogArgs,
}

#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// The rescue system's SSH port
    #[arg(long, value_name = "PORT", default_value_t = 22)]
    pub ssh_port: u16,

    /// Its user
    #[arg(long, value_name = "NAME", default_value = "root")]
    pub ssh_user: String,

    /// How long an SSH login may take
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub ssh_timeout: Duration,

    /// How often to look at a server that boots or installs, or that has a fault
    #[arg(long, value_name = "DURATION", default_value = "20s", value_parser = duration)]
    pub poll_interval: Duration,

    /// How long a server may take to boot, before it is reset again
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    pub boot_timeout: Duration,

    /// How long a download may take, and then installimage
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration)]
    pub install_timeout: Duration,

    /// How long Robot keeps the rescue system armed
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration)]
    pub rescue_validity: Duration,

    /// How many servers to talk to at once
    #[arg(long, value_name = "COUNT", default_value = "16")]
    pub max_concurrent_hosts: NonZeroUsize,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|it| !it.is_negative());
    let parsed =
        parsed.map(Duration::from).filter(|it| !it.is_zero() && *it <= Duration::from_hours(24));
    parsed.ok_or("give a duration of up to 24h, such as 90s or 10m")
}
