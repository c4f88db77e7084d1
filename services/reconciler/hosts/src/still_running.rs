//! A host that is neither cleaned nor switched off boots its old system again after deprovisioning.
//! Its annotations then list the addresses that this system may still use.

use std::{collections::BTreeSet, net::IpAddr};

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::annotation,
    v1beta2::DiskFormat,
};
use ferrule_controller::{Edit, Meta, Write};

use crate::cleaning;

/// The addresses that the host's old system may still use.
pub fn addresses(host: &BareMetalHost) -> impl Iterator<Item = IpAddr> {
    let listed = host.annotation(annotation::STILL_RUNNING).unwrap_or_default();
    listed.split(',').filter_map(|text| ferrule_wire::ipam::address(text.trim()))
}

/// Before deprovisioning, annotates the host with the addresses that it will keep using, if any.
pub(crate) fn mark(host: &mut BareMetalHost, own: &[IpAddr], endpoint: Option<IpAddr>) {
    if has_stopped(host) {
        unmark(host);
    }
    let is_cleaned = !cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref());
    if host.has_deployment() && host.spec.disable_power_off && !is_cleaned {
        // If this image was never written, an earlier system is still on the disk.
        let all: BTreeSet<_> = addresses(host).chain(own.iter().copied()).collect();
        let all: Vec<_> = all.iter().map(IpAddr::to_string).collect();
        host.metadata.set_annotation(annotation::STILL_RUNNING, &all.join(","));
        if let Some(endpoint) = endpoint {
            host.metadata.set_annotation(annotation::STILL_SERVING, &endpoint.to_string());
        }
    }
}

fn unmark(host: &mut BareMetalHost) {
    host.metadata.remove_annotation(annotation::STILL_RUNNING);
    host.metadata.remove_annotation(annotation::STILL_SERVING);
}

fn has_stopped(host: &BareMetalHost) -> bool {
    match host.state() {
        // A live ISO leaves the disk as it is.
        HostState::Provisioned => {
            let format = host.spec.image.as_ref().and_then(|image| image.format.as_ref());
            host.has_deployment() && format != Some(&DiskFormat::LiveIso)
        }
        // After a move, `poweredOn` is false merely because the BMC has not been asked.
        HostState::Available | HostState::Ready => {
            let is_off = host.status.as_ref().is_some_and(|status| !status.powered_on);
            is_off && !host.spec.online && !host.spec.disable_power_off
        }
        _ => false,
    }
}

/// Removes the still-running annotations once the old system is known to have stopped.
pub fn unmark_if_stopped(host: &BareMetalHost) -> Option<Write> {
    let host = Some(host).filter(|host| has_stopped(host) && !host.is_unattended())?;
    Write::patch("record that the old system has stopped", host, unmark)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::{self, merged, parsed};

    #[test]
    fn a_host_is_marked_with_every_address_that_it_may_come_back_with() {
        let spec = json!({"disablePowerOff": true, "automatedCleaningMode": "disabled", "image": {"url": "u"}});
        let running = json!({"spec": spec, "status": {"provisioning": {"state": "provisioned"}}});
        let earlier =
            json!({"metadata": {"annotations": {annotation::STILL_RUNNING: "192.0.2.9"}}});
        let live_iso = json!({"spec": {"image": {"format": "live-iso"}}});
        let unwritten = json!({"status": {"provisioning": {"state": "provisioning"}}});
        for (patch, expected) in [
            (json!({}), Some("192.0.2.10")),
            (earlier.clone(), Some("192.0.2.10")),
            (merged(earlier.clone(), &live_iso), Some("192.0.2.9,192.0.2.10")),
            (merged(earlier, &unwritten), Some("192.0.2.9,192.0.2.10")),
            (json!({"spec": {"disablePowerOff": false}}), None),
            (json!({"spec": {"automatedCleaningMode": "metadata"}}), None),
            (json!({"spec": {"image": null}}), None),
        ] {
            let mut host: BareMetalHost = parsed(merged(fixture::host("h"), &running), &patch);
            mark(&mut host, &["192.0.2.10".parse().unwrap()], None);
            assert_eq!(host.annotation(annotation::STILL_RUNNING), expected, "{patch}");
        }
    }
}
