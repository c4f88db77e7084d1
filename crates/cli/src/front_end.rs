//! Finds out whose machines a cluster has.

use ferrule_api::{openshift, v1beta1, v1beta2};
use ferrule_explain::Unseen;
use kube::Client;

use crate::{Failure, report};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FrontEnd {
    ClusterApi,
    Openshift,
}

/// An OpenShift cluster can also be a management cluster. Its own Machines then count only in their
/// namespace. This asks discovery, which every user may read.
pub async fn detect(client: &Client, namespace: Option<&str>) -> Result<FrontEnd, Failure> {
    let theirs = openshift::names::NAMESPACE;
    // CAPM3 up to v1.12 serves only the older version.
    let has_metal3 =
        async |version| serves(client, v1beta2::GROUP, version, "metal3machines").await;
    if !serves(client, openshift::GROUP, openshift::VERSION, "machines").await? {
        Ok(FrontEnd::ClusterApi)
    } else if namespace == Some(theirs)
        || !(has_metal3(v1beta2::VERSION).await? || has_metal3(v1beta1::VERSION).await?)
    {
        Ok(FrontEnd::Openshift)
    } else {
        if namespace.is_none() {
            eprintln!("not read: OpenShift's own Machines; for those, add -n {theirs}");
        }
        Ok(FrontEnd::ClusterApi)
    }
}

async fn serves(
    client: &Client,
    group: &str,
    version: &str,
    plural: &str,
) -> Result<bool, Failure> {
    match client.list_api_group_resources(&format!("{group}/{version}")).await {
        Ok(list) => Ok(list.resources.iter().any(|it| it.name == plural)),
        Err(error) => match report::unseen(&error) {
            Unseen::NotServed | Unseen::Forbidden => Ok(false),
            Unseen::Failed(cause) => {
                Err(format!("cannot list the cluster's kinds: {cause}").into())
            }
        },
    }
}
