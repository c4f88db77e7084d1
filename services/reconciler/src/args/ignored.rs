//! The flags of CAPM3 and its IPAM that mean nothing here. They are accepted, so that an existing
//! Deployment's arguments can stay, and each says so once.

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};
use tracing::warn;

const NO_WORKERS: &str =
    "there is no pool of workers; each API server gets at most 32 requests at a time";
const NO_RATE: &str = "each API server gets at most 32 requests at a time, at any rate";
const NO_DIAGNOSTICS: &str =
    "metrics are served on --health-addr, and there is no profiling endpoint";
const LOGGING: &str = "RUST_LOG and --log-format set how to log";

const FLAGS: &[(&str, &str)] = &[
    ("sync-period", "work follows changes, and nothing is resynchronised by the clock"),
    ("feature-gates", "there are no feature gates"),
    ("tls-curve-preferences", "the key exchange groups are fixed"),
    ("metal3machine-concurrency", NO_WORKERS),
    ("metal3cluster-concurrency", NO_WORKERS),
    ("metal3datatemplate-concurrency", NO_WORKERS),
    ("metal3data-concurrency", NO_WORKERS),
    ("metal3labelsync-concurrency", NO_WORKERS),
    ("metal3machinetemplate-concurrency", NO_WORKERS),
    ("metal3remediation-concurrency", NO_WORKERS),
    ("ippool-concurrency", NO_WORKERS),
    ("kube-api-qps", NO_RATE),
    ("kube-api-burst", NO_RATE),
    ("clustercache-client-qps", NO_RATE),
    ("clustercache-client-burst", NO_RATE),
    ("diagnostics-address", NO_DIAGNOSTICS),
    ("insecure-diagnostics", NO_DIAGNOSTICS),
    ("metrics-bind-addr", NO_DIAGNOSTICS),
    ("profiler-address", NO_DIAGNOSTICS),
    ("contention-profiling", NO_DIAGNOSTICS),
    ("v", LOGGING),
    ("vmodule", LOGGING),
    ("log-flush-frequency", LOGGING),
    ("log-json-info-buffer-size", LOGGING),
    ("log-json-split-stream", LOGGING),
    ("log-text-info-buffer-size", LOGGING),
    ("log-text-split-stream", LOGGING),
];

/// Those that were given, each with why it has no effect.
#[derive(Clone, Debug)]
pub struct Ignored(pub(super) Vec<(&'static str, &'static str)>);

impl Ignored {
    pub fn report(&self) {
        for (flag, why) in &self.0 {
            warn!("--{flag} has no effect: {why}");
        }
    }
}

impl clap::Args for Ignored {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(|&(flag, _)| {
            let arg =
                Arg::new(flag).long(flag).hide(true).num_args(0..=1).action(ArgAction::Append);
            arg.allow_negative_numbers(true).short((flag == "v").then_some('v'))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Ignored {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(FLAGS.iter().copied().filter(|(flag, _)| matches.contains_id(flag)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
