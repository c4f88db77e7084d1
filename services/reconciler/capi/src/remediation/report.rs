//! A remediation's status, trace and requeue time.

use ferrule_api::names::{condition_type, reason};
use ferrule_common::ConditionValue;
use ferrule_controller::{Meta, Plan, Requeue, Write};
use jiff::Timestamp;

use super::{
    Observed,
    decide::{Outcome, time_left},
};
use crate::telemetry::{self, OpenTraces, Step, Track};

pub(super) fn status(
    observed: &Observed,
    outcome: &Outcome,
    failure: Option<&str>,
    now: Timestamp,
) -> Plan {
    let condition = match (outcome, failure) {
        (_, Some(cause)) => ConditionValue::no(reason::WRITE_FAILED, cause),
        (Outcome::Silent | Outcome::NeedsProbe, _) => return Plan::default(),
        (Outcome::Fencing(message), _) => ConditionValue::yes(reason::FENCING).saying(message),
        (Outcome::Waiting(reason, message) | Outcome::Polling(reason, message), _) => {
            ConditionValue::yes(reason).saying(message)
        }
        (Outcome::Stopped(reason, message), _) => ConditionValue::no(reason, message),
    };
    let write = Write::status("update the status", &*observed.remediation, |remediation| {
        let status = remediation.status.get_or_insert_default();
        condition.set(
            condition_type::REMEDIATING,
            &mut status.conditions,
            &remediation.metadata,
            now,
        );
    });
    Plan::of(write).reporting(condition.holds.then_some(condition.reason))
}

/// Records each wait as a span, named after the condition's reason.
pub(super) fn trace(traces: &OpenTraces, observed: &Observed, outcome: &Outcome) {
    let (remediation, key) = (&*observed.remediation, observed.remediation.key());
    traces.follow(Track::Remediation, &key, Some(telemetry::remediation_root(remediation)), None);
    let (reason, fault) = match outcome {
        Outcome::Silent | Outcome::NeedsProbe => return,
        Outcome::Fencing(_) => (reason::FENCING, None),
        Outcome::Waiting(reason, _) | Outcome::Polling(reason, _) => (*reason, None),
        Outcome::Stopped(reason, message) => (*reason, Some((*reason, message.clone()))),
    };
    traces.wait(Track::Remediation, &key, Some(Step::Reason(reason)), fault);
}

/// Requeues at the attempt's deadline. Only waits on the workload cluster are polled.
pub(super) fn wake(observed: &Observed, outcome: &Outcome, now: Timestamp) -> Requeue {
    match outcome {
        Outcome::Fencing(_) | Outcome::Polling(..) => Requeue::Retry,
        Outcome::Waiting(..) => {
            time_left(&observed.remediation, now).map_or(Requeue::Retry, Requeue::After)
        }
        Outcome::Stopped(..) | Outcome::Silent | Outcome::NeedsProbe => Requeue::Idle,
    }
}
