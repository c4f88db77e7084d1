//! Logs, on standard error.

use std::{
    env,
    io::{self, IsTerminal},
};

use tracing_subscriber::EnvFilter;

/// The logging flags. `RUST_LOG` sets the level, which is `info` by default.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct LogArgs {
    /// The form of the log on standard error; RUST_LOG sets its level
    #[arg(long, alias = "logging-format", value_enum, default_value_t, value_name = "FORMAT")]
    pub log_format: LogFormat,
}

/// The form of a log line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    /// For people
    #[default]
    Text,
    /// One JSON object per line
    Json,
}

impl LogArgs {
    /// Starts logging, unless this process already has.
    pub fn init(self) {
        let wanted = env::var("RUST_LOG").ok().filter(|wanted| !wanted.is_empty());
        // kube logs every failed retry, and quotes what it cannot parse, which may be a Secret.
        let filter = EnvFilter::new(format!("kube=off,{}", wanted.as_deref().unwrap_or("info")));
        let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
        let colour =
            io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
        // The only failure is a logger that is already in place.
        let _ = match self.log_format {
            LogFormat::Text => logger.with_ansi(colour).try_init(),
            LogFormat::Json => logger.json().flatten_event(true).try_init(),
        };
    }
}
