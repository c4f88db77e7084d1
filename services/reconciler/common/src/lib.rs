//! What all of the reconciler's controllers share: conditions, Events, deletion, pauses, the watch
//! filter, calls to services, traces and gauges.

pub mod condition;
pub mod event;
pub mod fleet;
pub mod index;
pub mod lifecycle;
mod pause;
pub mod secret;
pub mod service;
pub mod trace;
mod watch_filter;

pub use condition::{ConditionValue, some_of};
pub use lifecycle::Lifecycle;
pub use pause::{ClusterPause, ClusterState, ClusterStates, Pause};
pub use secret::SecretMeta;
pub use service::ServiceError;
pub use watch_filter::WatchFilter;

/// Whether the reconciler has `--shared-hosts`, which alone has it watch HostDeployPolicies.
pub fn is_sharing(cache: &ferrule_controller::Cache) -> bool {
    cache.has::<ferrule_api::bmo::HostDeployPolicy>()
}

/// Registers the kinds that this crate reads for any front end.
pub fn register(cache: &mut ferrule_controller::Cache) {
    cache.register::<lifecycle::CrdMeta>().is_cluster_wide = true;
}
