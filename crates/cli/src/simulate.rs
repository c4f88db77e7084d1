//! `ferrule simulate`.

use std::path::PathBuf;

use crate::Failure;

#[derive(clap::Args)]
pub struct Args {
    /// An administrator's, with its certificates embedded. There is no default
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let signal = ferrule_service::shutdown_signal()?;
    let _neighbours = ferrule_sandbox::simulate(&args.kubeconfig).await?;
    println!("ready");
    signal.cancelled().await;
    Ok(())
}
