//! The data-renderer server.

use clap::Parser;
use ferrule_data_renderer::{Args, run};

fn main() -> std::process::ExitCode {
    let args = Args::parse();
    ferrule_service::server_main("ferrule-data-renderer", args.log, run(args))
}
