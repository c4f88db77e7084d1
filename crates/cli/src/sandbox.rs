//! `ferrule sandbox`.

use std::ffi::OsString;
use std::path::PathBuf;

use ferrule_sandbox::{Options, SHARED_HOSTS, Sandbox};

use crate::{Failure, front_end::FrontEnd};

#[derive(clap::Args)]
pub struct Args {
    /// Where the kubeconfig, logs and pid files go
    #[arg(long)]
    dir: PathBuf,
    /// Which machines to serve
    #[arg(long, value_name = "NAME", default_value = "cluster-api")]
    front_end: FrontEnd,
    /// Install the CRDs of Cluster API or OpenShift, and of BMO, from this folder, in place of the built-in minimal ones
    #[arg(long, value_name = "DIR")]
    crds: Option<PathBuf>,
    /// Simulate nothing: you play BMO, Cluster API and the kubelets
    #[arg(long)]
    bare: bool,
    /// Leave out a simulated neighbour, to run the real one, or Ferrule, to run another provider
    #[arg(long, value_name = "NEIGHBOUR")]
    without: Option<Neighbour>,
    /// For large fleets: simulated steps take no time, and each workload cluster has only its own Nodes
    #[arg(long, conflicts_with = "bare")]
    fleet: bool,
    /// Let namespaces share hosts and pools
    #[arg(long)]
    shared_hosts: bool,
    /// Pass an argument on to the reconciler; may be repeated
    #[arg(long = "reconciler-arg", value_name = "ARG", allow_hyphen_values = true)]
    reconciler: Vec<OsString>,
}

#[derive(Clone, PartialEq, clap::ValueEnum)]
enum Neighbour {
    ClusterApi,
    MachineApi,
    Ferrule,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let signal = ferrule_service::shutdown_signal()?;
    let options = Options {
        openshift: args.front_end == FrontEnd::Openshift,
        without_machine_api: args.without == Some(Neighbour::MachineApi),
        crds: args.crds,
        bare: args.bare,
        without_cluster_api: args.without == Some(Neighbour::ClusterApi),
        without_ferrule: args.without == Some(Neighbour::Ferrule),
        fleet: args.fleet,
        hetzner_flags: None,
        reconciler_args: args
            .reconciler
            .into_iter()
            .chain(args.shared_hosts.then(|| SHARED_HOSTS.into()))
            .collect(),
    };
    let mut sandbox = Sandbox::new(&args.dir)?;
    let started = signal.run_until_cancelled(sandbox.start(&options)).await.transpose();
    if let Ok(Some(_)) = started {
        println!("ready: export KUBECONFIG={}", sandbox.kubeconfig().display());
        signal.cancelled().await;
    }
    sandbox.stop().await;
    Ok(started.map(drop)?)
}
