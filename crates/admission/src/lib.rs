//! Defaults and validation for the kinds that Ferrule serves, as pure functions.
//!
//! [`hooks`] is the table of webhooks: the reconciler routes by it, and [`configurations`] are
//! generated from it. [`defaults`] and [`validate`] take objects as JSON, in either version.
//!
//! The `rules` see v1beta2 only, and say what is wrong with one object. An update is refused only
//! for a fault that the stored object did not have, so whatever is stored can be updated and
//! deleted. What a schema can say is left to the schemas in `ferrule-api`.

mod defaults;
mod fault;
mod hooks;
mod review;
mod rules;

pub use defaults::{Addition, defaults};
pub use fault::{Fault, Verdict};
pub use hooks::{Hook, Phase, configurations, hooks};
pub use review::{Request, validate};
pub use rules::machine_faults;
