use std::collections::BTreeMap;

use super::{Deprecated, GROUP, Initialization, VERSION, shared::pool_defaults};
use crate::{
    Condition, Endpoint, Time,
    macros::{kind, objects},
    schema,
};

kind! {
    /// The bare-metal side of a Cluster: its API endpoint and failure domains.
    Metal3Cluster(GROUP, VERSION, "metal3clusters") {
        spec: Metal3ClusterSpec,
        status: Metal3ClusterStatus,
    }
}

objects! {
    /// The desired state of a Metal3Cluster.
    pub struct Metal3ClusterSpec {
        /// Where the cluster's API server is reached. It may be set later, or come from a pool.
        nonempty control_plane_endpoint: Option<Endpoint>,
        /// A pool that supplies the endpoint's address. The cluster holds it until it is deleted.
        nonempty control_plane_endpoint_from_pool: Option<EndpointPoolRef>,
        /// Whether a cloud provider sets the providerID of Nodes. If not, Ferrule does.
        optional cloud_provider_enabled: Option<bool>,
        /// The failure domains that machines can be spread over.
        #[schemars(length(max = 100), transform = schema::keyed("name"))]
        optional failure_domains: Vec<FailureDomain>,
        /// How many of the cluster's hosts may be deprovisioning at a time. Unset means no limit,
        /// and 0 holds every deletion.
        #[schemars(range(min = 0))]
        optional max_concurrent_deprovisions: Option<i32>,
    }

    /// Names the pool that a control-plane endpoint's address comes from.
    pub struct EndpointPoolRef {
        /// The pool's name, in the cluster's namespace.
        #[schemars(length(max = 253), pattern(schema::DNS_SUBDOMAIN))]
        required name: String,
        /// The pool's API group.
        #[schemars(pattern(schema::DNS_SUBDOMAIN), extend("default" = "ipam.metal3.io"))]
        nonempty api_group: Option<String>,
        /// The pool's kind.
        #[schemars(pattern(schema::KIND), extend("default" = "IPPool"))]
        nonempty kind: Option<String>,
    }

    /// A group of hosts that can fail together, such as a rack.
    pub struct FailureDomain {
        /// The value of the hosts' `infrastructure.cluster.x-k8s.io/failure-domain` label.
        #[schemars(length(min = 1, max = 256))]
        required name: String,
        /// Whether control-plane machines may be placed here.
        optional control_plane: Option<bool>,
        /// Free-form facts about the domain.
        optional attributes: BTreeMap<String, String>,
    }

    /// The observed state of a Metal3Cluster.
    pub struct Metal3ClusterStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// What Cluster API waits for before it creates machines.
        nonempty initialization: Option<Initialization>,
        /// The failure domains offered to Cluster API.
        #[schemars(length(max = 100), transform = schema::keyed("name"))]
        optional failure_domains: Vec<FailureDomain>,
        /// When the status last changed.
        optional last_updated: Option<Time>,
        /// Status that is kept for older clients.
        nonempty deprecated: Option<Deprecated>,
    }
}

pool_defaults!(EndpointPoolRef);

impl Metal3Cluster {
    /// Whether `status.initialization.provisioned` is true.
    pub fn is_provisioned(&self) -> bool {
        self.status.as_ref().and_then(|status| status.initialization.as_ref()?.provisioned)
            == Some(true)
    }
}
