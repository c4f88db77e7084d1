//! Which machines there are to preview, and the host of each.

mod stand_ins;

use std::{borrow::Cow, collections::HashMap};

use ferrule_api::{
    Time,
    bmo::BareMetalHost,
    capi::Machine,
    names::{annotation, label},
    v1beta2::Metal3Machine,
};
use ferrule_proto::selector::v1::{
    Consumer, ConsumerKind, HostRequest, SelectRequest, SelectResult, select_result::Outcome,
};
use ferrule_wire::selector::{self as wire, Candidate, Member, Subject};
use kube::{Resource, ResourceExt};

use crate::{
    Note,
    manifests::{Found, Namespace, Source},
    report::Report,
};

/// A machine on its host.
pub(crate) struct Placed<'a> {
    pub(crate) machine: Cow<'a, Machine>,
    pub(crate) metal3_machine: Cow<'a, Metal3Machine>,
    pub(crate) host: &'a Found<BareMetalHost>,
    /// The object that holds the Metal3Machine's spec, and the spec's path in it.
    origin: (&'a Source, &'static str),
}

impl Placed<'_> {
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

    /// A note on a field of the Metal3Machine's spec.
    pub(crate) fn at(&self, field: &str, message: impl std::fmt::Display) -> Note {
        let (source, spec) = self.origin;
        source.at(&format!("{spec}.{field}"), message)
    }
}

/// The namespace's Metal3Machines, oldest first, or else stand-ins made from its templates.
pub(crate) fn find<'a>(namespace: &'a Namespace, report: &mut Report) -> Vec<Placed<'a>> {
    if namespace.metal3_machines.is_empty() {
        return stand_ins::make(namespace, report);
    }
    let mut all: Vec<_> = namespace.metal3_machines.iter().collect();
    all.sort_by_key(|it| (it.creation_timestamp().is_none(), it.creation_timestamp()));
    let owners = owners(namespace, &all, report);
    let mut hosts = paired(namespace, &all, report);
    select(namespace, &all, &owners, &mut hosts, report);

    let placed = all.into_iter().zip(owners).filter_map(|(found, machine)| {
        let host = hosts.get(&found.name_any()).copied().flatten()?;
        let (metal3_machine, origin) = (Cow::Borrowed(&**found), (&found.source, "spec"));
        Some(Placed { machine, metal3_machine, host, origin })
    });
    placed.collect()
}

/// The Machine of each Metal3Machine, or an empty one in its place.
fn owners<'a>(
    namespace: &'a Namespace,
    all: &[&Found<Metal3Machine>],
    report: &mut Report,
) -> Vec<Cow<'a, Machine>> {
    let by_reference: HashMap<_, _> = (namespace.machines.iter())
        .filter(|machine| machine.spec.infrastructure_ref.kind == Metal3Machine::kind(&()))
        .map(|machine| (machine.spec.infrastructure_ref.name.as_str(), machine))
        .collect();
    let owner = |found: &&Found<Metal3Machine>| {
        let name = found.name_any();
        let owner = found.owner_references().iter().find(|owner| owner.kind == Machine::kind(&()));
        let named = owner.and_then(|owner| namespace.machines.get(&owner.name));
        if let Some(machine) = named.or_else(|| by_reference.get(name.as_str()).copied()) {
            return Cow::Borrowed(&**machine);
        }
        let warning = "the input has no Machine; one without labels or annotations stands in";
        report.warnings.add_for(&name, Note::general(warning));
        Cow::Owned(Machine::new(owner.map_or(&name, |owner| &owner.name), <_>::default()))
    };
    all.iter().map(owner).collect()
}

/// Hosts by machine name. A machine that can have none, and has been reported, maps to `None`.
type Hosts<'a> = HashMap<String, Option<&'a Found<BareMetalHost>>>;

/// The pairs that the input already has, by the machine's annotation or the host's consumerRef.
fn paired<'a>(
    namespace: &'a Namespace,
    all: &[&Found<Metal3Machine>],
    report: &mut Report,
) -> Hosts<'a> {
    let mut hosts = Hosts::new();
    let mut holders = HashMap::new();
    for host in namespace.hosts.iter() {
        if let Some(consumer) = &host.spec.consumer_ref {
            let kind = consumer.kind.as_deref().unwrap_or("consumer");
            if kind == Metal3Machine::kind(&()) && consumer.is_within(&namespace.name) {
                hosts.entry(consumer.name.clone()).or_insert(Some(host));
            }
            holders.insert(host.name_any(), format!("{kind} {}", consumer.name));
        }
    }
    for machine in all {
        let annotated = machine.annotations().get(annotation::HOST);
        let Some(text) = annotated.filter(|text| !text.is_empty()) else { continue };
        let (its_namespace, name) = text.split_once('/').unwrap_or((&namespace.name, text));
        let own = format!("Metal3Machine {}", machine.name_any());
        let holder = holders.entry(name.to_owned()).or_insert_with(|| own.clone());
        let host = match namespace.hosts.get(name) {
            _ if its_namespace != namespace.name => {
                Err(format!("is not in the machine's namespace, {}", namespace.name))
            }
            None => Err("is not in the input".to_owned()),
            Some(_) if *holder != own => Err(format!("is held by {holder}")),
            Some(host) => Ok(host),
        };
        let path = format!("metadata.annotations.{}", annotation::HOST);
        let host = host.map_err(|why| machine.source.at(&path, format_args!("host {text} {why}")));
        hosts.insert(machine.name_any(), report.check(host));
    }
    hosts
}

/// Has the host-selector place the machines that are not in `hosts` yet.
fn select<'a>(
    namespace: &'a Namespace,
    all: &[&Found<Metal3Machine>],
    owners: &[Cow<'_, Machine>],
    hosts: &mut Hosts<'a>,
    report: &mut Report,
) {
    let taken: HashMap<_, _> = hosts
        .iter()
        .filter_map(|(machine, host)| Some((host.as_ref()?.name_any(), machine)))
        .collect();
    let hosts_shown = namespace.hosts.iter().map(|host| {
        let mut candidate = candidate(namespace, host);
        if let Some(&machine) = taken.get(&candidate.view.name) {
            let (kind, name) = (ConsumerKind::Machine.into(), machine.clone());
            candidate.view.consumer = Some(Consumer { kind, name });
        }
        candidate
    });
    let members = all.iter().zip(owners).map(|(found, machine)| Member {
        name: found.metadata.name.as_deref().unwrap_or_default(),
        machine,
        is_deleting: found.metadata.deletion_timestamp.is_some(),
    });
    let mut waiting: Vec<_> = all.iter().zip(owners).collect();
    waiting.retain(|(found, _)| !hosts.contains_key(&found.name_any()));
    waiting.sort_by_key(|(found, _)| seniority(found));
    let requests = waiting.iter().map(|(found, owner)| request(namespace, found, owner)).collect();
    let call = wire::select(requests, hosts_shown, members, |it| desired_size(namespace, it));
    for ((found, _), outcome) in waiting.into_iter().zip(ask(&call, report)) {
        let name = report.check(host_name(outcome, &found.source, "spec"));
        hosts.insert(found.name_any(), name.and_then(|name| namespace.hosts.get(&name)));
    }
}

/// Orders machines as the reconciler does when hosts are short. One with no age is the newest.
pub(crate) fn seniority(machine: &Metal3Machine) -> (bool, Option<Time>, String) {
    (machine.creation_timestamp().is_none(), machine.creation_timestamp(), machine.name_any())
}

/// The value of the reuse label on the hosts that are kept for the machine's group.
pub(crate) fn reuse_group(machine: &Machine) -> String {
    let group = |prefix, key| Some(format!("{prefix}-{}", machine.labels().get(key)?));
    let group = group("cp", label::CONTROL_PLANE_NAME).or(group("md", label::DEPLOYMENT_NAME));
    ferrule_api::names::label_value(&group.unwrap_or_default())
}

fn desired_size(namespace: &Namespace, machine: &Machine) -> Option<i32> {
    if machine.labels().contains_key(label::CONTROL_PLANE) {
        let cluster = namespace.clusters.get(&machine.spec.cluster_name)?;
        return cluster.status.as_ref()?.control_plane.desired_replicas;
    }
    namespace.deployments.get(machine.labels().get(label::DEPLOYMENT_NAME)?)?.spec.replicas
}

fn candidate<'a>(namespace: &'a Namespace, host: &'a BareMetalHost) -> Candidate<'a> {
    let hardware_data = namespace.hardware_data.get(&host.name_any()).map(|found| &**found);
    Candidate { view: wire::host(host), host, hardware_data }
}

fn request(
    namespace: &Namespace,
    metal3_machine: &Metal3Machine,
    machine: &Machine,
) -> HostRequest {
    let template = metal3_machine.spec.data_template.as_ref();
    let template = template.and_then(|it| namespace.data_templates.get(&it.name));
    wire::request(Subject {
        metal3_machine,
        machine,
        reuse_group: reuse_group(machine),
        data_template: template.map(|template| &template.spec),
    })
}

fn ask(call: &SelectRequest, report: &mut Report) -> Vec<SelectResult> {
    let response = ferrule_host_selector::select(call);
    report.check(response.map_err(Note::general)).unwrap_or_default().results
}

/// The host that was chosen, or why none was, told of the spec at `spec` in `source`.
fn host_name(result: SelectResult, source: &Source, spec: &str) -> Result<String, Note> {
    match result.outcome {
        Some(Outcome::Placement(placement)) => Ok(placement.host_name),
        Some(Outcome::NoHost(why)) => {
            Err(source
                .says(format_args!("no BareMetalHost to preview on: {}", wire::explain(&why))))
        }
        Some(Outcome::InvalidSelector(why)) => {
            Err(source.explained(&wire::explain_invalid(&why).replacen("spec", spec, 1)))
        }
        None => Err(source.says("the host-selector gave no answer")),
    }
}
