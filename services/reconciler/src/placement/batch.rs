//! One call to host-selector, and what to make of its answers.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{Cluster, Machine, MachineDeployment},
    names::label,
    v1beta2::Metal3Machine,
};
use ferrule_proto::selector::v1::{
    ConsumerKind, Host, NoHost, RejectionReason, SelectRequest, select_result::Outcome,
};
use ferrule_wire::selector::{self as wire, Candidate, Member};

use super::{Answer, Request};
use crate::{cache::View, engine::Next, host, index, lineage, meta::Meta, reuse::Group};

/// How much of a host's error goes into the condition of every machine that waits.
const MAX_ERROR_BYTES: usize = 512;

pub struct Batch {
    /// The longest waiting first.
    pub requests: Vec<Request>,
    /// By name: each host as the selector is to see it, and as it is.
    pub hosts: BTreeMap<String, (Host, Arc<BareMetalHost>)>,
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
        wire::select(requests, hosts, members, |machine| desired_size(view, machine))
    }

    /// Turns outcomes into answers, trusting none that could hand out a host in use.
    pub fn vet(&self, outcomes: Vec<Outcome>) -> (Vec<Answer<Host>>, Next) {
        let (mut given, mut next) = (HashSet::new(), Next::Idle);
        let answers = outcomes.into_iter().map(|outcome| match outcome {
            Outcome::Placement(placement) => match self.free_host(&placement.host_name) {
                Some(seen) if given.insert(&seen.name) => Answer::Host(seen.clone()),
                _ => {
                    let cause = format!(
                        "the host-selector service offered {:?}, which is not a free host",
                        placement.host_name
                    );
                    next = Next::Failed(cause.clone());
                    Answer::Refused(cause)
                }
            },
            Outcome::NoHost(none) if none.awaited_host.is_some() => {
                Answer::Soon(wire::explain(&none))
            }
            Outcome::NoHost(none) => Answer::Refused(format!(
                "no host is available: {}{}",
                wire::explain(&none),
                self.host_error(&none).unwrap_or_default(),
            )),
            Outcome::InvalidSelector(invalid) => Answer::Refused(wire::explain_invalid(&invalid)),
        });
        (answers.collect(), next)
    }

    /// The error of one host that would otherwise do, which may well be that of the others too.
    fn host_error(&self, none: &NoHost) -> Option<String> {
        let in_error = none.rejections.iter().find(|it| it.reason() == RejectionReason::InError)?;
        let error = host::error(&self.hosts.get(&in_error.host_name)?.1)?;
        let error = &error[..error.floor_char_boundary(MAX_ERROR_BYTES)];
        Some(format!("; host {} reports: {error}", in_error.host_name))
    }

    /// A host that has changed since is no fault of the selector's: `ask` holds it back.
    fn free_host(&self, name: &str) -> Option<&Host> {
        let (seen, host) = self.hosts.get(name)?;
        let on_offer = seen.consumer.as_ref().is_some_and(|it| it.kind() == ConsumerKind::Machine);
        (!on_offer && host::is_claimable(host)).then_some(seen)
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
