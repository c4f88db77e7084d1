//! The benchmark: the real servers and API server, with instant simulated neighbours.
//!
//! `tests/bench/run` measures the table in `docs/reference/limits.md`. Under `cargo test` the runs are
//! small, and nothing is timed.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]
#![allow(clippy::wildcard_imports, reason = "the harness is a prelude")]
#![allow(clippy::cast_precision_loss, reason = "no count comes near 2^52")]

mod audit;
mod floor;
mod rig;
mod site;
mod table;
mod usage;

mod claims;
mod clusters;
mod fleet;
mod openshift;
mod reactions;

use std::process::ExitCode;
use std::time::Duration;

use ferrule_harness::RUNTIME;
use libtest_mimic::{Arguments, Trial};
use table::Table;

/// How large the runs are.
#[derive(Clone, Copy)]
struct Size {
    machines: usize,
    clusters: usize,
    claims: usize,
    /// How often each reaction is timed.
    samples: usize,
    /// How long settled clusters are watched.
    idle: Duration,
}

const FULL: Size = Size {
    machines: 1000,
    clusters: 1000,
    claims: 50_000,
    samples: 15,
    // Long enough for every cluster's watch to be renewed.
    idle: Duration::from_mins(5),
};
const SMALL: Size =
    Size { machines: 40, clusters: 5, claims: 100, samples: 0, idle: Duration::from_secs(3) };

const RUNS: [&str; 5] = ["fleet", "large", "clusters", "claims", "openshift"];

fn main() -> ExitCode {
    if std::env::args().any(|arg| arg == "--bench") { measure() } else { test() }
}

fn measure() -> ExitCode {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if let Some(unknown) = chosen.iter().find(|arg| !RUNS.contains(&arg.as_str())) {
        eprintln!("error: {unknown:?} is not one of {}", RUNS.join(", "));
        return ExitCode::FAILURE;
    }
    let wants = |run: &str| chosen.is_empty() || chosen.iter().any(|it| it == run);
    let mut table = Table::judging_all();
    RUNTIME.block_on(async {
        // The large run is judged by this one's time.
        if wants("fleet") || wants("large") {
            let time = fleet::run(FULL, &mut table).await;
            if wants("large") {
                fleet::run_large(FULL, time, &mut table).await;
            }
        }
        if wants("clusters") {
            clusters::run(FULL, &mut table).await;
        }
        if wants("claims") {
            claims::run(FULL, &mut table).await;
        }
        if wants("openshift") {
            openshift::run(FULL, &mut table).await;
        }
    });
    println!("{table}");
    if table.has_missed() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn test() -> ExitCode {
    fn trial(name: &str, run: impl AsyncFnOnce(&mut Table) + Send + 'static) -> Trial {
        Trial::test(name, || {
            let mut table = Table::judging_counts();
            RUNTIME.block_on(run(&mut table));
            if table.has_missed() { Err(table.into()) } else { Ok(()) }
        })
    }
    let trials = vec![
        trial("a_fleet_keeps_to_its_writes", async |table| fleet::run_counts(SMALL, table).await),
        trial("an_openshift_fleet_keeps_to_its_writes", async |table| {
            openshift::run(SMALL, table).await
        }),
        // These two mostly wait, and their counts do not depend on time.
        trial("clusters_settle_and_claims_are_served", async |table| {
            let mut other = Table::judging_counts();
            tokio::join!(clusters::run(SMALL, table), claims::run(SMALL, &mut other));
            assert!(!other.has_missed(), "{other}");
        }),
    ];
    // One at a time: a machine that is kept waiting says so, which is a write.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit_code()
}
