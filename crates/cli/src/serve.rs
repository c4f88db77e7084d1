//! The servers as subcommands, so that the sandbox needs no program but this one.

use std::process::ExitCode;

use ferrule_service::server_main;

#[derive(clap::Subcommand)]
pub enum Server {
    Reconciler(Box<ferrule_reconciler::Args>),
    HostSelector(ferrule_host_selector::Args),
    Ipam(ferrule_ipam::Args),
    IpamNetbox(ferrule_ipam_netbox::Args),
    DataRenderer(ferrule_data_renderer::Args),
    HetznerDriver(ferrule_hetzner_driver::Args),
}

impl Server {
    pub fn run(self) -> ExitCode {
        match self {
            Self::Reconciler(args) => {
                server_main("ferrule-reconciler", args.log, ferrule_reconciler::run(*args))
            }
            Self::HostSelector(args) => {
                server_main("ferrule-host-selector", args.log, ferrule_host_selector::run(args))
            }
            Self::HetznerDriver(args) => {
                server_main("ferrule-hetzner-driver", args.log, ferrule_hetzner_driver::run(args))
            }
            Self::Ipam(args) => server_main("ferrule-ipam", args.log, ferrule_ipam::run(args)),
            Self::IpamNetbox(args) => {
                server_main("ferrule-ipam-netbox", args.log, ferrule_ipam_netbox::run(args))
            }
            Self::DataRenderer(args) => {
                server_main("ferrule-data-renderer", args.log, ferrule_data_renderer::run(args))
            }
        }
    }
}
