//! What admission keeps a routine command from doing to a machine that runs.

mod addresses;
mod connections;
mod deletions;

use ferrule_harness::*;

pub fn tests() -> Vec<Test> {
    [addresses::tests(), connections::tests(), deletions::tests()].into_iter().flatten().collect()
}
