//! What a remediation says of itself, and when it looks again.

use jiff::Timestamp;

use super::{
    Observed,
    decide::{Outcome, time_left},
};
use crate::{
    condition::Verdict,
    engine::{Next, Plan, Write},
    meta::Meta,
    telemetry::{Journeys, Route, Step, Track},
};

const REMEDIATING: &str = "Remediating";

pub(super) fn status(
    observed: &Observed,
    outcome: &Outcome,
    failure: Option<&str>,
    now: Timestamp,
) -> Plan {
    let verdict = match (outcome, failure) {
        (_, Some(cause)) => Verdict::no("WriteFailed", cause),
        (Outcome::Silent | Outcome::NeedsProbe, _) => return Plan::default(),
        (Outcome::Fencing(message), _) => Verdict::yes("Fencing").saying(message),
        (Outcome::Waiting(reason, message) | Outcome::Polling(reason, message), _) => {
            Verdict::yes(reason).saying(message)
        }
        (Outcome::Stopped(reason, message), _) => Verdict::no(reason, message),
    };
    let write = Write::status("update the status", &*observed.remediation, |remediation| {
        let status = remediation.status.get_or_insert_default();
        verdict.set(REMEDIATING, &mut status.conditions, &remediation.metadata, now);
    });
    let mut plan = Plan::of(write);
    plan.can_linger = verdict.holds;
    plan
}

/// Each wait is a span that is named for the condition's reason.
pub(super) fn trace(journeys: &Journeys, observed: &Observed, outcome: &Outcome) {
    let (remediation, key) = (&*observed.remediation, observed.remediation.key());
    journeys.follow(Track::Remediation, &key, Some(Route::of_remediation(remediation)), None);
    let (reason, fault) = match outcome {
        Outcome::Silent | Outcome::NeedsProbe => return,
        Outcome::Fencing(_) => ("Fencing", None),
        Outcome::Waiting(reason, _) | Outcome::Polling(reason, _) => (*reason, None),
        Outcome::Stopped(reason, message) => (*reason, Some((*reason, message.clone()))),
    };
    journeys.wait(Track::Remediation, &key, Some(Step::Reason(reason)), fault);
}

/// One timer, for the deadline. Only what lies in a workload cluster is asked for again.
pub(super) fn wake(observed: &Observed, outcome: &Outcome, now: Timestamp) -> Next {
    match outcome {
        Outcome::Fencing(_) | Outcome::Polling(..) => Next::Retry,
        Outcome::Waiting(..) => {
            time_left(&observed.remediation, now).map_or(Next::Retry, Next::After)
        }
        Outcome::Stopped(..) | Outcome::Silent | Outcome::NeedsProbe => Next::Idle,
    }
}
