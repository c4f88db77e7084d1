//! Runs Kubernetes controllers. It knows nothing of hosts or addresses.
//!
//! ```text
//! watch --> Store --(change)--> Queue --> Controller::reconcile --> Plan --> Writer
//!             ^                                                                |
//!             +------------------------- the reply ----------------------------+
//! ```
//!
//! A [`Pass`] is one call of [`Controller::reconcile`] for one key. It reads the caches through a
//! [`View`], decides on a [`Plan`] of writes, and hands that to the [`Executor`].
//!
//! docs/contributing/architecture.md says why this is not `kube::runtime::Controller`.

mod cache;
mod error;
mod executor;
mod fair;
mod key;
pub mod leader;
mod manager;
mod measure;
pub mod metadata;
mod metadata_only;
mod plan;
mod queue;
mod raw;
mod requeue;
mod scope;
mod shared_reads;
mod status_delay;
mod store;
mod subscriptions;
mod throttle;
mod unchanged_inputs;
mod watch;
mod write_deadline;
mod writer;

pub use cache::{Cache, View};
pub use error::ApiError;
pub use executor::Executor;
pub use key::{Key, Kind};
pub use manager::{Controller, Manager, Triggers};
pub use metadata::{Edit, Meta};
pub use metadata_only::MetadataOnly;
pub use plan::{Object, Op, Plan, Write};
pub use queue::{Mode, Queue};
pub use raw::Raw;
pub use requeue::{Backoff, LONGEST_DELAY, Requeue};
pub use scope::Scope;
pub use store::{Cached, Index, Store, StoreOptions};
pub use subscriptions::{Pass, Subscriptions};
pub use unchanged_inputs::{Inputs, UnchangedInputs};
pub use watch::{feed, keep_watching};
pub use write_deadline::WriteDeadline;
pub use writer::{READ_TIMEOUT, Writer};
