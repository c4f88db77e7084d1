//! Tests a cluster's objects against Ferrule's invariants.
//!
//! [`Snapshot::read`] lists the objects, and [`check`] judges them without any I/O. Some rules hold
//! at every instant and others only once the controllers are idle: see [`Rule::holds`].
//!
//! The rules share no logic with the reconciler, so that a mistake there shows here.

pub mod capm3;
mod index;
mod installation;
mod leases;
mod metadata;
mod remedy;
mod rules;
mod snapshot;
mod violation;

pub use installation::Installation;
pub use leases::{Lease, PoolRecords, pool_records};
pub use snapshot::{ReadError, Snapshot, Unreadable};
pub use violation::{Holds, ObjectId, Rule, Severity, Violation};

/// Everything that is wrong in `snapshot`, in a stable order with the gravest rules first.
pub fn check(snapshot: &Snapshot) -> Vec<Violation> {
    let mut violations = rules::run(&index::Index::new(snapshot));
    violations.sort();
    violations.dedup();
    violations
}

/// The namespaces that `snapshot` shares hosts or pools with, and does not have. What links it to them
/// is not checked.
pub fn unread_namespaces(snapshot: &Snapshot) -> std::collections::BTreeSet<&str> {
    rules::unread_namespaces(snapshot)
}

/// What stands in the way of a takeover from CAPM3, or of a move.
pub fn check_installation(snapshot: &Snapshot, installation: &Installation) -> Vec<Violation> {
    let mut violations = rules::run_takeover(snapshot, installation);
    violations.sort();
    violations
}
