use super::{ContractRef, GROUP, VERSION};
use crate::{
    Endpoint,
    macros::{kind, objects},
};

kind! {
    /// A workload cluster.
    Cluster(GROUP, VERSION, "clusters") { spec: ClusterSpec, status: ClusterStatus }
}

objects! {
    /// The desired state of a Cluster.
    pub struct ClusterSpec {
        /// Whether controllers must leave the cluster's objects alone.
        optional paused: bool,
        /// Where the API server is reached.
        nonempty control_plane_endpoint: Option<Endpoint>,
        /// The infrastructure provider's cluster object.
        nonempty infrastructure_ref: Option<ContractRef>,
        /// The control-plane provider's object.
        nonempty control_plane_ref: Option<ContractRef>,
    }

    /// The observed state of a Cluster.
    pub struct ClusterStatus {
        /// The milestones that the cluster has passed.
        optional initialization: ClusterInitialization,
        /// What the control-plane provider reports.
        optional control_plane: ClusterControlPlane,
    }

    /// The state of a cluster's control plane.
    pub struct ClusterControlPlane {
        /// How many Machines it should have.
        optional desired_replicas: Option<i32>,
    }

    /// The milestones that a cluster has passed.
    pub struct ClusterInitialization {
        /// Whether the infrastructure provider has reported the cluster provisioned.
        optional infrastructure_provisioned: bool,
    }
}

impl Cluster {
    /// Whether `status.initialization.infrastructureProvisioned` is true.
    pub fn is_infrastructure_provisioned(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.initialization.infrastructure_provisioned)
    }
}
