//! Connects to a cluster.

use std::{path::PathBuf, time::Duration};

use ferrule_api::kubeconfig;
use kube::Client;

use crate::{
    Failure,
    front_end::{self, FrontEnd},
};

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
    /// Whose machines to read [default: openshift if the cluster has no others]
    #[arg(long, value_enum, value_name = "NAME")]
    front_end: Option<FrontEnd>,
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

    /// Whether to read OpenShift's Machines, in place of Cluster API's.
    pub async fn is_openshift(
        &self,
        client: &Client,
        namespace: Option<&str>,
    ) -> Result<bool, Failure> {
        let chosen = match self.front_end {
            Some(given) => given,
            None => front_end::detect(client, namespace).await?,
        };
        Ok(chosen == FrontEnd::Openshift)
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
