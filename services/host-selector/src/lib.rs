//! Decides which host a machine gets, or why none.
//!
//! [`select`] is the whole decision, a pure function; [`run`] serves it over gRPC.
//!
//! `selector` reads what a machine asks for, and `host` what a host's facts mean. `placement`
//! pairs them up, drawing from the stocks in `fleet`, and `rejection` explains what is left.

mod fleet;
mod grpc;
mod host;
mod placement;
mod rejection;
mod selector;

use ferrule_service::{Error, LogArgs, ServerArgs};
pub use placement::select;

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
