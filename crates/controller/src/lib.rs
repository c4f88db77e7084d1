//! The machinery under the controllers. It knows nothing of hosts or addresses.
//!
//! ```text
//! watch --> Store --(change)--> Queue --> pass: observe, decide --> Plan --> Writer
//!             ^                                                                |
//!             +------------------------- the reply ----------------------------+
//! ```
//!
//! It takes the place of `kube::runtime::Controller`, whose caches have no indexes and do not show
//! a write until its watch event arrives. Listing and watching are still `kube`'s.

mod backlog;
mod bus;
mod effects;
mod key;
mod measure;
mod next;
mod pace;
mod plan;
mod queue;
mod raw;
mod settled;
mod store;
mod tenure;
mod watch;
mod writer;

pub use backlog::Backlog;
pub use bus::{Bus, Pass};
pub use effects::Effects;
pub use key::{Key, Kind};
pub use next::{Backoff, Next};
pub use pace::Pace;
pub use plan::{Op, Plan, Write};
pub use queue::Queue;
pub use raw::Raw;
pub use settled::{Inputs, Settled};
pub use store::{Cached, Index, Store};
pub use tenure::Tenure;
pub use watch::{feed, keep_watching};
pub use writer::{ApiError, DEADLINE, Writer};
