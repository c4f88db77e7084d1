//! The simulated neighbours in a cluster that no sandbox started.

use std::{fs, path::Path};

use kube::{Client, config::Kubeconfig};
use tokio::task::JoinSet;

use super::{
    bmo::Bmo,
    capi::Capi,
    engine::{self, Speed},
    kubelet::Kubelets,
};
use crate::{Error, install, kind, neighbour_crds};

/// Installs the neighbours' minimal CRDs, and plays the neighbours until the result is dropped.
///
/// `kubeconfig` must embed its certificates: it also becomes that of every workload cluster.
/// A cluster that already has one of those CRDs may have real servers, and is refused.
pub async fn simulate(kubeconfig: &Path) -> Result<JoinSet<()>, Error> {
    let text = fs::read_to_string(kubeconfig).map_err(Error::file("read", kubeconfig))?;
    let file = Kubeconfig::from_yaml(&text).map_err(Error::client)?;
    let config = ferrule_api::kubeconfig::load(file).await;
    let client = Client::try_from(config.map_err(Error::client)?).map_err(Error::client)?;

    let (crds, installed) = (neighbour_crds(None)?, kind::CRD.api(&client, ""));
    for name in crds.iter().filter_map(|crd| crd["metadata"]["name"].as_str()) {
        if installed.get_metadata_opt(name).await.map_err(Error::client)?.is_some() {
            return Err(Error::HasNeighbour(name.into()));
        }
    }
    install::crds(&client, Vec::new(), crds).await?;

    let mut tasks = JoinSet::new();
    tasks.spawn(engine::run(Bmo, client.clone(), Speed::USUAL));
    tasks.spawn(engine::run(Kubelets::<false>, client.clone(), Speed::USUAL));
    tasks.spawn(engine::run(Capi { workload_kubeconfig: text }, client, Speed::USUAL));
    Ok(tasks)
}
