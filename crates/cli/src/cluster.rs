//! Connects to a cluster.

use std::{path::PathBuf, time::Duration};

use ferrule_api::kubeconfig;
use kube::Client;

use crate::Failure;

/// The longest that the API server may stay silent. kube's own default is for ever.
pub const DEADLINE: Duration = Duration::from_secs(30);

/// Which cluster to read.
#[derive(clap::Args)]
#[group(id = "cluster", multiple = true)]
pub struct Args {
    /// The cluster to read [default: KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl Args {
    pub async fn connect(&self) -> Result<Client, Failure> {
        let file = self.kubeconfig.as_deref();
        let mut config = match &self.context {
            Some(context) => kubeconfig::find_context(file, context).await?,
            None => kubeconfig::find(file).await?,
        };
        (config.connect_timeout, config.read_timeout) = (Some(DEADLINE), Some(DEADLINE));
        Ok(Client::try_from(config)?)
    }

    /// The same flags, for kubectl.
    pub fn for_kubectl(&self) -> Vec<String> {
        let file = self.kubeconfig.as_ref().map(|it| it.to_string_lossy().into_owned());
        let flags = [("--kubeconfig", file), ("--context", self.context.clone())];
        flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.into(), value?]))
            .flatten()
            .collect()
    }
}
