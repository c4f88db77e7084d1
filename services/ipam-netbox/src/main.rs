//! The `ferrule-ipam-netbox` server.

use std::process::ExitCode;

use clap::Parser;
use ferrule_ipam_netbox::{Args, run};

fn main() -> ExitCode {
    let args = Args::parse();
    ferrule_service::server_main("ferrule-ipam-netbox", args.log, run(args))
}
