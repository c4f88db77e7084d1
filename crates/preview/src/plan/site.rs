//! The objects that a plan is made from, and the groups among them.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
};

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{Cluster, Machine, MachineDeployment},
    names::{annotation, label},
    v1beta2::{Metal3DataTemplate, Metal3Machine, Metal3MachineTemplate},
};
use ferrule_proto::selector::v1::HostRequest;
use ferrule_wire::selector::{self as wire, Subject};
use kube::{Resource, ResourceExt};
use serde::Serialize;

use super::Error;
use crate::{
    Input, Note, Refusal,
    machines::reuse_group,
    manifests::{self, Objects},
    report::Report,
};

/// The objects of one namespace, from a cluster or from files.
#[derive(Debug, Default)]
#[allow(missing_docs, reason = "each holds the objects of its type")]
pub struct Site {
    pub namespace: String,
    pub hosts: Vec<BareMetalHost>,
    pub hardware_data: Vec<HardwareData>,
    pub clusters: Vec<Cluster>,
    pub deployments: Vec<MachineDeployment>,
    pub machines: Vec<Machine>,
    pub metal3_machines: Vec<Metal3Machine>,
    pub machine_templates: Vec<Metal3MachineTemplate>,
    pub data_templates: Vec<Metal3DataTemplate>,
}

/// Machines that spread among each other, and share reserved hosts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Group {
    /// The control plane of the Cluster of this name.
    ControlPlane(String),
    /// The MachineDeployment of this name.
    Deployment(String),
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ControlPlane(cluster) => write!(f, "the control plane of Cluster {cluster}"),
            Self::Deployment(name) => write!(f, "MachineDeployment {name}"),
        }
    }
}

impl Group {
    fn of(machine: &Machine) -> Option<Self> {
        if machine.labels().contains_key(label::CONTROL_PLANE) {
            return Some(Self::ControlPlane(machine.spec.cluster_name.clone()));
        }
        machine.labels().get(label::DEPLOYMENT_NAME).cloned().map(Self::Deployment)
    }
}

impl Site {
    /// The objects in `inputs` that are in `namespace`, which is also where those go that name
    /// none. It can be left out if the files have only one.
    pub fn read(inputs: &[Input], namespace: Option<&str>) -> Result<Self, Refusal> {
        fn all<K: Clone + PartialEq>(objects: &Objects<K>) -> Vec<K> {
            objects.iter().map(|found| K::clone(found)).collect()
        }

        let mut report = Report::default();
        let mut found = manifests::parse(inputs, namespace, &mut report);
        report.or_refuse()?;
        found.retain(|it| namespace.is_none_or(|name| it.name == name));
        match found.as_slice() {
            [] => Ok(Self { namespace: namespace.unwrap_or("default").into(), ..Self::default() }),
            [only] => Ok(Self {
                namespace: only.name.clone(),
                hosts: all(&only.hosts),
                hardware_data: all(&only.hardware_data),
                clusters: all(&only.clusters),
                deployments: all(&only.deployments),
                machines: all(&only.machines),
                metal3_machines: all(&only.metal3_machines),
                machine_templates: all(&only.machine_templates),
                data_templates: all(&only.data_templates),
            }),
            _ => Err(Note::general("the input has several namespaces; choose one with -n").into()),
        }
    }

    pub(super) fn template(&self, name: &str) -> Result<&Metal3MachineTemplate, Error> {
        named(&self.machine_templates, name)
            .ok_or_else(|| self.missing::<Metal3MachineTemplate>(name))
    }

    /// Each Metal3Machine that a Machine names, with that Machine.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&Metal3Machine, &Machine)> {
        let by_name: HashMap<_, _> =
            self.metal3_machines.iter().map(|it| (it.name_any(), it)).collect();
        self.machines.iter().filter_map(move |machine| {
            let reference = &machine.spec.infrastructure_ref;
            let own = by_name.get(&reference.name).filter(|_| reference.is::<Metal3Machine>())?;
            Some((*own, machine))
        })
    }

    /// The group that refers to the template, or has machines that were cloned from it.
    pub(super) fn user_of(&self, template: &str) -> Result<Option<Group>, Error> {
        let referring = self.deployments.iter().filter(|deployment| {
            let reference = &deployment.spec.template.spec.infrastructure_ref;
            reference.is::<Metal3MachineTemplate>() && reference.name == template
        });
        let cloned = self.pairs().filter(|(it, _)| {
            it.annotations().get(annotation::CLONED_FROM_NAME).is_some_and(|name| name == template)
        });
        let mut groups: BTreeSet<_> = (referring.map(|it| Group::Deployment(it.name_any())))
            .chain(cloned.filter_map(|(_, machine)| Group::of(machine)))
            .collect();
        if groups.len() > 1 {
            let names: Vec<_> = groups.iter().map(Group::to_string).collect();
            return Err(Error::Ambiguous(names.join(" and ")));
        }
        Ok(groups.pop_first())
    }

    /// A Machine as the group would make it. Without a group, it is the first of a new one.
    pub(super) fn new_member(&self, group: Option<&Group>) -> Result<Machine, Error> {
        let Some(group) = group else { return Ok(Machine::default()) };
        let mut machine = Machine::default();
        if let Some(member) = self.machines.iter().find(|it| Group::of(it).as_ref() == Some(group))
        {
            machine.metadata.labels.clone_from(&member.metadata.labels);
            machine.spec.cluster_name.clone_from(&member.spec.cluster_name);
        }
        let has_members = machine.metadata.labels.is_some();
        match group {
            Group::Deployment(name) => match named(&self.deployments, name) {
                Some(MachineDeployment { spec, .. }) => {
                    machine
                        .labels_mut()
                        .entry(label::DEPLOYMENT_NAME.into())
                        .or_insert(name.clone());
                    machine.spec.cluster_name.clone_from(&spec.cluster_name);
                    machine.spec.failure_domain.clone_from(&spec.template.spec.failure_domain);
                }
                None if has_members => {}
                None => return Err(self.missing::<MachineDeployment>(name)),
            },
            Group::ControlPlane(_) if has_members => {}
            Group::ControlPlane(name) => {
                let cluster =
                    named(&self.clusters, name).ok_or_else(|| self.missing::<Cluster>(name))?;
                let own = cluster.spec.control_plane_ref.as_ref().map(|it| it.name.clone());
                machine.labels_mut().insert(label::CONTROL_PLANE.into(), String::new());
                machine.labels_mut().extend(own.map(|own| (label::CONTROL_PLANE_NAME.into(), own)));
                machine.spec.cluster_name.clone_from(name);
            }
        }
        Ok(machine)
    }

    pub(super) fn request(&self, metal3_machine: &Metal3Machine, machine: &Machine) -> HostRequest {
        let template = metal3_machine.spec.data_template.as_ref();
        let template = template.and_then(|it| named(&self.data_templates, &it.name));
        wire::request(Subject {
            metal3_machine,
            machine,
            reuse_group: reuse_group(machine),
            data_template: template.map(|template| &template.spec),
        })
    }

    fn missing<K: Resource<DynamicType = ()>>(&self, name: &str) -> Error {
        let (kind, namespace) = (K::kind(&()).into_owned(), self.namespace.clone());
        Error::Missing { kind, name: name.to_owned(), namespace }
    }
}

fn named<'a, K: Resource>(objects: &'a [K], name: &str) -> Option<&'a K> {
    objects.iter().find(|object| object.meta().name.as_deref() == Some(name))
}
