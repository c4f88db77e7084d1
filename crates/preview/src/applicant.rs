//! A machine, from the input or made from a template.

use std::borrow::Cow;

use ferrule_api::{
    Time,
    bmo::BareMetalHost,
    capi::Machine,
    names::{annotation, label},
    v1beta2::{Metal3DataTemplate, Metal3Machine, Metal3MachineTemplate},
};
use kube::ResourceExt;

use crate::{
    Note,
    manifests::{Found, Namespace, Source},
};

#[derive(Clone)]
pub(crate) struct Applicant<'a> {
    pub(crate) machine: Cow<'a, Machine>,
    pub(crate) metal3_machine: Cow<'a, Metal3Machine>,
    /// The object that holds the Metal3Machine's spec.
    pub(crate) source: &'a Source,
    /// The spec's path in it.
    pub(crate) spec: &'static str,
}

impl<'a> Applicant<'a> {
    pub(crate) fn existing(own: &'a Found<Metal3Machine>, machine: Cow<'a, Machine>) -> Self {
        Self { machine, metal3_machine: Cow::Borrowed(own), source: &own.source, spec: "spec" }
    }

    /// A clone of `template`, owned by the like of `machine`. Both get `name`.
    pub(crate) fn cloned(
        namespace: &Namespace,
        template: &'a Found<Metal3MachineTemplate>,
        mut machine: Machine,
        name: &str,
    ) -> Self {
        let metadata = template.spec.template.metadata.clone().unwrap_or_default();
        let mut own = Metal3Machine::new(name, template.spec.template.spec.clone());
        own.metadata.namespace = Some(namespace.name.clone());
        own.labels_mut().extend(metadata.labels.into_iter().chain(machine.labels().clone()));
        let cloned_from = (annotation::CLONED_FROM_NAME.to_owned(), template.name_any());
        let annotations = metadata.annotations.into_iter().chain(machine.annotations().clone());
        own.annotations_mut().extend(annotations.chain([cloned_from]));
        machine.metadata.name = Some(name.to_owned());

        let cluster = Some(machine.spec.cluster_name.clone())
            .filter(|name| !name.is_empty())
            .or_else(|| template.labels().get(label::CLUSTER_NAME).cloned())
            .or_else(|| Some(namespace.clusters.only()?.name_any()))
            .or_else(|| Some(namespace.metal3_clusters.only()?.name_any()));
        for labels in [machine.labels_mut(), own.labels_mut()] {
            labels.extend(cluster.clone().map(|name| (label::CLUSTER_NAME.to_owned(), name)));
        }
        let (machine, metal3_machine) = (Cow::Owned(machine), Cow::Owned(own));
        Self { machine, metal3_machine, source: &template.source, spec: "spec.template.spec" }
    }

    pub(crate) fn name(&self) -> &str {
        self.metal3_machine.metadata.name.as_deref().unwrap_or_default()
    }

    pub(crate) fn cluster_name(&self) -> Option<&str> {
        let labelled = [self.machine.labels(), self.metal3_machine.labels()]
            .into_iter()
            .filter_map(|labels| labels.get(label::CLUSTER_NAME));
        let mut names = [&self.machine.spec.cluster_name].into_iter().chain(labelled);
        names.find(|name| !name.is_empty()).map(String::as_str)
    }

    pub(crate) fn data_template<'n>(
        &self,
        namespace: &'n Namespace,
    ) -> Option<&'n Found<Metal3DataTemplate>> {
        let wanted = self.metal3_machine.spec.data_template.as_ref()?;
        namespace.data_templates.get(&wanted.name).filter(|_| wanted.is_within(&namespace.name))
    }

    pub(crate) fn machine_template(&self) -> Option<&str> {
        self.metal3_machine.annotations().get(annotation::CLONED_FROM_NAME).map(String::as_str)
    }

    /// Whether its machine template or its data template has this name.
    pub(crate) fn uses(&self, template: &str) -> bool {
        self.machine_template() == Some(template)
            || self.metal3_machine.spec.data_template.as_ref().is_some_and(|it| it.name == template)
    }

    /// Orders machines as the reconciler does when hosts are short. One with no age is the newest.
    pub(crate) fn seniority(&self) -> (bool, Option<Time>, String) {
        let created = self.metal3_machine.creation_timestamp();
        (created.is_none(), created, self.name().to_owned())
    }

    /// A note on a field of the Metal3Machine's spec.
    pub(crate) fn at(&self, field: &str, message: impl std::fmt::Display) -> Note {
        self.source.at(&format!("{}.{field}", self.spec), message)
    }
}

/// A machine on its host.
pub(crate) struct Placed<'a> {
    pub(crate) applicant: Applicant<'a>,
    pub(crate) host: &'a Found<BareMetalHost>,
}

/// The value of the reuse label on the hosts that are kept for the machine's group.
pub(crate) fn reuse_group(machine: &Machine) -> String {
    let group = |prefix, key| Some(format!("{prefix}-{}", machine.labels().get(key)?));
    let group = group("cp", label::CONTROL_PLANE_NAME).or(group("md", label::DEPLOYMENT_NAME));
    ferrule_api::names::label_value(&group.unwrap_or_default())
}
