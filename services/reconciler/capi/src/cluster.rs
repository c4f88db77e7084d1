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
    names::{annotation, finalizer, label},
    v1beta2::{Metal3Cluster, Metal3Machine},
};
use jiff::Timestamp;

use crate::{
    address::{self, Address, Claim},
    cache::View,
    condition::{Verdict, some_of},
    context::Context,
    control_planes::Published,
    engine::{Next, Pass, Plan},
    host, index,
    life::Life,
    lineage,
    meta::{Edit, Meta},
};

struct Observed {
    metal3_cluster: Arc<Metal3Cluster>,
    cluster: Option<Arc<Cluster>>,
    /// The IPPool that the endpoint is to come from.
    pool: Option<Arc<IPPool>>,
    /// The claims for the endpoint, each with its address.
    claims: Vec<(Claim, Option<Address>)>,
    /// What the control plane says, if nothing else gives an endpoint.
    published: Option<Published>,
    /// During deletion: what is left of the cluster.
    remains: Vec<String>,
}

/// What to report.
#[derive(Debug, PartialEq)]
enum Standing {
    Paused,
    Silent,
    /// Whether the cluster has its endpoint, or else why not.
    Infrastructure(Verdict),
    /// A reason of `Ready` itself, which the summary must not overwrite.
    Unready(Verdict),
}

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    let Some(metal3_cluster) = view.subject::<Metal3Cluster>() else {
        return release_strays(context, pass).await;
    };
    if !context.settings.acts_on(&*metal3_cluster) {
        return Next::Idle;
    }
    // A finalizer from before someone else took the object over is still ours to remove.
    let is_winding_up =
        metal3_cluster.is_deleting() && metal3_cluster.has_finalizer(finalizer::CLUSTER);
    if metal3_cluster.has_annotation(annotation::MANAGED_BY) && !is_winding_up {
        return Next::Idle;
    }
    let life = match Life::read(context, pass, &*metal3_cluster).await {
        Ok(life) => life,
        Err(error) => return Next::Failed(error.to_string()),
    };
    let (mut observed, mut plan) = (Observed::from_cache(view, metal3_cluster), Plan::default());
    if let Some(reference) = endpoint::control_plane_to_ask(&observed) {
        observed.published = Some(context.control_planes.endpoint(pass, reference).await);
    }
    let standing = decide(&observed, life, &address::new_lease_key(), &mut plan);
    let report =
        |failure: Option<&str>| status::report(&observed, standing, failure, Timestamp::now());
    let next = context.effects(pass).conclude(plan, report).await;
    match observed.published {
        Some(Published::UnknownKind | Published::Unreadable(_)) => next.and(Next::Retry),
        _ => next,
    }
}

/// Sees to the claims that name a Metal3Cluster that does not exist.
async fn release_strays(context: &Context, pass: &Pass) -> Next {
    let (view, mut plan) = (context.view(pass), Plan::default());
    let claims = Claim::find(view, index::ENDPOINT, &pass.key.name);
    if claims.is_empty() {
        pass.forget();
    }
    for claim in claims.iter().filter(|claim| context.settings.acts_on(*claim)) {
        let Some(cluster) = claim.cluster_name() else { continue };
        if !view.is_cluster_paused(Some(cluster)) {
            plan.add(endpoint::release_stray(claim, || !running_hosts(view, cluster).is_empty()));
        }
    }
    context.effects(pass).apply(plan).await
}

fn running_hosts(view: View<'_>, cluster: &str) -> Vec<Arc<BareMetalHost>> {
    let mut hosts = view.find::<BareMetalHost>(index::ALL, "");
    hosts.retain(|it| it.label(label::CLUSTER_NAME) == Some(cluster) && !host::is_idle(it));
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
        let Some(name) = lineage::cluster_of(&*self.metal3_cluster) else { return Vec::new() };
        // If the Cluster has been made again under its name, live machines are the new one's. They
        // are waiting for this object's name.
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
            let running = running_hosts(view, name);
            remains.extend(running.iter().map(|host| format!("running host {}", host.name())));
        }
        remains
    }
}

fn decide(observed: &Observed, life: Life, lease_key: &str, plan: &mut Plan) -> Standing {
    let metal3_cluster = &*observed.metal3_cluster;
    if metal3_cluster.is_paused() || observed.cluster.iter().any(|cluster| cluster.spec.paused) {
        return Standing::Paused;
    }
    match life {
        Life::Live => {}
        Life::Deleting if !observed.remains.is_empty() => {
            let remains = some_of(observed.remains.iter().map(String::as_str));
            return Standing::Unready(Verdict::no(
                "Deleting",
                format!("waiting for {remains} to go"),
            ));
        }
        Life::Deleting if !observed.claims.is_empty() => {
            return Standing::Unready(Verdict::no("Deleting", endpoint::release(observed, plan)));
        }
        Life::Deleting | Life::Leaving => {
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
            return Standing::Unready(Verdict::no("FailedToGetOwnerCluster", message));
        }
        (None, _) => {
            let message = "waiting for a Cluster to own this Metal3Cluster";
            return Standing::Unready(Verdict::no("WaitingForOwnerCluster", message));
        }
    };
    if plan.patch("add the finalizer", metal3_cluster, |it| {
        it.metadata.add_finalizer(finalizer::CLUSTER)
    }) {
        return Standing::Silent;
    }
    Standing::Infrastructure(endpoint::decide(observed, cluster, lease_key, plan))
}
