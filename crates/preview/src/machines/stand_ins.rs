//! Machines made up from machine templates, one for each host that a template could get.

use std::borrow::Cow;

use ferrule_api::{
    bmo::BareMetalHost,
    capi::Machine,
    names::label,
    v1beta2::{Metal3Machine, Metal3MachineTemplate},
};
use ferrule_proto::selector::v1::select_result::Outcome;
use ferrule_wire::selector as wire;
use kube::ResourceExt;

use super::{Placed, ask, candidate, host_name, request};
use crate::{
    manifests::{Found, Namespace},
    report::Report,
};

const SPEC: &str = "spec.template.spec";

type Template = Found<Metal3MachineTemplate>;

struct Share<'a> {
    template: &'a Template,
    /// By position in the sorted hosts.
    matches: Vec<bool>,
    match_count: usize,
    hosts: Vec<&'a Found<BareMetalHost>>,
}

pub(super) fn make<'a>(namespace: &'a Namespace, report: &mut Report) -> Vec<Placed<'a>> {
    let mut hosts: Vec<_> = namespace.hosts.iter().collect();
    hosts.sort_by_key(|host| &host.metadata.name);
    let mut unmatched = Vec::new();
    let mut shares = Vec::new();
    for template in namespace.machine_templates.iter() {
        let prototype = Metal3Machine::new("any", template.spec.template.spec.clone());
        let request = request(namespace, &prototype, &Machine::default());
        let mut answer = |hosts: &[&Found<BareMetalHost>]| {
            let hosts = hosts.iter().map(|host| candidate(namespace, host));
            let call = wire::select(vec![request.clone()], hosts, [], |_| None);
            ask(&call, report).pop().unwrap_or_default()
        };
        let overall = answer(&hosts);
        let is_placed = |host| matches!(answer(&[host]).outcome, Some(Outcome::Placement(_)));
        let matches: Vec<_> = hosts.iter().copied().map(is_placed).collect();
        let match_count = matches.iter().filter(|&&is_match| is_match).count();
        let is_invalid = matches!(overall.outcome, Some(Outcome::InvalidSelector(_)));
        match host_name(overall, &template.source, SPEC) {
            Ok(_) => shares.push(Share { template, matches, match_count, hosts: Vec::new() }),
            Err(why) if is_invalid => report.errors.add(why),
            Err(why) => unmatched.push(why),
        }
    }
    // A template without hosts stops nothing, as long as another has some.
    let notes = if shares.is_empty() { &mut report.errors } else { &mut report.warnings };
    for why in unmatched {
        notes.add(why);
    }

    // A host has one machine. Templates that match the same hosts take turns, the choosiest first.
    for (i, host) in hosts.into_iter().enumerate() {
        let takers = shares.iter_mut().filter(|share| share.matches[i]);
        if let Some(share) = takers.min_by_key(|share| (share.hosts.len(), share.match_count)) {
            share.hosts.push(host);
        }
    }
    let mut placed = Vec::new();
    for Share { template, match_count, hosts, .. } in shares {
        if hosts.len() < match_count {
            report.warnings.add(template.source.says(format_args!(
                "previewed on {} of its {match_count} hosts; other templates match them too",
                hosts.len()
            )));
        }
        placed.extend(hosts.into_iter().map(|host| stand_in(namespace, template, host)));
    }
    placed
}

fn stand_in<'a>(
    namespace: &Namespace,
    template: &'a Template,
    host: &'a Found<BareMetalHost>,
) -> Placed<'a> {
    let name = format!("{}-{}", template.name_any(), host.name_any());
    let metadata = template.spec.template.metadata.clone().unwrap_or_default();
    let mut machine = Machine::new(&name, <_>::default());
    let mut metal3_machine = Metal3Machine::new(&name, template.spec.template.spec.clone());
    metal3_machine.metadata.namespace = Some(namespace.name.clone());
    metal3_machine.metadata.labels = Some(metadata.labels);
    metal3_machine.metadata.annotations = Some(metadata.annotations);

    let cluster = (template.labels().get(label::CLUSTER_NAME).cloned())
        .or_else(|| Some(namespace.clusters.only()?.name_any()))
        .or_else(|| Some(namespace.metal3_clusters.only()?.name_any()));
    for labels in [machine.labels_mut(), metal3_machine.labels_mut()] {
        labels.extend(cluster.clone().map(|name| (label::CLUSTER_NAME.to_owned(), name)));
    }
    let (machine, metal3_machine) = (Cow::Owned(machine), Cow::Owned(metal3_machine));
    Placed { machine, metal3_machine, host, origin: (&template.source, SPEC) }
}
