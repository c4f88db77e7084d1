//! Connects to a cluster, and lists its objects.

use std::{path::PathBuf, time::Duration};

use ferrule_api::kubeconfig;
use kube::{
    Client,
    api::{ListMeta, ListParams},
    core::Request,
};
use serde_json::Value;

use crate::Failure;

/// The longest that the API server may stay silent. kube's own default is for ever.
pub const DEADLINE: Duration = Duration::from_secs(30);
const PAGE: u32 = 500;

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

/// How much of each object to list.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Metadata,
}

/// Untyped, so that one object that does not parse cannot fail its whole page.
#[derive(serde::Deserialize)]
struct Page {
    metadata: ListMeta,
    items: Option<Vec<Value>>,
}

/// Gives `each` the objects under `path`, a page at a time. Returns the list's resourceVersion.
pub async fn list(
    client: &Client,
    path: &str,
    params: ListParams,
    part: Part,
    mut each: impl FnMut(Value),
) -> kube::Result<String> {
    let mut params = params.limit(PAGE);
    loop {
        let request = match part {
            Part::Whole => Request::new(path).list(&params),
            Part::Metadata => Request::new(path).list_metadata(&params),
        };
        let page: Page = client.request(request.map_err(kube::Error::BuildRequest)?).await?;
        page.items.into_iter().flatten().for_each(&mut each);
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(page.metadata.resource_version.unwrap_or_default());
        }
    }
}
