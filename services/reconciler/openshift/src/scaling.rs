//! Gives a MachineSet that asks for it one replica for each host that it has or could have.

use std::sync::Arc;

use ferrule_api::{
    bmo::BareMetalHost,
    openshift::{
        Machine, MachineSet,
        names::{SCALE_TO_HOSTS, phase, reason},
    },
};
use ferrule_common::{event, index::ALL};
use ferrule_controller::{Controller, Executor, Meta, Plan, Requeue, View, Write};
use ferrule_hosts::placement::Selector;
use ferrule_proto::selector::v1::measure_result::Outcome;
use ferrule_wire::{openshift::Wanted, selector as wire, selector::Candidate};
use jiff::Timestamp;
use kube::core::SelectorExt;

use crate::selectors;

pub struct ScalingController {
    pub selector: Selector,
}

impl Controller for ScalingController {
    const NAME: &'static str = "scale_to_hosts";

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let is_due = |it: &Arc<MachineSet>| {
            it.has_annotation(SCALE_TO_HOSTS) && !it.is_deleting() && !it.is_paused()
        };
        let Some(set) = view.subject().filter(is_due) else { return Requeue::Idle };
        let refuse = async |why: &str| {
            let message = format!("cannot scale to hosts: {why}");
            let event =
                event::warning(&*set, reason::INVALID_CONFIGURATION, &message, Timestamp::now());
            executor.apply(Plan::of([event])).await;
            Requeue::Idle
        };
        let template = &set.spec.template;
        let wanted =
            match Wanted::of(set.namespace(), &template.metadata.annotations, &template.spec) {
                Ok(wanted) => wanted,
                Err(fault) => return refuse(&format!("in its template, {fault}")).await,
            };
        let Some(members) =
            selectors::parse(set.spec.selector.as_ref()).filter(|it| !it.selects_all())
        else {
            return refuse("spec.selector is empty or invalid").await;
        };
        let hosts = view.find::<BareMetalHost>(ALL, "");
        let Some(held) = held(view, &hosts, |it| members.matches(it.labels())) else {
            return Requeue::Idle;
        };

        let free = hosts.iter().filter(|it| it.spec.consumer_ref.is_none());
        let free = free.filter(|it| !it.spec.externally_provisioned);
        let free = free.map(|host| Candidate { view: wire::host(host), host, hardware_data: None });
        let call = wire::measure(vec![wire::selector(Some(&wanted.selector))], free);
        let free = match self.selector.measure(call).await.map(|mut all| all.pop()) {
            Ok(Some(Outcome::Capacity(capacity))) => capacity.host_count,
            Ok(Some(Outcome::InvalidSelector(fault))) => {
                return refuse(wire::explain_invalid(&fault).trim_start_matches("spec.")).await;
            }
            Ok(None) => None,
            Err(error) => return Requeue::Failed(error.to_string()),
        };
        let Some(replicas) = free.and_then(|free| (held + free as usize).try_into().ok()) else {
            return Requeue::Failed("host-selector did not count the hosts; upgrade it".into());
        };
        let write =
            Write::patch("scale to the hosts", &*set, |it| it.spec.replicas = Some(replicas));
        executor.apply(Plan::of(write)).await
    }
}

/// How many hosts the set's Machines have. `None` while a host names a Machine that does not exist.
fn held(
    view: View<'_>,
    hosts: &[Arc<BareMetalHost>],
    is_member: impl Fn(&Machine) -> bool,
) -> Option<usize> {
    let mut count = 0;
    for name in hosts.iter().filter_map(|host| host.consumer::<Machine>()) {
        count += usize::from(is_member(&*view.get(name)?));
    }
    // Until such a Machine fails, its host may yet be restored. To scale down would wipe that.
    let awaits_its_host = |machine: &&Arc<Machine>| {
        let id = machine.provider_id();
        is_member(machine)
            && !machine.is_deleting()
            && machine.phase() != Some(phase::FAILED)
            && id.is_some_and(|id| view.get::<BareMetalHost>(id.name).is_none())
    };
    Some(count + view.find(ALL, "").iter().filter(awaits_its_host).count())
}
