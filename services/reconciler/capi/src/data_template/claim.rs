//! One Metal3DataClaim and the Metal3Data made for its name.
//!
//! Release follows a chain of finalizers: the machine removes its finalizer from the claim, the
//! claim from the data, and the data from its IP claims. Each step depends only on its own object's
//! state, so a lagging cache cannot free an address early.

use std::sync::Arc;

use ferrule_api::{
    ObjectRef,
    bmo::{self, BareMetalHost},
    names::{self, annotation, condition_type::READY, finalizer, label, reason},
    v1beta2::{Metal3Data, Metal3DataClaim, Metal3DataSpec, Metal3DataTemplate, Metal3Machine},
};
use ferrule_common::{
    ClusterState, ClusterStates, ConditionValue, Lifecycle, Pause, WatchFilter, condition,
    lifecycle::is_newly_deleted,
};
use ferrule_controller::{Edit, Inputs, Meta, Plan, View, Write, metadata};
use ferrule_pools::Claim;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::{Observed, Uninstalling, is_blank, running_host};
use crate::index;

pub struct ClaimState {
    /// The claim's name, which is also its machine's.
    pub name: String,
    pub claim: Option<Arc<Metal3DataClaim>>,
    pub data: Vec<Arc<Metal3Data>>,
    /// The claim is not paused and does not belong to another shard.
    pub is_served: bool,
    /// The name of the claim's Cluster, if that Cluster does not exist.
    missing_cluster: Option<String>,
    /// This and the next two fields are looked up only if something is new, being deleted or wrong.
    has_machine: bool,
    running: Option<Arc<BareMetalHost>>,
    /// The names of the claim's Metal3Data that have no status, IP claim or Secret yet.
    blank: Vec<String>,
    /// The index of the IP claims that the machine's host has kept. With the same index, the
    /// machine can take them over.
    kept_index: Option<i32>,
}

/// What to report in the claim's status.
#[derive(Debug, PartialEq)]
pub enum Standing {
    /// Nothing: there is no claim, or it is about to change.
    Silent,
    Bound(String),
    /// The claim is being deleted: the Metal3Data that it stays bound to, and what blocks the
    /// deletion.
    Held(Option<String>, String),
    Failed(&'static str, String),
}

impl ClaimState {
    pub fn observe(
        view: View<'_>,
        filter: &WatchFilter,
        clusters: &mut ClusterStates<'_>,
        name: String,
        claim: Option<Arc<Metal3DataClaim>>,
        data: Vec<Arc<Metal3Data>>,
    ) -> Self {
        fn is_served(filter: &WatchFilter, object: &impl Meta, cluster: ClusterState) -> bool {
            filter.acts_on(object) && !object.is_paused() && cluster != ClusterState::Paused
        }
        let cluster = claim.as_ref().and_then(|claim| claim.label(label::CLUSTER_NAME));
        let state = clusters.of(cluster);
        let missing_cluster = cluster.filter(|_| state == ClusterState::Missing).map(str::to_owned);
        let is_served = match &claim {
            Some(claim) => is_served(filter, &**claim, state),
            None => (data.iter())
                .all(|it| is_served(filter, &**it, clusters.of(it.label(label::CLUSTER_NAME)))),
        };
        let is_plain = plain(claim.as_deref(), &data).is_some();
        let has_machine = is_plain || view.get::<Metal3Machine>(&name).is_some();
        let running = if is_plain { None } else { running_host(view, &name, &data) };
        let blank = data.iter().filter(|it| !is_plain && is_blank(view, it));
        let blank = blank.map(|data| data.name().to_owned()).collect();
        let kept_index = data.is_empty().then(|| kept_index(view, &name)).flatten();
        Self {
            name,
            claim,
            data,
            is_served,
            missing_cluster,
            has_machine,
            running,
            blank,
            kept_index,
        }
    }

    /// The inputs that decide the claim's step, so that it can be skipped while they are unchanged.
    /// `None` if something is new, being deleted or wrong.
    pub fn inputs(&self) -> Option<Inputs> {
        let (claim, data) = plain(self.claim.as_deref(), &self.data)?;
        Some(Inputs::new([&claim.metadata, &data.metadata], ()))
    }

    fn bound_to(&self) -> Option<&str> {
        self.claim.as_ref()?.bound_to()
    }

    fn is_blank(&self, data: &Metal3Data) -> bool {
        self.blank.iter().any(|name| name == data.name())
    }

    /// Whether `data` is an unused duplicate, as after a create request that arrived late. The
    /// claim stays bound to the other Metal3Data while that exists, so this one will never be used.
    fn is_extra(&self, data: &Metal3Data) -> bool {
        let is_chosen = |it: &Metal3Data| self.bound_to() == Some(it.name()) && self.holds(it);
        self.is_blank(data) && !is_chosen(data) && self.data.iter().any(|it| is_chosen(it))
    }

    /// A restore relies on a paused Cluster, which pauses nothing until it exists. So wait for it:
    /// the claim's Metal3Data, the objects that show it is in use, and other Metal3Data whose
    /// indexes look free may not have been restored yet.
    fn wait_for_cluster(&self) -> Option<Standing> {
        let cluster = self.missing_cluster.as_ref()?;
        Some(Standing::Failed(
            reason::WAITING_FOR_CLUSTER,
            format!("Cluster {cluster} does not exist"),
        ))
    }

    /// The index of the Metal3Data to which the claim is bound, if that is gone.
    pub fn lost_index(&self) -> Option<i32> {
        let name = self.bound_to().filter(|_| self.data.is_empty())?;
        name.rsplit('-').next()?.parse().ok()
    }

    /// Whether `data` belongs to this claim, and not to an earlier claim of the same name. While a
    /// host runs on the data it does, whatever a restore has done to the ownerRefs.
    fn holds(&self, data: &Metal3Data) -> bool {
        self.claim.as_ref().is_some_and(|claim| {
            let ownerless = data.owner::<Metal3DataClaim>().is_none() && !data.is_deleting();
            is_owned(data, claim) || ownerless || self.running.is_some()
        })
    }
}

fn kept_index(view: View<'_>, machine: &str) -> Option<i32> {
    let machine = view.get::<Metal3Machine>(machine)?;
    let host = bmo::named_host(&machine.metadata)?;
    let kept = Claim::find(
        view,
        index::KEPT,
        &names::qualified(view.namespace(), host.namespace, host.name),
    );
    kept.iter().filter(|claim| !claim.is_host_named()).find_map(|claim| {
        let data = claim.annotation(annotation::DATA)?;
        let index = data.rsplit('-').next()?.parse().ok()?;
        (names::data(&view.pass.key.name, index) == data).then_some(index)
    })
}

/// A live claim and the one live Metal3Data that it owns and is bound to, if that is all there is.
fn plain<'a>(
    claim: Option<&'a Metal3DataClaim>,
    data: &'a [Arc<Metal3Data>],
) -> Option<(&'a Metal3DataClaim, &'a Metal3Data)> {
    let (Some(claim), [data]) = (claim, data) else { return None };
    let is_paired = is_owned(data, claim) && claim.bound_to() == Some(data.name());
    (is_paired && !claim.is_deleting() && !data.is_deleting()).then_some((claim, data))
}

fn is_owned(data: &Metal3Data, claim: &Metal3DataClaim) -> bool {
    data.owner::<Metal3DataClaim>().is_some_and(|owner| owner.uid == claim.uid())
}

pub(super) fn decide(
    claim_state: &ClaimState,
    observed: &Observed,
    uninstalling: Uninstalling,
    free: &mut impl Iterator<Item = i32>,
    plan: &mut Plan,
) -> Standing {
    for data in &claim_state.data {
        let abandoned = !claim_state.holds(data) && claim_state.running.is_none();
        match Lifecycle::of(&**data, uninstalling.data) {
            Lifecycle::MoveOrUninstall => _ = plan.add(let_go(data)),
            _ if claim_state.is_extra(data) => _ = plan.add(withdraw(data)),
            Lifecycle::Deleting if abandoned => _ = plan.add(let_go(data)),
            Lifecycle::Deleting | Lifecycle::Live => {}
        }
    }
    let Some(claim) = claim_state.claim.as_deref() else { return Standing::Silent };
    let held = claim_state.data.iter().filter(|data| claim_state.holds(data));
    let data = held.min_by_key(|data| {
        (claim_state.bound_to() != Some(data.name()), claim_state.is_blank(data), data.spec.index)
    });
    match Lifecycle::of(claim, uninstalling.claim) {
        Lifecycle::Live => bind(claim_state, claim, data.map(|data| &**data), observed, free, plan),
        Lifecycle::Deleting => match release(claim_state, claim, plan) {
            Some(blocker) => Standing::Held(data.map(|data| data.name().to_owned()), blocker),
            None => Standing::Silent,
        },
        Lifecycle::MoveOrUninstall => {
            plan.add(unguard(claim));
            Standing::Silent
        }
    }
}

fn bind(
    claim_state: &ClaimState,
    claim: &Metal3DataClaim,
    data: Option<&Metal3Data>,
    observed: &Observed,
    free: &mut impl Iterator<Item = i32>,
    plan: &mut Plan,
) -> Standing {
    if plan.patch("add the finalizer", claim, |claim| {
        claim.metadata.add_finalizer(finalizer::DATA_CLAIM);
    }) {
        return Standing::Silent;
    }
    if let Some(data) = data {
        let could_be_extra =
            claim_state.is_blank(data) && claim_state.bound_to() != Some(data.name());
        if let Some(waiting) = claim_state.wait_for_cluster().filter(|_| could_be_extra) {
            return waiting;
        }
        plan.patch("adopt the data", data, |data| {
            owners(claim).for_each(|owner| data.metadata.set_owner(owner));
            data.metadata.add_finalizer(finalizer::DATA_CLAIM);
        });
        return Standing::Bound(data.name().to_owned());
    }
    let template = match (&claim.spec.template, &observed.template) {
        (Some(wanted), _) if !wanted.is_within(claim.namespace()) => {
            let message = "spec.template.namespace must be the claim's own namespace";
            return Standing::Failed(reason::INVALID_CONFIGURATION, message.into());
        }
        (_, Some(template)) => template,
        (Some(wanted), None) => {
            return Standing::Failed(
                reason::TEMPLATE_NOT_FOUND,
                format!("Metal3DataTemplate {} does not exist", wanted.name),
            );
        }
        (None, None) => {
            return Standing::Failed(
                reason::INVALID_CONFIGURATION,
                "spec.template.name is required".into(),
            );
        }
    };
    if let Some(earlier) = claim_state.data.iter().find(|data| !data.is_deleting()) {
        let message = format!(
            "waiting for Metal3Data {}, of an earlier claim of this name, to go",
            earlier.name()
        );
        return Standing::Failed(reason::NAME_IN_USE, message);
    }
    if let Some(waiting) = claim_state.wait_for_cluster() {
        return waiting;
    }
    let index = match (
        claim_state.lost_index().filter(|index| !observed.used.contains(index)),
        &claim_state.running,
    ) {
        (Some(index), _) => Some(index),
        // Any other index could be that of a Metal3Data that has yet to be restored.
        (None, Some(host)) => {
            return Standing::Failed(
                reason::DATA_NOT_FOUND,
                format!("the Metal3Data on which host {} runs is missing", host.name()),
            );
        }
        (None, None) => {
            claim_state.kept_index.filter(|it| !observed.used.contains(it)).or_else(|| free.next())
        }
    };
    plan.add(index.map(|index| Write::create("make the data", &new_data(claim, template, index))));
    Standing::Silent
}

/// A Metal3Data's ownerRefs: the claim, then its machine.
fn owners(claim: &Metal3DataClaim) -> impl Iterator<Item = OwnerReference> {
    let machine = claim.owner::<Metal3Machine>().map(|owner| OwnerReference {
        controller: None,
        block_owner_deletion: None,
        ..owner.clone()
    });
    [metadata::controlled_by(claim)].into_iter().chain(machine)
}

fn new_data(claim: &Metal3DataClaim, template: &Metal3DataTemplate, index: i32) -> Metal3Data {
    let local = |name: &str| ObjectRef::new(claim.namespace(), name);
    let finalizers = [finalizer::DATA_CLAIM, finalizer::DATA];
    Metal3Data {
        metadata: metadata::child_of(
            claim,
            &names::data(template.name(), index),
            owners(claim),
            &finalizers,
        ),
        spec: Metal3DataSpec {
            index: Some(index),
            template: Some(local(template.name())),
            claim: Some(local(claim.name())),
            meta_data: template
                .spec
                .meta_data
                .as_ref()
                .map(|_| local(&names::meta_data_secret(claim.name()))),
            network_data: template
                .spec
                .network_data
                .as_ref()
                .map(|_| local(&names::network_data_secret(claim.name()))),
        },
        status: None,
    }
}

/// Deletes a deleted claim's Metal3Data once nothing uses it. Returns what is left to wait for.
fn release(claim_state: &ClaimState, claim: &Metal3DataClaim, plan: &mut Plan) -> Option<String> {
    if let Some(host) = &claim_state.running {
        return Some(format!("in use until host {} is deprovisioned", host.name()));
    }
    if claim_state.has_machine && claim.has_finalizer(finalizer::MACHINE) {
        return Some(format!("in use until Metal3Machine {} lets go", claim_state.name));
    }
    for data in &claim_state.data {
        plan.add(let_go(data).into_iter().chain(Write::delete("delete the data", &**data)));
    }
    let Some(data) = claim_state.data.first() else {
        plan.add(unguard(claim));
        return None;
    };
    let blocker = data.status.as_ref().and_then(|status| condition::unready(&status.conditions));
    Some(match blocker.filter(|_| data.is_deleting()) {
        Some(ready) => format!("Metal3Data {}: {}", data.name(), ready.message),
        None => format!("waiting for Metal3Data {} to go", data.name()),
    })
}

/// Deletes a duplicate Metal3Data. Its own finalizer is removed too: it has nothing to release, and
/// would otherwise wait for the claim's host to be deprovisioned.
fn withdraw(data: &Metal3Data) -> impl Iterator<Item = Write> {
    const PURPOSE: &str = "withdraw a second Metal3Data";
    let unguard = Write::patch(PURPOSE, data, |data| {
        data.metadata.remove_finalizer(finalizer::DATA_CLAIM);
        data.metadata.remove_finalizer(finalizer::DATA);
    });
    unguard.into_iter().chain(Write::delete(PURPOSE, data))
}

fn let_go(data: &Metal3Data) -> Option<Write> {
    Write::patch("let go of the data", data, |data| {
        data.metadata.remove_finalizer(finalizer::DATA_CLAIM);
    })
}

fn unguard(claim: &Metal3DataClaim) -> Option<Write> {
    Write::patch("remove the finalizers", claim, |claim| {
        claim.metadata.remove_finalizer(finalizer::MACHINE);
        claim.metadata.remove_finalizer(finalizer::DATA_CLAIM);
    })
}

pub fn report(
    claim_state: &ClaimState,
    standing: Standing,
    failure: Option<&str>,
    now: Timestamp,
) -> Plan {
    let Some(claim) = claim_state.claim.as_deref() else { return Plan::default() };
    let can_delay = matches!(standing, Standing::Held(..)) && is_newly_deleted(claim, now);
    let (data, ready, is_error) = match (standing, failure) {
        (Standing::Bound(data), _) => (Some(data), ConditionValue::yes(reason::READY), false),
        (_, Some(cause)) => (None, ConditionValue::no(reason::WRITE_FAILED, cause), true),
        (Standing::Silent, None) => return Plan::default(),
        (Standing::Held(data, blocker), None) => {
            (data, ConditionValue::no(reason::DELETING, blocker), false)
        }
        (Standing::Failed(reason, message), None) => {
            (None, ConditionValue::no(reason, message), true)
        }
    };
    let plan = Plan::of(Write::status("update the claim's status", claim, |claim| {
        let namespace = claim.namespace().to_owned();
        let status = claim.status.get_or_insert_default();
        if let Some(data) = data {
            status.rendered_data = Some(ObjectRef::new(&namespace, &data));
        }
        status.error_message = is_error.then(|| ready.message.clone());
        ready.set(READY, &mut status.conditions, &claim.metadata, now);
    }));
    plan.reporting(can_delay.then_some(ready.message))
}
