//! Tells host cleanup whether the Cluster API objects that hold a host still exist.

use std::sync::Arc;

use ferrule_api::{
    ObjectReference,
    bmo::BareMetalHost,
    capi::Cluster,
    names::annotation,
    v1beta2::{Metal3Machine, Metal3Remediation},
};
use ferrule_common::WatchFilter;
use ferrule_controller::{ApiError, Meta, View, Writer};
use ferrule_hosts::cleanup::{ClusterFacts, FrontEnd};

use crate::{control_planes::ControlPlanes, index, owners::Owners, remediation, reuse};

pub struct HostHolders {
    pub filter: WatchFilter,
    pub control_planes: Arc<ControlPlanes>,
}

impl FrontEnd for HostHolders {
    type Consumer = Metal3Machine;

    fn shared_namespace(machine: &Metal3Machine) -> Option<&str> {
        machine.shared_namespace()
    }

    fn cluster(&self, view: View<'_>, name: &str) -> Option<ClusterFacts> {
        let cluster = view.get::<Cluster>(name)?;
        Some(ClusterFacts {
            reference: ObjectReference::to(&*cluster),
            is_paused: cluster.spec.paused,
        })
    }

    fn is_any_cluster_paused(&self, view: View<'_>) -> Option<bool> {
        view.find::<Cluster>(index::ALL, "").iter().map(|cluster| cluster.spec.paused).max()
    }

    fn is_power_cycle_orphaned(&self, view: View<'_>, host: &BareMetalHost, uid: &str) -> bool {
        if !view.find::<Metal3Remediation>(index::UID, uid).is_empty() {
            return false;
        }
        let Some(machine) = host
            .consumer_anywhere::<Metal3Machine>()
            .and_then(|it| view.get::<Metal3Machine>(it.1))
        else {
            return self.filter.acts_on(host);
        };
        let owners = Owners::observe(view, &machine);
        // After a move, the remediation has a new UID. Keep the host off until it has taken over.
        let successor =
            owners.machine.as_ref().and_then(|it| view.get::<Metal3Remediation>(it.name()));
        let is_awaited = successor.is_some_and(|it| remediation::is_about_to_mark(&it, host));
        self.filter.acts_on(&*machine) && !owners.is_paused() && !is_awaited
    }

    /// A reservation never times out. A missing group may just not be restored yet, so it counts as
    /// gone only if the reservation was recorded under this host's current UID.
    async fn group_exists(
        &self,
        view: View<'_>,
        writer: &Writer,
        host: &BareMetalHost,
        group: &str,
    ) -> Result<Option<bool>, ApiError> {
        let clusters = view.find::<Cluster>(index::ALL, "");
        // During a move, the group may simply not have arrived.
        if clusters.iter().any(|cluster| cluster.spec.paused) {
            return Ok(None);
        }
        let gone_if = |is_certain: bool| is_certain.then_some(false);
        // `None` for a reservation that CAPM3 made, and whose group Ferrule has never seen.
        let was_seen_here = host.annotation(annotation::RESERVED_AS).map(|uid| uid == host.uid());
        if let Some(consumer) = &host.spec.consumer_ref {
            match clusters.iter().find(|cluster| cluster.name() == consumer.name) {
                Some(cluster) if !self.filter.acts_on(&**cluster) => return Ok(None),
                Some(cluster) if cluster.is_deleting() => return Ok(Some(false)),
                Some(_) => {}
                None => return Ok(gone_if(was_seen_here == Some(true))),
            }
        }
        // A tenant's label that had to be shortened cannot be read back. Its time will run out.
        let group =
            host.tenant().map_or(Some(group), |it| group.strip_prefix(it)?.strip_prefix('_'));
        let Some(group) = group else { return Ok(None) };
        Ok(match reuse::exists(view, writer, &self.control_planes, group).await? {
            Some(false) => gone_if(was_seen_here.unwrap_or(!clusters.is_empty())),
            exists => exists,
        })
    }
}
