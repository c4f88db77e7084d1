//! Tells a real deletion from one that must leave hosts and addresses alone.

use ferrule_api::names::annotation;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Resource;

use crate::{
    cache::View,
    engine::{ApiError, Key, Kind, Writer},
    meta::Meta,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Live,
    /// Someone wants the object, and what it holds, gone.
    Deleting,
    /// The object is moving to another cluster, or its CRD is being removed. Its finalizer is
    /// dropped and nothing else happens.
    Leaving,
}

impl Life {
    pub fn of(object: &impl Meta, uninstalling: bool) -> Self {
        if !object.is_deleting() {
            Self::Live
        } else if uninstalling || object.has_annotation(annotation::DELETE_FOR_MOVE) {
            Self::Leaving
        } else {
            Self::Deleting
        }
    }

    pub async fn read<K: Resource<DynamicType = ()>>(
        writer: &Writer,
        object: &K,
    ) -> Result<Self, ApiError> {
        Ok(Self::of(object, object.is_deleting() && is_uninstalling::<K>(writer).await?))
    }
}

/// Whether the CRD of `K` is being deleted, or is gone.
///
/// Ask after seeing the deletion. The answer is not cached: a watch could bring news of the CRD
/// later than news of its objects.
pub async fn is_uninstalling<K: Resource<DynamicType = ()>>(
    writer: &Writer,
) -> Result<bool, ApiError> {
    let key = Key::new("", &Kind::of::<K>().resource());
    let crd = writer.fetch_metadata(&Kind::of::<CustomResourceDefinition>(), &key).await?;
    Ok(crd.is_none_or(|crd| !crd["metadata"]["deletionTimestamp"].is_null()))
}

/// Wakes the pass when the object's CRD changes. Removing a CRD does not touch an object whose
/// deletion was already under way, which would go on holding it up.
pub fn wake_on_uninstall<K: Resource<DynamicType = ()>>(view: View<'_>, object: &K) {
    if object.is_deleting() {
        view.cache.crds.get(view.pass, &Key::new("", &Kind::of::<K>().resource()));
    }
}
