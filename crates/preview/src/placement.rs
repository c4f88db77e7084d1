//! Gives machines hosts as the reconciler does: the selector offers, and the renderer may refuse.

use std::collections::{HashMap, HashSet};

use ferrule_api::{
    bmo::{self, BareMetalHost},
    capi::Machine,
};
use ferrule_host_selector::Choices;
use ferrule_proto::{
    renderer::v1::{Finding, RequirementsRequest, requirements_result},
    selector::v1::{
        Consumer, ConsumerKind, HostRequest, SelectRequest, UnfitHosts, select_result::Outcome,
    },
};
use ferrule_wire::{
    selector as wire,
    selector::{Candidate, Member, Subject, Trial},
};
use kube::ResourceExt;

use crate::{
    Note,
    applicant::{Applicant, reuse_group},
    endpoints::Endpoints,
    manifests::{Found, Namespace},
};

/// Machines that want a host, and the hosts. Both go by their positions here.
pub(crate) struct Batch<'a, 'b> {
    namespace: &'a Namespace,
    endpoints: &'b Endpoints,
    applicants: &'b [Applicant<'a>],
    pub(crate) hosts: Vec<&'a Found<BareMetalHost>>,
    positions: HashMap<&'a str, usize>,
    pub(crate) call: SelectRequest,
    pub(crate) choices: Choices,
    /// What the renderer has against a host, by the id of a trial.
    faults: HashMap<String, HashMap<usize, Vec<Finding>>>,
}

impl<'a, 'b> Batch<'a, 'b> {
    /// `members` and `desired_size` are for the spread, as [`wire::select`] takes them.
    pub(crate) fn new(
        (namespace, endpoints): (&'a Namespace, &'b Endpoints),
        applicants: &'b [Applicant<'a>],
        hosts: Vec<&'a Found<BareMetalHost>>,
        members: &[Applicant<'a>],
        desired_size: impl Fn(&Machine) -> Option<i32>,
    ) -> Result<Self, Note> {
        let requests = applicants.iter().map(|it| request(namespace, endpoints, it)).collect();
        let members = members.iter().map(|it| Member {
            name: it.name(),
            tenant: None,
            machine: &it.machine,
            is_deleting: it.metal3_machine.metadata.deletion_timestamp.is_some(),
        });
        let call = wire::select(requests, candidates(namespace, &hosts), members, desired_size);
        let choices = ferrule_host_selector::choices(&call).map_err(Note::general)?;
        let positions = hosts.iter().map(|host| host.name()).zip(0..).collect();
        let faults = HashMap::new();
        Ok(Self { namespace, endpoints, applicants, hosts, positions, call, choices, faults })
    }

    /// Asks the selector until every host that it offers fits. A machine that meets one that does
    /// not is tried on all of its hosts, as others are likely to be the same.
    pub(crate) fn place(&mut self) -> Result<Vec<Outcome>, Note> {
        let mut tried = HashSet::new();
        loop {
            let response = ferrule_host_selector::select(&self.call).map_err(Note::general)?;
            let outcomes: Vec<_> =
                response.results.into_iter().filter_map(|it| it.outcome).collect();
            let before = tried.len();
            for (machine, outcome) in outcomes.iter().enumerate() {
                let Outcome::Placement(offer) = outcome else { continue };
                let fits = self.find(&offer.host_name).is_none_or(|host| self.fits(machine, host));
                if !fits
                    && tried.insert((self.id(machine).to_owned(), self.choices.list_of[machine]))
                {
                    for host in self.choices_of(machine).to_vec() {
                        self.fits(machine, host);
                    }
                }
            }
            if tried.len() == before {
                return Ok(outcomes);
            }
            let unfit = self.faults.iter().map(|(id, hosts)| {
                let hosts = hosts.iter().filter(|(_, faults)| !faults.is_empty());
                let host_names = hosts.map(|(&host, _)| self.hosts[host].name_any()).collect();
                UnfitHosts { name: id.clone(), host_names }
            });
            self.call.unfit_hosts = unfit.collect();
        }
    }

    pub(crate) fn find(&self, host: &str) -> Option<usize> {
        self.positions.get(host).copied()
    }

    /// The free hosts that a machine selects.
    pub(crate) fn choices_of(&self, machine: usize) -> &[usize] {
        self.choices.list_of[machine].map_or(&[], |list| &self.choices.lists[list])
    }

    pub(crate) fn fits(&mut self, machine: usize, host: usize) -> bool {
        self.faults(machine, host).is_empty()
    }

    /// Why the machine's data template cannot be rendered on the host.
    pub(crate) fn faults(&mut self, machine: usize, host: usize) -> &[Finding] {
        let Some(trial) = trial(self.namespace, self.endpoints, &self.applicants[machine]) else {
            return &[];
        };
        let known = self.faults.entry(self.id(machine).to_owned()).or_default();
        known.entry(host).or_insert_with(|| {
            let host = self.hosts[host];
            let recorded = self.namespace.hardware_data.get(host.name()).map(|found| &**found);
            let request = RequirementsRequest { items: vec![trial.on(host, recorded)] };
            let response = ferrule_data_renderer::requirements(&request).unwrap_or_default();
            match response.results.into_iter().find_map(|it| it.outcome) {
                Some(requirements_result::Outcome::Refusal(refusal)) => refusal.faults,
                _ => Vec::new(),
            }
        })
    }

    fn id(&self, machine: usize) -> &str {
        &self.call.requests[machine].unfit_hosts
    }
}

fn trial<'a>(
    namespace: &'a Namespace,
    endpoints: &'a Endpoints,
    applicant: &'a Applicant<'a>,
) -> Option<Trial<'a>> {
    Some(Trial {
        template: &applicant.data_template(namespace)?.spec,
        metal3_machine: &applicant.metal3_machine,
        machine: &applicant.machine,
        endpoint: applicant.cluster_name().and_then(|name| endpoints.get(name)),
    })
}

fn request(namespace: &Namespace, endpoints: &Endpoints, applicant: &Applicant<'_>) -> HostRequest {
    let trial = trial(namespace, endpoints, applicant);
    let request = wire::request(Subject {
        metal3_machine: &applicant.metal3_machine,
        machine: &applicant.machine,
        reuse_group: reuse_group(&applicant.machine),
        data_template: trial.map(|it| it.template),
    });
    HostRequest { unfit_hosts: trial.map(Trial::id).unwrap_or_default(), ..request }
}

fn candidates<'a>(
    namespace: &'a Namespace,
    hosts: &[&'a Found<BareMetalHost>],
) -> impl Iterator<Item = Candidate<'a>> {
    // In files, a pair may be written on the machine's side alone.
    let named: HashMap<_, _> = (namespace.metal3_machines.iter())
        .filter_map(|it| Some((bmo::local_host(&it.metadata)?, it.name())))
        .collect();
    hosts.iter().map(move |&host| {
        let mut view = wire::host(host);
        if let (None, Some(&machine)) = (&view.consumer, named.get(host.name())) {
            let (kind, name) = (ConsumerKind::Machine.into(), machine.to_owned());
            view.consumer = Some(Consumer { kind, name });
        }
        let hardware_data = namespace.hardware_data.get(host.name()).map(|found| &**found);
        Candidate { view, host, hardware_data }
    })
}
