//! `infrastructure.cluster.x-k8s.io/v1beta1`, the deprecated version of the nine Metal3 kinds.
//!
//! Parts whose shape did not change are those of [`v1beta2`](crate::v1beta2). Each kind converts
//! from its v1beta2 twin with `From`, and to it with `TryFrom`.

mod cluster;
mod cluster_template;
mod data;
mod data_claim;
mod data_template;
mod duration;
mod machine;
mod machine_template;
mod meta_data;
mod network_data;
mod remediation;
mod remediation_template;
mod shared;

pub use cluster::*;
pub use cluster_template::*;
pub use data::*;
pub use data_claim::*;
pub use data_template::*;
pub use machine::*;
pub use machine_template::*;
pub use meta_data::*;
pub use network_data::*;
pub use remediation::*;
pub use remediation_template::*;
pub use shared::*;

pub use crate::v1beta2::GROUP;

/// The API version.
pub const VERSION: &str = "v1beta1";
