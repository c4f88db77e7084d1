//! The reconciler's flags.

mod election;
mod go;
#[cfg(test)]
mod tests;

use std::{net::SocketAddr, num::NonZeroUsize, path::PathBuf};

use ferrule_service::{LogArgs, TlsArgs};

use self::election::ElectionArgs;
use crate::crd_migration::Phase;

/// Watches Kubernetes, asks Ferrule's three services what to do, and makes every write.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "ferrule-reconciler", version, args_override_self = true)]
pub struct Args {
    /// The management cluster [default: KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub(crate) kubeconfig: Option<PathBuf>,

    /// Which machines to serve. openshift needs no service but host-selector
    #[arg(long, value_name = "NAME", default_value = "cluster-api")]
    pub(crate) front_end: FrontEnd,

    /// The host-selector service
    #[arg(long, value_name = "URL")]
    pub(crate) host_selector: String,

    /// The default IPAM provider: the ipam service, or another that implements its contract
    #[arg(
        long,
        value_name = "URL",
        required_unless_present = "front_end",
        required_if_eq("front_end", "cluster-api")
    )]
    pub(crate) ipam: Option<String>,

    /// An IPAM provider that pools may name: name=NAME,url=URL and optionally ca=FILE, cert=FILE,
    /// key=FILE, plaintext=true, timeout=15s, batch=50. Repeatable; name=default replaces --ipam
    #[arg(long = "ipam-provider", value_name = "SETTINGS")]
    pub(crate) ipam_providers: Vec<ferrule_providers::Spec>,

    /// The data-renderer service
    #[arg(
        long,
        value_name = "URL",
        required_unless_present = "front_end",
        required_if_eq("front_end", "cluster-api")
    )]
    pub(crate) data_renderer: Option<String>,

    #[command(flatten)]
    pub(crate) tls: TlsArgs,

    /// Where to serve /healthz, /readyz and /metrics over HTTP
    #[arg(long, value_name = "ADDR", default_value = ":9440", value_parser = ferrule_service::listen_address)]
    pub(crate) health_addr: SocketAddr,

    #[command(flatten)]
    pub(crate) webhook: crate::webhook::Args,

    /// Watch only this namespace
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,

    /// Act only on objects whose cluster.x-k8s.io/watch-filter label has this value
    #[arg(long, value_name = "VALUE")]
    watch_filter: Option<String>,

    /// Name IP claims <host>-<pool>, so that a pool can preallocate an address to a host
    #[arg(
        long = "enable-bmh-name-based-preallocation", alias = "enableBMHNameBasedPreallocation",
        value_name = "BOOL", num_args = 0..=1, require_equals = true,
        default_value = "false", default_missing_value = "true",
        action = clap::ArgAction::Set, value_parser = go::boolean,
    )]
    pub(crate) host_named_claims: bool,

    /// Leave a released host powered on, unless its cleaning is disabled
    #[arg(
        long, env = "CAPM3_FAST_TRACK",
        value_name = "BOOL", num_args = 0..=1, require_equals = true,
        default_value = "false", default_missing_value = "true",
        action = clap::ArgAction::Set, value_parser = go::boolean,
    )]
    pub(crate) fast_track: bool,

    /// Let machines take hosts, and pools take addresses, from the namespaces that share them
    #[arg(long)]
    pub(crate) shared_hosts: bool,

    /// With --front-end openshift: deprovision at most this many hosts at once
    #[arg(long, value_name = "COUNT")]
    pub(crate) max_concurrent_deprovisions: Option<NonZeroUsize>,

    /// Leave out these parts of migrating stored objects
    #[arg(long = "skip-crd-migration-phases", value_name = "PHASE", value_delimiter = ',')]
    pub(crate) skipped_migration_phases: Vec<Phase>,

    /// How to log.
    #[command(flatten)]
    pub log: LogArgs,

    #[command(flatten)]
    pub(crate) election: ElectionArgs,
}

/// The API whose machines a reconciler serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum FrontEnd {
    ClusterApi,
    Openshift,
}

impl Args {
    /// A flag that was given, and that the chosen front end would ignore.
    pub(crate) fn foreign_flag(&self) -> Option<&'static str> {
        let is_openshift = self.front_end == FrontEnd::Openshift;
        let flags = [
            (
                "--max-concurrent-deprovisions",
                !is_openshift && self.max_concurrent_deprovisions.is_some(),
            ),
            ("--shared-hosts", is_openshift && self.shared_hosts),
            ("--watch-filter", is_openshift && self.watch_filter().is_some()),
            ("--fast-track", is_openshift && self.fast_track),
        ];
        flags.into_iter().find_map(|(flag, is_foreign)| is_foreign.then_some(flag))
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|name| !name.is_empty())
    }

    pub(crate) fn watch_filter(&self) -> Option<&str> {
        self.watch_filter.as_deref().filter(|value| !value.is_empty())
    }
}
