//! The rules of pairs, for OpenShift's Machines.

use std::collections::HashMap;

use ferrule_api::{
    bmo::BareMetalHost,
    names::annotation,
    openshift::{Machine, names},
};
use kube::ResourceExt;

use super::{Report, hosts};
use crate::{
    ObjectId, Rule,
    index::Index,
    metadata::{Key, annotation_of, key},
};

pub(super) fn check(index: &Index, machines: &[Machine], report: &mut Report) {
    let by_key: HashMap<_, _> = machines.iter().map(|it| (key(&it.metadata), it)).collect();
    // A power cycle goes by the UID of its Metal3Remediation, or else of its Machine.
    let askers = index.all.remediations.iter().map(|it| &it.metadata);
    let askers = askers.chain(machines.iter().map(|it| &it.metadata));
    let askers = askers.filter_map(|it| it.uid.as_deref()).collect();
    for host in &index.all.hosts {
        let Some(named) = machine_of(host) else {
            // Any other consumer is another front end's.
            if host.spec.consumer_ref.is_none() {
                hosts::leftovers(host, &askers, report);
                held_off(host, None, report);
            }
            continue;
        };
        let machine = by_key.get(&named).copied();
        hosts::leftovers(host, &askers, report);
        held_off(host, machine, report);
        if let Some(machine) = machine {
            pair(host, machine, report);
        } else {
            let rule = if hosts::is_kept(host) { Rule::HostKept } else { Rule::OrphanHost };
            let message = format!("the host names Machine {}, which does not exist", named.1);
            report.add(rule, [ObjectId::of(host)], message);
        }
    }
    for machine in machines.iter().filter(|it| it.metadata.deletion_timestamp.is_none()) {
        named_host(index, machine, report);
    }
}

fn machine_of(host: &BareMetalHost) -> Option<Key<'_>> {
    let (namespace, consumer) = (key(&host.metadata).0, host.spec.consumer_ref.as_ref()?);
    (consumer.is::<Machine>() && consumer.is_within(namespace))
        .then_some((namespace, &consumer.name))
}

/// The host in a Machine's providerID, or else in its annotation.
fn host_of(machine: &Machine) -> Option<Key<'_>> {
    let id =
        machine.spec.provider_id.as_deref().and_then(|it| it.strip_prefix("baremetalhost:///"));
    let mut parts = id.or(annotation_of(&machine.metadata, annotation::HOST))?.split('/');
    let first = parts.next().filter(|it| !it.is_empty())?;
    Some(parts.next().map_or((key(&machine.metadata).0, first), |name| (first, name)))
}

fn pair(host: &BareMetalHost, machine: &Machine, report: &mut Report) {
    let objects = [ObjectId::of(host), ObjectId::of(machine)];
    // The installer binds a host before its Machine has been seen.
    let is_ferrules = [annotation::SELECTED, annotation::REQUESTED, annotation::UNUSED]
        .iter()
        .any(|key| annotation_of(&host.metadata, key).is_some());
    let is_guarded = machine.finalizers().iter().any(|it| it == names::FINALIZER);
    if !is_guarded && (is_ferrules || machine.phase().is_some()) && !hosts::is_kept(host) {
        let message = format!("it has a host, and lacks the finalizer {}", names::FINALIZER);
        report.add(Rule::MissingFinalizer, [ObjectId::of(machine)], message);
    }
    match host_of(machine) {
        Some(theirs) if theirs == key(&host.metadata) => {}
        Some((_, name)) if host.has_deployment() => {
            let message = format!(
                "the host has an image or a custom deploy for the machine, but the machine names host {name}"
            );
            report.add(Rule::ImageWithoutPair, objects, message);
        }
        theirs => {
            let theirs = theirs.map_or("no host".into(), |(_, name)| format!("host {name}"));
            let message = format!("the host names the machine, but the machine names {theirs}");
            report.add(Rule::BrokenPair, objects, message);
        }
    }
}

fn named_host(index: &Index, machine: &Machine, report: &mut Report) {
    let Some(named) = host_of(machine).filter(|it| index.has_read(it.0)) else { return };
    let uid = machine.spec.provider_id.as_deref().and_then(|it| it.split('/').nth(5));
    let problem = match index.hosts.get(&named) {
        None => "does not exist",
        Some(host) if machine_of(host) != Some(key(&machine.metadata)) => "does not name it",
        Some(host) if uid.is_some() && uid != host.metadata.uid.as_deref() => {
            "has another UID than its providerID"
        }
        Some(_) => return,
    };
    let objects = [ObjectId::of(machine), ObjectId::new::<BareMetalHost>(named.0, named.1)];
    report.add(Rule::BrokenPair, objects, format!("the machine names the host, which {problem}"));
}

fn held_off(host: &BareMetalHost, machine: Option<&Machine>, report: &mut Report) {
    let is_asked =
        machine.is_some_and(|it| it.annotations().contains_key(names::EXTERNAL_REMEDIATION));
    if host.annotations().contains_key(names::POWER_OFF) && !is_asked {
        let message =
            format!("{} holds the host off, but no remediation is asked for", names::POWER_OFF);
        report.add(Rule::LeftoverOnHost, [ObjectId::of(host)], message);
    }
}
