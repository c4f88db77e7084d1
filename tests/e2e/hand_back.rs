//! Going back to CAPM3.

use crate::harness::*;

pub fn tests() -> Vec<Test> {
    Vec::new()
}
