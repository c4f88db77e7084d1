//! The phases of a remediation. The time is an argument, so no test has to wait for a timeout.

use std::time::Duration;

use ferrule_api::{
    Time,
    bmo::BareMetalHost,
    capi::Machine,
    names::{finalizer, reason},
    v1beta2::{
        Metal3Remediation, Metal3RemediationStatus, RemediationPhase as Phase, RemediationStrategy,
    },
};
use ferrule_common::Lifecycle;
use ferrule_controller::{Edit, Meta, Plan, Write};
use ferrule_hosts::power_cycle;
use jiff::{SignedDuration, Timestamp};

use super::{
    Observed,
    fence::{self, Probe},
    is_reboot,
};
use crate::replacement;

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// Ask the workload cluster about the Node, and decide again.
    NeedsProbe,
    /// The plan fences the Node, or fencing is waiting for what the message says.
    Fencing(String),
    /// Waiting for something that is watched, at most until the deadline.
    Waiting(&'static str, String),
    /// Waiting for something that has to be polled.
    Polling(&'static str, String),
    /// Nothing is being done, for this reason.
    Stopped(&'static str, String),
    /// There is nothing to report, as another pass follows.
    Silent,
}

fn status(remediation: &Metal3Remediation) -> Metal3RemediationStatus {
    remediation.status.clone().unwrap_or_default()
}

fn strategy(remediation: &Metal3Remediation) -> RemediationStrategy {
    remediation.spec.strategy.clone().unwrap_or_default()
}

/// The time left for the current attempt or, during deletion, for undoing the fencing.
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
        return Outcome::Stopped(reason::PAUSED, "the remediation or its Cluster is paused".into());
    }
    if observed.lifecycle == Lifecycle::MoveOrUninstall {
        plan.add(unguard(remediation));
        return Outcome::Silent;
    }
    let status = status(remediation);
    let subject = match (stop(observed, status.phase.as_ref()), &observed.subject) {
        (Some(stopped), _) => Err(stopped),
        (None, Err(link)) => Err(Outcome::Stopped(reason::HOST_NOT_FOUND, link.clone())),
        (None, Ok(subject)) => Ok(subject),
    };
    let (machine, host) = match subject {
        Ok(subject) => subject,
        Err(stopped) => return wind_up(observed, plan, now).unwrap_or(stopped),
    };
    if host.maintenance().is_some() {
        return stand_by(observed, host, plan, now);
    }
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
        power_off_and_fence(observed, host, plan, now)
    } else {
        power_on(observed, host, plan)
    }
}

/// Undoes a power cycle that has begun. The attempt starts afresh after the maintenance, or the time
/// that this took would count as a timeout.
fn stand_by(observed: &Observed, host: &BareMetalHost, plan: &mut Plan, now: Timestamp) -> Outcome {
    if plan.add(Write::status("put off the attempt", &*observed.remediation, |remediation| {
        if let Some(status) = &mut remediation.status {
            (status.phase, status.last_remediated) = (None, None);
        }
    })) {
        return Outcome::Silent;
    }
    let why = format!("host {} is in maintenance, so it is not power-cycled", host.name());
    wind_up(observed, plan, now).unwrap_or(Outcome::Stopped(reason::HOST_IN_MAINTENANCE, why))
}

/// Why no power cycle may start or go on.
fn stop(observed: &Observed, phase: Option<&Phase>) -> Option<Outcome> {
    let (reason, message) = match phase {
        _ if observed.lifecycle == Lifecycle::Deleting => {
            (reason::DELETING, "the remediation is being deleted")
        }
        Some(Phase::Failed) => {
            (reason::HOST_OFFLINE, "the host was switched off on purpose (spec.online is false)")
        }
        Some(Phase::DeletingMachine) => {
            (reason::RETRIES_EXHAUSTED, "the Machine is left for its owner to replace")
        }
        _ if !is_reboot(&observed.remediation) => {
            (reason::NO_STRATEGY, "spec.strategy is not set to Reboot")
        }
        _ if observed.machine.iter().any(|machine| machine.is_deleting()) => {
            (reason::MACHINE_DELETING, "the Machine is being deleted")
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

/// Handles an attempt that timed out in any phase: retries, or gives up at the retry limit.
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
    // Mark the host first: once the Machine has the condition it may be deleted, and the host be
    // chosen again.
    let host = power_cycle::mark_unhealthy(host);
    let machine =
        replacement::of_unhealthy(machine, "power cycles did not make the machine healthy", now);
    let phase = Write::status("give up", remediation, |remediation| {
        remediation.status.get_or_insert_default().phase = Some(Phase::DeletingMachine);
    });
    plan.add(host.into_iter().chain(machine).chain(phase));
    Outcome::Silent
}

fn power_off_and_fence(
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
    // Such a host never reports being off, so it is rebooted once per attempt and not fenced.
    if host.spec.disable_power_off {
        let attempt = status(remediation).retry_count;
        if plan.add(power_cycle::reboot_once(host, remediation.uid(), attempt)) {
            return Outcome::Silent;
        }
        return enter(remediation, Phase::Waiting, plan, now);
    }
    if plan.add(power_cycle::power_off(host, remediation.uid())) {
        return Outcome::Silent;
    }
    // Fencing hands the Node's volumes to others, which corrupts them if it is still running.
    if host.is_powered_on() != Some(false) {
        return Outcome::Waiting(
            reason::WAITING_FOR_POWER_OFF,
            format!("waiting for host {} to power off", host.name()),
        );
    }
    match &observed.probe {
        None => Outcome::NeedsProbe,
        Some(Probe::Connecting) => {
            Outcome::Waiting(reason::FENCING, "connecting to the workload cluster".into())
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
    let is_rebooting = power_cycle::is_rebooting(host);
    if !is_rebooting && plan.add(power_cycle::power_on(host, remediation.uid())) {
        return Outcome::Silent;
    }
    if is_rebooting || host.is_powered_on() != Some(true) {
        return Outcome::Waiting(
            reason::WAITING_FOR_POWER_ON,
            format!("waiting for host {} to power on", host.name()),
        );
    }
    if remediation.has_finalizer(finalizer::REMEDIATION) {
        return match (&observed.probe, fence::is_fenced(remediation)) {
            (Some(Probe::NoNode), true) if fence::has_backup(remediation) => Outcome::Waiting(
                reason::WAITING_FOR_NODE,
                "waiting for the Node to register again".into(),
            ),
            _ => unfence(observed, plan, true),
        };
    }
    Outcome::Waiting(
        reason::WAITING_FOR_RECOVERY,
        "waiting for the machine to become healthy".into(),
    )
}

/// Powers the host back on and restores the Node. `None` means that nothing is left to undo.
fn wind_up(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Option<Outcome> {
    let remediation = &*observed.remediation;
    for host in &observed.marked {
        plan.add(power_cycle::power_on(host, remediation.uid()));
    }
    if !plan.is_empty() {
        return Some(Outcome::Silent);
    }
    // The workload cluster may be gone, so a deletion waits for it only until the timeout.
    let is_patient = observed.lifecycle == Lifecycle::Live || time_left(remediation, now).is_some();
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
            return Outcome::Waiting(
                reason::UNFENCING,
                "connecting to the workload cluster".into(),
            );
        }
        Some(Probe::Unreachable(cause)) if fence::is_fenced(remediation) => {
            let message = format!("the Node has yet to be restored: {cause}");
            return Outcome::Polling(reason::UNFENCING, message);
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
