//! The control plane or MachineDeployment that new machines join.

use std::{collections::BTreeSet, fmt};

use ferrule_api::{
    capi::Machine,
    names::{annotation, label},
    v1beta2::Metal3MachineTemplate,
};
use kube::ResourceExt;
use serde::Serialize;

use super::{Error, Site};

/// Machines that spread among each other, and share reserved hosts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Group {
    /// The control plane of the Cluster of this name.
    ControlPlane(String),
    /// The MachineDeployment of this name.
    Deployment(String),
    /// OpenShift's MachineSet of this name.
    MachineSet(String),
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ControlPlane(cluster) => write!(f, "the control plane of Cluster {cluster}"),
            Self::Deployment(name) => write!(f, "MachineDeployment {name}"),
            Self::MachineSet(name) => write!(f, "MachineSet {name}"),
        }
    }
}

impl Site {
    /// The other namespace that a plan for this template, or else for this group's, takes hosts from.
    pub fn host_source(&self, template: Option<&str>, group: Option<&Group>) -> Option<String> {
        let template =
            self.objects.machine_templates.get(template.or_else(|| group?.template(self))?)?;
        template.spec.template.spec.shared_namespace(self.name()).map(str::to_owned)
    }
}

impl Group {
    pub(super) fn of(machine: &Machine) -> Option<Self> {
        if machine.labels().contains_key(label::CONTROL_PLANE) {
            return Some(Self::ControlPlane(machine.spec.cluster_name.clone()));
        }
        machine.labels().get(label::DEPLOYMENT_NAME).cloned().map(Self::Deployment)
    }

    /// The group that refers to the template, or has machines that were cloned from it.
    pub(super) fn using(site: &Site, template: &str) -> Result<Option<Self>, Error> {
        let referring = site.objects.deployments.iter().filter(|deployment| {
            let reference = &deployment.spec.template.spec.infrastructure_ref;
            reference.is::<Metal3MachineTemplate>() && reference.name == template
        });
        let cloned = site.pairs().filter(|(it, _)| {
            it.annotations().get(annotation::CLONED_FROM_NAME).is_some_and(|name| name == template)
        });
        let mut groups: BTreeSet<_> = (referring.map(|it| Self::Deployment(it.name_any())))
            .chain(cloned.filter_map(|(_, machine)| Self::of(machine)))
            .collect();
        if groups.len() > 1 {
            let names: Vec<_> = groups.iter().map(Self::to_string).collect();
            return Err(Error::Ambiguous(names.join(" and ")));
        }
        Ok(groups.pop_first())
    }

    /// The template that a MachineDeployment makes its next machine from. A control plane is not read.
    pub(super) fn template<'a>(&self, site: &'a Site) -> Option<&'a str> {
        let Self::Deployment(name) = self else { return None };
        let reference = &site.objects.deployments.get(name)?.spec.template.spec.infrastructure_ref;
        reference.is::<Metal3MachineTemplate>().then_some(&reference.name)
    }

    /// A Machine as the group would make it.
    pub(super) fn new_member(&self, site: &Site) -> Result<Machine, Error> {
        let (all, mut machine) = (&site.objects, Machine::default());
        let member = all.machines.iter().find(|it| Self::of(it).as_ref() == Some(self));
        if let Some(member) = member {
            machine.metadata.labels.clone_from(&member.metadata.labels);
            machine.metadata.annotations.clone_from(&member.metadata.annotations);
            machine.spec.cluster_name.clone_from(&member.spec.cluster_name);
        }
        match self {
            Self::Deployment(name) if member.is_none() || all.deployments.get(name).is_some() => {
                let spec = &site.find(&all.deployments, name)?.spec;
                machine.labels_mut().extend(spec.template.metadata.labels.clone());
                machine.labels_mut().entry(label::DEPLOYMENT_NAME.into()).or_insert(name.clone());
                machine.annotations_mut().extend(spec.template.metadata.annotations.clone());
                machine.spec.cluster_name.clone_from(&spec.cluster_name);
                machine.spec.failure_domain.clone_from(&spec.template.spec.failure_domain);
            }
            Self::ControlPlane(name) if member.is_none() => {
                let cluster = site.find(&all.clusters, name)?;
                let own = cluster.spec.control_plane_ref.as_ref().map(|it| it.name.clone());
                machine.labels_mut().insert(label::CONTROL_PLANE.into(), String::new());
                machine.labels_mut().extend(own.map(|own| (label::CONTROL_PLANE_NAME.into(), own)));
                machine.spec.cluster_name.clone_from(name);
            }
            _ => {}
        }
        Ok(machine)
    }
}
