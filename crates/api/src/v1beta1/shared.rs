//! Parts and conversion steps that several kinds have in common.

use kube::{Resource, core::ObjectMeta};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{
    Condition, ConversionError, ObjectRef, ObjectReference,
    macros::{is_default, objects},
    names::annotation,
    schema, v1beta2,
};

objects! {
    /// The status fields of v1beta2.
    pub struct V1Beta2Status {
        /// Conditions in their current form.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
    }
}

pub(super) fn unless_empty<T: Default + PartialEq>(value: T) -> Option<T> {
    (!is_default(&value)).then_some(value)
}

pub(super) fn reference_up(reference: Option<ObjectReference>) -> Option<ObjectRef> {
    let ObjectReference { name, namespace, .. } = reference?;
    unless_empty(ObjectRef { name, namespace })
}

pub(super) fn reference_down(reference: Option<ObjectRef>) -> Option<ObjectReference> {
    let ObjectRef { name, namespace } = reference?;
    Some(ObjectReference { name, namespace, ..ObjectReference::default() })
}

pub(super) fn deprecated_up(status: v1beta2::DeprecatedStatus) -> Option<v1beta2::Deprecated> {
    unless_empty(v1beta2::Deprecated { v1beta1: unless_empty(status) })
}

/// `ready: false` is "not said yet", unless v1beta2 had said false outright.
pub(super) fn initialization_up(
    ready: bool,
    saved: Option<v1beta2::Initialization>,
) -> Option<v1beta2::Initialization> {
    let said_false = saved.is_some_and(|saved| saved.provisioned == Some(false));
    (ready || said_false).then_some(v1beta2::Initialization { provisioned: Some(ready) })
}

/// Takes the object's metadata, with the rest of it saved in an annotation for the way back up.
pub(super) fn save<K: Resource + Serialize>(object: &mut K) -> ObjectMeta {
    let mut metadata = std::mem::take(object.meta_mut());
    let mut saved = json!(object);
    if let Some(fields) = saved.as_object_mut() {
        fields.remove("metadata");
    }
    saved.sort_all_objects();
    let annotations = metadata.annotations.get_or_insert_default();
    annotations.insert(annotation::CONVERSION_DATA.to_owned(), saved.to_string());
    metadata
}

/// Takes what [`save`] left out of `metadata`.
pub(super) fn take_saved<K: DeserializeOwned>(
    metadata: &mut ObjectMeta,
) -> Result<Option<K>, ConversionError> {
    let saved =
        metadata.annotations.as_mut().and_then(|map| map.remove(annotation::CONVERSION_DATA));
    metadata.annotations.take_if(|annotations| annotations.is_empty());
    saved
        .map(|text| serde_json::from_str(&text))
        .transpose()
        .map_err(ConversionError::ConversionData)
}
