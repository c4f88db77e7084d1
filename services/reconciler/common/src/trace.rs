//! Puts a batched call in the trace of each machine that it serves.

use std::collections::HashSet;

use ferrule_controller::{Cache, Key};
use ferrule_service::trace::Parent;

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
