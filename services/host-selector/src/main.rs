//! The `ferrule-host-selector` server.

use std::process::ExitCode;

use clap::Parser;
use ferrule_host_selector::{Args, run};

fn main() -> ExitCode {
    let args = Args::parse();
    ferrule_service::server_main("ferrule-host-selector", args.log, run(args))
}
