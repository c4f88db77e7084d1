//! The dashboards and alerts, against the Prometheus in the folder that `FERRULE_PROMETHEUS` names.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]
#![allow(clippy::wildcard_imports, reason = "the harness is a prelude")]

mod prometheus;
mod queries;

fn main() -> std::process::ExitCode {
    ferrule_harness::run([queries::tests()])
}
