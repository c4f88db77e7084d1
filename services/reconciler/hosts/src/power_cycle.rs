//! Power-cycles a host for a remediation, through the baremetal operator's reboot annotations.

use ferrule_api::{bmo::BareMetalHost, names::annotation};
use ferrule_controller::{Edit, Meta, Write};

/// The value of a reboot annotation that cuts the power at once.
pub const HARD_REBOOT: &str = r#"{"mode":"hard","force":false}"#;

/// The UIDs of the remediations that have annotated the host.
pub fn requesters(host: &BareMetalHost) -> impl Iterator<Item = &str> {
    let held_off = host
        .annotations()
        .keys()
        .filter_map(|key| key.strip_prefix(annotation::REMEDIATION_REBOOT_PREFIX));
    held_off.chain(rebooted_for(host))
}

fn rebooted_for(host: &BareMetalHost) -> Option<&str> {
    host.annotation(annotation::REBOOTED_FOR)?.split('/').next()
}

/// The key of the annotation with which a remediation keeps a host powered off.
pub fn hold_key(uid: &str) -> String {
    format!("{}{uid}", annotation::REMEDIATION_REBOOT_PREFIX)
}

/// Removes one remediation's annotations, which lets the host power on.
pub(crate) fn unmark(host: &mut BareMetalHost, uid: &str) {
    host.metadata.remove_annotation(&hold_key(uid));
    if rebooted_for(host) == Some(uid) {
        host.metadata.remove_annotation(annotation::REBOOTED_FOR);
        host.metadata.remove_annotation(annotation::REBOOT);
    }
}

/// Switches the host off until [`power_on`].
pub fn power_off(host: &BareMetalHost, uid: &str) -> Option<Write> {
    Write::patch("power the host off", host, |host| {
        host.metadata.set_annotation(&hold_key(uid), HARD_REBOOT)
    })
}

/// Removes this remediation's annotations. The host powers on unless something else keeps it off.
pub fn power_on(host: &BareMetalHost, uid: &str) -> Option<Write> {
    Write::patch("power the host on", host, |host| unmark(host, uid))
}

/// Reboots a host that must not be powered off. `None` if this attempt has already requested it.
pub fn reboot_once(host: &BareMetalHost, uid: &str, attempt: i32) -> Option<Write> {
    let request = format!("{uid}/{attempt}");
    if host.annotation(annotation::REBOOTED_FOR) == Some(&request) {
        return None;
    }
    Write::patch("reboot the host", host, |host| {
        host.metadata.set_annotation(annotation::REBOOT, HARD_REBOOT);
        host.metadata.set_annotation(annotation::REBOOTED_FOR, &request);
    })
}

/// Whether the baremetal operator has yet to carry out [`reboot_once`].
pub fn is_rebooting(host: &BareMetalHost) -> bool {
    host.has_annotation(annotation::REBOOTED_FOR) && host.has_annotation(annotation::REBOOT)
}

/// Keeps the host from being chosen again, after power cycles have failed.
pub fn mark_unhealthy(host: &BareMetalHost) -> Option<Write> {
    Write::patch("mark the host unhealthy", host, |host| {
        host.metadata.set_annotation(annotation::UNHEALTHY, annotation::UNHEALTHY_VALUE);
    })
}
