//! The Cluster API front end: the controllers of the Metal3 kinds.
//!
//! ```text
//! Cluster --> Metal3Cluster                          BareMetalHost
//!    |                                                     ^ names each other
//! Machine --> Metal3Machine -------------------------------+
//!    |             '--> Metal3DataClaim --> Metal3Data --> Secrets
//!    '--> Metal3Remediation       (by template)  '--> IPClaim --> IPAddress
//!                                                              (by pool)
//! ```
//!
//! `controllers` lists every controller and what triggers it. Each one observes the caches, decides
//! in a pure function which writes come next, and reports. It remembers nothing between passes, so
//! a restart between two writes is harmless.

mod capacity;
mod cleanup;
mod cluster;
mod control_planes;
mod controllers;
mod data;
mod data_template;
mod fit;
#[cfg(test)]
mod fixture;
mod index;
mod label_sync;
mod machine;
mod machine_template;
mod owners;
mod placement;
mod remediation;
mod renderer;
mod replacement;
mod reuse;
mod still_running;
mod stores;
mod telemetry;
mod workload;

pub use controllers::{Settings, start};
pub use ferrule_hosts::sharing::register as share_hosts;
pub use stores::register;
pub use telemetry::{Fleet, of_machine as trace_of_machine, of_write as trace_of_write};
