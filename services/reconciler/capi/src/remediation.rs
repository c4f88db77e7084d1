//! Metal3Remediations: power-cycle an unhealthy machine's host, and fence its Node while it is off.

mod decide;
mod fence;
mod marks;
mod report;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrule_api::{
    bmo::BareMetalHost,
    capi::{Cluster, Machine},
    v1beta2::{Metal3Machine, Metal3Remediation, RemediationType},
};
use jiff::Timestamp;

pub use self::marks::{is_about_to_mark, marks_on, unmark};
use self::{decide::Outcome, fence::Probe};
use crate::{
    cache::View,
    context::Context,
    engine::{Effects, Next, Pass, Plan},
    index,
    life::Life,
    lineage,
    meta::Meta,
    note,
    pairing::Hosts,
    telemetry::Track,
};

struct Observed {
    remediation: Arc<Metal3Remediation>,
    life: Life,
    is_paused: bool,
    machine: Option<Arc<Machine>>,
    cluster: Option<Arc<Cluster>>,
    /// The Machine with its host, or the link to that which is missing.
    subject: Result<(Arc<Machine>, Arc<BareMetalHost>), String>,
    /// The hosts that bear this remediation's annotations, found even if the Machine is gone.
    marked: Vec<Arc<BareMetalHost>>,
    /// What the workload cluster says, if the decision has asked.
    probe: Option<Probe>,
}

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    let Some(remediation) = view.subject::<Metal3Remediation>() else {
        context.journeys.follow(Track::Remediation, &pass.key, None, None);
        return Next::Idle;
    };
    let mut observed = Observed::from_cache(view, remediation);
    let is_ours = match &observed.machine {
        Some(machine) => context.settings.acts_on(&**machine),
        None => context.settings.acts_on(&*observed.remediation),
    };
    if !is_ours {
        return Next::Idle;
    }
    match Life::read(context, pass, &*observed.remediation).await {
        Ok(life) => observed.life = life,
        Err(error) => return Next::Failed(error.to_string()),
    }

    let (mut plan, mut connection) = (Plan::default(), None);
    let mut outcome = decide::decide(&observed, &mut plan, Timestamp::now());
    if outcome == Outcome::NeedsProbe {
        let probe = match observed.cluster.as_deref().zip(observed.node_name()) {
            Some((cluster, node)) => {
                let workload = context.workloads.get(pass, cluster);
                connection = workload.connection().cloned();
                fence::probe(&workload, pass, node).await
            }
            None => Probe::NoNode,
        };
        observed.probe = Some(probe);
        plan = Plan::default();
        outcome = decide::decide(&observed, &mut plan, Timestamp::now());
    }

    let effects =
        Effects { workload: connection.as_ref().map(|it| &*it.writer), ..context.effects(pass) };
    if matches!(outcome, Outcome::Fencing(_)) {
        // A Node that cannot be fenced must not keep its host switched off.
        match effects.apply(std::mem::take(&mut plan)).await {
            Next::Failed(cause) => {
                observed.probe = Some(Probe::Unreachable(cause));
                outcome = decide::decide(&observed, &mut plan, Timestamp::now());
            }
            Next::Idle => {}
            next => return next,
        }
    }
    report::trace(&context.journeys, &observed, &outcome);
    let now = Timestamp::now();
    let next =
        effects.conclude(plan, |failure| report::status(&observed, &outcome, failure, now)).await;
    next.and(report::wake(&observed, &outcome, now))
}

impl Observed {
    fn from_cache(view: View<'_>, remediation: Arc<Metal3Remediation>) -> Self {
        let owner = remediation.owner::<Machine>();
        // A later Machine of the same name was never found unhealthy.
        let machine = owner
            .and_then(|owner| view.get::<Machine>(&owner.name).filter(|it| it.uid() == owner.uid));
        let subject = match (owner, &machine) {
            (None, _) => Err("waiting for a Machine to own this Metal3Remediation".to_owned()),
            (Some(owner), None) => Err(format!("Machine {} does not exist", owner.name)),
            (_, Some(machine)) => host_of(view, machine).map(|host| (machine.clone(), host)),
        };
        let cluster = (machine.as_deref().and_then(lineage::cluster_of_machine))
            .or_else(|| lineage::cluster_of(&*remediation))
            .and_then(|name| view.get::<Cluster>(name));
        Self {
            life: Life::of(&*remediation, false),
            is_paused: remediation.is_paused() || cluster.as_ref().is_some_and(|it| it.spec.paused),
            marked: view.find(index::REMEDIATION, remediation.uid()),
            probe: None,
            remediation,
            machine,
            cluster,
            subject,
        }
    }

    /// The Machine's Node, or without that, the one that was tainted.
    fn node_name(&self) -> Option<&str> {
        let of_machine = self.machine.as_ref().and_then(|machine| machine.node_name());
        of_machine.or_else(|| self.remediation.annotation(note::FENCED))
    }
}

fn host_of(view: View<'_>, machine: &Machine) -> Result<Arc<BareMetalHost>, String> {
    let metal3_machine = Some(&machine.spec.infrastructure_ref)
        .filter(|reference| reference.is::<Metal3Machine>())
        .and_then(|reference| view.get::<Metal3Machine>(&reference.name))
        .ok_or_else(|| format!("Machine {} has no Metal3Machine", machine.name()))?;
    let host = Hosts::observe(view, &metal3_machine).paired().cloned();
    host.ok_or_else(|| format!("Metal3Machine {} holds no host", metal3_machine.name()))
}

fn is_reboot(remediation: &Metal3Remediation) -> bool {
    let strategy = remediation.spec.strategy.as_ref();
    strategy.is_some_and(|strategy| strategy.type_ == Some(RemediationType::Reboot))
}
