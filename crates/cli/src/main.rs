//! The ferrule command.

mod check;
mod cluster;
mod completions;
mod demo;
mod explain;
mod front_end;
mod hosts;
mod ipam;
mod namespace;
mod plan;
mod render;
mod report;
mod sandbox;
mod serve;
mod simulate;
mod status;
mod unseen;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use ferrule_service::LogArgs;

/// Why a subcommand failed, on its way to standard error.
type Failure = Box<dyn std::error::Error>;

/// Ferrule, a Cluster API provider for bare metal
#[derive(Parser)]
#[command(name = "ferrule", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Provision a small cluster on simulated hardware, show it, and delete it
    Demo(demo::Args),
    /// Run Ferrule on a local Kubernetes API server, with simulated hardware
    Sandbox(sandbox::Args),
    /// Show clusters, machines by stage, free hosts and pool usage
    Status(status::Args),
    /// Show where a machine, a host or an address stands, what holds it up, and what to do
    Explain(explain::Args),
    /// List hosts, import new ones, and take one out of service
    Hosts(Box<hosts::Args>),
    /// Preview each machine's metaData and networkData from manifests, without a cluster
    Render(render::Args),
    /// Show how many further machines of a template would come up, or which hosts a rollout would wipe
    Plan(plan::Args),
    /// Test a cluster's objects against Ferrule's invariants, without writing
    Check(check::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Play the sandbox's simulated neighbours in a throw-away cluster, as tests/pods does
    #[command(hide = true)]
    Simulate(simulate::Args),
    /// Work with IPAM servers
    #[command(subcommand)]
    Ipam(ipam::Command),
    /// Run one of the servers, as the sandbox does
    #[command(hide = true, subcommand)]
    Serve(Box<serve::Server>),
    /// Become a program that dies with its parent, as the sandbox's processes do
    #[command(hide = true)]
    Tether { parent: i32, program: OsString, args: Vec<OsString> },
}

fn main() -> ExitCode {
    let log = LogArgs::default();
    match Cli::parse().command {
        Command::Demo(args) => ferrule_service::main(log, demo::run(args)),
        Command::Sandbox(args) => ferrule_service::main(log, sandbox::run(args)),
        Command::Status(args) => ferrule_service::main(log, status::run(args)),
        Command::Explain(args) => ferrule_service::main(log, explain::run(args)),
        Command::Hosts(args) => ferrule_service::main(log, hosts::run(*args)),
        Command::Render(args) => render::run(args),
        Command::Plan(args) => ferrule_service::main(log, plan::run(args)),
        Command::Check(args) => ferrule_service::main(log, check::run(args)),
        Command::Completions(args) => completions::run(&args, &Cli::command()),
        Command::Simulate(args) => ferrule_service::main(log, simulate::run(args)),
        Command::Ipam(command) => ferrule_service::main(log, ipam::run(command)),
        Command::Serve(server) => server.run(),
        Command::Tether { parent, program, args } => {
            let error = ferrule_sandbox::tether(parent, &program, &args);
            eprintln!("error: cannot run {}: {error}", program.display());
            ExitCode::FAILURE
        }
    }
}
