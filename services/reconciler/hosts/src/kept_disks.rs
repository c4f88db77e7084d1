//! `keepDisks: WithinGroup`: a host goes uncleaned from one machine of a group to the next, and is
//! cleaned before any other machine runs on it.
//!
//! ```text
//! running --> kept-disks, cleaning disabled --+--> the group's next machine runs
//!                                             '--> cleaning-due, cleaning on --> another runs
//! ```
//!
//! The baremetal operator cannot be asked to clean an idle host. But it cleans one that it has just
//! inspected, before it writes the next image, so an inspection is requested. With either annotation
//! the cleaning mode stays as it is until a machine runs, because every failed attempt at
//! provisioning cleans too.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::annotation,
    v1beta2::CleaningMode,
};
use ferrule_controller::{Edit, Meta, Write};

use crate::{cleaning, layout};

/// Keeps the disks from being cleaned, and records whose data they hold.
pub fn keep_for(host: &mut BareMetalHost, group: &str) {
    cleaning::inherit(host, Some(&CleaningMode::Disabled));
    host.metadata.set_annotation(annotation::KEPT_DISKS, group);
}

/// Whether the host's cleaning mode must not follow its machine's yet.
pub fn pins_cleaning(host: &BareMetalHost) -> bool {
    host.kept_disks().is_some() || host.has_annotation(annotation::CLEANING_DUE)
}

/// Once a machine runs on the host, the disks are that machine's.
pub fn settle(host: &mut BareMetalHost) {
    if pins_cleaning(host) && host.has_deployment() && *host.state() == HostState::Provisioned {
        cleaning::inherit(host, Some(&CleaningMode::Metadata));
        host.metadata.remove_annotation(annotation::KEPT_DISKS);
        host.metadata.remove_annotation(annotation::CLEANING_DUE);
    }
}

/// The write that switches off an idle host with old data. It would boot its old system, whose
/// addresses have been freed. Applying the host's manifest again is enough to switch it on.
pub fn keep_off(host: &BareMetalHost) -> Option<Write> {
    let would_boot = pins_cleaning(host) && is_at_rest(host) && !host.spec.disable_power_off;
    Write::patch("keep the old system off", Some(host).filter(|_| would_boot)?, |host| {
        host.spec.online = false
    })
}

/// Whether the host is idle, and neither a person nor another operation has it.
fn is_at_rest(host: &BareMetalHost) -> bool {
    matches!(host.state(), HostState::Available | HostState::Ready)
        && !host.has_deployment()
        && !host.is_deleting()
        && !host.is_unattended()
        && host.maintenance().is_none()
}

/// The write that has a host cleaned once it is no longer reserved for the group whose data it holds.
pub fn arrange_cleaning(host: &BareMetalHost) -> Option<Write> {
    let is_due = host.kept_disks().is_some() && host.awaits_cleaning();
    let may_boot = is_at_rest(host) && !host.has_annotation(annotation::PROTECTED);
    Write::patch(
        "have the kept disks cleaned",
        Some(host).filter(|_| is_due && may_boot)?,
        |host| {
            cleaning::inherit(host, Some(&CleaningMode::Metadata));
            if cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref()) {
                // The host's own `disabled` is never overridden.
                host.metadata.remove_annotation(annotation::KEPT_DISKS);
            } else if host.can_be_inspected() {
                host.metadata.remove_annotation(annotation::KEPT_DISKS);
                host.metadata.set_annotation(annotation::CLEANING_DUE, "");
                host.metadata.set_annotation(annotation::INSPECT, "");
                layout::take_back(host);
            }
        },
    )
}

#[cfg(test)]
mod tests {
    use ferrule_api::names::label;
    use ferrule_controller::Op;
    use serde_json::json;

    use super::*;
    use crate::fixture::{self, annotated, merged, parsed};

    #[test]
    fn cleaning_is_arranged_only_for_an_idle_host_that_has_left_its_group() {
        let kept = json!({
            "metadata": {"annotations": {annotation::KEPT_DISKS: "md-a", annotation::CLEANING_DISABLED: "inherited"}},
            "spec": {"automatedCleaningMode": "disabled"},
        });
        let kept = merged(fixture::host("h"), &kept);
        let reserved = |group| json!({"metadata": {"labels": {label::NODE_REUSE: group}}});
        // Whether it is still withheld for its old data, is to be inspected, and would be cleaned.
        let untouched = (true, false, false);
        for (patch, expected) in [
            (json!({}), (false, true, true)),
            (reserved("md-b"), (false, true, true)),
            (reserved("md-a"), untouched),
            (fixture::claimed_host("h", "m"), untouched),
            (annotated(annotation::MAINTENANCE, ""), untouched),
            (annotated(annotation::PROTECTED, ""), untouched),
            (annotated(annotation::HOST_DETACHED, ""), untouched),
            (json!({"status": {"provisioning": {"state": "deprovisioning"}}}), untouched),
            (annotated(annotation::CLEANING_DISABLED, "own"), (false, false, false)),
            (annotated(annotation::INSPECT, "disabled"), (true, false, true)),
            (json!({"spec": {"inspectionMode": "disabled"}}), (true, false, true)),
        ] {
            let before = merged(kept.clone(), &patch);
            let after: BareMetalHost = match arrange_cleaning(&parsed(before.clone(), &json!({}))) {
                Some(Write { op: Op::Patch(write), .. }) => parsed(before, &write),
                _ => parsed(before, &json!({})),
            };
            let is_inspected = after.annotation(annotation::INSPECT) == Some("");
            let cleans = !cleaning::is_disabled(after.spec.automated_cleaning_mode.as_ref());
            assert_eq!((after.kept_disks().is_some(), is_inspected, cleans), expected, "{patch}");
            assert_eq!(after.has_annotation(annotation::CLEANING_DUE), is_inspected, "{patch}");
        }
    }
}
