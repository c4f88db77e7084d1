//! Secrets as the cache holds them: without their content.

use std::sync::Arc;

use ferrule_api::names::label;
use ferrule_controller::{ApiError, Cache, MetadataOnly, View, Writer};
use k8s_openapi::api::core::v1::Secret;

/// A Secret's metadata.
pub type SecretMeta = MetadataOnly<Secret>;

/// Caches the metadata of Secrets that have Cluster API's cluster-name label.
pub fn register(cache: &mut Cache) {
    cache.register::<SecretMeta>().label = Some(label::CLUSTER_NAME);
}

/// The metadata of a Secret in the view's namespace. A cache miss costs an API request.
pub async fn read(
    view: View<'_>,
    writer: &Writer,
    name: &str,
) -> Result<Option<Arc<SecretMeta>>, ApiError> {
    match view.get(name) {
        Some(secret) => Ok(Some(secret)),
        None => writer.read(&view.key(name)).await,
    }
}
