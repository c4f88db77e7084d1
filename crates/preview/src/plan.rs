//! Which hosts further machines of a template would get, or why there are too few.

mod site;

use std::collections::{HashMap, HashSet};

use ferrule_api::{names::annotation, v1beta2::Metal3Machine};
use ferrule_proto::selector::v1::{
    Consumer, ConsumerKind, Host, HostRequest, Placement, SelectRequest, UnfitHosts,
    select_result::Outcome,
};
use ferrule_wire::selector::{self as wire, Candidate, Member};
use kube::ResourceExt;
use serde::Serialize;

pub use self::site::{Group, Site};
use crate::machines::seniority;

/// What if these machines were added?
#[derive(Clone, Debug)]
pub struct Question {
    /// The name of their Metal3MachineTemplate.
    pub template: String,
    /// How many.
    pub count: usize,
    /// The group that they join. By default it is the one that uses the template, if any does.
    pub group: Option<Group>,
    /// Their failure domain, in place of the one that their MachineDeployment or template has.
    pub failure_domain: Option<String>,
}

/// What they would get.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The group that they would join, if not a new one.
    pub group: Option<Group>,
    /// The host label that they are spread over.
    pub spread_label: Option<String>,
    /// How many existing machines have no host yet. They compete with the new ones.
    pub already_waiting: usize,
    /// A host for each that gets one, by name.
    pub hosts: Vec<Chosen>,
    /// Those that get none now.
    pub waiting: Vec<Waiting>,
}

/// A host that a new machine would get.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Chosen {
    /// Its name.
    pub name: String,
    /// Its logical CPUs.
    pub cpus: Option<u32>,
    /// Its memory, as a quantity.
    pub memory: Option<String>,
    /// Its value of the spread's label.
    pub spread_value: Option<String>,
    /// Its failure domain.
    pub failure_domain: Option<String>,
    /// That is not the domain that the machine asks for.
    pub outside_failure_domain: bool,
    /// It is kept for the group.
    pub reused: bool,
    /// NICs that the data template names, if the host has no inspection data to show them.
    pub missing_interfaces: Vec<String>,
}

/// New machines that would wait for one reason.
#[derive(Debug, Serialize)]
pub struct Waiting {
    /// How many.
    pub count: usize,
    /// What their condition would say.
    pub reason: String,
}

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The question names an object that is not there.
    #[error("there is no {kind} {name} in namespace {namespace}")]
    #[allow(missing_docs, reason = "the message says it")]
    Missing { kind: String, name: String, namespace: String },
    /// Several groups use the template.
    #[error("the template is used by {0}; choose one with --deployment or --control-plane")]
    Ambiguous(String),
    /// The template, or a host, makes no sense to the selector.
    #[error("{0}")]
    Invalid(String),
}

/// Places the new machines, in one batch with those that already wait, as the reconciler would.
pub fn plan(site: &Site, question: &Question) -> Result<Plan, Error> {
    let template = site.template(&question.template)?;
    let group = match &question.group {
        None => site.user_of(&question.template)?,
        given => given.clone(),
    };
    let mut owner = site.new_member(group.as_ref())?;
    owner.spec.failure_domain = question.failure_domain.clone().or(owner.spec.failure_domain);
    let wanted = site.request(&Metal3Machine::new("", template.spec.template.spec.clone()), &owner);

    let mut requests = waiting_requests(site);
    let already_waiting = requests.len();
    // No object has a `+` in its name.
    let names = (1..=question.count).map(|number| format!("{}+{number}", question.template));
    requests.extend(names.map(|machine_name| HostRequest { machine_name, ..wanted.clone() }));
    let mut call = wire::select(requests, candidates(site), members(site), |_| None);
    bar_hosts_that_lack_a_nic(site, &mut call);
    let response = ferrule_host_selector::select(&call);
    let response = response.map_err(|error| Error::Invalid(error.to_string()))?;

    let spread_label = wanted.spread.map(|spread| spread.host_label);
    let mut plan = Plan { group, spread_label, already_waiting, hosts: vec![], waiting: vec![] };
    let hosts: HashMap<_, _> = call.hosts.iter().map(|host| (&host.name, host)).collect();
    for outcome in response.results.into_iter().skip(already_waiting).filter_map(|it| it.outcome) {
        match outcome {
            Outcome::Placement(placement) => {
                let host = hosts.get(&placement.host_name);
                let chosen = host.map(|host| chosen(host, placement, plan.spread_label.as_ref()));
                plan.hosts.extend(chosen);
            }
            Outcome::NoHost(why) => match (wire::explain(&why), plan.waiting.last_mut()) {
                (reason, Some(last)) if last.reason == reason => last.count += 1,
                (reason, _) => plan.waiting.push(Waiting { count: 1, reason }),
            },
            Outcome::InvalidSelector(why) => {
                let (name, why) = (&question.template, wire::explain_invalid(&why));
                let message = format!("Metal3MachineTemplate {name}: spec.template.{why}");
                return Err(Error::Invalid(message));
            }
        }
    }
    plan.hosts.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(plan)
}

/// Of a host that has not been inspected, as in most files, nothing is known.
fn bar_hosts_that_lack_a_nic(site: &Site, call: &mut SelectRequest) {
    let recorded = site.hardware_data.iter().filter_map(|it| it.metadata.name.as_ref());
    let inspected = site.hosts.iter().filter(|it| wire::is_inspected(it));
    let known: HashSet<_> =
        inspected.filter_map(|it| it.metadata.name.as_ref()).chain(recorded).collect();
    let mut lists = HashMap::new();
    for request in &mut call.requests {
        request.unfit_hosts = format!("{:?}", request.interface_names);
        lists.entry(request.unfit_hosts.clone()).or_insert_with(|| {
            let lacks_one = |host: &&Host| {
                let present = host.hardware.as_ref().map_or(&[][..], |it| &it.interface_names);
                known.contains(&host.name)
                    && request.interface_names.iter().any(|name| !present.contains(name))
            };
            call.hosts.iter().filter(lacks_one).map(|host| host.name.clone()).collect()
        });
    }
    call.unfit_hosts =
        lists.into_iter().map(|(name, host_names)| UnfitHosts { name, host_names }).collect();
}

fn waiting_requests(site: &Site) -> Vec<HostRequest> {
    let consumers = site.hosts.iter().filter_map(|host| host.spec.consumer_ref.as_ref());
    let served: HashSet<_> =
        consumers.filter(|it| it.is::<Metal3Machine>()).map(|it| &it.name).collect();
    let mut waiting: Vec<_> = site.pairs().collect();
    waiting.retain(|(it, owner)| {
        it.metadata.deletion_timestamp.is_none()
            && owner.metadata.deletion_timestamp.is_none()
            && it.annotations().get(annotation::HOST).is_none_or(String::is_empty)
            && !served.contains(&it.name_any())
    });
    waiting.sort_by_cached_key(|(it, _)| seniority(it));
    waiting.into_iter().map(|(it, owner)| site.request(it, owner)).collect()
}

fn candidates(site: &Site) -> impl Iterator<Item = Candidate<'_>> {
    let data: HashMap<_, _> = site.hardware_data.iter().map(|it| (&it.metadata.name, it)).collect();
    // In files, a pair may be written on the machine's side alone.
    let named: HashMap<_, _> = (site.metal3_machines.iter())
        .filter_map(|it| Some((it.annotations().get(annotation::HOST)?.rsplit('/').next()?, it)))
        .collect();
    site.hosts.iter().map(move |host| {
        let mut view = wire::host(host);
        if let (None, Some(machine)) = (&view.consumer, named.get(view.name.as_str())) {
            let (kind, name) = (ConsumerKind::Machine.into(), machine.name_any());
            view.consumer = Some(Consumer { kind, name });
        }
        Candidate { view, host, hardware_data: data.get(&host.metadata.name).copied() }
    })
}

fn members(site: &Site) -> impl Iterator<Item = Member<'_>> {
    site.pairs().map(|(own, machine)| Member {
        name: &machine.spec.infrastructure_ref.name,
        machine,
        is_deleting: own.metadata.deletion_timestamp.is_some(),
    })
}

fn chosen(host: &Host, placement: Placement, spread_label: Option<&String>) -> Chosen {
    let hardware = host.hardware.as_ref();
    Chosen {
        name: placement.host_name,
        cpus: hardware.map(|it| it.cpus).filter(|&cpus| cpus > 0),
        memory: hardware.map(|it| it.memory_bytes).filter(|&bytes| bytes > 0).map(wire::memory),
        spread_value: spread_label.and_then(|key| host.labels.get(key)).cloned(),
        failure_domain: Some(placement.failure_domain).filter(|name| !name.is_empty()),
        outside_failure_domain: placement.outside_failure_domain,
        reused: placement.reused,
        missing_interfaces: placement.missing_interface_names,
    }
}
