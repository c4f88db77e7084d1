//! Keeps a deleted machine's IP claims for as long as its host still runs with their addresses.
//!
//! A host that is neither cleaned nor powered off boots its old system again. It takes over the
//! claims until it is off or has another image. [`ferrule_hosts::still_running`] marks such a host.

use std::{net::IpAddr, sync::Arc};

use ferrule_api::{
    bmo::BareMetalHost,
    names::{self, annotation, finalizer, label},
};
use ferrule_common::{ClusterPause, Pause, WatchFilter};
use ferrule_controller::{
    Controller, Edit, Executor, Key, Meta, Plan, Requeue, View, Write, metadata,
};
use ferrule_hosts::sharing;
use ferrule_pools::Claim;
use kube::core::ObjectMeta;

use crate::index;

/// The claim's address, even while a move has left it without status.
pub fn address_of(view: View<'_>, claim: &Claim) -> Option<IpAddr> {
    claim.address(view).and_then(|address| address.ip()).or_else(|| claim.remembered())
}

/// The host that has taken over the claim: its name, after its namespace if it is shared.
pub fn keeper(claim: &impl Meta) -> Option<&str> {
    claim.annotation(annotation::KEPT_FOR_HOST)
}

/// The host whose old system may be using the claim's address.
pub fn user(view: View<'_>, claim: &Claim) -> Option<Arc<BareMetalHost>> {
    let address = address_of(view, claim)?.to_string();
    let view = view.within(claim.label(label::HOST_NAMESPACE).unwrap_or(claim.namespace()));
    let mut hosts = view.find::<BareMetalHost>(index::STILL_RUNNING, &address).into_iter();
    // On a separate network, another host may have the same address.
    hosts.find(|it| claim.label(label::HOST).is_none_or(|own| own == names::label_value(it.name())))
}

/// Makes the host the claim's owner, so that the claim stays when its Metal3Data is deleted. The
/// garbage collector would take an owner in another namespace for gone, so a shared host is none.
pub fn keep(claim: &mut ObjectMeta, host: &BareMetalHost) {
    let home = claim.namespace.clone().unwrap_or_default();
    claim.owner_references = (home == host.namespace()).then(|| vec![metadata::owned_by(host)]);
    claim.set_annotation(
        annotation::KEPT_FOR_HOST,
        &names::qualified(&home, host.namespace(), host.name()),
    );
    claim.set_label(label::HOST, &names::label_value(host.name()));
    claim.remove_annotation(annotation::MACHINE);
}

/// Runs a pass for each host that still runs its old system, or that has taken over an IP claim.
pub struct StillRunningController {
    pub filter: WatchFilter,
}

impl Controller for StillRunningController {
    const NAME: &'static str = "still_running";

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let (key, mut plan) = (Key::resolve(view.namespace(), &pass.key.name), Plan::default());
        let claims = Claim::find(view, index::KEPT, &pass.key.name);
        // A tenant writes its own claims, and must not learn by them which hosts exist elsewhere.
        let host = view.within(&key.namespace).get::<BareMetalHost>(&key.name).filter(|host| {
            host.has_annotation(annotation::STILL_RUNNING)
                || sharing::allows(view, &key.namespace, view.namespace())
                || claims.iter().any(|it| ferrule_pools::is_served_by(view, it, &key.namespace))
        });
        let own = host.as_deref().filter(|_| key == pass.key);
        plan.add(own.and_then(ferrule_hosts::still_running::unmark_if_stopped));
        if claims.is_empty() {
            pass.forget();
        }
        for claim in claims.iter().filter(|claim| self.filter.acts_on(*claim)) {
            if !claim.is_paused() && !view.is_cluster_paused(claim.cluster_name()) {
                plan.add(tend(claim, host.as_deref()));
            }
        }
        executor.apply(plan).await
    }
}

fn tend(claim: &Claim, host: Option<&BareMetalHost>) -> Vec<Write> {
    const PURPOSE: &str = "release the host's IP claim";
    match host {
        // A restore may have stripped the ownerRef that has the claim deleted with the host.
        Some(host) if host.has_annotation(annotation::STILL_RUNNING) => {
            let adopt =
                claim.patch("adopt the IP claim", |it| it.set_owner(metadata::owned_by(host)));
            Vec::from_iter(adopt.filter(|_| host.namespace() == claim.namespace()))
        }
        // The host may be yet to be restored.
        None if !claim.is_deleting() => Vec::new(),
        // Patch before deleting: the patch fails if the host's next machine has taken over the
        // claim.
        _ => {
            let unguard = claim.patch(PURPOSE, |it| it.remove_finalizer(finalizer::DATA));
            unguard.into_iter().chain(claim.delete(PURPOSE)).collect()
        }
    }
}

/// Whether a machine on this host may take the claim over.
pub fn is_inheritable(claim: &Claim, host: &BareMetalHost) -> bool {
    keeper(claim) == Some(&names::qualified(claim.namespace(), host.namespace(), host.name()))
        && claim.has_finalizer(finalizer::DATA)
}
