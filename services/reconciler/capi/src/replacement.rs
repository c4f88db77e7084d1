//! Asks a Machine's owner to replace it, with the conditions that a MachineHealthCheck would set. The
//! owner decides when, so a control plane still guards its quorum.

use ferrule_api::{
    capi::Machine,
    names::{
        condition_type::{HEALTH_CHECK_SUCCEEDED, OWNER_REMEDIATED},
        reason,
    },
};
use ferrule_common::{ConditionValue, condition};
use ferrule_controller::Write;
use jiff::Timestamp;

const PURPOSE: &str = "hand the Machine to its owner";

/// For a Machine that a health check has already found unhealthy.
pub fn of_unhealthy(machine: &Machine, why: &str, now: Timestamp) -> Option<Write> {
    Write::status(PURPOSE, machine, |machine| {
        fail(machine, OWNER_REMEDIATED, reason::WAITING_FOR_REMEDIATION, why, now)
    })
}

/// For a Machine that health checks skip. It is asked once, as the owner then rewords the condition.
pub fn of_evacuated(machine: &Machine, why: &str, now: Timestamp) -> Option<Write> {
    let conditions = machine.status.as_ref().map_or(&[][..], |status| &status.conditions);
    let is_false =
        |type_| condition::find(conditions, type_).is_some_and(|it| it.status == "False");
    if is_false(HEALTH_CHECK_SUCCEEDED) && is_false(OWNER_REMEDIATED) {
        return None;
    }
    Write::status(PURPOSE, machine, |machine| {
        fail(machine, HEALTH_CHECK_SUCCEEDED, reason::EVACUATING, why, now);
        fail(machine, OWNER_REMEDIATED, reason::WAITING_FOR_REMEDIATION, why, now);
    })
}

fn fail(machine: &mut Machine, type_: &str, reason: &'static str, why: &str, now: Timestamp) {
    let (condition, status) =
        (ConditionValue::no(reason, why), machine.status.get_or_insert_default());
    condition.set(type_, &mut status.conditions, &machine.metadata, now);
    let old = status.deprecated.get_or_insert_default().v1beta1.get_or_insert_default();
    condition.set_deprecated(type_, "Warning", &mut old.conditions, now);
}
