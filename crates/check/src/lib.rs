//! Tests a cluster's objects against Ferrule's invariants.
//!
//! [`Snapshot::read`] lists the objects, and [`check`] judges them without any I/O. Some rules hold
//! at every instant and others only once the controllers are idle: see [`Rule::holds`].
//!
//! The rules share no logic with the reconciler, so that a mistake there shows here.

mod index;
mod rules;
mod snapshot;
mod violation;

pub use snapshot::{ReadError, Snapshot, Unreadable};
pub use violation::{Holds, ObjectId, Rule, Violation};

/// Everything that is wrong in `snapshot`, in a stable order with the gravest rules first.
pub fn check(snapshot: &Snapshot) -> Vec<Violation> {
    let mut violations = rules::run(&index::Index::new(snapshot));
    violations.sort();
    violations.dedup();
    violations
}
