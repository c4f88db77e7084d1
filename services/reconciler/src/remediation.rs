//! Metal3Remediations: power-cycle an unhealthy machine's host, and fence its Node while it is off.

mod decide;
mod fence;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrule_api::{
    bmo::BareMetalHost,
    capi::Machine,
    names::annotation,
    v1beta2::{Metal3Machine, Metal3Remediation, RemediationPhase, RemediationType},
};
use jiff::Timestamp;

use self::{decide::Outcome, fence::Probe};
use crate::{
    cache::View,
    context::Context,
    engine::{Effects, Next, Pass, Plan},
    index,
    life::Life,
    lineage::Lineage,
    meta::{Edit, Meta},
    note,
    pairing::Hosts,
};

struct Observed {
    remediation: Arc<Metal3Remediation>,
    life: Life,
    is_paused: bool,
    machine: Option<Arc<Machine>>,
    lineage: Option<Lineage>,
    /// The machine's host, or the link to it that is missing.
    host: Result<Arc<BareMetalHost>, String>,
    /// The hosts that bear this remediation's annotations, found even if the Machine is gone.
    marked: Vec<Arc<BareMetalHost>>,
    /// What the workload cluster says, if the decision has asked.
    probe: Option<Probe>,
}

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    let Some(remediation) = view.subject::<Metal3Remediation>() else { return Next::Idle };
    let mut observed = Observed::from_cache(view, remediation);
    let is_ours = match &observed.machine {
        Some(machine) => context.settings.acts_on(&**machine),
        None => context.settings.acts_on(&*observed.remediation),
    };
    if !is_ours {
        return Next::Idle;
    }
    match Life::read(&context.writer, &*observed.remediation).await {
        Ok(life) => observed.life = life,
        Err(error) => return Next::Failed(error.to_string()),
    }

    let (mut plan, mut connection) = (Plan::default(), None);
    let mut outcome = decide::decide(&observed, &mut plan, Timestamp::now());
    if outcome == Outcome::NeedsProbe {
        let cluster = observed.lineage.as_ref().and_then(|lineage| lineage.cluster.as_deref());
        let node = observed.machine.as_ref().and_then(|machine| machine.node_name());
        let workload =
            cluster.zip(node).map(|(cluster, node)| (context.workloads.get(pass, cluster), node));
        observed.probe = Some(match &workload {
            Some((workload, node)) => fence::probe(workload, pass, node).await,
            None => Probe::NoNode,
        });
        connection = workload.and_then(|(workload, _)| workload.connection().cloned());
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
    let now = Timestamp::now();
    let next =
        effects.conclude(plan, |failure| decide::report(&observed, &outcome, failure, now)).await;
    next.and(decide::wake(&observed, &outcome, now))
}

impl Observed {
    fn from_cache(view: View<'_>, remediation: Arc<Metal3Remediation>) -> Self {
        let owner = remediation.owner::<Machine>();
        let machine = owner.and_then(|owner| view.get::<Machine>(&owner.name));
        let metal3_machine = match (owner, &machine) {
            (None, _) => Err("waiting for a Machine to own this Metal3Remediation".to_owned()),
            (Some(owner), None) => Err(format!("Machine {} does not exist", owner.name)),
            (_, Some(machine)) => Some(&machine.spec.infrastructure_ref)
                .filter(|reference| reference.is::<Metal3Machine>())
                .and_then(|reference| view.get::<Metal3Machine>(&reference.name))
                .ok_or_else(|| format!("Machine {} has no Metal3Machine", machine.name())),
        };
        let lineage = metal3_machine.as_ref().ok().map(|it| Lineage::observe(view, it));
        let host = metal3_machine.and_then(|it| {
            let host = Hosts::observe(view, &it).paired().cloned();
            host.ok_or_else(|| format!("Metal3Machine {} holds no host", it.name()))
        });
        Self {
            life: Life::of(&*remediation, false),
            is_paused: remediation.is_paused() || lineage.as_ref().is_some_and(Lineage::is_paused),
            marked: view.find(index::REMEDIATION, remediation.uid()),
            probe: None,
            remediation,
            machine,
            lineage,
            host,
        }
    }
}

/// The UIDs of the remediations that have annotated the host.
pub fn marks_on(host: &BareMetalHost) -> impl Iterator<Item = &str> {
    let held_off = host
        .annotations()
        .keys()
        .filter_map(|key| key.strip_prefix(annotation::REMEDIATION_REBOOT_PREFIX));
    held_off.chain(rebooted_for(host))
}

fn rebooted_for(host: &BareMetalHost) -> Option<&str> {
    host.annotation(note::REBOOTED_FOR)?.split('/').next()
}

/// The annotation by which a remediation holds a host off.
fn hold_key(uid: &str) -> String {
    format!("{}{uid}", annotation::REMEDIATION_REBOOT_PREFIX)
}

/// Removes one remediation's annotations, which lets the host power on.
pub fn unmark(host: &mut BareMetalHost, uid: &str) {
    host.metadata.remove_annotation(&hold_key(uid));
    if rebooted_for(host) == Some(uid) {
        host.metadata.remove_annotation(note::REBOOTED_FOR);
        host.metadata.remove_annotation(annotation::REBOOT);
    }
}

/// Whether the remediation's next step is to hold the host off.
pub fn is_about_to_mark(remediation: &Metal3Remediation, host: &BareMetalHost) -> bool {
    let phase = remediation.status.as_ref().and_then(|status| status.phase.as_ref());
    !remediation.is_deleting()
        && is_reboot(remediation)
        && matches!(phase, None | Some(RemediationPhase::Running))
        && !marks_on(host).any(|uid| uid == remediation.uid())
}

fn is_reboot(remediation: &Metal3Remediation) -> bool {
    let strategy = remediation.spec.strategy.as_ref();
    strategy.is_some_and(|strategy| {
        strategy.type_.as_ref().is_none_or(|it| *it == RemediationType::Reboot)
    })
}
