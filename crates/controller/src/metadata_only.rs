//! Objects that are watched and read without their content.

use std::{borrow::Cow, marker::PhantomData};

use kube::{Resource, core::ObjectMeta};
use serde::{Deserialize, Serialize};

/// The metadata of a `K`. Annotations are dropped too, because `kubectl apply` copies the whole
/// object, such as a Secret's data, into one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", bound = "")]
pub struct MetadataOnly<K> {
    /// The object's metadata, without annotations.
    pub metadata: ObjectMeta,
    /// A copy of the resourceVersion. The store ignores the original when it compares versions, so
    /// without this a change to the content would trigger no pass.
    #[serde(skip)]
    revision: Option<String>,
    #[serde(skip)]
    kind: PhantomData<K>,
}

#[derive(Deserialize)]
struct Stored {
    metadata: ObjectMeta,
}

impl<K> From<Stored> for MetadataOnly<K> {
    fn from(Stored { metadata }: Stored) -> Self {
        let revision = metadata.resource_version.clone();
        Self { metadata: ObjectMeta { annotations: None, ..metadata }, revision, kind: PhantomData }
    }
}

impl<K: Resource<DynamicType = ()>> Resource for MetadataOnly<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn kind((): &()) -> Cow<'_, str> {
        K::kind(&())
    }

    fn group((): &()) -> Cow<'_, str> {
        K::group(&())
    }

    fn version((): &()) -> Cow<'_, str> {
        K::version(&())
    }

    fn plural((): &()) -> Cow<'_, str> {
        K::plural(&())
    }

    fn metadata_api() -> bool {
        true
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[test]
fn no_way_to_read_a_secret_keeps_its_content() {
    use serde_json::json;

    let metadata = json!({"name": "s", "annotations": {"last-applied": "hunter2"}});
    let secret = json!({"metadata": metadata, "data": {"password": "aHVudGVyMg=="}});
    let read = MetadataOnly::<k8s_openapi::api::core::v1::Secret>::deserialize(secret).unwrap();
    assert_eq!(json!(read), json!({"metadata": {"name": "s"}}));
}
