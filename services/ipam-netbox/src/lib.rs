//! Leases addresses from NetBox.
//!
//! NetBox is the ledger. A lease is an IP address record whose custom field holds its `mark`, and
//! no record without that mark is ever changed.
//!
//! ```text
//! grpc -> ledger -> scope   which addresses a pool stands for (parameters, policy)
//!                -> plan    pure: the next writes, or the answer
//!                -> netbox  the REST API
//! ```
//!
//! NetBox's own `available-ips` knows nothing of a pool's gateway, exclusions and preallocations,
//! or of the addresses that the caller holds. So the built-in server's allocator picks an address,
//! from NetBox's records, and the record is read back to see that nobody else got there first.

mod doubts;
mod grpc;
mod ledger;
mod mark;
mod netbox;
mod parameters;
mod plan;
mod policy;
mod restart;
mod scope;
mod span;

use std::{path::PathBuf, time::Duration};

use ferrule_service::{LogArgs, ServerArgs};
pub use grpc::{Service, server};
pub use netbox::{SettingsError, devices};
pub use policy::Grant;

/// Leases addresses from NetBox, for Ferrule's reconciler.
#[derive(Clone, Debug, clap::Parser)]
#[command(name = "ferrule-ipam-netbox", version)]
pub struct Args {
    /// Which NetBox, and who may use what in it.
    #[command(flatten)]
    pub netbox: NetBoxArgs,
    /// Where and to whom to serve.
    #[command(flatten)]
    pub server: ServerArgs,
    /// How to log.
    #[command(flatten)]
    pub log: LogArgs,
}

/// The flags that concern NetBox.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct NetBoxArgs {
    /// How to reach NetBox.
    #[command(flatten)]
    pub connection: Connection,
    /// The custom field of IP addresses that holds a lease's mark
    #[arg(long, default_value = "ferrule_lease", value_name = "NAME")]
    pub lease_field: String,
    /// How long NetBox may still carry out a write that it did not answer
    #[arg(long = "settle-seconds", default_value = "120", value_parser = seconds, value_name = "N")]
    pub settle: Duration,
    /// Let a namespace, or *, use these addresses, and refuse whatever is not allowed; repeatable
    #[arg(long, env = "NETBOX_ALLOW", value_delimiter = ',', value_name = "NAMESPACE=CIDR[@VRF]")]
    pub allow: Vec<Grant>,
}

/// How to reach NetBox.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Connection {
    /// NetBox's URL, without /api
    #[arg(long, env = "NETBOX_URL", hide_env_values = true, value_name = "URL")]
    pub netbox_url: String,
    /// A file that holds an API token of either version; read for each request
    #[arg(long, value_name = "FILE")]
    pub netbox_token_file: PathBuf,
    /// The authorities that may sign NetBox's certificate, as a PEM file [default: the system's]
    #[arg(long, env = "NETBOX_CA", value_name = "FILE")]
    pub netbox_ca: Option<PathBuf>,
    /// Send the token unencrypted to an http:// URL that is not on loopback
    #[arg(long)]
    pub netbox_allow_http: bool,
}

fn seconds(text: &str) -> Result<Duration, std::num::ParseIntError> {
    text.parse::<u32>().map(|seconds| Duration::from_secs(seconds.into()))
}

/// Serves the `Ipam` contract until SIGINT or SIGTERM. NetBox need not be up.
pub async fn run(args: Args) -> Result<(), Box<dyn std::error::Error>> {
    Ok(ferrule_service::serve(&args.server, server(&args.netbox).await?).await?)
}
