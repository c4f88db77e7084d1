//! Secrets as the cache holds them: without their content.

use ferrule_api::names::label;
use k8s_openapi::api::core::v1::Secret;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};

use crate::engine::Cached;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, kube::Resource)]
#[resource(inherit = Secret)]
pub struct SecretMeta {
    pub metadata: ObjectMeta,
    /// Stands in for the content, so that a change to it wakes the Secret's readers.
    #[serde(skip)]
    revision: Option<String>,
}

impl Cached for SecretMeta {
    const LABEL: Option<&'static str> = Some(label::CLUSTER_NAME);

    fn trim(&mut self) {
        // `kubectl apply` copies a Secret's content into an annotation.
        self.metadata.annotations = None;
        self.revision.clone_from(&self.metadata.resource_version);
    }
}
