//! The `ferrule-hetzner-driver` program.

use std::process::ExitCode;

use clap::Parser;
use ferrule_hetzner_driver::{Args, run};

fn main() -> ExitCode {
    let args = Args::parse();
    ferrule_service::server_main("ferrule-hetzner-driver", args.log, run(args))
}
