//! The one paged reader behind every command that lists a cluster's objects.

use kube::{
    Client,
    api::{ListMeta, ListParams},
    core::Request,
};
use serde::{Deserialize, de::DeserializeOwned};

const PAGE: u32 = 500;

/// How much of each object to list.
#[derive(Clone, Copy)]
pub enum Part {
    /// All of it.
    Whole,
    /// Only its metadata.
    Metadata,
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: ListMeta,
    items: Option<Vec<T>>,
}

/// Gives `each` the objects under `path`, a page at a time. Returns the list's resourceVersion.
///
/// Choose an untyped `T`, so that one object that does not parse cannot fail its whole page.
pub async fn list<T: DeserializeOwned>(
    client: &Client,
    path: &str,
    params: ListParams,
    part: Part,
    mut each: impl FnMut(T),
) -> kube::Result<String> {
    let mut params = params.limit(PAGE);
    loop {
        let request = match part {
            Part::Whole => Request::new(path).list(&params),
            Part::Metadata => Request::new(path).list_metadata(&params),
        };
        let page: Page<T> = client.request(request.map_err(kube::Error::BuildRequest)?).await?;
        page.items.into_iter().flatten().for_each(&mut each);
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(page.metadata.resource_version.unwrap_or_default());
        }
    }
}
