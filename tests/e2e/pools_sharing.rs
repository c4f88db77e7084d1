//! Addresses that something else uses.

use crate::harness::*;

pub fn tests() -> Vec<Test> {
    Vec::new()
}
