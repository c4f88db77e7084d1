//! One power cycle, whose state is in the Machine's annotations.

use std::time::Duration;

use ferrule_api::{
    bmo::BareMetalHost,
    openshift::{
        Machine, MachineHealthCheck,
        names::{EXTERNAL_REMEDIATION, POWER_OFF, POWER_ON_DEADLINE, POWERED_OFF},
    },
};
use ferrule_common::index::ALL;
use ferrule_controller::{Edit, Meta, Plan, View, Write};
use ferrule_hosts::power_cycle;
use jiff::Timestamp;
use kube::core::SelectorExt;

use super::fence;
use crate::{observed::Observed, selectors, stores};

/// How long a Node may take to return, unless its health check says.
const STARTUP: Duration = Duration::from_mins(20);

/// Adds the next writes. If a remediation is asked for, returns what it waits for, and until when.
pub fn advance(
    view: View<'_>,
    observed: &Observed,
    host: &BareMetalHost,
    plan: &mut Plan,
    now: Timestamp,
) -> Option<(String, Option<Duration>)> {
    let machine = &*observed.machine;
    let is_asked = machine.has_annotation(EXTERNAL_REMEDIATION);
    let about = |fact: &str| format!("host {} {fact}", host.name());
    if let Some(why) = fence::obstacle(host).filter(|_| is_asked) {
        plan.add(power_on(machine, host));
        // The time starts again afterwards.
        plan.patch("suspend the remediation", machine, |it| {
            it.metadata.remove_annotation(POWER_ON_DEADLINE)
        });
        return Some((about(&format!("{why}, so it is not power-cycled")), None));
    }
    if is_asked && !machine.has_annotation(POWERED_OFF) {
        plan.add(power_off(observed, host));
        return Some((about("is being switched off"), None));
    }
    let deadline =
        machine.annotation(POWER_ON_DEADLINE).and_then(|it| it.parse::<Timestamp>().ok());
    if is_asked && deadline.is_none() {
        let deadline = now.saturating_add(startup_time(view, machine)).unwrap_or(now);
        plan.patch("time the remediation", machine, |it| {
            it.metadata.set_annotation(POWER_ON_DEADLINE, &format!("{deadline:.0}"))
        });
    } else if let Some(write) = power_on(machine, host) {
        plan.add([write]);
    } else if !finish(observed, host, plan) && is_asked && observed.is_replaceable(host) {
        let is_late = deadline.is_some_and(|it| it <= now);
        plan.add(
            Write::delete("replace a Machine whose Node has not returned", machine)
                .filter(|_| is_late),
        );
    }
    let left = deadline.and_then(|it| it.duration_since(now).try_into().ok());
    is_asked.then(|| (about("has been power-cycled, and its Node is not back yet"), left))
}

/// The next write towards a host that is off, and whose Node is gone.
fn power_off(Observed { machine, node, .. }: &Observed, host: &BareMetalHost) -> Option<Write> {
    let done = || {
        Write::patch("record the power-off", &**machine, |it| {
            it.metadata.set_annotation(POWERED_OFF, "")
        })
    };
    // It never reports that it is off, so it is only rebooted, and keeps its Node.
    if host.spec.disable_power_off {
        let reboot = power_cycle::reboot_once(host, machine.uid(), 0);
        return reboot.or_else(|| done().filter(|_| !power_cycle::is_rebooting(host)));
    }
    if !host.has_annotation(POWER_OFF) {
        return Write::patch("power the host off", host, |it| {
            it.metadata.set_annotation(POWER_OFF, power_cycle::HARD_REBOOT)
        });
    }
    host.is_powered_on().filter(|is_on| !is_on)?;
    node.as_ref().map_or_else(done, |node| fence::remove(&**machine, node))
}

/// The write that stops holding the host off, if it is held.
pub fn power_on(machine: &Machine, host: &BareMetalHost) -> Option<Write> {
    let release =
        Write::patch("power the host on", host, |it| it.metadata.remove_annotation(POWER_OFF));
    release.or_else(|| power_cycle::power_on(host, machine.uid()))
}

/// If the Node is back, restores it and ends the remediation. Returns whether it is back.
fn finish(
    Observed { machine, node, .. }: &Observed,
    host: &BareMetalHost,
    plan: &mut Plan,
) -> bool {
    let is_back = |it: &&_| !host.spec.disable_power_off || stores::readiness(it) == Some("True");
    let Some(node) = node.as_deref().filter(is_back) else { return false };
    if fence::has_backups(&**machine) {
        plan.add(fence::restore(&**machine, node));
    } else if machine.has_annotation(POWERED_OFF) {
        plan.patch("end the remediation", &**machine, |it| {
            for key in [EXTERNAL_REMEDIATION, POWERED_OFF, POWER_ON_DEADLINE] {
                it.metadata.remove_annotation(key);
            }
        });
    }
    true
}

fn startup_time(view: View<'_>, machine: &Machine) -> Duration {
    let checks = view.find::<MachineHealthCheck>(ALL, "");
    let check = checks.iter().find(|check| {
        selectors::parse(check.spec.selector.as_ref())
            .is_some_and(|it| it.matches(machine.labels()))
    });
    let time = check
        .and_then(|it| it.spec.node_startup_timeout.as_ref()?.parse::<kube::core::Duration>().ok());
    time.map(Duration::from).filter(|it| !it.is_zero()).unwrap_or(STARTUP)
}
