//! One call to host-selector, and what to make of its answers.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{Cluster, Machine, MachineDeployment},
    names::label,
    v1beta2::Metal3Machine,
};
use ferrule_proto::selector::v1::{
    ConsumerKind, Host, NoHost, RejectionReason, SelectRequest, UnfitHosts, select_result::Outcome,
};
use ferrule_wire::selector::{self as wire, Candidate, Member};

use super::{
    Answer, Request,
    fit::{self, Hardware, Misfits, Template},
};
use crate::{
    cache::View,
    engine::Next,
    host, index, lineage,
    meta::Meta,
    reuse::Group,
    services::{ServiceError, Services},
};

/// How much of a host's error or fault goes into the condition of every machine that waits.
const MAX_ERROR_BYTES: usize = 512;

pub struct Batch {
    /// The longest waiting first.
    pub requests: Vec<Request>,
    /// By name: each host as the selector is to see it, and as it is.
    pub hosts: BTreeMap<String, (Host, Arc<BareMetalHost>)>,
    /// By host: why one that looks free is not to be had.
    pub withheld: HashMap<String, String>,
    pub misfits: Misfits,
}

impl Batch {
    pub fn call(&self, view: View<'_>) -> SelectRequest {
        let data: Vec<_> = self.hosts.values().map(|(_, host)| hardware_data(view, host)).collect();
        let hosts = self.hosts.values().zip(&data).map(|((shown, host), data)| Candidate {
            view: shown.clone(),
            host,
            hardware_data: data.as_deref(),
        });
        let spreading = self.requests.iter().filter(|it| it.wanted.spread.is_some());
        let clusters: BTreeSet<_> = spreading.map(|it| &it.wanted.cluster_name).collect();
        let machines: Vec<Arc<Machine>> =
            clusters.into_iter().flat_map(|name| view.find(index::CLUSTER, name)).collect();
        let members = machines.iter().filter_map(|machine| {
            let reference = &machine.spec.infrastructure_ref;
            let own = reference.is::<Metal3Machine>().then(|| view.get(&reference.name))?;
            let is_deleting = own.is_some_and(|it: Arc<Metal3Machine>| it.is_deleting());
            Some(Member { name: &reference.name, machine, is_deleting })
        });
        let requests = self.requests.iter().map(|request| request.wanted.clone()).collect();
        let call = wire::select(requests, hosts, members, |machine| desired_size(view, machine));
        let unfit = self
            .misfits
            .hosts()
            .map(|(id, host_names)| UnfitHosts { name: id.clone(), host_names });
        SelectRequest { unfit_hosts: unfit.collect(), ..call }
    }

    /// Tries each host on offer with its machine's template, and says whether any does not fit.
    /// Such a template is then tried on every free host, as others are likely to be the same.
    pub async fn find_misfits(
        &mut self,
        services: &Services,
        view: View<'_>,
        answers: &[Answer<Host>],
    ) -> Result<bool, ServiceError> {
        let hardware = |name: &str| Some(Hardware::observe(view, &self.hosts.get(name)?.1));
        let offers = self.requests.iter().zip(answers).filter_map(|(request, answer)| {
            let Answer::Host(host) = answer else { return None };
            Some((request.template.as_ref()?, hardware(&host.name)?))
        });
        let mut pairs: Vec<_> = offers.collect();
        let mut faults = fit::faults(services, &pairs).await?;
        let failed = pairs.iter().zip(&faults).filter(|(_, fault)| fault.is_some());
        let failed: BTreeMap<_, _> =
            failed.map(|(&(template, _), _)| (&template.id, template)).collect();

        let offered = pairs.len();
        for &template in failed.values() {
            let untried =
                self.hosts.keys().filter(|name| self.free_host(name, Some(template)).is_some());
            pairs.extend(untried.filter_map(|name| Some((template, hardware(name)?))));
        }
        faults.extend(fit::faults(services, &pairs[offered..]).await?);
        for ((template, hardware), fault) in pairs.into_iter().zip(faults) {
            if let Some(fault) = fault {
                self.misfits.add(template, hardware, fault);
            }
        }
        Ok(!failed.is_empty())
    }

    /// Turns outcomes into answers, trusting none that could hand out a host in use.
    pub fn vet(&self, outcomes: Vec<Outcome>) -> (Vec<Answer<Host>>, Next) {
        let (mut given, mut next) = (HashSet::new(), Next::Idle);
        let templates = self.requests.iter().map(|request| request.template.as_ref());
        let answers =
            outcomes.into_iter().zip(templates).map(|(outcome, template)| match outcome {
                Outcome::Placement(placement) => {
                    match self.free_host(&placement.host_name, template) {
                        Some(seen) if given.insert(&seen.name) => Answer::Host(seen.clone()),
                        _ => {
                            let cause = format!(
                                "the host-selector service offered {:?}, which is not a free host",
                                placement.host_name
                            );
                            next = Next::Failed(cause.clone());
                            Answer::Refused(cause)
                        }
                    }
                }
                Outcome::NoHost(none) if none.awaited_host.is_some() => {
                    Answer::Soon(wire::explain(&none))
                }
                Outcome::NoHost(none) => self.shortage(&none, template),
                Outcome::InvalidSelector(invalid) => {
                    Answer::Refused(wire::explain_invalid(&invalid))
                }
            });
        (answers.collect(), next)
    }

    /// The counts, and what one host of each count has against it, which may well go for the others.
    fn shortage(&self, none: &NoHost, template: Option<&Template>) -> Answer<Host> {
        let remarks = none.rejections.iter().filter_map(|rejection| {
            let name = &rejection.host_name;
            let (verb, text) = match rejection.reason() {
                RejectionReason::InError => ("reports", host::error(&self.hosts.get(name)?.1)?),
                RejectionReason::Unfit => ("does not fit", self.misfits.fault(template?, name)?),
                RejectionReason::RefusedClaim => ("was refused", &**self.withheld.get(name)?),
                RejectionReason::NamedByMachine => ("is kept for", &**self.withheld.get(name)?),
                _ => return None,
            };
            let text = &text[..text.floor_char_boundary(MAX_ERROR_BYTES)];
            Some(format!("; host {name} {verb}: {text}"))
        });
        let remarks = remarks.collect::<Vec<_>>().concat();
        let why = format!("no host is available: {}{remarks}", wire::explain(none));
        let is_unfit = none.rejections.iter().any(|it| it.reason() == RejectionReason::Unfit);
        if is_unfit { Answer::Unfit(why) } else { Answer::Refused(why) }
    }

    /// A host that has changed since is no fault of the selector's: `ask` holds it back.
    fn free_host(&self, name: &str, template: Option<&Template>) -> Option<&Host> {
        let (seen, host) = self.hosts.get(name)?;
        let on_offer = seen.consumer.as_ref().is_some_and(|it| it.kind() == ConsumerKind::Machine);
        let is_barred = self.withheld.contains_key(name)
            || template.is_some_and(|it| self.misfits.fault(it, name).is_some());
        (!on_offer && !is_barred && host::is_claimable(host)).then_some(seen)
    }
}

/// The host's HardwareData, if its status cannot do without.
pub fn hardware_data(view: View<'_>, host: &BareMetalHost) -> Option<Arc<HardwareData>> {
    if wire::is_inspected(host) { None } else { view.get(host.name()) }
}

/// The replicas of the machine's control plane or MachineDeployment.
fn desired_size(view: View<'_>, machine: &Machine) -> Option<i32> {
    if machine.label(label::CONTROL_PLANE).is_some() {
        let cluster = view.get::<Cluster>(lineage::cluster_of_machine(machine)?)?;
        return cluster.status.as_ref()?.control_plane.desired_replicas;
    }
    match Group::of(view, machine)? {
        Group::Deployment(name) => view.get::<MachineDeployment>(&name)?.spec.replicas,
        Group::ControlPlane(_) => None,
    }
}
