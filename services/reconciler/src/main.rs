//! The `ferrule-reconciler` server.

use std::process::ExitCode;

use clap::Parser;
use ferrule_reconciler::{Args, run};

fn main() -> ExitCode {
    let args = Args::parse();
    ferrule_service::server_main("ferrule-reconciler", args.log, run(args))
}
