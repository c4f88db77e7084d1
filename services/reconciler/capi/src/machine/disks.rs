//! Finds out whether a deleted machine's disks are to be spared, and for whom.
//!
//! This reads from the API server. An edit made just before the deletion may not have reached the
//! cache, which watches each kind separately.

use ferrule_api::v1beta2::{Metal3Machine, Metal3MachineSpec, Metal3MachineTemplate};
use ferrule_controller::{ApiError, Meta, View, Writer};

use super::observed::{Disks, Observed};
use crate::{
    control_planes::ControlPlanes,
    machine_template,
    reuse::{self, Group},
};

pub async fn read(
    observed: &Observed,
    view: View<'_>,
    writer: &Writer,
    control_planes: &ControlPlanes,
) -> Result<Disks, ApiError> {
    let machine = &observed.metal3_machine;
    let template = async |name: Option<&str>| -> Result<Option<Metal3MachineSpec>, ApiError> {
        let Some(name) = name else { return Ok(None) };
        let found = writer.read::<Metal3MachineTemplate>(&view.pass.key.sibling(name)).await?;
        Ok(found.map(|it| it.spec.template.spec.clone()))
    };
    let fresh = writer.read::<Metal3Machine>(&view.pass.key).await?;
    let own_template = machine_template::of(machine);
    let cloned = template(own_template).await?;
    let specs = || fresh.iter().map(|it| &it.spec).chain([&machine.spec]).chain(&cloned);
    let mut disks = Disks {
        is_cleaning_disabled: specs().any(Metal3MachineSpec::disables_cleaning),
        kept_for: None,
    };

    let is_retired = observed.owners.cluster.as_ref().is_some_and(|it| it.is_deleting());
    if let Some(group) = group(view, observed).filter(|_| !is_retired)
        && let Some(next) = reuse::next_machine(view, writer, control_planes, &group).await?
    {
        // A rolling update must keep the disks even if only its new template asks for that.
        let next =
            template(next.template.as_deref().filter(|it| Some(*it) != own_template)).await?;
        let is_kept = specs().chain(&next).any(Metal3MachineSpec::keeps_disks_within_group);
        disks.kept_for = is_kept.then_some(group);
    }
    Ok(disks)
}

/// The machine's control plane or MachineDeployment.
pub fn group(view: View<'_>, observed: &Observed) -> Option<Group> {
    match &observed.owners.machine {
        Some(machine) => Group::of(view, machine),
        None => Group::labelled(&*observed.metal3_machine),
    }
}
