//! Objects and caches for table tests.

pub use ferrule_fixtures::*;
use serde_json::Value;

/// Caches that hold these objects.
pub fn world(objects: impl IntoIterator<Item = Value>) -> World {
    World::new(crate::register, objects)
}
