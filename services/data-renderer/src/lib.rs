//! Renders cloud-init metaData and networkData.
//!
//! ```text
//! template + facts --> drafts with gaps --+--> the leases that the gaps need   requirements()
//!                                         +--> gaps filled --> YAML            render()
//! ```
//!
//! Both calls start from the same drafts, so they cannot disagree about which pools are used.
//! [`requirements`] and [`render`] are pure functions on the messages of the `DataRenderer`
//! contract. [`run`] serves them over gRPC.

mod address;
mod batch;
mod finding;
mod lease;
mod machine;
mod meta_data;
mod network_data;
mod plan;
mod pool;
mod server;
mod yaml;

pub use batch::{render, requirements};
pub use server::{Args, run};
