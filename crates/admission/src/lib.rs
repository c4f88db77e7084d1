//! Defaults and validation for the kinds that Ferrule serves, as pure functions.
//!
//! [`hooks`] is the table of webhooks: the reconciler routes by it, and [`configurations`] are
//! generated from it. [`defaults`] and [`validate`] take objects as JSON, in either version.
//!
//! The `rules` see v1beta2 only, and say what is wrong with one object. An update is refused only
//! for a fault that the stored object did not have, so whatever is stored can be updated and
//! deleted. What a schema can say is left to the schemas in `ferrule-api`.
//!
//! An [`AddressEdit`] and a [`Deletion`] are judged by other objects too, which the caller reads.

mod defaults;
mod deletion;
mod fault;
mod hooks;
mod in_use;
mod manifest;
mod review;
mod rules;

pub use defaults::{Addition, defaults};
pub use deletion::{DELETION_PATH, Deletion, host_policy, runs_on};
pub use fault::{Fault, Verdict};
pub use hooks::{Hook, Phase, configurations, hooks, validate};
pub use in_use::{AddressEdit, Claimant, Holder};
pub use review::Request;
pub use rules::{is_device_name, machine_faults};
