//! Chooses, claims, provisions and releases BareMetalHosts. No other crate edits a host's spec.
//!
//! A front end is a crate that implements one machine API, such as Cluster API's. This crate serves
//! any of them. A front end describes its machine as a [`Consumer`] and a [`BootSpec`], and gets
//! the writes for each step from a [`Binding`].

mod binding;
mod boot;
pub mod cleaning;
pub mod cleanup;
mod consumer;
pub mod copies;
mod deprovision_limit;
mod edits;
pub mod failures;
#[cfg(test)]
mod fixture;
pub mod index;
mod kept_disks;
mod layout;
pub mod pause;
pub mod placement;
pub mod power_cycle;
pub mod sharing;
pub mod still_running;
mod tenant;

pub use binding::{Binding, BindingState, Blocked, ChosenBy};
pub use boot::{BootSpec, SecretRefs, Teardown};
pub use consumer::{Consumer, Tenancy};
pub use deprovision_limit::{DeprovisionLocks, LimitUse};
pub use edits::Reservation;
pub use index::{register, register_optional};
