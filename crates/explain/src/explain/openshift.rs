//! The chain of one of OpenShift's Machines.

use ferrule_api::{
    openshift::names::{self, reason},
    progress::Stage,
};
use jiff::{SignedDuration, Timestamp};

use super::{
    Explanation, Traces,
    steps::{self, Step, StepState},
};
use crate::{
    advice::OpenShiftCase,
    blocker::{Blocker, StepKind},
    chain::OpenShiftChain,
    objects::{Kind, Meta},
    warning::{Warning, WarningReason},
};

/// For how long after a Machine's creation OpenShift approves its Node's certificate.
const APPROVAL: SignedDuration = SignedDuration::from_hours(2);

impl Explanation {
    pub(crate) fn of_openshift(chain: OpenShiftChain, now: Timestamp) -> Self {
        let (machine, blocker) = (chain.machine, Blocker::of_openshift(chain, now));
        let mut warnings = Warning::about(chain.objects, now);
        let is_stopped = warnings.iter().any(|it| it.reason == WarningReason::ReconcilerStopped);
        warnings.extend(remarks(chain, now));
        let case = blocker.as_ref().map(|blocker| OpenShiftCase { chain, blocker, is_stopped });
        let remedies = case.map(|it| it.remedies()).unwrap_or_default();
        let remediation = chain.remediation().map(|it| &it.metadata);
        Self {
            namespace: machine.namespace().to_owned(),
            name: machine.name().to_owned(),
            cluster: machine.cluster_name().map(str::to_owned),
            stage: machine.stage(),
            steps: steps(chain, blocker.as_ref()),
            traces: Traces::of(Some(&machine.metadata), remediation),
            blocker,
            origin: None,
            advice: super::in_one_text(&remedies),
            remedies,
            warnings,
        }
    }
}

fn steps(chain: OpenShiftChain, blocker: Option<&Blocker>) -> Vec<Step> {
    let (OpenShiftChain { objects, machine }, host) = (chain, chain.host());
    let own = Step::new(StepKind::Machine, true, Some(machine.name()))
        .with(Some(machine))
        .noting(machine.phase())
        .noting(machine.set_name().map(|name| format!("of MachineSet {name}")));
    let held = Step::new(StepKind::Host, host.is_some(), chain.host_name())
        .read_from(Kind::Host, objects)
        .with(host)
        .noting_the_state_of(host);
    let mut image = steps::image_of(host).read_from(Kind::Host, objects);
    if host.is_some_and(|it| it.spec.externally_provisioned) {
        image = Step { state: StepState::Done, ..image }.noting(Some("externally provisioned"));
    }
    let remediation = blocker
        .filter(|it| it.step == StepKind::Remediation)
        .map(|_| Step::new(StepKind::Remediation, false, None).with(chain.remediation()));
    let mut all: Vec<_> = [own, held, image, node(chain)].into_iter().chain(remediation).collect();
    for step in all.iter_mut().filter(|it| blocker.is_some_and(|blocker| blocker.step == it.step)) {
        step.state = StepState::Blocked;
    }
    all
}

fn node(chain: OpenShiftChain) -> Step {
    let is_ready = chain.is_node_ready();
    let is_cordoned = chain.node().and_then(|it| it.spec.as_ref()?.unschedulable) == Some(true);
    Step::new(StepKind::Node, is_ready, chain.machine.node_name())
        .read_from(Kind::Node, chain.objects)
        .noting(chain.node().filter(|_| !is_ready).map(|_| "not ready"))
        .noting(is_cordoned.then_some("cordoned"))
        .noting(chain.machine.spec.provider_id.as_ref())
}

fn remarks(OpenShiftChain { machine, .. }: OpenShiftChain, now: Timestamp) -> Vec<Warning> {
    let is_late = machine.created().is_some_and(|it| now.duration_since(it) > APPROVAL)
        && machine.node_name().is_none()
        && machine.stage() != Stage::Deleting
        && machine.wait().and_then(|it| it.reason.as_deref()) != Some(reason::INSTANCE_MISSING);
    let late = is_late.then(|| {
        "it is over two hours old, so its Node's certificate needs `oc adm certificate approve`"
            .into()
    });
    let unlabelled = (machine.label(names::CLUSTER_LABEL).is_none())
        .then(|| format!("it lacks the label {}, which CAPBM needs", names::CLUSTER_LABEL));
    late.into_iter()
        .chain(unlabelled)
        .map(|it: String| Warning::new(WarningReason::Remark, it))
        .collect()
}
