//! Reads Secrets and ConfigMaps. None is cached or watched, and none outside the host's namespace.

use ferrule_api::{ObjectRef, names::annotation};
use ferrule_controller::{Kind, Meta};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::Resource;
use serde::de::DeserializeOwned;

use super::context::{Stop, Work};
use crate::{robot::Login, seed::Seed, ssh::Identity};

/// What the host's Secret has.
pub struct Access {
    pub login: Login,
    pub identity: Identity,
    /// Changes with the Secret.
    pub version: String,
}

async fn read<K: Resource<DynamicType = ()> + DeserializeOwned>(
    work: &Work<'_>,
    name: &str,
) -> Result<K, Stop> {
    let (kind, key) = (Kind::of::<K>(), work.view.key(name));
    let found = work.executor.management.fetch(&kind, &key).await;
    let found =
        found.map_err(|error| Stop::fault(format!("cannot read {kind} {name}: {error}")))?;
    found
        .and_then(|it| K::deserialize(it).ok())
        .ok_or_else(|| Stop::fault(format!("{kind} {name} does not exist")))
}

pub async fn access(work: &Work<'_>) -> Result<Access, Stop> {
    let key = annotation::HETZNER_SECRET;
    let name = work
        .host
        .annotation(key)
        .ok_or_else(|| Stop::fault(format!("the annotation {key} must name a Secret")))?;
    let secret: Secret = read(work, name).await?;
    let text = |key: &str| {
        let bytes = secret.data.as_ref().and_then(|it| it.get(key));
        // A file's last line break is no part of a password.
        let text = bytes
            .and_then(|it| str::from_utf8(&it.0).ok())
            .map(|it| it.trim_end_matches(['\r', '\n']));
        text.filter(|it| !it.is_empty())
            .ok_or_else(|| Stop::fault(format!("Secret {name} lacks the key {key}")))
    };
    let login = Login { username: text("username")?.into(), password: text("password")?.into() };
    let identity = Identity::parse(text("ssh-privatekey")?).ok_or_else(|| {
        Stop::fault(format!(
            "ssh-privatekey in Secret {name} must be an Ed25519 private key without a passphrase"
        ))
    })?;
    let version = format!(
        "{}/{}",
        secret.uid(),
        secret.metadata.resource_version.as_deref().unwrap_or_default()
    );
    Ok(Access { login, identity, version })
}

pub async fn seed(work: &Work<'_>) -> Result<Seed, Stop> {
    let spec = &work.host.spec;
    let user = document(work, "userData", spec.user_data.as_ref()).await?;
    let meta = document(work, "metaData", spec.meta_data.as_ref()).await?;
    let network = document(work, "networkData", spec.network_data.as_ref()).await?;
    Seed::new(&work.host, [user, meta, network]).map_err(Stop::provisioning)
}

async fn document(
    work: &Work<'_>,
    field: &str,
    reference: Option<&ObjectRef>,
) -> Result<Option<Vec<u8>>, Stop> {
    let Some(ObjectRef { name, namespace, .. }) = reference else { return Ok(None) };
    if namespace.as_deref().is_some_and(|it| it != work.host.namespace()) {
        return Err(Stop::fault(format!("spec.{field} must be in the host's namespace")));
    }
    let mut data = read::<Secret>(work, name).await?.data.unwrap_or_default();
    let found = data.remove(field).or_else(|| data.remove("value"));
    Ok(Some(
        found
            .ok_or_else(|| {
                Stop::fault(format!("Secret {name} has neither the key {field} nor value"))
            })?
            .0,
    ))
}

/// The name of the host's layout, and its text.
pub async fn layout(work: &Work<'_>) -> Result<Option<(String, String)>, Stop> {
    let Some(name) = work.host.annotation(annotation::HETZNER_LAYOUT) else { return Ok(None) };
    let text = read::<ConfigMap>(work, name).await?.data.and_then(|mut it| it.remove("layout"));
    Ok(Some((
        name.into(),
        text.ok_or_else(|| Stop::fault(format!("ConfigMap {name} lacks the key layout")))?,
    )))
}
