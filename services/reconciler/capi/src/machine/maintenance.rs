//! Shields the Machine on a host in maintenance from health checks, and has it replaced on request.

use ferrule_api::names::annotation::{MAINTENANCE, REMEDIATE_MACHINE, SKIP_REMEDIATION};
use ferrule_controller::{Edit, Meta, Plan};
use jiff::Timestamp;

use super::observed::Observed;
use crate::replacement;

pub fn follow(observed: &Observed, plan: &mut Plan, now: Timestamp) {
    let Some(machine) = observed.owners.machine.as_deref().filter(|it| !it.is_deleting()) else {
        return;
    };
    let host = observed.binding.paired().filter(|host| host.maintenance().is_some());
    // The values tell Ferrule's annotations from a user's. A request for a repair is no evacuation.
    let is_evacuated = machine.annotation(REMEDIATE_MACHINE) == Some(MAINTENANCE);
    match (host, machine.annotation(SKIP_REMEDIATION)) {
        (Some(_), None) => {
            plan.patch("keep health checks off the Machine", machine, |it| {
                it.metadata.set_annotation(SKIP_REMEDIATION, MAINTENANCE)
            });
        }
        (None, Some(_)) if is_evacuated => {
            plan.patch("call off the evacuation", machine, |it| {
                it.metadata.remove_annotation(REMEDIATE_MACHINE)
            });
        }
        (None, Some(MAINTENANCE)) => {
            plan.patch("let health checks resume", machine, |it| {
                it.metadata.remove_annotation(SKIP_REMEDIATION)
            });
        }
        // Only a health check reads this annotation, and none looks at the Machine now.
        (Some(host), Some(_)) if is_evacuated => {
            let why = format!("host {} is being evacuated", host.name());
            plan.add(replacement::of_evacuated(machine, &why, now));
        }
        _ => {}
    }
}
