//! Partial views of Cluster API's kinds, in `v1beta2`.

mod cluster;
mod ipam;
mod machine;

pub use cluster::*;
pub use ipam::*;
use kube::Resource;
pub use machine::*;

use crate::{DeprecatedCondition, common::group_of, macros::objects};

/// The API group of clusters and machines.
pub const GROUP: &str = "cluster.x-k8s.io";
/// The API group of address claims and addresses.
pub const IPAM_GROUP: &str = "ipam.cluster.x-k8s.io";
/// The API group of control-plane providers.
pub const CONTROL_PLANE_GROUP: &str = "controlplane.cluster.x-k8s.io";
/// The API version.
pub const VERSION: &str = "v1beta2";

objects! {
    /// Names a provider's object in the referrer's namespace.
    pub struct ContractRef {
        /// The object's group.
        nonempty api_group: Option<String>,
        /// The object's group and version, which v1beta1 has in place of the group.
        nonempty api_version: Option<String>,
        /// The object's kind.
        optional kind: String,
        /// The object's name.
        optional name: String,
    }

    /// Names an object whose kind and namespace are implied.
    pub struct NameRef {
        /// The object's name.
        required name: String,
    }

    /// Status that is kept for older clients.
    pub struct Deprecated {
        /// The status fields of v1beta1.
        nonempty v1beta1: Option<DeprecatedStatus>,
    }

    /// The status fields of v1beta1.
    pub struct DeprecatedStatus {
        /// Conditions in their v1beta1 form.
        optional conditions: Vec<DeprecatedCondition>,
    }
}

impl ContractRef {
    /// The object's group, from whichever field has it.
    pub fn group(&self) -> &str {
        self.api_group.as_deref().unwrap_or_else(|| group_of(self.api_version.as_deref()))
    }

    /// Whether the group and kind are those of `K`.
    pub fn is<K: Resource<DynamicType = ()>>(&self) -> bool {
        self.kind == K::kind(&()) && self.group() == K::group(&())
    }
}
