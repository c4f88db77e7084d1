//! `infrastructure.cluster.x-k8s.io/v1beta2`, the stored version of the nine Metal3 kinds.

mod cluster;
mod cluster_template;
mod data;
mod data_claim;
mod data_template;
mod disks;
mod machine;
mod machine_template;
mod meta_data;
mod network_data;
mod placement;
mod remediation;
mod remediation_template;
mod shared;

pub use cluster::*;
pub use cluster_template::*;
pub use data::*;
pub use data_claim::*;
pub use data_template::*;
pub use disks::*;
pub use machine::*;
pub use machine_template::*;
pub use meta_data::*;
pub use network_data::*;
pub use placement::*;
pub use remediation::*;
pub use remediation_template::*;
pub use shared::*;

/// The API group.
pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";
/// The API version.
pub const VERSION: &str = "v1beta2";
