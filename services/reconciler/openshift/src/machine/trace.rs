//! Records a Machine's waits in its trace.

use ferrule_api::{
    openshift::names::{self, condition, reason},
    progress::Stage::{Host, Node, Paused, Provisioning},
};
use ferrule_common::trace::{OpenTraces, Step, Track};
use ferrule_controller::Meta;

use super::stage::Stage;
use crate::observed::Observed;

pub fn wait(traces: &OpenTraces, Observed { machine, binding, .. }: &Observed, stage: &Stage) {
    let is_drained = machine.condition(condition::DRAINED).is_some_and(|it| it.status == "True");
    let step = match stage {
        Stage::Undecided | Stage::Drained(..) => return,
        Stage::Running | Stage::Failed(_) => None,
        Stage::Paused => Some(Step::Stage(Paused)),
        _ if machine.is_deleting() && !is_drained => Some(Step::Named("drain")),
        Stage::Waiting(reason::DEPROVISIONING, _) => Some(Step::Named("deprovisioning")),
        _ if machine.is_deleting() => Some(Step::Named("permission")),
        Stage::Waiting(reason::WAITING_FOR_HOST, _) => Some(Step::Stage(Provisioning)),
        Stage::Waiting(reason::WAITING_FOR_NODE, _) | Stage::Remediating(..) => {
            Some(Step::Stage(Node))
        }
        _ => Some(Step::Stage(Host)),
    };
    let is_host_failing = binding.claimed().is_some_and(|host| host.error().is_some());
    let fault = match stage {
        Stage::Waiting(reason, message) if names::is_fault(reason) || is_host_failing => {
            Some((*reason, message.clone()))
        }
        _ => None,
    };
    traces.wait(Track::Machine, &machine.key(), step, fault);
}
