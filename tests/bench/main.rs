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
mod capm3;
mod chart;
mod floor;
mod kubelets;
mod rig;
mod site;
mod table;
mod usage;

mod bystanders;
mod claims;
mod clusters;
mod fleet;
mod openshift;
mod peers;
mod reactions;
mod shards;

use std::num::NonZeroU32;
use std::process::ExitCode;
use std::time::Duration;

use ferrule_harness::RUNTIME;
use libtest_mimic::{Arguments, Trial};
use table::Table;

/// How large the runs are.
#[derive(Clone, Copy)]
struct Size {
    machines: usize,
    /// How many machines Ferrule and CAPM3 are compared on.
    compared: usize,
    clusters: usize,
    claims: usize,
    /// How often each reaction is timed.
    samples: usize,
    /// How long settled clusters are watched.
    idle: Duration,
}

impl Size {
    /// For a quick trial.
    fn divided(self, by: u32) -> Self {
        let [machines, compared, clusters, claims] =
            [self.machines, self.compared, self.clusters, self.claims]
                .map(|it| it.div_ceil(by as usize));
        Self { machines, compared, clusters, claims, idle: self.idle / by, ..self }
    }
}

const FULL: Size = Size {
    machines: 1000,
    compared: 300,
    clusters: 1000,
    claims: 50_000,
    samples: 15,
    // Long enough for every cluster's watch to be renewed, and for each kubelet to report once.
    idle: Duration::from_mins(5),
};
const SMALL: Size = Size {
    machines: 40,
    compared: 0,
    clusters: 5,
    claims: 100,
    samples: 0,
    idle: Duration::from_secs(3),
};

const RUNS: [&str; 8] =
    ["peers", "fleet", "large", "bystanders", "shards", "clusters", "claims", "openshift"];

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
    let divisor =
        std::env::var("FERRULE_BENCH_DIVISOR").map_or(Ok(NonZeroU32::MIN), |it| it.parse());
    let Ok(size) = divisor.map(|by| FULL.divided(by.get())) else {
        eprintln!("error: FERRULE_BENCH_DIVISOR must be a whole number above 0");
        return ExitCode::FAILURE;
    };
    let mut table = Table::judging_all();
    RUNTIME.block_on(async {
        if wants("peers") {
            peers::run(size, &mut table).await;
        }
        // The large run is judged by this one's time.
        if wants("fleet") || wants("large") {
            let time = fleet::run(size, &mut table).await;
            if wants("large") {
                fleet::run_large(size, time, &mut table).await;
            }
        }
        if wants("bystanders") {
            bystanders::run(size, &mut table).await;
        }
        if wants("shards") {
            shards::run(size, &mut table).await;
        }
        if wants("clusters") {
            clusters::run(size, &mut table).await;
        }
        if wants("claims") {
            claims::run(size, &mut table).await;
        }
        if wants("openshift") {
            openshift::run(size, &mut table).await;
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
        trial("two_shards_double_no_host_and_no_address", async |table| {
            shards::run(SMALL, table).await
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
