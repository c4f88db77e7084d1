//! Compiles the contracts.
fn main() {}
