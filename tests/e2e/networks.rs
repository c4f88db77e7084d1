//! Templates whose network cannot work.

use crate::harness::*;

pub fn tests() -> Vec<Test> {
    Vec::new()
}
