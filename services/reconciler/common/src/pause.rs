//! Cluster API's two ways to pause: an annotation on one object, and `spec.paused` on its Cluster.

use ferrule_api::{capi::Cluster, names::annotation};
use ferrule_controller::{Meta, View};

/// An object that can be paused individually, by annotation.
pub trait Pause: Meta {
    /// Whether the object itself is annotated as paused, whatever its Cluster says.
    fn is_paused(&self) -> bool {
        self.has_annotation(annotation::PAUSED)
    }
}

impl<K: Meta> Pause for K {}

/// The state of the Cluster that an object names. A restore takes a Cluster from missing to paused,
/// so two separate checks could find it neither. Read this once instead.
#[derive(Clone, Copy, PartialEq)]
pub enum ClusterState {
    /// It does not exist.
    Missing,
    /// It has `spec.paused`.
    Paused,
    /// It exists and is not paused, or the object names none.
    NoObstacle,
}

/// Reads whether a Cluster is paused. The calling crate must register Cluster with the cache.
pub trait ClusterPause: Copy {
    /// The state of the Cluster of this name.
    fn cluster_state(self, name: Option<&str>) -> ClusterState;

    /// Whether there is a Cluster of this name, and it is paused.
    fn is_cluster_paused(self, name: Option<&str>) -> bool {
        self.cluster_state(name) == ClusterState::Paused
    }
}

impl ClusterPause for View<'_> {
    fn cluster_state(self, name: Option<&str>) -> ClusterState {
        match name.map(|name| self.get::<Cluster>(name)) {
            Some(None) => ClusterState::Missing,
            Some(Some(cluster)) if cluster.spec.paused => ClusterState::Paused,
            _ => ClusterState::NoObstacle,
        }
    }
}

/// Memoizes the last [`ClusterPause::cluster_state`], for a pass that asks about the same Cluster
/// thousands of times.
pub struct ClusterStates<'a> {
    view: View<'a>,
    last: (Option<String>, ClusterState),
}

impl<'a> ClusterStates<'a> {
    /// An empty memo for one pass.
    pub fn new(view: View<'a>) -> Self {
        Self { view, last: (None, ClusterState::NoObstacle) }
    }

    /// The state of the Cluster of this name.
    pub fn of(&mut self, name: Option<&str>) -> ClusterState {
        if self.last.0.as_deref() != name {
            self.last = (name.map(str::to_owned), self.view.cluster_state(name));
        }
        self.last.1
    }
}
