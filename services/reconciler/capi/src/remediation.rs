//! Metal3Remediations: power-cycle an unhealthy machine's host, and fence its Node while it is off.

mod decide;
mod fence;
mod report;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrule_api::{
    bmo::BareMetalHost,
    capi::{Cluster, Machine},
    names::annotation,
    v1beta2::{Metal3Machine, Metal3Remediation, RemediationPhase, RemediationType},
};
use ferrule_common::{Lifecycle, Pause, WatchFilter};
use ferrule_controller::{Cache, Controller, Executor, Key, Meta, Plan, Requeue, View};
use ferrule_hosts::power_cycle;
use ferrule_service::trace::Parent;
use jiff::Timestamp;

use self::{decide::Outcome, fence::Probe};
use crate::{
    index, owners,
    telemetry::{self, OpenTraces, Track},
    workload::Workloads,
};

struct Observed {
    remediation: Arc<Metal3Remediation>,
    lifecycle: Lifecycle,
    is_paused: bool,
    machine: Option<Arc<Machine>>,
    cluster: Option<Arc<Cluster>>,
    /// The Machine and its host, or a message that says which object is missing.
    subject: Result<(Arc<Machine>, Arc<BareMetalHost>), String>,
    /// The hosts that bear this remediation's annotations, found even if the Machine is gone.
    marked: Vec<Arc<BareMetalHost>>,
    /// The Node's state in the workload cluster, once `decide` has asked for it.
    probe: Option<Probe>,
}

/// Runs a pass for each Metal3Remediation.
pub struct RemediationController {
    pub filter: WatchFilter,
    pub workloads: Workloads,
    pub traces: Arc<OpenTraces>,
}

impl Controller for RemediationController {
    const NAME: &'static str = "remediation";

    fn trace(cache: &Cache, key: &Key) -> Option<Parent> {
        telemetry::of_remediation(cache, key)
    }

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let writer = executor.management;
        let Some(remediation) = view.subject::<Metal3Remediation>() else {
            self.traces.follow(Track::Remediation, &pass.key, None, None);
            return Requeue::Idle;
        };
        let mut observed = Observed::from_cache(view, remediation);
        let is_ours = match &observed.machine {
            Some(machine) => self.filter.acts_on(&**machine),
            None => self.filter.acts_on(&*observed.remediation),
        };
        if !is_ours {
            return Requeue::Idle;
        }
        match Lifecycle::read(view, writer, &*observed.remediation).await {
            Ok(lifecycle) => observed.lifecycle = lifecycle,
            Err(error) => return Requeue::Failed(error.to_string()),
        }

        let (mut plan, mut connection) = (Plan::default(), None);
        let mut outcome = decide::decide(&observed, &mut plan, Timestamp::now());
        if outcome == Outcome::NeedsProbe {
            let probe = match observed.cluster.as_deref().zip(observed.node_name()) {
                Some((cluster, node)) => {
                    let workload = self.workloads.get(pass, cluster);
                    connection = workload.connection().cloned();
                    fence::probe(&workload, pass, node).await
                }
                None => Probe::NoNode,
            };
            observed.probe = Some(probe);
            plan = Plan::default();
            outcome = decide::decide(&observed, &mut plan, Timestamp::now());
        }

        let executor = Executor { workload: connection.as_ref().map(|it| &*it.writer), ..executor };
        if matches!(outcome, Outcome::Fencing(_)) {
            // A Node that cannot be fenced must not keep its host switched off.
            match executor.apply(std::mem::take(&mut plan)).await {
                Requeue::Failed(cause) => {
                    observed.probe = Some(Probe::Unreachable(cause));
                    outcome = decide::decide(&observed, &mut plan, Timestamp::now());
                }
                Requeue::Idle => {}
                next => return next,
            }
        }
        report::trace(&self.traces, &observed, &outcome);
        let now = Timestamp::now();
        let next = executor
            .apply_and_report(plan, |failure| report::status(&observed, &outcome, failure, now))
            .await;
        next.and(report::wake(&observed, &outcome, now))
    }
}

impl Observed {
    fn from_cache(view: View<'_>, remediation: Arc<Metal3Remediation>) -> Self {
        let owner = remediation.owner::<Machine>();
        // Match the UID: a later Machine of the same name is not the one that was found unhealthy.
        let machine = owner
            .and_then(|owner| view.get::<Machine>(&owner.name).filter(|it| it.uid() == owner.uid));
        let subject = match (owner, &machine) {
            (None, _) => Err("waiting for a Machine to own this Metal3Remediation".to_owned()),
            (Some(owner), None) => Err(format!("Machine {} does not exist", owner.name)),
            (_, Some(machine)) => host_of(view, machine).map(|host| (machine.clone(), host)),
        };
        let cluster = (machine.as_deref().and_then(owners::cluster_of_machine))
            .or_else(|| owners::cluster_of(&*remediation))
            .and_then(|name| view.get::<Cluster>(name));
        Self {
            lifecycle: Lifecycle::of(&*remediation, false),
            is_paused: remediation.is_paused() || cluster.as_ref().is_some_and(|it| it.spec.paused),
            marked: view.find(index::POWER_CYCLE, remediation.uid()),
            probe: None,
            remediation,
            machine,
            cluster,
            subject,
        }
    }

    /// The name of the Machine's Node or, failing that, of the Node that was tainted.
    fn node_name(&self) -> Option<&str> {
        let of_machine = self.machine.as_ref().and_then(|machine| machine.node_name());
        of_machine.or_else(|| self.remediation.annotation(annotation::FENCED))
    }
}

fn host_of(view: View<'_>, machine: &Machine) -> Result<Arc<BareMetalHost>, String> {
    let metal3_machine = Some(&machine.spec.infrastructure_ref)
        .filter(|reference| reference.is::<Metal3Machine>())
        .and_then(|reference| view.get::<Metal3Machine>(&reference.name))
        .ok_or_else(|| format!("Machine {} has no Metal3Machine", machine.name()))?;
    let host = owners::paired_host(view, &metal3_machine);
    host.ok_or_else(|| format!("Metal3Machine {} holds no host", metal3_machine.name()))
}

fn is_reboot(remediation: &Metal3Remediation) -> bool {
    let strategy = remediation.spec.strategy.as_ref();
    strategy.is_some_and(|strategy| strategy.type_ == Some(RemediationType::Reboot))
}

/// Whether the remediation's next step is to annotate the host so that it stays powered off.
pub fn is_about_to_mark(remediation: &Metal3Remediation, host: &BareMetalHost) -> bool {
    let phase = remediation.status.as_ref().and_then(|status| status.phase.as_ref());
    !remediation.is_deleting()
        && host.maintenance().is_none()
        && remediation.owner::<Machine>().is_some()
        && is_reboot(remediation)
        && matches!(phase, None | Some(RemediationPhase::Running))
        && !power_cycle::requesters(host).any(|uid| uid == remediation.uid())
}
