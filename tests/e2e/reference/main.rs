//! End-to-end tests on the reference material in the folder that `FERRULE_REFERENCE_DIR` names.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]
#![allow(clippy::wildcard_imports, reason = "the harness is a prelude")]

use std::path::{Path, PathBuf};

mod field_cases;
mod render_cases;

fn main() -> std::process::ExitCode {
    ferrule_harness::run([
        field_cases::tests(),
        render_cases::tests(),
        // One line for each file.
    ])
}

/// A path in the reference folder, which counts from the workspace's root if it is relative.
fn reference_path(path: &str) -> PathBuf {
    let folder = std::env::var_os("FERRULE_REFERENCE_DIR").expect("set FERRULE_REFERENCE_DIR");
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder).join(path)
}
