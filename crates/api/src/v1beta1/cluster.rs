use std::collections::BTreeMap;

use super::{
    GROUP, V1Beta2Status, VERSION,
    shared::{deprecated_up, initialization_up, save, take_saved, unless_empty},
};
use crate::{
    ConversionError, DeprecatedCondition, Endpoint, Time,
    macros::{kind, objects},
    schema, v1beta2,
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
        #[schemars(transform = schema::v1beta1, transform = schema::any_port)]
        nonempty control_plane_endpoint: Option<Endpoint>,
        /// A pool that supplies the endpoint's address. The cluster holds it until it is deleted.
        nonempty control_plane_endpoint_from_pool: Option<v1beta2::EndpointPoolRef>,
        /// Whether a cloud provider sets the providerID of Nodes. If not, Ferrule does.
        optional cloud_provider_enabled: Option<bool>,
        /// The opposite of `cloudProviderEnabled`, and read only when that is unset.
        optional no_cloud_provider: Option<bool>,
        /// The failure domains that machines can be spread over, by name.
        optional failure_domains: BTreeMap<String, FailureDomain>,
        /// How many of the cluster's hosts may be deprovisioning at a time. Unset means no limit,
        /// and 0 holds every deletion.
        #[schemars(range(min = 0))]
        optional max_concurrent_deprovisions: Option<i32>,
    }

    /// A group of hosts that can fail together, such as a rack.
    pub struct FailureDomain {
        /// Whether control-plane machines may be placed here.
        optional control_plane: bool,
        /// Free-form facts about the domain.
        optional attributes: BTreeMap<String, String>,
    }

    /// The observed state of a Metal3Cluster.
    pub struct Metal3ClusterStatus {
        /// True once the infrastructure is ready for use.
        always ready: bool,
        /// Conditions in their v1beta1 form.
        optional conditions: Vec<DeprecatedCondition>,
        /// The cause of a failure, as one word.
        nonempty failure_reason: Option<String>,
        /// The cause of a failure, for people.
        nonempty failure_message: Option<String>,
        /// The failure domains offered to Cluster API, by name.
        optional failure_domains: BTreeMap<String, FailureDomain>,
        /// When the status last changed.
        optional last_updated: Option<Time>,
        /// The status fields of v1beta2.
        nonempty v1beta2: Option<V1Beta2Status>,
    }
}

impl TryFrom<Metal3Cluster> for v1beta2::Metal3Cluster {
    type Error = ConversionError;

    fn try_from(cluster: Metal3Cluster) -> Result<Self, Self::Error> {
        let Metal3Cluster { mut metadata, spec, status } = cluster;
        let saved = take_saved::<Self>(&mut metadata)?;
        let saved = saved.and_then(|saved| saved.status?.initialization);
        let status = status.map(|status| v1beta2::Metal3ClusterStatus {
            conditions: status.v1beta2.unwrap_or_default().conditions,
            initialization: initialization_up(status.ready, saved),
            failure_domains: domains_up(status.failure_domains),
            last_updated: status.last_updated,
            deprecated: deprecated_up(v1beta2::DeprecatedStatus {
                conditions: status.conditions,
                failure_reason: status.failure_reason,
                failure_message: status.failure_message,
            }),
        });
        Ok(Self { metadata, spec: spec.into(), status })
    }
}

impl From<v1beta2::Metal3Cluster> for Metal3Cluster {
    fn from(mut cluster: v1beta2::Metal3Cluster) -> Self {
        let (metadata, ready) = (save(&mut cluster), cluster.is_provisioned());
        let status = cluster.status.map(|status| {
            let old = status.deprecated.and_then(|old| old.v1beta1).unwrap_or_default();
            Metal3ClusterStatus {
                ready,
                conditions: old.conditions,
                failure_reason: old.failure_reason,
                failure_message: old.failure_message,
                failure_domains: domains_down(status.failure_domains),
                last_updated: status.last_updated,
                v1beta2: unless_empty(V1Beta2Status { conditions: status.conditions }),
            }
        });
        Self { metadata, spec: cluster.spec.into(), status }
    }
}

impl From<Metal3ClusterSpec> for v1beta2::Metal3ClusterSpec {
    fn from(spec: Metal3ClusterSpec) -> Self {
        Self {
            control_plane_endpoint: spec.control_plane_endpoint,
            control_plane_endpoint_from_pool: spec.control_plane_endpoint_from_pool,
            cloud_provider_enabled: spec
                .cloud_provider_enabled
                .or(spec.no_cloud_provider.map(|disabled| !disabled)),
            failure_domains: domains_up(spec.failure_domains),
            max_concurrent_deprovisions: spec.max_concurrent_deprovisions,
        }
    }
}

impl From<v1beta2::Metal3ClusterSpec> for Metal3ClusterSpec {
    fn from(spec: v1beta2::Metal3ClusterSpec) -> Self {
        Self {
            control_plane_endpoint: spec.control_plane_endpoint,
            control_plane_endpoint_from_pool: spec.control_plane_endpoint_from_pool,
            cloud_provider_enabled: spec.cloud_provider_enabled,
            no_cloud_provider: spec.cloud_provider_enabled.map(|enabled| !enabled),
            failure_domains: domains_down(spec.failure_domains),
            max_concurrent_deprovisions: spec.max_concurrent_deprovisions,
        }
    }
}

fn domains_up(domains: BTreeMap<String, FailureDomain>) -> Vec<v1beta2::FailureDomain> {
    let up = |(name, FailureDomain { control_plane, attributes })| v1beta2::FailureDomain {
        name,
        control_plane: unless_empty(control_plane),
        attributes,
    };
    domains.into_iter().map(up).collect()
}

fn domains_down(domains: Vec<v1beta2::FailureDomain>) -> BTreeMap<String, FailureDomain> {
    let down = |v1beta2::FailureDomain { name, control_plane, attributes }| {
        (name, FailureDomain { control_plane: control_plane == Some(true), attributes })
    };
    domains.into_iter().map(down).collect()
}
