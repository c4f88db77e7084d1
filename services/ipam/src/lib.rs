//! Decides which address a claim gets.
//!
//! [`allocate`] and [`usage`] are pure functions of their requests; [`run`] serves them over gRPC.
//! The server keeps nothing: the reconciler's IPAddress objects are the ledger, and come with
//! each request.
//!
//! `pool` turns the user's text into `range`s. All reckoning is on the intervals of `address` and
//! `set`, so the cost follows the number of used ranges and never the size of the pool.

mod address;
mod allocate;
mod grpc;
mod inspect;
mod pool;
mod range;
mod request;
mod set;
mod unusable;
mod usage;

pub use allocate::allocate;
use ferrule_service::{Error, LogArgs, ServerArgs};
pub use inspect::{Extent, faults};
pub use unusable::{Unusable, unusable};
pub use usage::usage;

/// Decides which address each claim gets, for Ferrule's reconciler.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "ferrule-ipam", version)]
pub struct Args {
    /// Where and to whom to serve.
    #[command(flatten)]
    pub server: ServerArgs,
    /// How to log.
    #[command(flatten)]
    pub log: LogArgs,
}

/// Serves the `Ipam` contract until SIGINT or SIGTERM.
pub async fn run(args: Args) -> Result<(), Error> {
    ferrule_service::serve(&args.server, grpc::server()).await
}
