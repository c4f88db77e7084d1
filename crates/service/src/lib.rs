//! What every Ferrule server shares: TLS, health, telemetry, shutdown and call limits.
//!
//! - A server hands its `run()` to [`server_main`], and watches [`shutdown_signal`].
//! - A gRPC service flattens [`ServerArgs`] into its flags and calls [`serve`]. Its handlers run
//!   their logic through [`decide`], and refuse malformed requests with [`InvalidArgument`].
//! - The reconciler flattens [`TlsArgs`], opens a [`Channel`] to each service, and reports a
//!   failed call with [`describe`].

mod client;
mod connections;
mod error;
mod handler;
mod health;
mod listen;
mod log;
pub mod metrics;
mod process;
mod renewing;
mod rpc;
mod server;
mod tls;
pub mod trace;

use std::time::Duration;

pub use client::{Channel, describe};
pub use connections::{Connection, Listener, Usage};
pub use error::{Error, causes, error_chain, root_cause};
pub use handler::{InvalidArgument, decide};
pub use health::serve_health;
pub use listen::{listen, listen_address};
pub use log::{LogArgs, LogFormat};
pub use process::{main, server_main, shutdown_signal};
pub use renewing::{Renewing, Source};
pub use server::{Server, ServerArgs, serve};
pub use tls::{RECONCILER_NAME, TlsArgs, crypto, install_crypto};
pub use tokio_util::sync::CancellationToken;

/// The largest gRPC message, 64 MiB: some 200,000 hosts with 300 bytes of labels each.
///
/// tonic's own limit is 4 MiB, so pass this to `max_decoding_message_size` on every generated
/// server and client.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The most items that one call may ask about. See [`InvalidArgument::check_batch`].
pub const MAX_BATCH_ITEMS: usize = 50_000;

/// How long a call may take, at the server and by default at the client.
pub const DEADLINE: Duration = Duration::from_secs(15);

/// How often each end pings an idle connection, to notice a peer that vanished.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(20);
/// How long a peer has to answer a ping or finish a handshake.
const PEER_TIMEOUT: Duration = Duration::from_secs(10);
