//! Decides which host a machine gets, or why none.
//!
//! [`select`] and [`measure`] are the whole decision, as pure functions; [`run`] serves them.
//!
//! ```text
//! selector, host -> batch ----------> placement ------------> rejection
//! what is asked,    the pool of hosts narrows each pool step  why the rest
//! and what is there for each machine  by step, in a matching  got none
//! ```

mod batch;
mod capacity;
mod fleet;
mod grpc;
mod host;
mod placement;
mod pools;
mod rejection;
mod selector;

pub use capacity::measure;
use ferrule_service::{Error, LogArgs, ServerArgs};
pub use placement::{Choices, choices, select};

/// Decides which bare-metal host each machine gets, for Ferrule's reconciler.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "ferrule-host-selector", version)]
pub struct Args {
    /// Where and to whom to serve.
    #[command(flatten)]
    pub server: ServerArgs,
    /// How to log.
    #[command(flatten)]
    pub log: LogArgs,
}

/// Serves the `HostSelector` contract until SIGINT or SIGTERM.
pub async fn run(args: Args) -> Result<(), Error> {
    ferrule_service::serve(&args.server, grpc::server()).await
}
