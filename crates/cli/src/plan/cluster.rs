//! Reads what a plan needs from a cluster.

use std::path::PathBuf;

use ferrule_preview::plan::Site;
use kube::{Client, Resource, api::ListParams};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Failure,
    cluster::{self, Part},
};

pub async fn read(kubeconfig: Option<PathBuf>, namespace: Option<String>) -> Result<Site, Failure> {
    let client = cluster::connect(kubeconfig).await?;
    let namespace = namespace.unwrap_or_else(|| client.default_namespace().to_owned());
    let reader = Reader { client, namespace: &namespace };
    Ok(Site {
        machine_templates: reader.required().await?,
        data_templates: reader.required().await?,
        clusters: reader.required().await?,
        deployments: reader.list().await?.unwrap_or_default(),
        machines: reader.required().await?,
        metal3_machines: reader.required().await?,
        // After the machines, so that one which is served meanwhile is not counted as waiting.
        hosts: reader.required().await?,
        hardware_data: reader.list().await?.unwrap_or_default(),
        namespace,
    })
}

struct Reader<'a> {
    client: Client,
    namespace: &'a str,
}

impl Reader<'_> {
    async fn required<K>(&self) -> Result<Vec<K>, Failure>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        let (kind, version) = (K::kind(&()), K::api_version(&()));
        Ok(self.list().await?.ok_or(format!("the cluster does not serve {kind} in {version}"))?)
    }

    /// Gives nothing if the kind is not served. Like the reconciler, it skips what it cannot parse.
    async fn list<K>(&self) -> Result<Option<Vec<K>>, Failure>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        let mut objects = Vec::new();
        let parse = |item: Value| match K::deserialize(&item) {
            Ok(object) => objects.push(object),
            Err(error) => {
                let name = item["metadata"]["name"].as_str().unwrap_or_default();
                eprintln!("warning: skipping {} {name}: {error}", K::kind(&()));
            }
        };
        let path = K::url_path(&(), Some(self.namespace));
        match cluster::list(&self.client, &path, ListParams::default(), Part::Whole, parse).await {
            Ok(_) => Ok(Some(objects)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}
