//! The `ferrule-reconciler` server.

use std::process::ExitCode;

use clap::Parser;
use ferrule_reconciler::{Args, run};

fn main() -> ExitCode {
    let args = Args::parse();
    ferrule_service::main(args.log, run(args))
}
