//! A local Kubernetes control plane with Ferrule's four servers and simulated neighbours.
//!
//! ```text
//! etcd <- kube-apiserver <-+- kube-controller-manager          real processes
//!                          +- ferrule-reconciler -> 3 services real processes, mutual TLS
//!                          +- BMO, Cluster API, kubelets       simulated, in this process
//! ```
//!
//! Everything listens on loopback, and every start is an empty cluster.
//! `docs/reference/sandbox.md` is the manual.

mod control_plane;
mod error;
mod folder;
pub mod hetzner;
mod install;
pub mod kind;
mod pki;
mod probe;
mod process;
mod programs;
mod servers;
mod sim;
mod tools;
mod webhooks;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tokio::task::JoinSet;

pub use error::Error;
pub use install::{
    HETZNER_RBAC, OPENSHIFT_NAMESPACE, apply, define, neighbour_crds, openshift_crds,
    parse_manifest,
};
pub use process::tether;
pub use sim::simulate;
pub use tools::kubectl;
pub use webhooks::SKIP_ADMISSION;

use control_plane::ControlPlane;
use folder::Folder;
use process::{Stop, Supervisor};
use tools::Tools;
use webhooks::Webhooks;

/// The reconciler's flag for sharing. Among [`Options::reconciler_args`], it also brings the rights for it,
/// and has ResourceQuotas enforced.
pub const SHARED_HOSTS: &str = "--shared-hosts";

/// What to start.
#[derive(Debug, Default)]
#[allow(clippy::struct_excessive_bools, reason = "each is a flag of the command")]
pub struct Options {
    /// Runs the OpenShift front end beside OpenShift's kinds, and nothing of Cluster API.
    pub openshift: bool,
    /// A folder of Cluster API's and BMO's CRDs, to install in place of the built-in minimal ones.
    pub crds: Option<PathBuf>,
    /// Leaves out the simulated neighbours.
    pub bare: bool,
    /// Leaves out the simulated Cluster API alone.
    pub without_cluster_api: bool,
    /// Leaves out OpenShift's simulated controllers alone.
    pub without_machine_api: bool,
    /// Leaves out Ferrule: its CRDs, rights, webhooks and servers.
    pub without_ferrule: bool,
    /// For large fleets: simulated steps take no time, and a workload cluster has only its own Nodes.
    pub fleet: bool,
    /// Also runs the Hetzner driver, against a [mock](hetzner::Mock) that has these flags.
    pub hetzner_flags: Option<Vec<String>>,
    /// Further arguments for the reconciler.
    pub reconciler_args: Vec<OsString>,
}

/// A sandbox and the processes that it has started so far.
///
/// It runs every process through the current executable, which must offer the subcommands
/// `tether PID -- COMMAND...` (see [`tether`]) and `serve SERVER ARGS...`.
pub struct Sandbox {
    folder: Folder,
    control_plane: Supervisor,
    servers: Supervisor,
    neighbours: JoinSet<()>,
}

impl Sandbox {
    /// Takes `dir` for this sandbox, creating it if need be. Starts nothing.
    pub fn new(dir: &Path) -> Result<Self, Error> {
        let program = std::env::current_exe().map_err(Error::OwnProgram)?;
        let folder = Folder::claim(dir)?;
        Ok(Self {
            // The API server would wait a minute for its watchers, to save state that is thrown away.
            control_plane: Supervisor::new(&program, folder.layout(), Stop::AtOnce),
            servers: Supervisor::new(&program, folder.layout(), Stop::Gracefully),
            neighbours: JoinSet::new(),
            folder,
        })
    }

    /// Starts everything, and returns an administrator's client once it all answers.
    ///
    /// May be cancelled at any point. Call [`Sandbox::stop`] however it ends.
    pub async fn start(&mut self, options: &Options) -> Result<kube::Client, Error> {
        let layout = self.folder.layout();
        let read = if options.openshift { openshift_crds } else { neighbour_crds };
        let foreign = read(options.crds.as_deref())?;
        let tools = Tools::find().await?;

        let plane = ControlPlane::start(&self.control_plane, layout, &tools).await?;
        let admin = plane.admin();
        let has_ferrule = !options.without_ferrule;
        if has_ferrule {
            webhooks::protect_hosts(&admin).await?;
        }
        let has_webhooks = has_ferrule && !options.openshift;
        let mut webhooks = has_webhooks.then(|| Webhooks::reserve(layout)).transpose()?;
        let own = webhooks.as_ref().map(Webhooks::crds).unwrap_or_default();
        install::crds(&admin, own, foreign).await?;
        let is_sharing = options.reconciler_args.iter().any(|it| it == SHARED_HOSTS);
        if options.openshift {
            install::openshift_rbac(&admin).await?;
        } else if has_ferrule {
            install::rbac(&admin, is_sharing).await?;
        }

        let workload = plane.kubeconfig("workload-admin", pki::ADMINS)?;
        layout.write_state("workload.kubeconfig", &workload)?;
        if !options.bare {
            sim::start(&mut self.neighbours, &plane, workload, options).await?;
        }
        let ferrule = async {
            if options.without_ferrule {
                return Ok(());
            }
            servers::start(&self.servers, layout, &plane, webhooks.as_mut(), options).await
        };
        tokio::try_join!(
            plane.start_collector(&self.control_plane, layout, &tools, is_sharing),
            ferrule,
        )?;
        if let Some(webhooks) = &webhooks {
            webhooks.enable(&admin).await?;
        }
        if let Some(flags) = &options.hetzner_flags {
            install::manifest(&admin, HETZNER_RBAC).await?;
            servers::start_hetzner_driver(&self.servers, layout, &plane, flags).await?;
        }
        folder::write_private(&layout.kubeconfig(), &plane.kubeconfig("admin", pki::ADMINS)?)?;
        Ok(admin)
    }

    /// The path of the administrator's kubeconfig, which exists while the sandbox is ready.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.layout().kubeconfig()
    }

    /// Ends every process, waits for them, and removes all of the sandbox's files but the logs.
    pub async fn stop(mut self) {
        self.neighbours.shutdown().await;
        self.servers.stop().await;
        self.control_plane.stop().await;
    }
}
