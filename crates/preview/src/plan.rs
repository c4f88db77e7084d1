//! How many further machines of a template would come up, on which hosts, and why not the rest.

mod evacuation;
mod group;
mod openshift;
mod rollout;
mod site;
mod supply;
mod vacate;

use std::{borrow::Cow, collections::HashSet};

use ferrule_api::{bmo, v1beta2::Metal3Machine};
use ferrule_proto::selector::v1::{
    Host, NoHost, Placement, RejectionReason, select_result::Outcome,
};
use ferrule_wire::selector as wire;
use serde::Serialize;

use self::supply::Supply;
pub use self::{
    evacuation::{Evacuation, evacuation},
    group::Group,
    openshift::machine_set,
    rollout::{Affected, Change, Disks, Fate, Rollout, rollout},
    site::Site,
};
use crate::{
    Note,
    applicant::{Applicant, Placed},
    documents::Renderer,
    machines,
    manifests::Namespace,
    placement::Batch,
    report::Report,
};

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
    /// The reconciler names IP claims after hosts.
    pub enable_bmh_name_based_preallocation: bool,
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
    /// The host of each that would come up, by name.
    pub hosts: Vec<Chosen>,
    /// The others.
    pub waiting: Vec<Waiting>,
    /// What could still hold them up, and cannot be known.
    pub unchecked: Vec<String>,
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
    /// NICs that the data template names and the host lacks, where it renders all the same.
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
    #[error("there is no {kind} {name} in namespace {namespace}{hint}")]
    #[allow(missing_docs, reason = "the message says it")]
    Missing { kind: String, name: String, namespace: String, hint: String },
    /// Several groups use the template.
    #[error("the template is used by {0}; choose one with --deployment or --control-plane")]
    Ambiguous(String),
    /// The template, or a host, makes no sense to the selector.
    #[error("{0}")]
    Invalid(String),
    /// The question needs a group, and none uses the template.
    #[error("no group uses the template yet; name one with --deployment or --control-plane")]
    NoGroup,
    /// Cluster API could not or would not replace the host's machine.
    #[error("host {host} cannot be evacuated: {why}")]
    #[allow(missing_docs, reason = "the message says it")]
    Immovable { host: String, why: String },
}

impl From<Note> for Error {
    fn from(note: Note) -> Self {
        Self::Invalid(note.to_string())
    }
}

/// Takes the new machines, in one batch with those that already wait, as far as their data.
pub fn plan(site: &Site, question: &Question) -> Result<Plan, Error> {
    let namespace = &site.objects;
    let template = site.find(&namespace.machine_templates, &question.template)?;
    let group = match &question.group {
        None => Group::using(site, &question.template)?,
        given => given.clone(),
    };
    let mut owner = group.as_ref().map(|it| it.new_member(site)).transpose()?.unwrap_or_default();
    owner.spec.failure_domain = question.failure_domain.clone().or(owner.spec.failure_domain);

    if let Some(reason) = namespace.refusal.clone() {
        let waiting = vec![Waiting { count: question.count, reason }];
        let (spread_label, hosts, unchecked) = <_>::default();
        return Ok(Plan { group, spread_label, already_waiting: 0, hosts, waiting, unchecked });
    }
    let existing = site.pairs().map(|(own, it)| Applicant::existing(own, Cow::Borrowed(it)));
    let existing: Vec<_> = existing.collect();
    let mut applicants = without_a_host(namespace, &existing);
    let already_waiting = applicants.len();
    // One more than there are hosts shows why any further ones would wait.
    let tried = question.count.min(namespace.hosts.iter().len() + 1);
    // No object has a `+` in its name.
    let names = (1..=tried).map(|number| format!("{}+{number}", question.template));
    applicants.extend(names.map(|it| Applicant::cloned(namespace, template, owner.clone(), &it)));

    let (by_host, report) = (question.enable_bmh_name_based_preallocation, &mut Report::default());
    let renderer = Renderer::new(namespace, by_host, report);
    let (endpoints, hosts) = (renderer.endpoints().clone(), namespace.hosts.iter().collect());
    let mut batch = Batch::new((namespace, &endpoints), &applicants, hosts, &existing, |_| None)?;
    let outcomes = batch.place()?;
    let placed = applicants.iter().zip(&outcomes).filter_map(|(applicant, outcome)| {
        let Outcome::Placement(offer) = outcome else { return None };
        Some(Placed { applicant: applicant.clone(), host: namespace.hosts.get(&offer.host_name)? })
    });
    let served = awaiting_data(namespace, &existing);
    let ahead = served.len();
    let placed: Vec<_> = served.into_iter().chain(placed).collect();
    let (mut supply, rendered) =
        (Supply::new(namespace, by_host), renderer.render(&placed, report));
    let obstacles = placed.iter().zip(&rendered).map(|(it, data)| supply.obstacle(it, data));
    let mut obstacles = obstacles.collect::<Vec<_>>().into_iter().skip(ahead);

    let placement = template.spec.template.spec.placement.as_ref();
    let spread_label = placement.and_then(|it| Some(it.spread.as_ref()?.host_label.clone()));
    let (hosts, waiting, unchecked) = (Vec::new(), Vec::new(), supply.unchecked());
    let mut plan = Plan { group, spread_label, already_waiting, hosts, waiting, unchecked };
    for (number, outcome) in outcomes.into_iter().enumerate() {
        let obstacle = matches!(outcome, Outcome::Placement(_)).then(|| obstacles.next()).flatten();
        match (outcome, obstacle.flatten()) {
            _ if number < already_waiting => {}
            (_, Some(reason)) => plan.wait(1, reason),
            (Outcome::Placement(offer), None) => {
                let host = batch.find(&offer.host_name).map(|host| &batch.call.hosts[host]);
                plan.hosts.extend(host.map(|it| chosen(it, offer, plan.spread_label.as_ref())));
            }
            (Outcome::NoHost(why), None) => {
                let untried =
                    if number + 1 == applicants.len() { question.count - tried } else { 0 };
                plan.wait(1 + untried, shortage(&mut batch, number, &why));
            }
            (Outcome::InvalidSelector(why), None) => {
                let (name, why) = (&question.template, wire::explain_invalid(&why));
                let message = format!("Metal3MachineTemplate {name}: spec.template.{why}");
                return Err(Error::Invalid(message));
            }
        }
    }
    plan.hosts.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(plan)
}

impl Plan {
    fn wait(&mut self, count: usize, reason: String) {
        match self.waiting.iter_mut().rfind(|it| it.reason == reason) {
            Some(same) => same.count += count,
            None => self.waiting.push(Waiting { count, reason }),
        }
    }
}

/// The selector's counts, and what the first host that does not fit has against it.
fn shortage(batch: &mut Batch<'_, '_>, machine: usize, why: &NoHost) -> String {
    let unfit = why.rejections.iter().find(|it| it.reason() == RejectionReason::Unfit);
    let remark = unfit.and_then(|it| {
        let faults = batch.faults(machine, batch.find(&it.host_name)?);
        let faults = ferrule_wire::renderer::explain(faults);
        Some(format!("; host {} does not fit: {faults}", it.host_name))
    });
    wire::explain(why) + &remark.unwrap_or_default()
}

/// The machines that have or name a host, and may have addresses still to come.
fn awaiting_data<'a>(namespace: &'a Namespace, all: &[Applicant<'a>]) -> Vec<Placed<'a>> {
    let pairs = all.iter().zip(machines::paired(namespace, all));
    let placed = pairs.filter_map(|(applicant, host)| {
        let host = host?.ok().filter(|host| !host.has_deployment())?;
        let is_live = applicant.metal3_machine.metadata.deletion_timestamp.is_none();
        is_live.then(|| Placed { applicant: applicant.clone(), host })
    });
    placed.collect()
}

/// The machines that compete with the new ones, the longest waiting first.
fn without_a_host<'a>(namespace: &Namespace, all: &[Applicant<'a>]) -> Vec<Applicant<'a>> {
    let served: HashSet<_> =
        namespace.hosts.iter().filter_map(|host| host.consumer::<Metal3Machine>()).collect();
    let mut waiting = all.to_vec();
    waiting.retain(|it| {
        it.metal3_machine.metadata.deletion_timestamp.is_none()
            && it.machine.metadata.deletion_timestamp.is_none()
            && bmo::named_host(&it.metal3_machine.metadata).is_none()
            && !served.contains(it.name())
    });
    waiting.sort_by_cached_key(Applicant::seniority);
    waiting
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
