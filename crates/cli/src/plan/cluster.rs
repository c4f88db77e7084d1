//! Reads what a plan needs from a cluster.

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData, HostDeployPolicy},
    capi,
    ipam::{IPAddress, IPPool},
    openshift,
    pages::{self, Part},
};
use ferrule_preview::plan::Site;
use k8s_openapi::api::core::v1::Namespace;
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject, ListParams},
};

use crate::{Failure, namespace};

pub async fn read(
    client: &Client,
    name: Option<String>,
    is_openshift: bool,
) -> Result<Site, Failure> {
    let default =
        if is_openshift { openshift::names::NAMESPACE } else { client.default_namespace() };
    let name = name.unwrap_or_else(|| default.to_owned());
    let (mut site, mut is_empty) = (Site::new(&name), true);
    for (kind, is_required) in Site::kinds(is_openshift) {
        match add(client, &mut site, &kind).await {
            Err(kube::Error::Api(status)) if status.code == 404 && is_required => {
                let (kind, version) = (kind.kind, kind.api_version);
                return Err(format!("the cluster does not serve {kind} in {version}").into());
            }
            Err(kube::Error::Api(status)) if status.code == 404 => {}
            count => is_empty &= count? == 0,
        }
    }
    if is_empty {
        namespace::confirm(client, Some(&name)).await?;
    }
    Ok(site)
}

/// Reads the hosts of the namespace `owner` and the shared pools, and has the site use them. A pool that
/// may not be read counts as unchecked.
pub async fn share(client: &Client, site: &mut Site, owner: Option<&str>) -> Result<(), Failure> {
    let for_hosts = [kind::<BareMetalHost>(), kind::<HardwareData>(), kind::<HostDeployPolicy>()];
    let for_pools = [kind::<IPAddress>(), kind::<capi::IPAddress>(), kind::<IPPool>()];
    let mut others = site.pool_sources();
    others.extend(owner.map(str::to_owned).filter(|it| !others.contains(it)));
    for name in others {
        let mut other = Site::new(&namespace::parse(&name)?);
        for kind in for_hosts.iter().filter(|_| owner == Some(&name)) {
            if !is_permitted(add(client, &mut other, kind).await)? {
                return Err(format!(
                    "you may not list {} in namespace {name}, whose hosts these machines would get; its owner can run this plan",
                    kind.plural
                )
                .into());
            }
        }
        // The pools come last, so that none is there without its addresses.
        for kind in &for_pools {
            if !is_permitted(add(client, &mut other, kind).await)? {
                break;
            }
        }
        site.add_other(other);
    }
    if owner.is_some()
        && let Ok(own) = Api::<Namespace>::all(client.clone()).get_metadata(site.name()).await
    {
        site.set_labels(own.metadata.labels.unwrap_or_default());
    }
    site.share(owner);
    Ok(())
}

fn kind<K: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
}

/// A kind that is not served has no objects.
fn is_permitted(listed: kube::Result<usize>) -> kube::Result<bool> {
    match listed {
        Err(kube::Error::Api(status)) if matches!(status.code, 403 | 404) => Ok(status.code == 404),
        listed => listed.map(|_| true),
    }
}

/// Adds the objects of one kind, and counts them.
async fn add(client: &Client, site: &mut Site, kind: &ApiResource) -> kube::Result<usize> {
    let (path, mut count) = (DynamicObject::url_path(kind, Some(site.name())), 0);
    let add = |object| {
        count += 1;
        site.add(object);
    };
    pages::list(client, &path, ListParams::default(), Part::Whole, add).await?;
    Ok(count)
}
