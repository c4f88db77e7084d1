//! Clears from hosts what has outlived its purpose: a reservation whose group is gone, a reboot
//! annotation whose remediation is, and a claim that arrived after its machine had gone.

use std::{sync::Arc, time::Duration};

use ferrule_api::{
    bmo::BareMetalHost,
    capi::Cluster,
    names::{annotation, label},
    v1beta2::{Metal3Machine, Metal3Remediation},
};
use jiff::Timestamp;

use crate::{
    cache::View,
    context::Context,
    engine::{ApiError, Next, Pass, Plan, Write},
    host::{self, kept},
    index,
    lineage::Lineage,
    machine::{self, cleaning},
    meta::{Edit, Meta},
    note, remediation, reuse,
};

/// A host this new may have come in a move, a moment ahead of its paused Cluster.
const SETTLING: Duration = Duration::from_secs(5);

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let view = context.view(pass);
    let Some(host) = view.subject::<BareMetalHost>() else { return Next::Idle };
    match kept::follow_pause(view, &context.writer, &host).await {
        Ok(None) if host.has_annotation(annotation::HOST_PAUSED) => return Next::Idle,
        Ok(None) => {}
        Ok(Some(write)) => return context.effects(pass).apply(Plan::of([write])).await,
        Err(error) => return Next::Failed(error.to_string()),
    }
    let (mut plan, mut next) = (Plan::default(), Next::Idle);
    let mode = host.spec.automated_cleaning_mode.as_ref();
    if host::machine(&host).is_none() && cleaning::is_stale(&host.metadata, mode) {
        plan.patch("forget who disabled cleaning", &*host, |host| {
            host.metadata.remove_annotation(note::CLEANING_DISABLED)
        });
    }
    for uid in remediation::marks_on(&host).filter(|uid| is_orphaned(context, view, &host, uid)) {
        plan.patch("remove an orphaned reboot annotation", &*host, |host| {
            remediation::unmark(host, uid)
        });
    }
    match update(context, view, &host).await {
        Ok(None) => {}
        Ok(Some(Update::Renew)) => {
            plan.patch("renew the reservation", &*host, machine::renew_reservation);
        }
        Ok(Some(Update::Free(write))) => match time_to_settle(&host, Timestamp::now()) {
            Some(left) => next = Next::After(left),
            None => _ = plan.add([*write]),
        },
        Err(error) => next = Next::Failed(error.to_string()),
    }
    next.and(context.effects(pass).apply(plan).await)
}

enum Update {
    /// The host is reserved for a group that exists.
    Renew,
    /// The host is held for something that is gone.
    Free(Box<Write>),
}

async fn update(
    context: &Context,
    view: View<'_>,
    host: &BareMetalHost,
) -> Result<Option<Update>, ApiError> {
    if let Some(group) = host::reservation(host) {
        return reservation(context, view, host, group).await;
    }
    let Some((name, cluster)) = missing_claimant(view, host) else { return Ok(None) };
    if context.writer.read::<Metal3Machine>(&host.key().sibling(name)).await?.is_some() {
        return Ok(None);
    }
    let write = Write::patch("free a host whose machine is gone", host, |host| {
        machine::undo_claim(host, cluster.as_deref());
    });
    Ok(write.map(|write| Update::Free(write.into())))
}

/// The machine that has claimed the host and never used it, if the cache has no such machine.
/// With it comes the Cluster, read once: a restore takes that from missing to paused.
fn missing_claimant<'a>(
    view: View<'_>,
    host: &'a BareMetalHost,
) -> Option<(&'a str, Option<Arc<Cluster>>)> {
    let is_unused = host.has_annotation(note::UNUSED) && host::is_idle(host);
    let name =
        host::machine(host).filter(|it| is_unused && view.get::<Metal3Machine>(it).is_none())?;
    let cluster = host.label(label::CLUSTER_NAME).and_then(|name| view.get::<Cluster>(name));
    // A restored host has another UID, and its Cluster may take any time to follow.
    let was_claimed_here = host.annotation(note::UNUSED) == Some(host.uid());
    cluster.as_ref().map_or(was_claimed_here, |it| !it.spec.paused).then_some((name, cluster))
}

fn time_to_settle(host: &BareMetalHost, now: Timestamp) -> Option<Duration> {
    let age = Duration::try_from(now.duration_since(host.created()?)).unwrap_or_default();
    SETTLING.checked_sub(age)
}

fn is_orphaned(context: &Context, view: View<'_>, host: &BareMetalHost, uid: &str) -> bool {
    if !view.find::<Metal3Remediation>(index::REMEDIATION, uid).is_empty() {
        return false;
    }
    let Some(machine) = host::machine(host).and_then(|name| view.get::<Metal3Machine>(name)) else {
        return context.settings.acts_on(host);
    };
    let lineage = Lineage::observe(view, &machine);
    // After a move, the remediation has a new UID. The host stays off until that one has taken over.
    let successor =
        lineage.machine.as_ref().and_then(|it| view.get::<Metal3Remediation>(it.name()));
    let is_awaited = successor.is_some_and(|it| remediation::is_about_to_mark(&it, host));
    context.settings.acts_on(&*machine) && !lineage.is_paused() && !is_awaited
}

/// No clock ends a reservation. What is missing counts as gone only if this very host has seen it.
async fn reservation(
    context: &Context,
    view: View<'_>,
    host: &BareMetalHost,
    group: &str,
) -> Result<Option<Update>, ApiError> {
    let clusters = view.find::<Cluster>(index::ALL, "");
    // During a move, the group may simply not have arrived.
    if clusters.iter().any(|cluster| cluster.spec.paused) {
        return Ok(None);
    }
    let free_if = |is_gone: bool| {
        let write = Write::patch("drop the reservation", host, |host| {
            host.spec.consumer_ref = None;
            host.metadata.remove_label(label::NODE_REUSE);
            host.metadata.remove_annotation(note::RESERVED_AS);
        });
        write.filter(|_| is_gone).map(|write| Update::Free(write.into()))
    };
    // `None` for a reservation that CAPM3 made, and whose group Ferrule has never seen.
    let was_seen_here = host.annotation(note::RESERVED_AS).map(|uid| uid == host.uid());
    if let Some(consumer) = &host.spec.consumer_ref {
        match clusters.iter().find(|cluster| cluster.name() == consumer.name) {
            Some(cluster) if !context.settings.acts_on(&**cluster) => return Ok(None),
            Some(cluster) if cluster.is_deleting() => return Ok(free_if(true)),
            Some(_) => {}
            None => return Ok(free_if(was_seen_here == Some(true))),
        }
    }
    Ok(match reuse::exists(context, view.pass, group).await? {
        Some(true) => Some(Update::Renew),
        Some(false) => free_if(was_seen_here.unwrap_or(!clusters.is_empty())),
        None => None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixture::{CAPI, INFRA, World, claimed_host, merged, object, parsed, pass};

    #[test]
    fn only_an_idle_host_that_its_missing_machine_never_used_is_freed() {
        let metadata = json!({"annotations": {note::UNUSED: "BareMetalHost-h"}, "labels": {label::CLUSTER_NAME: "c"}});
        let unused = merged(claimed_host("h", "m"), &json!({"metadata": metadata}));
        let paused = merged(object(CAPI, "Cluster", "c"), &json!({"spec": {"paused": true}}));
        for (patch, other, expected) in [
            (json!({}), None, Some("m")),
            (json!({}), Some(object(INFRA, "Metal3Machine", "m")), None),
            (json!({}), Some(paused), None),
            (json!({"metadata": {"uid": "restored"}}), None, None),
            (
                json!({"metadata": {"uid": "restored"}}),
                Some(object(CAPI, "Cluster", "c")),
                Some("m"),
            ),
            (json!({"metadata": {"annotations": null}}), None, None),
            (json!({"status": {"provisioning": {"state": "provisioned"}}}), None, None),
        ] {
            let (world, host) = (World::new(other.clone()), parsed(unused.clone(), &patch));
            assert_eq!(
                missing_claimant(world.view(&pass("h")), &host).map(|(name, _)| name),
                expected,
                "{patch} {other:?}"
            );
        }
    }
}
