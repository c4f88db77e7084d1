//! Machines' traces. Nothing is stored: a trace's ID is derived from a UID, and its times from the
//! objects.

mod open;

use std::collections::HashSet;

use ferrule_controller::{Cache, Key};
use ferrule_service::trace::Parent;

pub use self::open::{OpenTraces, Step, TraceRoot, Track};

/// Finds a machine's open trace. Only the machine's front end can, so it supplies this function.
pub type FindTrace = fn(&Cache, &Key) -> Option<Parent>;

/// The open traces of these machines, without duplicates. A name may have another namespace before it.
pub fn of_machines<'a>(
    cache: &Cache,
    find: FindTrace,
    namespace: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Vec<Parent> {
    let mut seen = HashSet::new();
    let names = names.into_iter().filter(|name| seen.insert(*name));
    names.filter_map(|name| find(cache, &Key::resolve(namespace, name))).collect()
}
