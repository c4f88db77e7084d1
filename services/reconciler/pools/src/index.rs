//! How claims and addresses are looked up.

use ferrule_controller::Index;

pub use ferrule_common::index::ALL;

/// IP claims and addresses by their IPPool.
pub const POOL: Index = Index("pool");
