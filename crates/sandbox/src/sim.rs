//! Simulated neighbours: the baremetal operator, Cluster API and the kubelets.
//!
//! Each is a client and a user of its own, reads objects as JSON, and shares nothing with the reconciler.
//! Each is a set of pure functions from an object and a [`world::View`] to the next write, if any;
//! [`engine`] watches, calls them and writes.

mod bmo;
mod capi;
mod elsewhere;
mod engine;
mod kubelet;
mod labels;
mod node_proxy;
mod object;
mod openshift;
mod world;

use tokio::task::JoinSet;

use crate::control_plane::ControlPlane;
use crate::kind::Kind;
use crate::{Error, Options};
pub use elsewhere::simulate;
use engine::Speed;
use object::Write;
use world::View;

/// Keeps a host in the states that it lists, or withholds a Cluster's `kubeconfig` or a Machine's `bootstrap`.
const HOLD: &str = "ferrule.io/sim-hold";

trait Simulator: Send + 'static {
    /// Its user name in the audit log.
    const USER: &'static str;
    /// The kinds that it takes decisions about.
    const SUBJECTS: &'static [Kind];
    /// The other kinds that it reads.
    const READS: &'static [Kind];

    /// The next write for `subject`, or none if it is settled. It is asked again when anything that it read changes.
    fn decide(&self, subject: &serde_json::Value, view: &View) -> Option<Write>;
}

/// Starts the neighbours that `options` ask for. `workload_kubeconfig` leads to the API server itself.
pub async fn start(
    tasks: &mut JoinSet<()>,
    plane: &ControlPlane,
    mut workload_kubeconfig: String,
    options: &Options,
) -> Result<(), Error> {
    let speed = if options.fleet { Speed::INSTANT } else { Speed::USUAL };
    tasks.spawn(engine::run(bmo::Bmo, plane.client(bmo::Bmo::USER).await?, speed));
    let kubelets = plane.client(kubelet::USER).await?;
    if options.openshift {
        tasks.spawn(engine::run(kubelet::Kubelets::<true>, kubelets, speed));
        if !options.without_machine_api {
            let client = plane.client(openshift::MachineApi::USER).await?;
            tasks.spawn(engine::run(openshift::MachineApi, client, speed));
        }
        return Ok(());
    }
    tasks.spawn(engine::run(kubelet::Kubelets::<false>, kubelets, speed));
    if options.without_cluster_api {
        return Ok(());
    }
    if options.fleet {
        workload_kubeconfig =
            node_proxy::start(tasks, plane.client("workload-admin").await?).await?;
    }
    let client = plane.client(capi::Capi::USER).await?;
    tasks.spawn(engine::run(capi::Capi { workload_kubeconfig }, client, speed));
    Ok(())
}
