//! Builds one call to host-selector, and validates its answers.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use ferrule_api::{
    bmo::BareMetalHost,
    names::phrase::{self, KEPT_FOR_ANOTHER, NO_HOST},
};
use ferrule_common::ServiceError;
use ferrule_controller::{Requeue, View};
use ferrule_proto::selector::v1::{
    ConsumerKind, Host, HostRequest, NoHost, RejectionReason, SelectRequest, UnfitHosts,
    select_result::Outcome,
};
use ferrule_wire::{selector as wire, selector::Candidate};

use super::{Answer, FrontEnd, Hardware, Request, front_end::hardware_data, misfits::Misfits};

/// How much of a host's error message is quoted in the condition of each waiting machine.
const MAX_ERROR_BYTES: usize = 512;

pub struct Batch<F: FrontEnd> {
    /// The longest waiting first.
    pub requests: Vec<Request<F::Template>>,
    /// By name: each host as it is sent to the selector, and its BareMetalHost.
    pub hosts: BTreeMap<String, (Host, Arc<BareMetalHost>)>,
    /// By host name: why an unclaimed host is not available.
    pub withheld: HashMap<String, String>,
    pub misfits: Misfits,
}

impl<F: FrontEnd> Batch<F> {
    pub fn call(&self, front_end: &F, view: View<'_>) -> SelectRequest {
        let data: Vec<_> = self.hosts.values().map(|(_, host)| hardware_data(view, host)).collect();
        let hosts = self.hosts.values().zip(&data).map(|((shown, host), data)| Candidate {
            view: shown.clone(),
            host,
            hardware_data: data.as_deref(),
        });
        let requests = self.requests.iter().map(|request| request.wanted.clone()).collect();
        let call = front_end.call(view, requests, hosts.collect());
        let unfit = self
            .misfits
            .hosts()
            .map(|(id, host_names)| UnfitHosts { name: id.clone(), host_names });
        SelectRequest { unfit_hosts: unfit.collect(), ..call }
    }

    /// Checks each offered host against its machine's template, and returns whether any does not
    /// fit. Such a template is then checked against every free host, as others are likely to fail
    /// too.
    pub async fn find_misfits(
        &mut self,
        front_end: &F,
        view: View<'_>,
        answers: &[Answer<Host>],
    ) -> Result<bool, ServiceError> {
        let hardware = |name: &str| Some(Hardware::observe(view, &self.hosts.get(name)?.1));
        let offers = self.requests.iter().zip(answers).filter_map(|(request, answer)| {
            let Answer::Host(host) = answer else { return None };
            Some((
                &*request.wanted.unfit_hosts,
                (request.template.as_ref()?, hardware(&host.name)?),
            ))
        });
        let (mut ids, mut pairs): (Vec<_>, Vec<_>) = offers.unzip();
        let mut faults = front_end.faults(&pairs).await?;
        let failed = ids.iter().zip(&pairs).zip(&faults).filter(|(_, fault)| fault.is_some());
        let failed: BTreeMap<_, _> =
            failed.map(|((&id, &(template, _)), _)| (id, template)).collect();

        let offered = pairs.len();
        for (&id, &template) in &failed {
            let untried = self.hosts.keys().filter(|name| self.free_host(name, id).is_some());
            pairs.extend(untried.filter_map(|name| Some((template, hardware(name)?))));
            ids.resize(pairs.len(), id);
        }
        faults.extend(front_end.faults(&pairs[offered..]).await?);
        for ((id, (_, hardware)), fault) in ids.into_iter().zip(pairs).zip(faults) {
            if let Some(fault) = fault {
                self.misfits.add(id, hardware, fault);
            }
        }
        Ok(!failed.is_empty())
    }

    /// Turns the selector's outcomes into answers. An offer of a host that is not free, or that was
    /// already offered in this batch, is refused.
    pub fn validate(&self, outcomes: Vec<Outcome>) -> (Vec<Answer<Host>>, Requeue) {
        let (mut given, mut next) = (HashSet::new(), Requeue::Idle);
        let wanted = self.requests.iter().map(|request| &request.wanted);
        let answers = outcomes.into_iter().zip(wanted).map(|(outcome, wanted)| match outcome {
            Outcome::Placement(placement) => {
                match self.free_host(&placement.host_name, &wanted.unfit_hosts) {
                    Some(seen) if given.insert(&seen.name) => Answer::Host(seen.clone()),
                    _ => {
                        let cause = format!(
                            "{} offered {:?}, which is not a free host",
                            phrase::service(phrase::HOST_SELECTOR),
                            placement.host_name
                        );
                        next = Requeue::Failed(cause.clone());
                        Answer::Refused(cause)
                    }
                }
            }
            Outcome::NoHost(none) if none.awaited_host.is_some() => {
                Answer::Soon(wire::explain(&none))
            }
            Outcome::NoHost(none) => self.shortage(&none, wanted),
            Outcome::InvalidSelector(invalid) => Answer::Invalid(wire::explain_invalid(&invalid)),
        });
        (answers.collect(), next)
    }

    /// Explains why there is no host: how many were rejected for each reason, with the details of
    /// one example, which probably apply to the others too.
    fn shortage(&self, none: &NoHost, wanted: &HostRequest) -> Answer<Host> {
        let (template, is_tenant) = (&*wanted.unfit_hosts, wanted.machine_name.contains('/'));
        let remarks = none.rejections.iter().filter_map(|rejection| {
            let name = &rejection.host_name;
            let (verb, text) = match rejection.reason() {
                RejectionReason::Unfit => ("does not fit", self.misfits.fault(template, name)?),
                // The others could tell a tenant of a BMC, or of another tenant.
                _ if is_tenant => return None,
                RejectionReason::InError => ("reports", self.hosts.get(name)?.1.error()?),
                RejectionReason::RefusedClaim => ("was refused", &**self.withheld.get(name)?),
                RejectionReason::NamedByMachine => (KEPT_FOR_ANOTHER, &**self.withheld.get(name)?),
                _ => return None,
            };
            let text = &text[..text.floor_char_boundary(MAX_ERROR_BYTES)];
            Some(format!("; host {name} {verb}: {text}"))
        });
        let remarks = remarks.collect::<Vec<_>>().concat();
        let why = format!("{NO_HOST}: {}{remarks}", wire::explain(none));
        let is_unfit = none.rejections.iter().any(|it| it.reason() == RejectionReason::Unfit);
        if is_unfit { Answer::Unfit(why) } else { Answer::Refused(why) }
    }

    /// The host, if it was free when the batch was built. A later change is not the selector's
    /// error, and `Requests::ask` withholds such a host.
    fn free_host(&self, name: &str, template: &str) -> Option<&Host> {
        let (seen, host) = self.hosts.get(name)?;
        let on_offer = seen.consumer.as_ref().is_some_and(|it| it.kind() == ConsumerKind::Machine);
        let is_barred =
            self.withheld.contains_key(name) || self.misfits.fault(template, name).is_some();
        (!on_offer && !is_barred && host.is_claimable()).then_some(seen)
    }
}
