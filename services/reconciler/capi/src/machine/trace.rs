//! Records a machine's waits in its trace.

use ferrule_api::{progress, v1beta2::Metal3Machine};
use ferrule_controller::Key;

use super::stage::{Phase, Stage, Wait};
use crate::telemetry::{self, OpenTraces, Step, Track};

/// Opens or ends the machine's trace.
pub fn follow(traces: &OpenTraces, key: &Key, machine: Option<&Metal3Machine>) {
    let is_deleted = machine.is_none_or(|it| progress::Stage::of(it) == progress::Stage::Deleting);
    let interruption = is_deleted.then_some("it was deleted before it was ready");
    traces.follow(Track::Machine, key, machine.and_then(telemetry::machine_root), interruption);
}

pub fn wait(traces: &OpenTraces, key: &Key, stage: &Stage) {
    let (step, fault) = match stage {
        // Claiming begins with adding the finalizer, before any real wait, so it gets no span.
        Stage::Undecided | Stage::Waiting(Wait::Claiming) => return,
        Stage::Ready => (None, None),
        Stage::Paused => (Some(Step::Stage(progress::Stage::Paused)), None),
        Stage::NeedsHost => (Some(Step::Stage(progress::Stage::Host)), None),
        Stage::Waiting(wait) => {
            let class = wait.class();
            (Some(step(wait)), class.is_fault.then(|| (class.reason, wait.to_string())))
        }
    };
    traces.wait(Track::Machine, key, step, fault);
}

fn step(wait: &Wait) -> Step {
    use progress::Stage::{Bootstrap, Cluster, Data, Host, Node, Provisioning};
    Step::Stage(match (wait, wait.class().phase) {
        (Wait::Owner(_) | Wait::Cluster(_) | Wait::Metal3Cluster(_), _) => Cluster,
        (Wait::Bootstrap(_), _) => Bootstrap,
        (_, Phase::Host) => Host,
        (_, Phase::Data) => Data,
        (Wait::Workload(_) | Wait::Node(_) | Wait::NodeConflict(_), _) => Node,
        (_, Phase::Boot) => Provisioning,
        (Wait::Deprovisioning(_), _) => return Step::Named("deprovisioning"),
        (Wait::DataRelease(_) | Wait::Releasing, _) => return Step::Named("release"),
        (_, Phase::Deletion) => return Step::Named("permission"),
    })
}
