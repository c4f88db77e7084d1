//! Metal3Clusters: provisioned once they have a control-plane endpoint.

mod endpoint;
mod status;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrule_api::{
    bmo::BareMetalHost,
    capi::{Cluster, Machine},
    ipam::IPPool,
    names::{annotation, finalizer, reason},
    v1beta2::{Metal3Cluster, Metal3Machine},
};
use ferrule_common::{ClusterPause, ConditionValue, Lifecycle, Pause, WatchFilter, some_of};
use ferrule_controller::{Controller, Edit, Executor, Meta, Plan, Requeue, View};
use ferrule_pools::{Address, Claim};
use jiff::Timestamp;

use crate::{
    control_planes::{ControlPlanes, Published},
    data_template::running_host,
    index, owners,
};

struct Observed {
    metal3_cluster: Arc<Metal3Cluster>,
    cluster: Option<Arc<Cluster>>,
    /// The IPPool that the endpoint is to come from.
    pool: Option<Arc<IPPool>>,
    /// The claims for the endpoint, each with its address.
    claims: Vec<(Claim, Option<Address>)>,
    /// The endpoint that the control plane publishes, read only if nothing else gives one.
    published: Option<Published>,
    /// During deletion: the cluster's remaining machines or running hosts.
    remains: Vec<String>,
}

/// What to report.
#[derive(Debug, PartialEq)]
enum Standing {
    Paused,
    Silent,
    /// Whether the cluster has its endpoint, or else why not.
    Infrastructure(ConditionValue),
    /// A reason to set directly on `Ready`, which must not be replaced with `NotReady`.
    Unready(ConditionValue),
}

/// Runs a pass for each Metal3Cluster, and for each missing one that an IP claim names.
pub struct ClusterController {
    pub filter: WatchFilter,
    pub control_planes: Arc<ControlPlanes>,
}

impl Controller for ClusterController {
    const NAME: &'static str = "cluster";

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let writer = executor.management;
        let Some(metal3_cluster) = view.subject::<Metal3Cluster>() else {
            return self.release_strays(view, executor).await;
        };
        if !self.filter.acts_on(&*metal3_cluster) {
            return Requeue::Idle;
        }
        // An externally managed object may still have Ferrule's finalizer from before, so remove
        // that.
        let is_winding_up =
            metal3_cluster.is_deleting() && metal3_cluster.has_finalizer(finalizer::CLUSTER);
        if metal3_cluster.has_annotation(annotation::MANAGED_BY) && !is_winding_up {
            return Requeue::Idle;
        }
        let lifecycle = match Lifecycle::read(view, writer, &*metal3_cluster).await {
            Ok(lifecycle) => lifecycle,
            Err(error) => return Requeue::Failed(error.to_string()),
        };
        let (mut observed, mut plan) =
            (Observed::from_cache(view, metal3_cluster), Plan::default());
        if let Some(reference) = endpoint::control_plane_to_ask(&observed) {
            observed.published = Some(self.control_planes.endpoint(pass, reference).await);
        }
        let standing = decide(&observed, lifecycle, &ferrule_pools::new_lease_key(), &mut plan);
        let report =
            |failure: Option<&str>| status::report(&observed, standing, failure, Timestamp::now());
        let next = executor.apply_and_report(plan, report).await;
        match observed.published {
            Some(Published::UnknownKind | Published::Unreadable(_)) => next.and(Requeue::Retry),
            _ => next,
        }
    }
}

impl ClusterController {
    /// Handles the IP claims of a Metal3Cluster that does not exist.
    async fn release_strays(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let (pass, mut plan) = (view.pass, Plan::default());
        let claims = Claim::find(view, index::ENDPOINT, &pass.key.name);
        if claims.is_empty() {
            pass.forget();
        }
        for claim in claims.iter().filter(|claim| self.filter.acts_on(*claim)) {
            let Some(cluster) = claim.cluster_name() else { continue };
            if !view.is_cluster_paused(Some(cluster)) {
                plan.add(endpoint::release_stray(claim, || {
                    !running_hosts(view, cluster, &[claim]).is_empty()
                }));
            }
        }
        executor.apply(plan).await
    }
}

/// The hosts that may answer on the address of one of these `claims`.
fn running_hosts(view: View<'_>, cluster: &str, claims: &[&Claim]) -> Vec<Arc<BareMetalHost>> {
    let mut hosts = view.find::<BareMetalHost>(index::RUNNING, cluster);
    // Anyone can write a host elsewhere. It counts only if the address is from that namespace, or if
    // this one has its machine or that machine's data.
    hosts.retain(|host| {
        host.namespace() == view.namespace()
            || claims.iter().any(|it| ferrule_pools::is_served_by(view, it, host.namespace()))
            || host.consumer_anywhere::<Metal3Machine>().is_some_and(|(_, machine)| {
                running_host(view, machine, &view.find(index::CLAIM, machine)).is_some()
            })
    });
    hosts
}

impl Observed {
    fn from_cache(view: View<'_>, metal3_cluster: Arc<Metal3Cluster>) -> Self {
        let cluster = metal3_cluster.owner::<Cluster>().and_then(|owner| view.get(&owner.name));
        let claims = Claim::find(view, index::ENDPOINT, metal3_cluster.name());
        let claims = claims.into_iter().map(|claim| (claim.clone(), claim.address(view))).collect();
        let wanted = metal3_cluster.spec.control_plane_endpoint_from_pool.as_ref();
        let pool = wanted.and_then(|pool| view.get(&pool.name));
        let mut observed =
            Self { metal3_cluster, cluster, pool, claims, published: None, remains: Vec::new() };
        if observed.metal3_cluster.is_deleting() {
            observed.remains = observed.remains(view);
        }
        observed
    }

    fn remains(&self, view: View<'_>) -> Vec<String> {
        let Some(name) = owners::cluster_of(&*self.metal3_cluster) else { return Vec::new() };
        // If the Cluster has been recreated with the same name, live machines belong to the new
        // one. Do not wait for them: they are waiting for this Metal3Cluster's name to be free.
        let owner = self.metal3_cluster.owner::<Cluster>();
        let replaced =
            self.cluster.as_ref().zip(owner).is_some_and(|(now, was)| now.uid() != was.uid);
        let machines = view.find::<Machine>(index::CLUSTER, name);
        let metal3_machines = view.find::<Metal3Machine>(index::CLUSTER, name);
        let machines = machines.iter().map(|it| ("Machine", it.name(), it.is_deleting()));
        let mut remains: Vec<_> = machines
            .chain(metal3_machines.iter().map(|it| ("Metal3Machine", it.name(), it.is_deleting())))
            .filter(|(_, _, is_deleting)| !replaced || *is_deleting)
            .map(|(kind, name, _)| format!("{kind} {name}"))
            .collect();
        if remains.is_empty() && !self.claims.is_empty() {
            // A host that has lost its machine may still answer on the endpoint's address.
            let claims: Vec<_> = self.claims.iter().map(|(claim, _)| claim).collect();
            let running = running_hosts(view, name, &claims);
            remains.extend(running.iter().map(|host| format!("running host {}", host.name())));
        }
        remains
    }
}

fn decide(observed: &Observed, lifecycle: Lifecycle, lease_key: &str, plan: &mut Plan) -> Standing {
    let metal3_cluster = &*observed.metal3_cluster;
    if metal3_cluster.is_paused() || observed.cluster.iter().any(|cluster| cluster.spec.paused) {
        return Standing::Paused;
    }
    match lifecycle {
        Lifecycle::Live => {}
        Lifecycle::Deleting if !observed.remains.is_empty() => {
            let remains = some_of(observed.remains.iter().map(String::as_str));
            return Standing::Unready(ConditionValue::no(
                reason::DELETING,
                format!("waiting for {remains} to go"),
            ));
        }
        Lifecycle::Deleting if !observed.claims.is_empty() => {
            return Standing::Unready(ConditionValue::no(
                reason::DELETING,
                endpoint::release(observed, plan),
            ));
        }
        Lifecycle::Deleting | Lifecycle::MoveOrUninstall => {
            plan.patch("remove the finalizer", metal3_cluster, |it| {
                it.metadata.remove_finalizer(finalizer::CLUSTER)
            });
            return Standing::Silent;
        }
    }
    let cluster = match (metal3_cluster.owner::<Cluster>(), &observed.cluster) {
        (Some(_), Some(cluster)) => cluster,
        (Some(owner), None) => {
            let message = format!("Cluster {}, the owner, does not exist", owner.name);
            return Standing::Unready(ConditionValue::no(
                reason::FAILED_TO_GET_OWNER_CLUSTER,
                message,
            ));
        }
        (None, _) => {
            let message = "waiting for a Cluster to own this Metal3Cluster";
            return Standing::Unready(ConditionValue::no(
                reason::WAITING_FOR_OWNER_CLUSTER,
                message,
            ));
        }
    };
    if plan.patch("add the finalizer", metal3_cluster, |it| {
        it.metadata.add_finalizer(finalizer::CLUSTER)
    }) {
        return Standing::Silent;
    }
    Standing::Infrastructure(endpoint::decide(observed, cluster, lease_key, plan))
}
