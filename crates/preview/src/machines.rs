//! Which machines there are to preview, and the host of each.

mod stand_ins;

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use ferrule_api::{
    bmo::{self, BareMetalHost, NamedHost},
    capi::Machine,
    names::{annotation, label},
    v1beta2::Metal3Machine,
};
use ferrule_proto::selector::v1::{RejectionReason, select_result::Outcome};
use ferrule_wire::selector as wire;
use kube::{Resource, ResourceExt};

use crate::{
    Note, Options,
    applicant::{Applicant, Placed},
    documents,
    endpoints::Endpoints,
    manifests::{Found, Namespace},
    placement::Batch,
    report::Report,
};

/// Whether the user asks about this machine.
pub(crate) fn is_wanted(
    machine: &Applicant<'_>,
    host: Option<&Found<BareMetalHost>>,
    options: &Options,
) -> bool {
    options.template.as_ref().is_none_or(|name| machine.uses(name))
        && options.host.as_deref().is_none_or(|name| host.map(Found::name) == Some(name))
}

/// The namespace's Metal3Machines, oldest first, and stand-ins for a template that has none.
pub(crate) fn find<'a>(
    namespace: &'a Namespace,
    endpoints: &Endpoints,
    options: &Options,
    report: &mut Report,
) -> Vec<Placed<'a>> {
    let all = existing(namespace, report);
    let is_used = |template: &str| all.iter().any(|it| it.uses(template));
    let needs_stand_ins = options.template.as_deref().map_or(all.is_empty(), |it| !is_used(it));
    if options.template.is_none() && !all.is_empty() {
        let cloned = all.iter().filter_map(|it| it.machine_template()).collect::<HashSet<_>>();
        for template in namespace.machine_templates.iter().filter(|it| !cloned.contains(it.name()))
        {
            let why = "is not previewed beside existing machines; name it with --template";
            report.warnings.add(template.source.says(why));
        }
    }
    let mut placed = place(namespace, endpoints, options, all, report);
    if needs_stand_ins {
        let taken: HashSet<_> = placed.iter().map(|it| it.host.name()).collect();
        placed.extend(stand_ins::make(namespace, endpoints, options, &taken, report));
    }
    placed
}

fn place<'a>(
    namespace: &'a Namespace,
    endpoints: &Endpoints,
    options: &Options,
    all: Vec<Applicant<'a>>,
    report: &mut Report,
) -> Vec<Placed<'a>> {
    // Those that the user does not ask about are placed too, since they take hosts and addresses.
    let mut unwanted = Report::default();
    let mut hosts = Hosts::new();
    let mut waiting = Vec::new();
    for (machine, host) in all.iter().zip(paired(namespace, &all)) {
        let report = if is_wanted(machine, None, options) { &mut *report } else { &mut unwanted };
        match host {
            Some(host) => hosts.extend(report.check(host).map(|it| (machine.name().into(), it))),
            None => waiting.push(machine.clone()),
        }
    }
    waiting.sort_by_cached_key(Applicant::seniority);
    let (free, size) = (namespace.hosts.iter().collect(), |it: &_| desired_size(namespace, it));
    let batch = Batch::new((namespace, endpoints), &waiting, free, &all, size);
    let Some(mut batch) = report.check(batch) else { return Vec::new() };
    for (number, outcome) in report.check(batch.place()).unwrap_or_default().iter().enumerate() {
        let machine = &waiting[number];
        if let Outcome::Placement(placement) = outcome {
            let host = namespace.hosts.get(&placement.host_name);
            hosts.extend(host.map(|it| (machine.name().into(), it)));
        } else if is_wanted(machine, None, options) {
            explain(namespace, &mut batch, (number, machine), outcome, report);
        }
    }
    let place =
        |applicant: Applicant<'a>| Some(Placed { host: hosts.get(applicant.name())?, applicant });
    all.into_iter().filter_map(place).collect()
}

/// Hosts by machine name.
type Hosts<'a> = HashMap<String, &'a Found<BareMetalHost>>;

/// Says why a machine has no host, and what one that does not fit has against it.
fn explain(
    namespace: &Namespace,
    batch: &mut Batch<'_, '_>,
    (number, machine): (usize, &Applicant<'_>),
    outcome: &Outcome,
    report: &mut Report,
) {
    let counts = if let Outcome::NoHost(why) = outcome { &why.rejections[..] } else { &[] };
    let unfit = counts.iter().find(|it| it.reason() == RejectionReason::Unfit);
    if unfit.is_none() || counts.len() > 1 {
        report.check(refusal(machine, outcome).map_or(Ok(()), Err));
    }
    if let Some(host) = unfit.and_then(|it| batch.find(&it.host_name)) {
        let placed = Placed { applicant: machine.clone(), host: batch.hosts[host] };
        documents::misfit(namespace, &placed, batch.faults(number, host)).tell(&placed, report);
    }
}

/// Why the selector has no host for a machine.
fn refusal(machine: &Applicant<'_>, outcome: &Outcome) -> Option<Note> {
    let Applicant { source, spec, .. } = machine;
    Some(match outcome {
        Outcome::Placement(_) => return None,
        Outcome::NoHost(why) => {
            source.says(format_args!("no BareMetalHost to preview on: {}", wire::explain(why)))
        }
        Outcome::InvalidSelector(why) => {
            source.explained(&wire::explain_invalid(why).replacen("spec", spec, 1))
        }
    })
}

/// Each Metal3Machine, oldest first, with its Machine or an empty one in its place.
fn existing<'a>(namespace: &'a Namespace, report: &mut Report) -> Vec<Applicant<'a>> {
    let by_reference: HashMap<_, _> = (namespace.machines.iter())
        .filter(|machine| machine.spec.infrastructure_ref.kind == Metal3Machine::kind(&()))
        .map(|machine| (machine.spec.infrastructure_ref.name.as_str(), machine))
        .collect();
    let mut owner = |found: &Found<Metal3Machine>| {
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
    let mut all: Vec<_> = namespace.metal3_machines.iter().collect();
    all.sort_by_key(|it| (it.creation_timestamp().is_none(), it.creation_timestamp()));
    all.into_iter().map(|found| Applicant::existing(found, owner(found))).collect()
}

/// Each machine's host, if its annotation or a host's consumerRef already says which.
pub(crate) fn paired<'a>(
    namespace: &'a Namespace,
    all: &[Applicant<'_>],
) -> Vec<Option<Result<&'a Found<BareMetalHost>, Note>>> {
    let mut hosts = Hosts::new();
    let mut holders = HashMap::new();
    for host in namespace.hosts.iter() {
        if let Some(consumer) = &host.spec.consumer_ref {
            let kind = consumer.kind.as_deref().unwrap_or("consumer");
            if host.consumer::<Metal3Machine>().is_some() {
                hosts.entry(consumer.name.clone()).or_insert(host);
            }
            holders.insert(host.name_any(), format!("{kind} {}", consumer.name));
        }
    }
    let host_of = |machine: &Applicant<'_>| {
        let Some(named) = bmo::named_host(&machine.metal3_machine.metadata) else {
            return hosts.get(machine.name()).copied().map(Ok);
        };
        let NamedHost { namespace: its_namespace, name, text } = named;
        let own = format!("Metal3Machine {}", machine.name());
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
        Some(host.map_err(|why| machine.source.at(&path, format_args!("host {text} {why}"))))
    };
    all.iter().map(host_of).collect()
}

fn desired_size(namespace: &Namespace, machine: &Machine) -> Option<i32> {
    if machine.labels().contains_key(label::CONTROL_PLANE) {
        let cluster = namespace.clusters.get(&machine.spec.cluster_name)?;
        return cluster.status.as_ref()?.control_plane.desired_replicas;
    }
    namespace.deployments.get(machine.labels().get(label::DEPLOYMENT_NAME)?)?.spec.replicas
}
