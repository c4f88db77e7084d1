//! Reads what a plan needs from a cluster.

use std::{path::PathBuf, time::Duration};

use ferrule_preview::plan::Site;
use kube::{
    Api, Client, Config, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::Failure;

/// The longest that the API server may stay silent. kube's own default is for ever.
const DEADLINE: Duration = Duration::from_secs(30);
const PAGE: u32 = 500;

pub async fn read(kubeconfig: Option<PathBuf>, namespace: Option<String>) -> Result<Site, Failure> {
    let mut config = match kubeconfig {
        Some(path) => {
            let options = KubeConfigOptions::default();
            Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
        }
        None => Config::infer().await?,
    };
    (config.connect_timeout, config.read_timeout) = (Some(DEADLINE), Some(DEADLINE));
    let namespace = namespace.unwrap_or_else(|| config.default_namespace.clone());
    let reader = Reader { client: Client::try_from(config)?, namespace: &namespace };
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
        let resource = ApiResource::erase::<K>(&());
        let api: Api<DynamicObject> =
            Api::namespaced_with(self.client.clone(), self.namespace, &resource);
        let (mut params, mut objects) = (ListParams::default().limit(PAGE), Vec::new());
        loop {
            let page = match api.list(&params).await {
                Err(kube::Error::Api(status)) if status.code == 404 => return Ok(None),
                page => page?,
            };
            for item in &page.items {
                match serde_json::from_value(json!(item)) {
                    Ok(object) => objects.push(object),
                    Err(error) => {
                        eprintln!(
                            "warning: skipping {} {}: {error}",
                            resource.kind,
                            item.name_any()
                        )
                    }
                }
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(Some(objects));
            }
        }
    }
}
