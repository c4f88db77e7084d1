//! Whether a machine may take a host of another namespace. Three parties must agree: the reconciler's
//! flag, the machine's own spec, and a HostDeployPolicy beside the hosts.
//!
//! Only a claim needs that. From then on the host's consumerRef is the authority, so a machine can
//! always give its host back, and nobody is evicted.

use ferrule_api::{bmo::HostDeployPolicy, names::reason};
use ferrule_common::{event, index, is_sharing, lifecycle::CrdMeta};
use ferrule_controller::{
    Cache, Controller, Executor, Key, Manager, Meta, MetadataOnly, Plan, Requeue, View,
};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use tracing::warn;

type NamespaceMeta = MetadataOnly<Namespace>;

/// Switches sharing on. Without this, the reconciler reads neither policies nor namespaces.
pub fn register(cache: &mut Cache) {
    cache.register::<HostDeployPolicy>().index(index::ALL, index::all);
    cache.register::<NamespaceMeta>().is_cluster_wide = true;
}

/// Starts reporting faulty policies. It waits for none: until they are listed, nothing is shared,
/// and a missing CRD or right must not stop the machines that share nothing.
pub async fn start(manager: &Manager) {
    if is_sharing(&manager.cache) {
        manager.cache.store::<CrdMeta>().listed().await;
        manager.start(Policies).for_each::<HostDeployPolicy>();
    }
}

/// Whether the namespace `owner` lets `tenant` claim its hosts now.
pub fn allows(view: View<'_>, owner: &str, tenant: &str) -> bool {
    if owner == tenant || !is_sharing(view.cache) {
        return owner == tenant;
    }
    let policies = view.within(owner).find::<HostDeployPolicy>(index::ALL, "");
    let namespace = view.cache.store::<NamespaceMeta>().get(view.pass, &Key::new("", tenant));
    namespace.is_some_and(|it| policies.iter().any(|policy| policy.allows(tenant, it.labels())))
}

/// Tells a policy's owner that it is skipped. Tenants are told only that nothing is shared.
struct Policies;

impl Controller for Policies {
    const NAME: &'static str = "host_policy";

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let Some(policy) = view.subject::<HostDeployPolicy>() else { return Requeue::Idle };
        if let Some(fault) = policy.fault() {
            warn!(fault, "skipping a HostDeployPolicy");
            let message = format!("the policy allows nobody, as {fault}");
            let event =
                event::warning(&*policy, reason::INVALID_CONFIGURATION, &message, Timestamp::now());
            executor.apply(Plan::of([event])).await;
        }
        Requeue::Idle
    }
}
