//! Tells whether a machine's deletion may be due to the removal of a CRD above it.
//!
//! The CRD may be back by now, and this process may not have been running when it went.

use ferrule_api::{
    capi::{CONTROL_PLANE_GROUP, Cluster, Machine, MachineDeployment, MachineSet},
    names::{annotation, label},
    v1beta2::Metal3Machine,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    Resource,
    core::{ApiResource, GroupVersionKind, ObjectMeta},
};
use serde::Deserialize;

use crate::{
    context::Context,
    engine::{ApiError, Kind, Pass},
    life,
    meta::{self, Meta},
    note,
};

/// A Metal3Machine has a Machine, a MachineSet, a MachineDeployment and a Cluster above it at most.
const LEVELS: usize = 4;

/// The kind whose CRD it is.
pub async fn find(
    context: &Context,
    pass: &Pass,
    own: &Metal3Machine,
    machine: Option<&Machine>,
) -> Result<Option<String>, ApiError> {
    if own.annotation(annotation::DELETION_CONFIRMED) == Some("true") {
        return Ok(None);
    }
    if let Some(kind) = own.annotation(note::HELD_BY_CRD) {
        return Ok(Some(kind.to_owned()));
    }
    for (kind, is_above) in kinds(context, machine).await? {
        let is_cause = match life::crd(context, pass, &kind).await? {
            None => is_above,
            Some(crd) if crd.deletion_timestamp.is_some() => true,
            // It has been installed again since this machine was made.
            Some(crd) if crd.creation_timestamp > own.metadata.creation_timestamp => {
                own.metadata.deletion_timestamp <= crd.creation_timestamp
                    || has_lost_an_owner(context, pass, own).await?
            }
            Some(_) => false,
        };
        if is_cause {
            return Ok(Some(kind.to_string()));
        }
    }
    Ok(None)
}

/// The kinds whose objects may take the machine along, and whether one is known to be above it.
async fn kinds(
    context: &Context,
    machine: Option<&Machine>,
) -> Result<Vec<(Kind, bool)>, ApiError> {
    let mut kinds = Vec::new();
    for owner in machine.iter().flat_map(|it| it.owners()) {
        if meta::group(owner) == CONTROL_PLANE_GROUP {
            kinds.push((kind_of(context, owner).await?, true));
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
async fn kind_of(context: &Context, owner: &OwnerReference) -> Result<Kind, ApiError> {
    let version = owner.api_version.rsplit('/').next().unwrap_or_default();
    let gvk = GroupVersionKind::gvk(meta::group(owner), version, &owner.kind);
    let served = context.writer.fetch_path(&format!("/apis/{}", owner.api_version)).await?;
    let resources = served.iter().filter_map(|it| it["resources"].as_array()).flatten();
    let names =
        resources.filter(|it| it["kind"] == owner.kind).filter_map(|it| it["name"].as_str());
    // A subresource's name has the plural as its start.
    Ok(Kind(match names.min() {
        Some(plural) => ApiResource::from_gvk_with_plural(&gvk, plural),
        None => ApiResource::from_gvk(&gvk),
    }))
}

/// Whether an object of Cluster API's above the machine is gone, or is another of its name by now.
/// The garbage collector deletes what that owned only once its kind is served again.
async fn has_lost_an_owner(
    context: &Context,
    pass: &Pass,
    own: &Metal3Machine,
) -> Result<bool, ApiError> {
    let mut owners = own.owners().to_vec();
    for _ in 0..LEVELS {
        for owner in std::mem::take(&mut owners) {
            if ![&*Machine::group(&()), CONTROL_PLANE_GROUP].contains(&meta::group(&owner)) {
                continue;
            }
            let (kind, key) = (kind_of(context, &owner).await?, pass.key.sibling(&owner.name));
            let found = context.writer.fetch_metadata(&kind, &key).await?;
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
