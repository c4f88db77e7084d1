//! The index that every crate uses.

use ferrule_controller::Index;

/// Every object of the namespace, under the empty value.
pub const ALL: Index = Index("all");

/// The value of [`ALL`] for any object.
pub fn all<K>(_: &K) -> Option<&str> {
    Some("")
}
