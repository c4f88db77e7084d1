//! Hosts that outlive their machine. One that is neither cleaned nor switched off boots its old
//! system again, so its IP claims pass to it, until it is off or has another image.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::{self, annotation, finalizer, label},
    v1beta2::DiskFormat,
};
use kube::core::ObjectMeta;

use crate::{
    address::{self, Claim},
    cache::View,
    context::Context,
    engine::{Next, Pass, Plan, Write},
    host, index,
    machine::cleaning,
    meta::{self, Edit, Meta},
    note,
};

/// The addresses that the host's old system may still use.
pub fn addresses(host: &BareMetalHost) -> impl Iterator<Item = IpAddr> {
    let listed = host.annotation(annotation::STILL_RUNNING).unwrap_or_default();
    listed.split(',').filter_map(|text| address::parse(text.trim()))
}

/// Records what a host that is about to lose its image will go on using.
pub fn mark(host: &mut BareMetalHost, own: &[IpAddr], endpoint: Option<IpAddr>) {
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

/// The control-plane endpoint that the host's old system may still announce.
pub fn endpoint(host: &BareMetalHost) -> Option<IpAddr> {
    address::parse(host.annotation(annotation::STILL_SERVING)?)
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

/// The claim's address, even while a move has left it without status.
pub fn address_of(view: View<'_>, claim: &Claim) -> Option<IpAddr> {
    claim.address(view).and_then(|address| address.ip()).or_else(|| claim.remembered())
}

/// The host that the claim has passed to.
pub fn keeper(claim: &impl Meta) -> Option<&str> {
    claim.annotation(annotation::KEPT_FOR_HOST)
}

/// The host whose old system may be using the claim's address.
pub fn user(view: View<'_>, claim: &Claim) -> Option<Arc<BareMetalHost>> {
    let address = address_of(view, claim)?.to_string();
    let mut hosts = view.find::<BareMetalHost>(index::STILL_RUNNING, &address).into_iter();
    // On a separate network, another host may have the same address.
    hosts.find(|it| claim.label(label::HOST).is_none_or(|own| own == names::label_value(it.name())))
}

/// Passes a claim to the host, so that it stays when its Metal3Data goes.
pub fn keep(claim: &mut ObjectMeta, host: &BareMetalHost) {
    claim.owner_references = Some(vec![meta::owned_by(host)]);
    claim.set_annotation(annotation::KEPT_FOR_HOST, host.name());
    claim.set_label(label::HOST, &names::label_value(host.name()));
    claim.remove_annotation(note::MACHINE);
}

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    let (host, mut plan) = (view.get::<BareMetalHost>(&pass.key.name), Plan::default());
    if let Some(host) = host.as_deref().filter(|it| has_stopped(it) && !host::is_unattended(it)) {
        plan.patch("note that the old system has stopped", host, unmark);
    }
    let claims = Claim::find(view, index::KEPT, &pass.key.name);
    if claims.is_empty() {
        pass.forget();
    }
    for claim in claims.iter().filter(|claim| context.settings.acts_on(*claim)) {
        if !claim.is_paused() && !view.is_cluster_paused(claim.cluster_name()) {
            plan.add(tend(claim, host.as_deref()));
        }
    }
    context.effects(pass).apply(plan).await
}

fn tend(claim: &Claim, host: Option<&BareMetalHost>) -> Vec<Write> {
    const PURPOSE: &str = "release the host's IP claim";
    match host {
        // A restore may have stripped the ownerRef, by which the claim goes with the host.
        Some(host) if host.has_annotation(annotation::STILL_RUNNING) => Vec::from_iter(
            claim.patch("adopt the IP claim", |it| it.set_owner(meta::owned_by(host))),
        ),
        // A restore may yet bring the host.
        None if !claim.is_deleting() => Vec::new(),
        // The patch comes first, as it fails if the host's next machine has taken the claim over.
        _ => {
            let unguard = claim.patch(PURPOSE, |it| it.remove_finalizer(finalizer::DATA));
            unguard.into_iter().chain(claim.delete(PURPOSE)).collect()
        }
    }
}

/// Whether a machine on this host may take the claim over.
pub fn is_inheritable(claim: &Claim, host: &BareMetalHost) -> bool {
    keeper(claim) == Some(host.name()) && claim.has_finalizer(finalizer::DATA)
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
