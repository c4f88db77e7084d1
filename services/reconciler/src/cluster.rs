//! Metal3Clusters: provisioned once they have a control-plane endpoint.

mod endpoint;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrule_api::{
    Time,
    bmo::BareMetalHost,
    capi::{Cluster, Machine},
    names::{annotation, finalizer, label},
    v1beta2::{Initialization, Metal3Cluster, Metal3Machine},
};
use jiff::Timestamp;

use crate::{
    address::{self, Address, Claim},
    cache::View,
    condition::{PAUSED, READY, Verdict, some_of},
    context::Context,
    engine::{Next, Pass, Plan, Write},
    host, index, label_sync,
    life::Life,
    lineage,
    meta::{Edit, Meta},
};

const INFRASTRUCTURE: &str = "BaremetalInfrastructureReady";
const LABEL_SYNC: &str = "LabelSyncReady";

struct Observed {
    metal3_cluster: Arc<Metal3Cluster>,
    cluster: Option<Arc<Cluster>>,
    /// The claims for the endpoint, each with its address.
    claims: Vec<(Claim, Option<Address>)>,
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
    let subject = view.subject::<Metal3Cluster>();
    let Some(metal3_cluster) = subject.filter(|it| context.settings.acts_on(&**it)) else {
        return Next::Idle;
    };
    if metal3_cluster.has_annotation(annotation::MANAGED_BY) {
        return Next::Idle;
    }
    let life = match Life::read(&context.writer, &*metal3_cluster).await {
        Ok(life) => life,
        Err(error) => return Next::Failed(error.to_string()),
    };
    let (observed, mut plan) = (Observed::from_cache(view, metal3_cluster), Plan::default());
    let standing = decide(&observed, life, &address::new_lease_key(), &mut plan);
    context
        .effects(pass)
        .conclude(plan, |failure| report(&observed, standing, failure, Timestamp::now()))
        .await
}

impl Observed {
    fn from_cache(view: View<'_>, metal3_cluster: Arc<Metal3Cluster>) -> Self {
        let cluster = metal3_cluster.owner::<Cluster>().and_then(|owner| view.get(&owner.name));
        let claims = Claim::find(view, index::ENDPOINT, metal3_cluster.name());
        let claims = claims.into_iter().map(|claim| (claim.clone(), claim.address(view))).collect();
        let mut observed = Self { metal3_cluster, cluster, claims, remains: Vec::new() };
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
        let mut remains: Vec<_> = (machines
            .iter()
            .map(|it| ("Machine", it.name(), it.is_deleting())))
        .chain(metal3_machines.iter().map(|it| ("Metal3Machine", it.name(), it.is_deleting())))
        .filter(|(_, _, is_deleting)| !replaced || *is_deleting)
        .map(|(kind, name, _)| format!("{kind} {name}"))
        .collect();
        if remains.is_empty() && !self.claims.is_empty() {
            // A host that has lost its machine may still answer on the endpoint's address.
            let hosts = view.find::<BareMetalHost>(index::ALL, "");
            let running = hosts
                .iter()
                .filter(|it| it.label(label::CLUSTER_NAME) == Some(name) && !host::is_idle(it));
            remains.extend(running.map(|host| format!("running host {}", host.name())));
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

fn report(observed: &Observed, standing: Standing, failure: Option<&str>, now: Timestamp) -> Plan {
    let standing = match (standing, failure) {
        (Standing::Silent, None) => return Plan::default(),
        (Standing::Infrastructure(_), Some(cause)) => {
            Standing::Infrastructure(Verdict::no(endpoint::FAILED, cause))
        }
        (_, Some(cause)) => Standing::Unready(Verdict::no("WriteFailed", cause)),
        (standing, None) => standing,
    };
    let prefixes = label_sync::prefixes(&observed.metal3_cluster);
    let mut plan =
        Plan::of(Write::status("update the status", &*observed.metal3_cluster, |cluster| {
            let (meta, status) = (&cluster.metadata, cluster.status.get_or_insert_default());
            Verdict::paused(standing == Standing::Paused).set(
                PAUSED,
                &mut status.conditions,
                meta,
                now,
            );
            let old = status.deprecated.get_or_insert_default().v1beta1.get_or_insert_default();
            (old.failure_reason, old.failure_message) = (None, None);
            match &standing {
                Standing::Paused | Standing::Silent => {}
                Standing::Unready(verdict) => verdict.set(READY, &mut status.conditions, meta, now),
                Standing::Infrastructure(verdict) => {
                    let severity =
                        if verdict.reason == endpoint::WAITING { "Info" } else { "Error" };
                    verdict.set_deprecated(INFRASTRUCTURE, severity, &mut old.conditions, now);
                    verdict.set_deprecated(READY, severity, &mut old.conditions, now);
                    verdict.set(INFRASTRUCTURE, &mut status.conditions, meta, now);
                    let reason = if verdict.holds { "Ready" } else { "NotReady" };
                    Verdict { reason, ..verdict.clone() }.set(
                        READY,
                        &mut status.conditions,
                        meta,
                        now,
                    );
                    let provisioned = Some(Initialization { provisioned: Some(true) });
                    if verdict.holds && status.initialization != provisioned {
                        (status.initialization, status.last_updated) =
                            (provisioned, Some(Time(now)));
                    }
                }
            }
            status.deprecated.take_if(|it| it.v1beta1.iter().all(|old| old.conditions.is_empty()));
            status.failure_domains.clone_from(&cluster.spec.failure_domains);
            match prefixes {
                Ok(prefixes) if prefixes.is_empty() => {
                    status.conditions.retain(|it| it.type_ != LABEL_SYNC)
                }
                Ok(_) => Verdict::yes("Ready").set(LABEL_SYNC, &mut status.conditions, meta, now),
                Err(why) => Verdict::no("InvalidConfiguration", why).set(
                    LABEL_SYNC,
                    &mut status.conditions,
                    meta,
                    now,
                ),
            }
        }));
    plan.can_linger = match &standing {
        Standing::Infrastructure(verdict) => verdict.reason == endpoint::WAITING,
        Standing::Unready(_) => true,
        Standing::Paused | Standing::Silent => false,
    };
    plan
}
