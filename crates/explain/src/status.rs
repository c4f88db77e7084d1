//! The fleet at a glance.

use std::collections::{BTreeMap, BTreeSet};

use ferrule_api::{
    bmo::BareMetalHost,
    capi::Cluster,
    ipam::IPPool,
    names::{annotation, condition_type},
    progress::Stage,
    v1beta2::{Metal3Cluster, Metal3Machine},
};
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::{
    blocker::{Blocker, inferred, is_stale},
    chain::{Chain, OpenShiftChain, Query, metal3_cluster_of},
    inventory::Obstacle,
    objects::{Conditions, Kind, Meta, Objects, words},
    serialize::stage_name,
    warning::Warning,
};

/// What `ferrule status` shows. Every list is in the order of namespace and name.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Status {
    /// The Metal3 clusters, and any other that a machine names.
    pub clusters: Vec<ClusterRow>,
    /// The hosts of each namespace.
    pub hosts: Vec<HostRow>,
    /// The IPPools.
    pub pools: Vec<PoolRow>,
    /// The machines that wait for something.
    pub waiting: Vec<Waiting>,
    /// Reasons to doubt the rest.
    pub warnings: Vec<Warning>,
}

/// A cluster and its machines.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClusterRow {
    /// Its namespace.
    pub namespace: String,
    /// Nothing, for the machines that name no cluster.
    pub name: Option<String>,
    /// How many machines are at each stage. Every stage is there.
    #[serde(serialize_with = "by_name")]
    pub machines: BTreeMap<Stage, usize>,
    /// That it is paused, deleted or missing, or why its infrastructure is not ready.
    pub message: Option<String>,
}

/// The hosts of one namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HostRow {
    /// The namespace.
    pub namespace: String,
    /// Those that a machine could take now.
    pub free: usize,
    /// How many of the free ones are kept for a group.
    pub reserved: usize,
    /// Those that have a consumer.
    pub claimed: usize,
    /// The others.
    pub unavailable: usize,
    /// The others, by the first thing that is wrong or else by their state.
    pub unavailable_by_cause: BTreeMap<String, usize>,
    /// The names of those that are protected from being deprovisioned.
    pub protected: Vec<String>,
}

/// An IPPool. Counts are decimal text, as those of IPv6 do not fit a JSON number.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolRow {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The addresses that are taken.
    pub used: Option<String>,
    /// The addresses that are left.
    pub free: Option<String>,
    /// Rounded down, so 100 means that none is free.
    pub percent_used: Option<u8>,
    /// That it is paused, or why it is not ready.
    pub message: Option<String>,
}

/// A machine that waits.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Waiting {
    /// Its namespace.
    pub namespace: String,
    /// Its Machine's name, or else its Metal3Machine's.
    pub name: String,
    /// Its cluster.
    pub cluster: Option<String>,
    /// Its stage. A ready machine waits during a remediation, while its Node is drained, or while
    /// its host is off or in error.
    #[serde(serialize_with = "stage_name")]
    pub stage: Stage,
    /// It has changed since the reconciler last reported on it.
    pub stale: bool,
    /// What it waits for.
    pub blocker: Blocker,
}

impl Status {
    /// What to read for it, into these `objects`.
    pub fn queries(objects: &Objects, namespace: Option<&str>) -> Vec<Query> {
        let all = |kind| Query::all(kind, namespace);
        if objects.is_openshift {
            let kinds = [Kind::OpenShiftMachine, Kind::Host, Kind::OpenShiftRemediation];
            return kinds.map(all).into_iter().chain([Query::shared_lease(namespace)]).collect();
        }
        let kinds = [
            Kind::Metal3Machine,
            Kind::Machine,
            Kind::Cluster,
            Kind::Metal3Cluster,
            Kind::Host,
            Kind::Pool,
            Kind::Remediation,
            Kind::Lease,
        ];
        kinds.map(all).into()
    }

    /// What else to read for one namespace, once [`Self::queries`] are among `objects`: the hosts that
    /// its machines take from others.
    pub fn linked(objects: &Objects) -> Vec<Query> {
        let owners: BTreeSet<_> =
            objects.all().filter_map(Metal3Machine::shared_namespace).collect();
        owners.into_iter().filter_map(|it| Query::linked(Kind::Host, it)).collect()
    }

    /// Sums up `objects`.
    pub fn of(objects: &Objects, now: Timestamp) -> Self {
        let none = || BTreeMap::from(Stage::ALL.map(|stage| (stage, 0)));
        let ours = objects.all::<Cluster>().filter(|it| metal3_cluster_of(it).is_some());
        let mut counts: BTreeMap<_, _> =
            ours.map(|it| ((it.namespace(), Some(it.name())), none())).collect();
        let mut waiting = Vec::new();
        let mut add = |namespace, name: &str, cluster, stage, stale, blocker: Option<Blocker>| {
            *counts.entry((namespace, cluster)).or_insert_with(none).entry(stage).or_default() += 1;
            waiting.extend(blocker.map(|blocker| Waiting {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
                cluster: cluster.map(str::to_owned),
                stage,
                stale,
                blocker,
            }));
        };
        for chain in Chain::all(objects) {
            let (stale, blocker) = (chain.metal3.is_some_and(is_stale), Blocker::of(&chain, now));
            add(
                chain.namespace,
                chain.name,
                chain.cluster_name(),
                inferred::stage(&chain),
                stale,
                blocker,
            );
        }
        for chain @ OpenShiftChain { machine: it, .. } in OpenShiftChain::all(objects) {
            let blocker = Blocker::of_openshift(chain, now);
            add(it.namespace(), it.name(), it.cluster_name(), it.stage(), false, blocker);
        }
        waiting.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        let clusters = counts.into_iter().map(|((namespace, name), machines)| ClusterRow {
            namespace: namespace.to_owned(),
            name: name.map(str::to_owned),
            machines,
            message: name
                .filter(|_| !objects.is_openshift)
                .and_then(|name| cluster_trouble(objects, namespace, name)),
        });
        Self {
            clusters: clusters.collect(),
            hosts: hosts(objects),
            pools: objects.all().map(PoolRow::of).collect(),
            waiting,
            warnings: Warning::about(objects, now),
        }
    }
}

fn cluster_trouble(objects: &Objects, namespace: &str, name: &str) -> Option<String> {
    let Some(cluster) = objects.get::<Cluster>(namespace, name) else {
        return objects
            .would_see(Kind::Cluster, namespace, name)
            .then(|| "the Cluster does not exist".into());
    };
    if cluster.spec.paused {
        return Some("paused".into());
    }
    if cluster.deleted().is_some() {
        return Some("being deleted".into());
    }
    let name = metal3_cluster_of(cluster)?;
    match objects.get::<Metal3Cluster>(namespace, name) {
        Some(metal3) => metal3.failing(condition_type::READY).map(|it| words(it).to_owned()),
        None => (objects.would_see(Kind::Metal3Cluster, namespace, name))
            .then(|| format!("Metal3Cluster {name} does not exist")),
    }
}

fn hosts(objects: &Objects) -> Vec<HostRow> {
    let mut rows = BTreeMap::<_, HostRow>::new();
    for host in objects.all::<BareMetalHost>() {
        let row = rows.entry(host.namespace()).or_default();
        row.protected
            .extend(host.annotation(annotation::PROTECTED).map(|_| host.name().to_owned()));
        if !host.is_unclaimed() {
            row.claimed += 1;
        } else if let Some(Obstacle { cause, .. }) = Obstacle::of(host) {
            row.unavailable += 1;
            *row.unavailable_by_cause.entry(cause.to_owned()).or_default() += 1;
        } else {
            row.free += 1;
            row.reserved += usize::from(host.reservation().is_some());
        }
    }
    rows.into_iter().map(|(name, row)| HostRow { namespace: name.to_owned(), ..row }).collect()
}

impl PoolRow {
    pub(crate) fn of(pool: &IPPool) -> Self {
        let status = pool.status.as_ref();
        let used = status.and_then(|it| it.used.clone());
        let free = status.and_then(|it| it.free.clone());
        let is_paused = pool.annotation(annotation::PAUSED).is_some()
            || pool.condition(condition_type::PAUSED).is_some_and(|it| it.status == "True");
        let trouble =
            pool.failing(condition_type::READY).map(words).or(is_paused.then_some("paused"));
        Self {
            namespace: pool.namespace().to_owned(),
            name: pool.name().to_owned(),
            percent_used: used.as_deref().zip(free.as_deref()).and_then(percent),
            used,
            free,
            message: trouble.map(str::to_owned),
        }
    }
}

fn percent((used, free): (&str, &str)) -> Option<u8> {
    let (used, free): (u128, u128) = (used.parse().ok()?, free.parse().ok()?);
    if free == 0 {
        return Some(100);
    }
    let total = used.saturating_add(free);
    let percent = used.checked_mul(100).map_or_else(|| used / (total / 100), |it| it / total);
    percent.min(99).try_into().ok()
}

fn by_name<S: Serializer>(counts: &BTreeMap<Stage, usize>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(counts.iter().map(|(stage, count)| (stage.as_str(), count)))
}
