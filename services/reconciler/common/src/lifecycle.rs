//! Tells a real deletion from one caused by a move or an uninstall, which must not release hosts or
//! addresses.

use ferrule_api::names::annotation;
use ferrule_controller::{ApiError, Key, Kind, LONGEST_DELAY, Meta, MetadataOnly, View, Writer};
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Resource, core::ObjectMeta};
use serde::Deserialize;

/// A CRD without its schemas, which are large.
pub type CrdMeta = MetadataOnly<CustomResourceDefinition>;

/// Whether an object is being deleted, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifecycle {
    /// The object is not being deleted.
    Live,
    /// A real deletion: the object's hosts and addresses are to be released.
    Deleting,
    /// The object is moving to another cluster, or its CRD is being removed. Its finalizer is
    /// dropped and nothing else happens.
    MoveOrUninstall,
}

impl Lifecycle {
    /// Classifies `object`. `uninstalling` says whether its CRD is being removed.
    pub fn of(object: &impl Meta, uninstalling: bool) -> Self {
        if !object.is_deleting() {
            Self::Live
        } else if uninstalling || object.has_annotation(annotation::DELETE_FOR_MOVE) {
            Self::MoveOrUninstall
        } else {
            Self::Deleting
        }
    }

    /// Like [`Self::of`], but reads the CRD from the API server if `object` is being deleted.
    pub async fn read<K: Resource<DynamicType = ()>>(
        view: View<'_>,
        writer: &Writer,
        object: &K,
    ) -> Result<Self, ApiError> {
        Ok(Self::of(object, object.is_deleting() && is_uninstalling::<K>(view, writer).await?))
    }
}

/// Whether the object's deletion is so new that a batch may postpone saying what it waits for.
pub fn is_newly_deleted(object: &impl Meta, now: Timestamp) -> bool {
    let deleted = object.object_meta().deletion_timestamp.as_ref();
    deleted.is_some_and(|at| now.duration_since(at.0).unsigned_abs() < LONGEST_DELAY)
}

/// Whether the CRD of `K` is being deleted, or is gone.
///
/// Call this after seeing an object's deletion. It bypasses the cache, because the CRD's watch
/// event could arrive later than those of its objects.
pub async fn is_uninstalling<K: Resource<DynamicType = ()>>(
    view: View<'_>,
    writer: &Writer,
) -> Result<bool, ApiError> {
    let crd = crd(view, writer, &Kind::of::<K>()).await?;
    Ok(crd.is_none_or(|crd| crd.deletion_timestamp.is_some()))
}

/// The metadata of a kind's CRD, read from the API server.
pub async fn crd(
    view: View<'_>,
    writer: &Writer,
    kind: &Kind,
) -> Result<Option<ObjectMeta>, ApiError> {
    let key = Key::new("", &kind.resource());
    // Read only to subscribe. Removing a CRD does not change an object that is already terminating,
    // so nothing else would trigger a pass.
    view.cache.store::<CrdMeta>().get(view.pass, &key);
    let crd = writer.fetch_metadata(&Kind::of::<CrdMeta>(), &key).await?;
    Ok(crd.and_then(|crd| ObjectMeta::deserialize(&crd["metadata"]).ok()))
}

/// The API server's clock may be ahead of this one, and must not postpone a report for longer.
#[test]
fn a_deletion_is_new_for_ten_seconds_either_way() {
    use ferrule_api::ipam::IPClaim;
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    let (at, mut claim) = (|second| Timestamp::from_second(second).unwrap(), IPClaim::default());
    assert!(!is_newly_deleted(&claim, at(100)));
    claim.metadata.deletion_timestamp = Some(Time(at(100)));
    let is_new = [90, 91, 100, 109, 110].map(|now| is_newly_deleted(&claim, at(now)));
    assert_eq!(is_new, [false, true, true, true, false]);
}
