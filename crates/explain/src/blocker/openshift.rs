//! What one of OpenShift's Machines waits for.

use ferrule_api::{
    bmo::BareMetalHost,
    names::reason as common,
    openshift::names::{self, condition, phase, reason},
    progress::Stage,
    v1beta1::Metal3Remediation,
};
use jiff::Timestamp;

use super::{Blocker, StepKind, host};
use crate::{
    chain::OpenShiftChain,
    objects::{Kind, Meta},
};

impl Blocker {
    pub(crate) fn of_openshift(chain: OpenShiftChain, now: Timestamp) -> Option<Self> {
        let (machine, stage) = (chain.machine, chain.machine.stage());
        let own =
            |reason, message| Self::new(StepKind::Machine, reason, message, machine.stage_since());
        if let Some(api) = machine.authoritative_api().filter(|_| machine.is_paused()) {
            return Some(own(common::PAUSED, format!("its authoritative API is {api}")));
        }
        let finalizers = machine.metadata.finalizers.as_deref().unwrap_or_default();
        if stage == Stage::Deleting && finalizers.iter().all(|it| it != names::FINALIZER) {
            let message = format!("held by the finalizer {}", finalizers.join(", "));
            return Some(own(common::HELD_BY_FINALIZER, message));
        }
        if stage == Stage::Deleting {
            let reported = reported(chain).filter(|_| machine.phase() == Some(phase::DELETING));
            return reported.or(Some(Self::unreported("its deletion", machine.deleted(), now)));
        }
        // The reconciler writes nothing on one that has failed under OpenShift's own provider.
        if let Some(status) =
            machine.status.as_ref().filter(|_| machine.phase() == Some(phase::FAILED))
        {
            let message = status.error_message.clone().unwrap_or("it has failed".into());
            return Some(Self {
                step: StepKind::Host,
                fault: true,
                ..own(reason::INSTANCE_MISSING, message)
            });
        }
        // A remediation does nothing until the host runs.
        let remediation = chain
            .remediation()
            .filter(|_| matches!(stage, Stage::Node | Stage::Ready))
            .map(remediation);
        remediation.or_else(|| reported(chain)).or_else(|| match (stage, chain.host()) {
            (Stage::Ready, Some(host)) => host::trouble(host).or_else(|| sick_node(chain)),
            (Stage::Ready, None) => lost_host(chain),
            _ => Some(Self::unreported("this machine", machine.created(), now)),
        })
    }
}

/// The wait that the reconciler has written into `Ready`.
fn reported(chain: OpenShiftChain) -> Option<Blocker> {
    let (machine, wait) = (chain.machine, chain.machine.wait()?);
    let why = wait.reason.as_deref().unwrap_or(condition::READY);
    let step = match why {
        reason::INVALID_CONFIGURATION | reason::HOOK_PRESENT | reason::REQUEST_FAILED => {
            StepKind::Machine
        }
        reason::WAITING_FOR_HOST if chain.host().is_some_and(BareMetalHost::has_deployment) => {
            StepKind::Image
        }
        reason::WAITING_FOR_NODE | reason::DRAIN_BLOCKED | reason::DRAIN_REQUEUED => StepKind::Node,
        reason::REMEDIATING => StepKind::Remediation,
        _ => StepKind::Host,
    };
    // No Node can join from a host that is off.
    let trouble = chain.host().filter(|_| why == reason::WAITING_FOR_NODE).and_then(host::trouble);
    let is_for_host = [reason::WAITING_FOR_HOST, reason::DEPROVISIONING].contains(&why);
    let fault =
        names::is_fault(why) || is_for_host && chain.host().is_some_and(|it| it.error().is_some());
    let message = wait.message.clone().unwrap_or_else(|| why.to_owned());
    trouble.or(Some(Blocker { fault, ..Blocker::new(step, why, message, machine.stage_since()) }))
}

/// A Machine says that it runs for as long as no controller has looked.
fn lost_host(chain: OpenShiftChain) -> Option<Blocker> {
    let name = chain.host_name()?;
    chain.objects.would_see(Kind::Host, chain.machine.namespace(), name).then(|| {
        let message = format!("host {name} is gone, or no longer names this Machine");
        let blocker = Blocker::new(StepKind::Host, reason::ERROR_CHECKING_PROVIDER, message, None);
        Blocker { fault: true, ..blocker }
    })
}

fn sick_node(chain: OpenShiftChain) -> Option<Blocker> {
    let node = chain.node().filter(|_| !chain.is_node_ready())?;
    let message = format!("Node {} is not ready", node.name());
    Some(Blocker::new(StepKind::Node, reason::WAITING_FOR_NODE, message, None))
}

fn remediation(remediation: &Metal3Remediation) -> Blocker {
    let phase = remediation.status.as_ref().and_then(|it| it.phase.as_deref());
    let fact = phase.map_or("has not begun".into(), |it| format!("is in the phase {it}"));
    let message = format!("Metal3Remediation {} {fact}", remediation.name());
    let blocker =
        Blocker::new(StepKind::Remediation, reason::REMEDIATING, message, remediation.created());
    Blocker { fault: phase == Some(phase::FAILED), ..blocker }
}
