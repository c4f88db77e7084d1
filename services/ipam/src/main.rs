//! The `ferrule-ipam` server.

use std::process::ExitCode;

use clap::Parser;
use ferrule_ipam::{Args, run};

fn main() -> ExitCode {
    let args = Args::parse();
    ferrule_service::server_main("ferrule-ipam", args.log, run(args))
}
