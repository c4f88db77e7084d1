//! Clears from hosts what is no longer needed: a reservation whose group is gone, a reboot
//! annotation whose remediation is gone, a claim that arrived after its machine was deleted, data
//! that was kept for a group that the host has left, and whatever a tenant has left behind.

mod kept;
mod shared;

use std::{sync::Arc, time::Duration};

use ferrule_api::{
    ObjectReference,
    bmo::BareMetalHost,
    names::{annotation, label},
};
use ferrule_controller::{
    ApiError, Cached, Controller, Edit, Executor, Meta, Plan, Requeue, View, Write, Writer,
};
use jiff::Timestamp;

use crate::{cleaning, edits, kept_disks, power_cycle};

/// A host younger than this is not freed: a move may have created it just before its paused
/// Cluster.
const SETTLING: Duration = Duration::from_secs(5);

/// What only the front end knows about the clusters, groups and remediations that hosts refer to.
/// Each `view` shows the namespace that uses the host.
pub trait FrontEnd: Send + Sync + 'static {
    /// The front end's kind of machine.
    type Consumer: Cached;

    /// The other namespace that the machine takes its host from, if any.
    fn shared_namespace(machine: &Self::Consumer) -> Option<&str>;

    /// The cluster of this name, if it exists.
    fn cluster(&self, view: View<'_>, name: &str) -> Option<ClusterFacts>;

    /// Whether any cluster in the namespace is paused, as all are during a move. `None` if there
    /// are no clusters.
    fn is_any_cluster_paused(&self, view: View<'_>) -> Option<bool>;

    /// Whether the remediation with this UID is gone, and nothing will take over its power cycle.
    fn is_power_cycle_orphaned(&self, view: View<'_>, host: &BareMetalHost, uid: &str) -> bool;

    /// Whether the group for which the host is reserved exists. `None` if that is not known yet, or
    /// if this process is not responsible for the reservation.
    fn group_exists(
        &self,
        view: View<'_>,
        writer: &Writer,
        host: &BareMetalHost,
        group: &str,
    ) -> impl Future<Output = Result<Option<bool>, ApiError>> + Send;
}

/// What this crate needs to know of a cluster.
#[derive(Clone)]
pub struct ClusterFacts {
    /// The consumerRef of the hosts that are reserved for its groups.
    pub reference: ObjectReference,
    /// Whether it is paused.
    pub is_paused: bool,
}

/// The cleanup controller. It runs a pass for each host.
pub struct Cleanup<F>(pub F);

enum Update {
    /// The host is reserved for a group that exists.
    Renew,
    /// The host is reserved for a group, or claimed by a machine, that is gone.
    Free(Box<Write>),
}

impl<F: FrontEnd> Controller for Cleanup<F> {
    const NAME: &'static str = "janitor";

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let Some(host) = view.subject::<BareMetalHost>() else { return Requeue::Idle };
        match kept::follow_pause(&self.0, view, executor.management, &host).await {
            Ok(None) if host.has_annotation(annotation::HOST_PAUSED) => return Requeue::Idle,
            Ok(None) => {}
            Ok(Some(write)) => return executor.apply(Plan::of([write])).await,
            Err(error) => return Requeue::Failed(error.to_string()),
        }
        let mut plan = match shared::delete_stray_copies(view, executor.management, &host).await {
            Ok(plan) => plan,
            Err(error) => return Requeue::Failed(error.to_string()),
        };
        let mut next = Requeue::Idle;
        if host.tenant().is_some() && host.reservation().is_some() {
            let (write, left) = shared::time_reservation(&host, Timestamp::now());
            plan.add(write);
            next = left.map_or(Requeue::Idle, Requeue::After);
        }
        // This process may not even see the tenant's namespace.
        if host.tenant().is_some() && !ferrule_common::is_sharing(view.cache) {
            return next.and(executor.apply(plan).await);
        }
        let view = view.within(host.user_namespace());
        let mode = host.spec.automated_cleaning_mode.as_ref();
        if host.consumer_anywhere::<F::Consumer>().is_none()
            && cleaning::is_stale(&host.metadata, mode)
        {
            plan.patch("forget who disabled cleaning", &*host, |host| {
                host.metadata.remove_annotation(annotation::CLEANING_DISABLED)
            });
        }
        plan.add(kept_disks::keep_off(&host).or_else(|| kept_disks::arrange_cleaning(&host)));
        for uid in power_cycle::requesters(&host) {
            if self.0.is_power_cycle_orphaned(view, &host, uid) {
                plan.patch("remove an orphaned reboot annotation", &*host, |host| {
                    power_cycle::unmark(host, uid)
                });
            }
        }
        match self.update(view, executor.management, &host).await {
            Ok(None) => {}
            Ok(Some(Update::Renew)) => {
                plan.patch("renew the reservation", &*host, edits::renew_reservation);
            }
            Ok(Some(Update::Free(write))) => match time_to_settle(&host, Timestamp::now()) {
                Some(left) => next = Requeue::After(left),
                None => _ = plan.add([*write]),
            },
            Err(error) => next = Requeue::Failed(error.to_string()),
        }
        next.and(executor.apply(plan).await)
    }
}

impl<F: FrontEnd> Cleanup<F> {
    async fn update(
        &self,
        view: View<'_>,
        writer: &Writer,
        host: &Arc<BareMetalHost>,
    ) -> Result<Option<Update>, ApiError> {
        let free = |write: Option<Write>| write.map(|write| Update::Free(write.into()));
        if let Some(group) = host.reservation() {
            return Ok(match self.0.group_exists(view, writer, host, group).await? {
                Some(true) => Some(Update::Renew),
                Some(false) => {
                    free(Write::patch("drop the reservation", &**host, edits::drop_reservation))
                }
                None => None,
            });
        }
        if host.tenant().is_some() {
            return Ok(free(shared::reclaim::<F>(view, writer, host).await?));
        }
        let claimant =
            missing_claimant::<F::Consumer>(view, host, |name| self.0.cluster(view, name));
        let Some((name, cluster)) = claimant else { return Ok(None) };
        if writer.read::<F::Consumer>(&host.key().sibling(name)).await?.is_some() {
            return Ok(None);
        }
        Ok(free(Write::patch("free a host whose machine is gone", &**host, |host| {
            edits::undo_claim(host, cluster.map(|cluster| cluster.reference));
        })))
    }
}

/// The machine that claimed the host and never used it, if that machine is not in the cache. The
/// cluster is read only once: a restore takes it from missing to paused, and two reads could find
/// it neither.
fn missing_claimant<'a, C: Cached>(
    view: View<'_>,
    host: &'a BareMetalHost,
    cluster: impl FnOnce(&str) -> Option<ClusterFacts>,
) -> Option<(&'a str, Option<ClusterFacts>)> {
    let is_unused = host.has_annotation(annotation::UNUSED) && host.is_idle();
    let name = host.consumer::<C>().filter(|name| is_unused && view.get::<C>(name).is_none())?;
    let cluster = host.label(label::CLUSTER_NAME).and_then(cluster);
    // After a restore, the host's cluster and machine may arrive much later. A restored host is
    // recognized by its new UID.
    let was_claimed_here = host.annotation(annotation::UNUSED) == Some(host.uid());
    cluster.as_ref().map_or(was_claimed_here, |it| !it.is_paused).then_some((name, cluster))
}

fn time_to_settle(host: &BareMetalHost, now: Timestamp) -> Option<Duration> {
    let age = Duration::try_from(now.duration_since(host.created()?)).unwrap_or_default();
    SETTLING.checked_sub(age)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::{Machine, host_of, machine, merged, parsed, pass, world};

    #[test]
    fn only_an_idle_host_that_its_missing_machine_never_used_is_freed() {
        let metadata = json!({"annotations": {annotation::UNUSED: "BareMetalHost-h"}, "labels": {label::CLUSTER_NAME: "c"}});
        let unused = merged(host_of("h", "m"), &json!({"metadata": metadata}));
        let restored = json!({"metadata": {"uid": "restored"}});
        for (patch, machine, is_paused, expected) in [
            (json!({}), None, None, Some("m")),
            (json!({}), Some(machine("m")), None, None),
            (json!({}), None, Some(true), None),
            (restored.clone(), None, None, None),
            (restored, None, Some(false), Some("m")),
            (json!({"metadata": {"annotations": null}}), None, None, None),
            (json!({"status": {"provisioning": {"state": "provisioned"}}}), None, None, None),
        ] {
            let (world, host) = (world(machine.clone()), parsed(unused.clone(), &patch));
            let cluster =
                |_: &str| Some(ClusterFacts { reference: <_>::default(), is_paused: is_paused? });
            let claimant = missing_claimant::<Machine>(world.view(&pass("h")), &host, cluster);
            assert_eq!(
                claimant.map(|(name, _)| name),
                expected,
                "{patch} {machine:?} {is_paused:?}"
            );
        }
    }
}
