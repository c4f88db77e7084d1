//! `ipam.metal3.io/v1alpha1`: pools, claims and addresses.

mod address;
mod claim;
mod pool;

pub use address::*;
pub use claim::*;
pub use pool::*;

/// The provider of a pool that names none.
pub const DEFAULT_PROVIDER: &str = "default";
/// The API group.
pub const GROUP: &str = "ipam.metal3.io";
/// The API version.
pub const VERSION: &str = "v1alpha1";
