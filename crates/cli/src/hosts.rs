//! `ferrule hosts`, and the commands below it.

mod import;
mod list;
mod maintenance;

use crate::Failure;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
#[group(skip)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: list::Args,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print BareMetalHosts and their Secrets, from a spreadsheet's CSV, NetBox's devices or Hetzner's servers
    Import(Box<import::Args>),
    /// Keep a host from being chosen, power-cycled or replaced. Its machine runs on
    Cordon(maintenance::Cordon),
    /// End a host's maintenance
    Uncordon(maintenance::Target),
    /// Cordon a host, and have Cluster API replace its machine on another
    Evacuate(maintenance::Evacuate),
}

pub async fn run(args: Args) -> Result<(), Failure> {
    match args.command {
        None => list::run(args.list).await,
        Some(Command::Import(args)) => import::run(*args).await,
        Some(Command::Cordon(args)) => maintenance::cordon(args).await,
        Some(Command::Uncordon(target)) => maintenance::uncordon(target).await,
        Some(Command::Evacuate(args)) => maintenance::evacuate(args).await,
    }
}
