//! The Cluster API objects above a Metal3Machine.

use std::sync::Arc;

use ferrule_api::{
    Endpoint,
    bmo::BareMetalHost,
    capi::{Cluster, Machine},
    names::label,
    v1beta2::{Metal3Cluster, Metal3Machine},
};
use ferrule_controller::{Meta, View};
use ferrule_hosts::{Binding, Consumer, Tenancy};

use crate::index;

/// A Metal3Machine's Machine, Cluster and Metal3Cluster. Any of them may be missing.
pub struct Owners {
    pub machine: Option<Arc<Machine>>,
    pub cluster_name: Option<String>,
    pub cluster: Option<Arc<Cluster>>,
    pub metal3_cluster: Option<Arc<Metal3Cluster>>,
}

impl Owners {
    pub fn observe(view: View<'_>, metal3_machine: &Metal3Machine) -> Self {
        let owner = metal3_machine.owner::<Machine>();
        let machine = owner.and_then(|owner| view.get::<Machine>(&owner.name));
        let cluster_name = (machine.as_deref().and_then(cluster_of_machine))
            .or_else(|| metal3_machine.label(label::CLUSTER_NAME))
            .map(str::to_owned);
        let cluster = cluster_name.as_deref().and_then(|name| view.get::<Cluster>(name));
        let metal3_cluster = match (&cluster, &cluster_name) {
            (Some(cluster), _) => (cluster.spec.infrastructure_ref.as_ref())
                .filter(|reference| reference.is::<Metal3Cluster>())
                .and_then(|reference| view.get(&reference.name)),
            // A Metal3Cluster may outlive its Cluster, and its deprovision limit still applies.
            (None, Some(name)) => view.find(index::CLUSTER, name).into_iter().next(),
            (None, None) => None,
        };
        Self { machine, cluster_name, cluster, metal3_cluster }
    }

    /// The API endpoint that the machine's data is rendered with.
    pub fn endpoint(&self) -> Option<&Endpoint> {
        let own =
            self.metal3_cluster.as_ref().and_then(|it| it.spec.control_plane_endpoint.as_ref());
        own.filter(|endpoint| endpoint.host.is_some())
            .or_else(|| self.cluster.as_ref()?.spec.control_plane_endpoint.as_ref())
    }

    pub fn is_paused(&self) -> bool {
        self.cluster.as_ref().is_some_and(|cluster| cluster.spec.paused)
    }
}

pub fn cluster_of_machine(machine: &Machine) -> Option<&str> {
    let name = machine.label(label::CLUSTER_NAME).unwrap_or(&machine.spec.cluster_name);
    Some(name).filter(|name| !name.is_empty())
}

/// The name of the Cluster that owns `object`, or else that it is labelled with.
pub fn cluster_of(object: &impl Meta) -> Option<&str> {
    object
        .owner::<Cluster>()
        .map(|owner| &*owner.name)
        .or_else(|| object.label(label::CLUSTER_NAME))
}

/// The machine's host, if each names the other.
pub fn paired_host(view: View<'_>, machine: &Metal3Machine) -> Option<Arc<BareMetalHost>> {
    binding(view, machine, None).paired().cloned()
}

pub fn binding(view: View<'_>, machine: &Metal3Machine, cluster: Option<&str>) -> Binding {
    let tenancy = machine.shared_namespace().map(|owner| Tenancy::new(view.cache, machine, owner));
    Binding::observe(view, Consumer { tenancy, ..Consumer::new(machine, cluster) })
}
