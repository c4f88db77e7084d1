//! Node reuse: a released host is kept for the group that it served, across a rolling update.

use ferrule_api::{
    capi::{CONTROL_PLANE_GROUP, Cluster, ContractRef, Machine, MachineDeployment, MachineSet},
    names::{self, label},
    v1beta2::Metal3MachineTemplate,
};
use ferrule_controller::{ApiError, Meta, View, Writer, metadata};

use crate::{control_planes::ControlPlanes, index};

/// A set of machines that replace each other, named after their control plane or MachineDeployment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Group {
    ControlPlane(String),
    Deployment(String),
}

impl Group {
    pub fn of(view: View<'_>, machine: &Machine) -> Option<Self> {
        if machine.label(label::CONTROL_PLANE).is_some() {
            let owner =
                machine.owners().iter().find(|it| metadata::group(it) == CONTROL_PLANE_GROUP)?;
            return Some(Self::ControlPlane(owner.name.clone()));
        }
        let set =
            machine.owner::<MachineSet>().and_then(|owner| view.get::<MachineSet>(&owner.name));
        let owner = set.as_ref().and_then(|set| set.owner::<MachineDeployment>());
        let name =
            owner.map(|owner| &*owner.name).or_else(|| machine.label(label::DEPLOYMENT_NAME));
        name.map(|name| Self::Deployment(name.to_owned()))
    }

    /// For a Metal3Machine whose Machine is gone. Cluster API has copied these labels to it.
    pub fn labelled(object: &impl Meta) -> Option<Self> {
        let name = |key| object.label(key).map(str::to_owned);
        let control_plane = name(label::CONTROL_PLANE_NAME).map(Self::ControlPlane);
        control_plane.or_else(|| name(label::DEPLOYMENT_NAME).map(Self::Deployment))
    }

    /// The value of a host's reuse label.
    pub fn label(&self) -> String {
        names::label_value(&match self {
            Self::ControlPlane(name) => format!("cp-{name}"),
            Self::Deployment(name) => format!("md-{name}"),
        })
    }
}

/// The group for which to keep the machine's host, if its template asks for that.
pub async fn wanted(
    view: View<'_>,
    control_planes: &ControlPlanes,
    machine: &Machine,
) -> Result<Option<Group>, ApiError> {
    let group = Group::of(view, machine);
    let template = match &group {
        None => None,
        Some(Group::ControlPlane(name)) => {
            control_planes.get(view, name).await?.and_then(|it| it.template)
        }
        Some(Group::Deployment(_)) => (machine.owner::<MachineSet>())
            .and_then(|owner| view.get::<MachineSet>(&owner.name))
            .map(|set| set.spec.template.spec.infrastructure_ref.clone())
            .filter(ContractRef::is::<Metal3MachineTemplate>)
            .map(|reference| reference.name),
    };
    let template = template.and_then(|name| view.get::<Metal3MachineTemplate>(&name));
    Ok(group.filter(|_| template.is_some_and(|template| template.spec.node_reuse)))
}

/// What a group that is not being deleted says of its next machine.
pub struct NextMachine {
    /// The name of its Metal3MachineTemplate.
    pub template: Option<String>,
}

/// `None` if the group is going or gone. Reads from the API server, as the edit that began a rolling
/// update may not have reached the cache.
pub async fn next_machine(
    view: View<'_>,
    writer: &Writer,
    control_planes: &ControlPlanes,
    group: &Group,
) -> Result<Option<NextMachine>, ApiError> {
    let template = match group {
        Group::ControlPlane(name) => control_planes.get(view, name).await?.map(|it| it.template),
        Group::Deployment(name) => {
            let deployment = writer.read::<MachineDeployment>(&view.key(name)).await?;
            deployment.filter(|it| !it.is_deleting()).map(|it| {
                let reference = &it.spec.template.spec.infrastructure_ref;
                reference.is::<Metal3MachineTemplate>().then(|| reference.name.clone())
            })
        }
    };
    Ok(template.map(|template| NextMachine { template }))
}

/// Whether the group that a reuse label names still exists. `None` for a value that Ferrule cannot
/// have written, which a user may have set to reserve the host.
pub async fn exists(
    view: View<'_>,
    writer: &Writer,
    control_planes: &ControlPlanes,
    value: &str,
) -> Result<Option<bool>, ApiError> {
    // A long name is shortened in the label, so look it up by index first.
    match value.split_once('-').filter(|_| !value.contains('_')) {
        Some(("md", name)) => {
            let deployment = match view.find::<MachineDeployment>(index::REUSE_GROUP, value).pop() {
                None => writer.read(&view.key(name)).await?,
                cached => cached,
            };
            Ok(Some(deployment.is_some_and(|deployment| !deployment.is_deleting())))
        }
        Some(("cp" | "kcp", name)) => {
            let clusters = view.find::<Cluster>(index::REUSE_GROUP, value);
            let referenced = clusters.iter().find_map(|it| it.spec.control_plane_ref.as_ref());
            let name = referenced.map_or(name, |reference| &reference.name);
            Ok(Some(control_planes.get(view, name).await?.is_some()))
        }
        _ => Ok(None),
    }
}
