//! Finds out whose machines a cluster has.

use ferrule_api::{openshift, v1beta1, v1beta2};
use ferrule_explain::Unseen;
use kube::{Api, Client, api::ListParams};

use crate::{Failure, unseen::unseen};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FrontEnd {
    ClusterApi,
    Openshift,
}

/// An OpenShift cluster can also be a management cluster. Its own Machines then count only in their
/// namespace, and only if that has no Metal3Machine. Every user may read discovery.
pub async fn detect(client: &Client, namespace: Option<&str>) -> Result<FrontEnd, Failure> {
    // CAPM3 up to v1.12 serves only the older version.
    let has_metal3 =
        async |version| serves(client, v1beta2::GROUP, version, "metal3machines").await;
    if !serves(client, openshift::GROUP, openshift::VERSION, "machines").await? {
        return Ok(FrontEnd::ClusterApi);
    }
    if !has_metal3(v1beta2::VERSION).await? && !has_metal3(v1beta1::VERSION).await? {
        return Ok(FrontEnd::Openshift);
    }
    let theirs = openshift::names::NAMESPACE;
    if namespace == Some(theirs) {
        let api = Api::<v1beta2::Metal3Machine>::namespaced(client.clone(), theirs);
        let found = api.list_metadata(&ListParams::default().limit(1)).await;
        if found.is_ok_and(|it| it.items.is_empty()) {
            return Ok(FrontEnd::Openshift);
        }
    }
    if namespace.is_none_or(|it| it == theirs) {
        eprintln!("not read: OpenShift's own Machines; for those, add --front-end openshift");
    }
    Ok(FrontEnd::ClusterApi)
}

async fn serves(
    client: &Client,
    group: &str,
    version: &str,
    plural: &str,
) -> Result<bool, Failure> {
    match client.list_api_group_resources(&format!("{group}/{version}")).await {
        Ok(list) => Ok(list.resources.iter().any(|it| it.name == plural)),
        Err(error) => match unseen(&error) {
            Unseen::NotServed | Unseen::Forbidden => Ok(false),
            Unseen::Failed(cause) => {
                Err(format!("cannot list the cluster's kinds: {cause}").into())
            }
        },
    }
}
