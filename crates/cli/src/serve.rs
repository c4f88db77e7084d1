//! The four servers as subcommands, so that the sandbox needs no program but this one.

use std::process::ExitCode;

use ferrule_service::main;

#[derive(clap::Subcommand)]
pub enum Server {
    HostSelector(ferrule_host_selector::Args),
    Ipam(ferrule_ipam::Args),
}

impl Server {
    pub fn run(self) -> ExitCode {
        match self {
            Self::HostSelector(args) => main(args.log, ferrule_host_selector::run(args)),
            Self::Ipam(args) => main(args.log, ferrule_ipam::run(args)),
        }
    }
}
