//! The annotations that a remediation leaves on a host.

use ferrule_api::{
    bmo::BareMetalHost,
    capi::Machine,
    names::annotation,
    v1beta2::{Metal3Remediation, RemediationPhase},
};

use super::is_reboot;
use crate::{
    meta::{Edit, Meta},
    note,
};

/// The UIDs of the remediations that have annotated the host.
pub fn marks_on(host: &BareMetalHost) -> impl Iterator<Item = &str> {
    let held_off = host
        .annotations()
        .keys()
        .filter_map(|key| key.strip_prefix(annotation::REMEDIATION_REBOOT_PREFIX));
    held_off.chain(rebooted_for(host))
}

fn rebooted_for(host: &BareMetalHost) -> Option<&str> {
    host.annotation(note::REBOOTED_FOR)?.split('/').next()
}

/// The annotation by which a remediation holds a host off.
pub(super) fn hold_key(uid: &str) -> String {
    format!("{}{uid}", annotation::REMEDIATION_REBOOT_PREFIX)
}

/// Removes one remediation's annotations, which lets the host power on.
pub fn unmark(host: &mut BareMetalHost, uid: &str) {
    host.metadata.remove_annotation(&hold_key(uid));
    if rebooted_for(host) == Some(uid) {
        host.metadata.remove_annotation(note::REBOOTED_FOR);
        host.metadata.remove_annotation(annotation::REBOOT);
    }
}

/// Whether the remediation's next step is to hold the host off.
pub fn is_about_to_mark(remediation: &Metal3Remediation, host: &BareMetalHost) -> bool {
    let phase = remediation.status.as_ref().and_then(|status| status.phase.as_ref());
    !remediation.is_deleting()
        && remediation.owner::<Machine>().is_some()
        && is_reboot(remediation)
        && matches!(phase, None | Some(RemediationPhase::Running))
        && !marks_on(host).any(|uid| uid == remediation.uid())
}
