//! Deletions that admission refuses.

use crate::harness::*;

pub fn tests() -> Vec<Test> {
    Vec::new()
}
