//! Addresses under restores and late writes.

use crate::harness::*;

pub fn tests() -> Vec<Test> {
    Vec::new()
}
