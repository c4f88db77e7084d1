//! Parts that several Metal3 kinds have in common.

use std::collections::BTreeMap;

use crate::{DeprecatedCondition, macros::objects};

objects! {
    /// What Cluster API waits for before it goes on.
    pub struct Initialization {
        /// True once the infrastructure is ready for use. It never turns false again.
        optional provisioned: Option<bool>,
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
        /// The cause of a failure, as one word.
        nonempty failure_reason: Option<String>,
        /// The cause of a failure, for people.
        nonempty failure_message: Option<String>,
    }

    /// Metadata for the objects that are made from a template.
    pub struct TemplateMetadata {
        /// Labels to set.
        optional labels: BTreeMap<String, String>,
        /// Annotations to set.
        optional annotations: BTreeMap<String, String>,
    }
}

/// Gives a reference with optional `api_group` and `kind` fields their defaults.
macro_rules! pool_defaults {
    ($($name:ident),*) => {$(
        impl $name {
            /// The pool's API group, `ipam.metal3.io` unless set.
            pub fn api_group(&self) -> &str {
                self.api_group.as_deref().unwrap_or(crate::ipam::GROUP)
            }

            /// The pool's kind, `IPPool` unless set.
            pub fn kind(&self) -> &str {
                self.kind.as_deref().unwrap_or("IPPool")
            }

            /// Whether the pool is a Metal3 IPPool rather than another provider's.
            pub fn is_ip_pool(&self) -> bool {
                self.api_group() == crate::ipam::GROUP && self.kind() == "IPPool"
            }
        }
    )*};
}
pub(super) use pool_defaults;
