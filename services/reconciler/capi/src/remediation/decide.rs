//! The phases of a remediation. The time is an argument, so no test has to wait for a timeout.

use std::time::Duration;

use ferrule_api::{
    Time,
    bmo::BareMetalHost,
    capi::Machine,
    names::{annotation, finalizer},
    v1beta2::{
        Metal3Remediation, Metal3RemediationStatus, RemediationPhase as Phase, RemediationStrategy,
    },
};
use jiff::{SignedDuration, Timestamp};

use super::{
    Observed,
    fence::{self, Probe},
    is_reboot,
    marks::{hold_key, unmark},
};
use crate::{
    condition::Verdict,
    engine::{Plan, Write},
    host,
    life::Life,
    meta::{Edit, Meta},
    note,
};

const HARD_REBOOT: &str = r#"{"mode":"hard","force":false}"#;

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// Ask the workload cluster about the Node, and decide again.
    NeedsProbe,
    /// The plan fences the Node, or this is still to be waited for.
    Fencing(String),
    /// Waiting, until the deadline at most, for something that is watched.
    Waiting(&'static str, String),
    /// The same, for something that has to be asked again.
    Polling(&'static str, String),
    /// Nothing is being done, for this reason.
    Stopped(&'static str, String),
    /// Another pass follows.
    Silent,
}

fn status(remediation: &Metal3Remediation) -> Metal3RemediationStatus {
    remediation.status.clone().unwrap_or_default()
}

fn strategy(remediation: &Metal3Remediation) -> RemediationStrategy {
    remediation.spec.strategy.clone().unwrap_or_default()
}

/// How long is left of the attempt, or during deletion, of the time to undo the fencing.
pub(super) fn time_left(remediation: &Metal3Remediation, now: Timestamp) -> Option<Duration> {
    let start =
        remediation.metadata.deletion_timestamp.clone().or(status(remediation).last_remediated)?.0;
    let timeout = SignedDuration::from_secs(strategy(remediation).timeout_seconds().into());
    Duration::try_from(timeout.checked_sub(now.duration_since(start))?)
        .ok()
        .filter(|left| !left.is_zero())
}

pub(super) fn decide(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Outcome {
    let remediation = &*observed.remediation;
    if observed.is_paused {
        return Outcome::Stopped("Paused", "the remediation or its Cluster is paused".into());
    }
    if observed.life == Life::Leaving {
        plan.add(unguard(remediation));
        return Outcome::Silent;
    }
    let status = status(remediation);
    let subject = match (stop(observed, status.phase.as_ref()), &observed.subject) {
        (Some(stopped), _) => Err(stopped),
        (None, Err(link)) => Err(Outcome::Stopped("HostNotFound", link.clone())),
        (None, Ok(subject)) => Ok(subject),
    };
    let (machine, host) = match subject {
        Ok(subject) => subject,
        Err(stopped) => return wind_up(observed, plan, now).unwrap_or(stopped),
    };
    if !host.spec.online {
        return enter(remediation, Phase::Failed, plan, now);
    }
    if status.last_remediated.is_none()
        || !matches!(status.phase, Some(Phase::Running | Phase::Waiting))
    {
        return enter(remediation, Phase::Running, plan, now);
    }
    if time_left(remediation, now).is_none() {
        return time_out(remediation, machine, host, plan, now);
    }
    if status.phase == Some(Phase::Running) {
        power_off(observed, host, plan, now)
    } else {
        power_on(observed, host, plan)
    }
}

/// Why no power cycle may start or go on.
fn stop(observed: &Observed, phase: Option<&Phase>) -> Option<Outcome> {
    let (reason, message) = match phase {
        _ if observed.life == Life::Deleting => ("Deleting", "the remediation is being deleted"),
        Some(Phase::Failed) => {
            ("HostOffline", "the host was switched off on purpose (spec.online is false)")
        }
        Some(Phase::DeletingMachine) => {
            ("RetriesExhausted", "the Machine is left for its owner to replace")
        }
        _ if !is_reboot(&observed.remediation) => {
            ("NoStrategy", "spec.strategy is not set to Reboot")
        }
        _ if observed.machine.iter().any(|machine| machine.is_deleting()) => {
            ("MachineDeleting", "the Machine is being deleted")
        }
        _ => return None,
    };
    Some(Outcome::Stopped(reason, message.into()))
}

fn enter(
    remediation: &Metal3Remediation,
    phase: Phase,
    plan: &mut Plan,
    now: Timestamp,
) -> Outcome {
    plan.add(Write::status("change the phase", remediation, |remediation| {
        let status = remediation.status.get_or_insert_default();
        if phase == Phase::Running {
            status.last_remediated = Some(Time(now));
        }
        status.phase = Some(phase);
    }));
    Outcome::Silent
}

/// Counts the attempt, whichever wait it ended in.
fn time_out(
    remediation: &Metal3Remediation,
    machine: &Machine,
    host: &BareMetalHost,
    plan: &mut Plan,
    now: Timestamp,
) -> Outcome {
    if status(remediation).retry_count < strategy(remediation).retry_limit().max(1) {
        plan.add(Write::status("retry", remediation, |remediation| {
            let status = remediation.status.get_or_insert_default();
            status.retry_count += 1;
            (status.phase, status.last_remediated) = (Some(Phase::Running), Some(Time(now)));
        }));
        return Outcome::Silent;
    }
    // The host first: once the Machine is told, it may be deleted and the host be chosen again.
    let host = Write::patch("mark the host unhealthy", host, |host| {
        host.metadata.set_annotation(annotation::UNHEALTHY, annotation::UNHEALTHY_VALUE);
    });
    let verdict =
        Verdict::no("WaitingForRemediation", "power cycles did not make the machine healthy");
    let machine = Write::status("hand the Machine to its owner", machine, |machine| {
        const TYPE: &str = "OwnerRemediated";
        let status = machine.status.get_or_insert_default();
        verdict.set(TYPE, &mut status.conditions, &machine.metadata, now);
        let old = status.deprecated.get_or_insert_default().v1beta1.get_or_insert_default();
        verdict.set_deprecated(TYPE, "Warning", &mut old.conditions, now);
    });
    let phase = Write::status("give up", remediation, |remediation| {
        remediation.status.get_or_insert_default().phase = Some(Phase::DeletingMachine);
    });
    plan.add(host.into_iter().chain(machine).chain(phase));
    Outcome::Silent
}

fn power_off(
    observed: &Observed,
    host: &BareMetalHost,
    plan: &mut Plan,
    now: Timestamp,
) -> Outcome {
    let remediation = &*observed.remediation;
    if plan.patch("add the finalizer", remediation, |it| {
        it.metadata.add_finalizer(finalizer::REMEDIATION)
    }) {
        return Outcome::Silent;
    }
    // Such a host is never seen off, so it is rebooted once per attempt, and not fenced.
    if host.spec.disable_power_off {
        let attempt = format!("{}/{}", remediation.uid(), status(remediation).retry_count);
        if host.annotation(note::REBOOTED_FOR) == Some(&attempt) {
            return enter(remediation, Phase::Waiting, plan, now);
        }
        plan.patch("reboot the host", host, |host| {
            host.metadata.set_annotation(annotation::REBOOT, HARD_REBOOT);
            host.metadata.set_annotation(note::REBOOTED_FOR, &attempt);
        });
        return Outcome::Silent;
    }
    let key = hold_key(remediation.uid());
    if plan
        .patch("power the host off", host, |host| host.metadata.set_annotation(&key, HARD_REBOOT))
    {
        return Outcome::Silent;
    }
    // Fencing hands the Node's volumes to others, which corrupts them if it is still running.
    if host::is_powered_on(host) != Some(false) {
        return Outcome::Waiting(
            "WaitingForPowerOff",
            format!("waiting for host {} to power off", host.name()),
        );
    }
    match &observed.probe {
        None => Outcome::NeedsProbe,
        Some(Probe::Connecting) => {
            Outcome::Waiting("Fencing", "connecting to the workload cluster".into())
        }
        Some(Probe::Node(node)) => match fence::fence(remediation, node, plan, now) {
            Some(awaited) => Outcome::Fencing(awaited),
            None => enter(remediation, Phase::Waiting, plan, now),
        },
        Some(Probe::NoNode | Probe::Forbidden | Probe::Unreachable(_)) => {
            enter(remediation, Phase::Waiting, plan, now)
        }
    }
}

fn power_on(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Outcome {
    let remediation = &*observed.remediation;
    let is_rebooting =
        host.has_annotation(note::REBOOTED_FOR) && host.has_annotation(annotation::REBOOT);
    if !is_rebooting
        && plan.patch("power the host on", host, |host| unmark(host, remediation.uid()))
    {
        return Outcome::Silent;
    }
    if is_rebooting || host::is_powered_on(host) != Some(true) {
        return Outcome::Waiting(
            "WaitingForPowerOn",
            format!("waiting for host {} to power on", host.name()),
        );
    }
    if remediation.has_finalizer(finalizer::REMEDIATION) {
        return match (&observed.probe, fence::is_fenced(remediation)) {
            (Some(Probe::NoNode), true) if fence::has_backup(remediation) => {
                Outcome::Waiting("WaitingForNode", "waiting for the Node to register again".into())
            }
            _ => unfence(observed, plan, true),
        };
    }
    Outcome::Waiting("WaitingForRecovery", "waiting for the machine to become healthy".into())
}

/// Undoes whatever is left to undo. `None` means that nothing is.
fn wind_up(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Option<Outcome> {
    let remediation = &*observed.remediation;
    for host in &observed.marked {
        plan.patch("power the host on", &**host, |host| unmark(host, remediation.uid()));
    }
    if !plan.is_empty() {
        return Some(Outcome::Silent);
    }
    // A deletion does not wait for ever on a cluster that is gone.
    let is_patient = observed.life == Life::Live || time_left(remediation, now).is_some();
    remediation.has_finalizer(finalizer::REMEDIATION).then(|| unfence(observed, plan, is_patient))
}

/// Restores the Node, and only then drops the backups and the finalizer.
fn unfence(observed: &Observed, plan: &mut Plan, is_patient: bool) -> Outcome {
    let remediation = &*observed.remediation;
    let mut writes = Vec::from_iter(unguard(remediation));
    match &observed.probe {
        _ if !is_patient => {}
        None => return Outcome::NeedsProbe,
        Some(Probe::Connecting) => {
            return Outcome::Waiting("Unfencing", "connecting to the workload cluster".into());
        }
        Some(Probe::Unreachable(cause)) if fence::is_fenced(remediation) => {
            let message = format!("the Node has yet to be restored: {cause}");
            return Outcome::Polling("Unfencing", message);
        }
        Some(Probe::Node(target)) => {
            let finish = Write::patch("remove the finalizer", remediation, |remediation| {
                fence::forget(remediation);
                remediation.metadata.remove_finalizer(finalizer::REMEDIATION);
            });
            writes = fence::restore(remediation, &target.node).into_iter().chain(finish).collect();
        }
        Some(Probe::NoNode | Probe::Forbidden | Probe::Unreachable(_)) => {}
    }
    plan.add(writes);
    Outcome::Silent
}

fn unguard(remediation: &Metal3Remediation) -> Option<Write> {
    Write::patch("remove the finalizer", remediation, |it| {
        it.metadata.remove_finalizer(finalizer::REMEDIATION)
    })
}
