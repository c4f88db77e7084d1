//! Detects whether a machine is being deleted only because the CRD of one of its owners was
//! removed.
//!
//! The CRD may have been reinstalled since, and this process may not have seen it go.

use ferrule_api::{
    capi::{CONTROL_PLANE_GROUP, Cluster, Machine, MachineDeployment, MachineSet},
    names::{annotation, label},
    v1beta2::Metal3Machine,
};
use ferrule_common::lifecycle;
use ferrule_controller::{ApiError, Kind, Meta, View, Writer, metadata};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Resource,
    core::{ApiResource, GroupVersionKind, ObjectMeta},
};
use serde::Deserialize;

/// The longest chain of owners: Machine, MachineSet, MachineDeployment and Cluster.
const LEVELS: usize = 4;

/// The kind whose CRD's removal may have caused the deletion, if any.
pub async fn find(
    view: View<'_>,
    writer: &Writer,
    own: &Metal3Machine,
    machine: Option<&Machine>,
) -> Result<Option<String>, ApiError> {
    if own.annotation(annotation::DELETION_CONFIRMED) == Some("true") {
        return Ok(None);
    }
    if let Some(kind) = own.annotation(annotation::HELD_BY_CRD) {
        return Ok(Some(kind.to_owned()));
    }
    for (kind, is_above) in kinds(writer, machine).await? {
        let is_cause = match lifecycle::crd(view, writer, &kind).await? {
            None => is_above,
            Some(crd) if crd.deletion_timestamp.is_some() => true,
            // The CRD has been reinstalled since this machine was created.
            Some(crd) if crd.creation_timestamp > own.metadata.creation_timestamp => {
                own.metadata.deletion_timestamp <= crd.creation_timestamp
                    || has_lost_an_owner(view, writer, own).await?
            }
            Some(_) => false,
        };
        if is_cause {
            return Ok(Some(kind.to_string()));
        }
    }
    Ok(None)
}

/// The kinds whose deletion may cascade to the machine, each with whether the machine is known to
/// have such an owner.
async fn kinds(writer: &Writer, machine: Option<&Machine>) -> Result<Vec<(Kind, bool)>, ApiError> {
    let mut kinds = Vec::new();
    for owner in machine.iter().flat_map(|it| it.owners()) {
        if metadata::group(owner) == CONTROL_PLANE_GROUP {
            kinds.push((kind_of(writer, owner).await?, true));
        }
    }
    kinds.extend([(Kind::of::<Machine>(), true), (Kind::of::<Cluster>(), true)]);
    if machine.is_none_or(|it| it.owner::<MachineSet>().is_some()) {
        kinds.push((Kind::of::<MachineSet>(), machine.is_some()));
    }
    if machine.is_none_or(|it| it.label(label::DEPLOYMENT_NAME).is_some()) {
        kinds.push((Kind::of::<MachineDeployment>(), machine.is_some()));
    }
    Ok(kinds)
}

/// The owner's kind, under the plural that the API server has for it, or else the usual one.
async fn kind_of(writer: &Writer, owner: &OwnerReference) -> Result<Kind, ApiError> {
    let version = owner.api_version.rsplit('/').next().unwrap_or_default();
    let gvk = GroupVersionKind::gvk(metadata::group(owner), version, &owner.kind);
    let served = writer.fetch_path(&format!("/apis/{}", owner.api_version)).await?;
    let resources = served.iter().filter_map(|it| it["resources"].as_array()).flatten();
    let names =
        resources.filter(|it| it["kind"] == owner.kind).filter_map(|it| it["name"].as_str());
    // Subresources have the same kind, but their names start with the plural and so sort after it.
    Ok(Kind(match names.min() {
        Some(plural) => ApiResource::from_gvk_with_plural(&gvk, plural),
        None => ApiResource::from_gvk(&gvk),
    }))
}

/// Whether one of the machine's direct or indirect Cluster API owners is gone or has been
/// recreated. The garbage collector deletes that owner's dependents only once its kind is served
/// again.
async fn has_lost_an_owner(
    view: View<'_>,
    writer: &Writer,
    own: &Metal3Machine,
) -> Result<bool, ApiError> {
    let mut owners = own.owners().to_vec();
    for _ in 0..LEVELS {
        for owner in std::mem::take(&mut owners) {
            if ![&*Machine::group(&()), CONTROL_PLANE_GROUP].contains(&metadata::group(&owner)) {
                continue;
            }
            let (kind, key) = (kind_of(writer, &owner).await?, view.pass.key.sibling(&owner.name));
            let found = writer.fetch_metadata(&kind, &key).await?;
            match found.and_then(|it| ObjectMeta::deserialize(&it["metadata"]).ok()) {
                Some(found) if found.uid.as_ref() == Some(&owner.uid) => {
                    owners.extend(found.owner_references.into_iter().flatten());
                }
                _ => return Ok(true),
            }
        }
    }
    Ok(false)
}
