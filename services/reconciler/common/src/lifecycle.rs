//! Tells a real deletion from one that must leave hosts and addresses alone.

use ferrule_api::names::annotation;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Resource, core::ObjectMeta};
use serde::Deserialize;

use crate::{
    context::Context,
    engine::{ApiError, Key, Kind, Pass},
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
        context: &Context,
        pass: &Pass,
        object: &K,
    ) -> Result<Self, ApiError> {
        Ok(Self::of(object, object.is_deleting() && is_uninstalling::<K>(context, pass).await?))
    }
}

/// Whether the CRD of `K` is being deleted, or is gone.
///
/// Ask after seeing the deletion. The answer is not cached: a watch could bring news of the CRD
/// later than news of its objects.
pub async fn is_uninstalling<K: Resource<DynamicType = ()>>(
    context: &Context,
    pass: &Pass,
) -> Result<bool, ApiError> {
    let crd = crd(context, pass, &Kind::of::<K>()).await?;
    Ok(crd.is_none_or(|crd| crd.deletion_timestamp.is_some()))
}

/// The metadata of a kind's CRD, read past the cache.
pub async fn crd(
    context: &Context,
    pass: &Pass,
    kind: &Kind,
) -> Result<Option<ObjectMeta>, ApiError> {
    let key = Key::new("", &kind.resource());
    // Only to be woken: removing a CRD does not touch an object whose deletion is already held.
    context.cache.crds.get(pass, &key);
    let crd = context.writer.fetch_metadata(&Kind::of::<CustomResourceDefinition>(), &key).await?;
    Ok(crd.and_then(|crd| ObjectMeta::deserialize(&crd["metadata"]).ok()))
}
