//! Reads what a plan needs from a cluster.

use ferrule_api::pages::{self, Part};
use ferrule_preview::plan::Site;
use kube::{
    Client, Resource,
    api::{DynamicObject, ListParams},
};

use crate::{Failure, namespace};

pub async fn read(client: &Client, name: Option<String>) -> Result<Site, Failure> {
    let name = name.unwrap_or_else(|| client.default_namespace().to_owned());
    let (mut site, mut is_empty) = (Site::new(&name), true);
    for (kind, is_required) in Site::kinds() {
        let path = DynamicObject::url_path(&kind, Some(&name));
        let add = |object| {
            is_empty = false;
            site.add(object);
        };
        match pages::list(client, &path, ListParams::default(), Part::Whole, add).await {
            Err(kube::Error::Api(status)) if status.code == 404 && is_required => {
                let (kind, version) = (kind.kind, kind.api_version);
                return Err(format!("the cluster does not serve {kind} in {version}").into());
            }
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            listed => _ = listed?,
        }
    }
    if is_empty {
        namespace::confirm(client, Some(&name)).await?;
    }
    Ok(site)
}
