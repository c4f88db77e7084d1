//! Hosts and machines come in pairs, and a host keeps nothing of a pair that has ended.

use std::collections::HashSet;

use ferrule_api::{bmo::BareMetalHost, names::annotation, v1beta2::Metal3Machine};
use kube::ResourceExt;

use super::Report;
use crate::{
    ObjectId, Rule,
    index::{Index, host_of, machine_of, tenant_of},
    metadata::{annotation_of, key, owner},
};

pub(super) fn check(index: &Index, report: &mut Report) {
    let remediations: HashSet<_> =
        index.all.remediations.iter().filter_map(|it| it.metadata.uid.as_deref()).collect();
    for host in &index.all.hosts {
        named_machine(index, host, report);
        if tenant_of(host).is_none_or(|it| index.has_read(it)) {
            leftovers(host, &remediations, report);
        }
    }
    for machine in &index.all.machines {
        named_host(index, machine, report);
    }
}

fn named_machine(index: &Index, host: &BareMetalHost, report: &mut Report) {
    let Some(named) = machine_of(host).filter(|it| index.has_read(it.0)) else { return };
    let Some(&machine) = index.machines.get(&named) else {
        let message = format!("the host names Metal3Machine {}, which does not exist", named.1);
        let rule = if is_kept(host) { Rule::HostKept } else { Rule::OrphanHost };
        return report.add(rule, [ObjectId::of(host)], message);
    };
    let theirs = host_of(machine);
    if theirs == Some(key(&host.metadata)) {
        return;
    }
    let theirs = theirs.map_or("no host".into(), |(_, name)| format!("host {name}"));
    let (rule, has) = if host.has_deployment() {
        (Rule::ImageWithoutPair, "has an image or a custom deploy for")
    } else {
        (Rule::BrokenPair, "names")
    };
    let message = format!("the host {has} the machine, but the machine names {theirs}");
    report.add(rule, [ObjectId::of(host), ObjectId::of(machine)], message);
}

/// Whether someone has chosen to have the host run on, if its machine is gone.
pub(super) fn is_kept(host: &BareMetalHost) -> bool {
    host.has_deployment() && annotation_of(&host.metadata, annotation::PROTECTED).is_some()
}

fn named_host(index: &Index, machine: &Metal3Machine, report: &mut Report) {
    // A deleted machine keeps its annotation after it has let go of the host.
    let Some(named) = host_of(machine).filter(|_| machine.metadata.deletion_timestamp.is_none())
    else {
        return;
    };
    let problem = match index.hosts.get(&named) {
        None if !index.has_read(named.0) => return,
        Some(host) if machine_of(host) == Some(key(&machine.metadata)) => return,
        Some(host) => match &host.spec.consumer_ref {
            Some(other) => {
                format!("is held by {} {}", other.kind.as_deref().unwrap_or("object"), other.name)
            }
            None => "has no consumer".into(),
        },
        None => "does not exist".into(),
    };
    let objects = [ObjectId::of(machine), ObjectId::new::<BareMetalHost>(named.0, named.1)];
    report.add(Rule::BrokenPair, objects, format!("the machine names the host, which {problem}"));
}

pub(super) fn leftovers(host: &BareMetalHost, remediations: &HashSet<&str>, report: &mut Report) {
    if let Some((_, machine)) = owner::<Metal3Machine>(&host.metadata) {
        let message = format!("deleting its owner, Metal3Machine {machine}, would delete the host");
        report.add(Rule::HostOwnedByMachine, [ObjectId::of(host)], message);
    }
    if host.spec.consumer_ref.is_none()
        && annotation_of(&host.metadata, annotation::BLOCK_MOVE).is_some()
    {
        let message = format!("the host is free, but {} will stall a move", annotation::BLOCK_MOVE);
        report.add(Rule::LeftoverOnHost, [ObjectId::of(host)], message);
    }
    for name in host.annotations().keys() {
        let uid = name.strip_prefix(annotation::REMEDIATION_REBOOT_PREFIX);
        if uid.is_some_and(|uid| !remediations.contains(uid)) {
            let message = format!("{name} holds the host off, but that remediation is gone");
            report.add(Rule::LeftoverOnHost, [ObjectId::of(host)], message);
        }
    }
}
