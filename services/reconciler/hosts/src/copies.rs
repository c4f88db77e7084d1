//! Copies of a tenant's Secrets beside its shared host, as the baremetal operator reads none from
//! another namespace.
//!
//! A copy's name stands for one tenant, machine and host, so no other machine can name or reach it.
//! It is stored before the image, follows its original until the host is provisioned, and goes once
//! the host is deprovisioned.

use std::sync::Arc;

use ferrule_api::{
    ObjectRef,
    bmo::BareMetalHost,
    names::{self, label},
};
use ferrule_common::{SecretMeta, is_sharing, secret};
use ferrule_controller::{ApiError, Edit, Key, Meta, View, Write, Writer, metadata};
use k8s_openapi::api::core::v1::Secret;

use crate::{boot::SecretRefs, index};

/// The host's fields. The operator reads the Secret's key of the same name, or else `value`.
const FIELDS: [&str; 3] = ["userData", "metaData", "networkData"];

/// How a machine's copies stand.
#[derive(Clone, Default)]
pub enum Copies {
    /// They have not been looked at.
    #[default]
    Unknown,
    /// Each is there, and current.
    Stored,
    /// Each of these originals is to replace the copy beside it, which may have yet to be created.
    Outdated(Vec<Outdated>),
    /// The original of this name does not exist.
    NoOriginal(String),
    /// This name is taken in the host's namespace, by a Secret that is no copy.
    NameTaken(String),
    /// The reconciler does not share hosts.
    Off,
}

/// A copy to be written. It has no `Debug`, because it holds a Secret's content.
#[derive(Clone)]
pub struct Outdated {
    stored: Option<Arc<Secret>>,
    wanted: Secret,
}

impl Copies {
    /// Compares the copies on `host` with the `originals`, which are in its tenant's namespace.
    /// Content is read only where the two differ.
    pub async fn read(
        view: View<'_>,
        writer: &Writer,
        host: &BareMetalHost,
        originals: SecretRefs,
    ) -> Result<Self, ApiError> {
        let (Some(tenant), true) = (host.tenant(), is_sharing(view.cache)) else {
            return Ok(Self::Off);
        };
        let mut outdated = Vec::new();
        let pairs = originals.into_array().into_iter().zip(in_use(host));
        for ((original, name), field) in pairs.zip(FIELDS) {
            let Some(ObjectRef { name: original, .. }) = original else { continue };
            let Some(seen) = secret::read(view.within(tenant), writer, &original).await? else {
                return Ok(Self::NoOriginal(original));
            };
            let cached = view.within(host.namespace()).get::<SecretMeta>(&name);
            if cached.is_some_and(|it| it.label(label::COPY_OF) == Some(&version(&*seen))) {
                continue;
            }
            let stored = writer.read::<Secret>(&host.key().sibling(&name)).await?;
            if stored.as_ref().is_some_and(|it| it.label(label::COPY_OF).is_none()) {
                return Ok(Self::NameTaken(name));
            }
            let Some(content) = writer.read::<Secret>(&Key::new(tenant, &original)).await? else {
                return Ok(Self::NoOriginal(original));
            };
            outdated.push(Outdated { stored, wanted: copy(&content, field, &name, host) });
        }
        Ok(if outdated.is_empty() { Self::Stored } else { Self::Outdated(outdated) })
    }

    /// The writes that bring the copies up to date.
    pub fn writes(&self) -> Vec<Write> {
        const PURPOSE: &str = "copy a Secret to the host's namespace";
        let Self::Outdated(all) = self else { return Vec::new() };
        let write = |Outdated { stored, wanted }: &Outdated| match stored {
            None => Some(Write::create(PURPOSE, wanted)),
            Some(stored) => Write::patch(PURPOSE, &**stored, |it| {
                it.data.clone_from(&wanted.data);
                wanted.labels().iter().for_each(|(key, value)| it.metadata.set_label(key, value));
            }),
        };
        all.iter().filter_map(write).collect()
    }
}

fn version(secret: &impl Meta) -> String {
    let revision = secret.object_meta().resource_version.as_deref().unwrap_or_default();
    names::digest(&[secret.uid(), revision])
}

fn copy(original: &Secret, field: &str, name: &str, host: &BareMetalHost) -> Secret {
    let mut metadata = metadata::child_of(host, name, [metadata::owned_by(host)], &[]);
    metadata.labels = None;
    // Only Secrets with this label are watched. It is empty, as the cluster is not in this namespace.
    metadata.set_label(label::CLUSTER_NAME, "");
    metadata.set_label(label::HOST, &names::label_value(host.name()));
    metadata.set_label(label::COPY_OF, &version(original));
    let mut data = original.data.clone().unwrap_or_default();
    data.retain(|key, _| key == field || key == "value");
    Secret { metadata, type_: Some(names::SECRET_TYPE.into()), data: Some(data), ..<_>::default() }
}

/// The copies that this machine would have on `host`, in the order of [`SecretRefs::into_array`].
pub(crate) fn names(tenant: &str, machine: &str, host: &BareMetalHost) -> [ObjectRef; 3] {
    FIELDS.map(|field| {
        ObjectRef::new(host.namespace(), &names::secret_copy(tenant, machine, host.name(), field))
    })
}

/// The names that the copies of the host's present tenant have.
pub(crate) fn in_use(host: &BareMetalHost) -> Vec<String> {
    let machine = host.tenant().zip(host.spec.consumer_ref.as_ref());
    let copies = machine.into_iter().flat_map(|(tenant, it)| names(tenant, &it.name, host));
    copies.map(|copy| copy.name).collect()
}

/// Every copy that was made for the host, for whichever machine.
pub fn stored(view: View<'_>, host: &BareMetalHost) -> Vec<Arc<SecretMeta>> {
    if !view.cache.has::<SecretMeta>() {
        return Vec::new();
    }
    view.within(host.namespace()).find(index::COPIES, &names::label_value(host.name()))
}

/// The write that deletes a copy.
pub fn delete(copy: &SecretMeta) -> Option<Write> {
    Write::delete("delete the copy of a Secret", copy)
}
