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

pub async fn connect(file: Option<PathBuf>) -> Result<Client, Failure> {
    let mut config = kubeconfig::find(file.as_deref()).await?;
    (config.connect_timeout, config.read_timeout) = (Some(DEADLINE), Some(DEADLINE));
    Ok(Client::try_from(config)?)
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
