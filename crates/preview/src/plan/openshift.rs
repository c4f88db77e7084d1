//! The same for a MachineSet of OpenShift's. Its Machines need nothing but a host.

use std::collections::{HashMap, HashSet};

use ferrule_api::{
    bmo,
    openshift::{Machine, MachineSet},
};
use ferrule_proto::selector::v1::{Consumer, ConsumerKind, HostRequest, select_result::Outcome};
use ferrule_wire::{
    openshift::{self, Wanted},
    selector::{self as wire, Candidate},
};
use kube::{Resource, ResourceExt};

use super::{Error, Group, Plan, Site, chosen};
use crate::{Note, manifests::Namespace};

/// Places `count` further Machines of the MachineSet, in one batch with those that already wait.
pub fn machine_set(site: &Site, name: &str, count: usize) -> Result<Plan, Error> {
    let all = &site.objects;
    let set = site.find(&all.machine_sets, name)?;
    let invalid =
        |fault: &str| Error::Invalid(format!("MachineSet {name}: in its template, {fault}"));
    let model = new_machine(set);
    let wanted =
        Wanted::of(&all.name, model.annotations(), &model.spec).map_err(|it| invalid(&it))?;
    let mut requests = already_waiting(all);
    let secret = wanted.user_data.iter().map(|it| format!("whether Secret {} exists", it.name));
    let mut plan = Plan {
        group: Some(Group::MachineSet(name.into())),
        spread_label: wanted.spread.as_ref().map(|it| it.host_label.clone()),
        already_waiting: requests.len(),
        hosts: Vec::new(),
        waiting: Vec::new(),
        unchecked: secret.collect(),
    };
    if set.is_paused() || model.is_paused() {
        plan.wait(count, "its authoritativeAPI is not MachineAPI".into());
        return Ok(plan);
    }

    // One more than there are hosts shows why any further ones would wait.
    let tried = count.min(all.hosts.iter().len() + 1);
    let request = openshift::request(&model, &wanted);
    // No object has a `+` in its name.
    let names = (1..=tried).map(|number| format!("{name}+{number}"));
    requests.extend(names.map(|machine_name| HostRequest { machine_name, ..request.clone() }));
    let machines = || all.openshift_machines.iter().map(|it| &**it).collect();
    let call = openshift::select(requests, candidates(all), machines);
    let results = ferrule_host_selector::select(&call).map_err(Note::general)?.results;
    let outcomes = results.into_iter().skip(plan.already_waiting).filter_map(|it| it.outcome);
    for (number, outcome) in (1..).zip(outcomes) {
        match outcome {
            Outcome::Placement(offer) => {
                let host = call.hosts.iter().find(|it| it.name == offer.host_name);
                plan.hosts.extend(host.map(|it| chosen(it, offer, plan.spread_label.as_ref())));
            }
            Outcome::NoHost(why) => {
                let untried = if number == tried { count - tried } else { 0 };
                plan.wait(1 + untried, wire::explain(&why));
            }
            Outcome::InvalidSelector(why) => {
                return Err(invalid(wire::explain_invalid(&why).trim_start_matches("spec.")));
            }
        }
    }
    plan.hosts.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(plan)
}

fn new_machine(set: &MachineSet) -> Machine {
    let (template, mut machine) = (set.spec.template.clone(), Machine::default());
    // A manifest has no UID, and only the owner's name counts here.
    let mut owner = set.clone();
    owner.metadata.uid.get_or_insert_default();
    machine.owner_references_mut().extend(owner.controller_owner_ref(&()));
    *machine.labels_mut() = template.metadata.labels;
    *machine.annotations_mut() = template.metadata.annotations;
    Machine { spec: template.spec, ..machine }
}

/// The requests of the Machines that compete with the new ones, the longest waiting first.
fn already_waiting(all: &Namespace) -> Vec<HostRequest> {
    let served: HashSet<_> = all.hosts.iter().filter_map(|it| it.consumer::<Machine>()).collect();
    let mut waiting: Vec<_> = all.openshift_machines.iter().collect();
    waiting.retain(|it| {
        it.metadata.deletion_timestamp.is_none()
            && !it.is_paused()
            && it.spec.provider_id.is_none()
            && it.named_host().is_none()
            && !served.contains(it.name())
    });
    waiting.sort_by_key(|it| it.creation_timestamp());
    let requests = waiting.into_iter().filter_map(|it| {
        Some(openshift::request(it, &Wanted::of(&all.name, it.annotations(), &it.spec).ok()?))
    });
    requests.collect()
}

/// A free host that a Machine names is as good as taken.
fn candidates(all: &Namespace) -> impl Iterator<Item = Candidate<'_>> {
    let live = all.openshift_machines.iter().filter(|it| it.metadata.deletion_timestamp.is_none());
    let named: HashMap<_, _> =
        live.filter_map(|it| Some((bmo::local_host(&it.metadata)?, it.name()))).collect();
    all.hosts.iter().map(move |host| {
        let mut view = wire::host(host);
        if let (None, Some(&name)) = (&view.consumer, named.get(host.name())) {
            view.consumer =
                Some(Consumer { kind: ConsumerKind::Machine.into(), name: name.into() });
        }
        Candidate { view, host, hardware_data: None }
    })
}
