//! Takes back what a tenant has left on a shared host. A tenant can remove its own finalizers and keep
//! its groups for ever, so none of this waits for the tenant's objects.

use std::{sync::Arc, time::Duration};

use ferrule_api::{bmo::BareMetalHost, names::annotation};
use ferrule_common::{SecretMeta, lifecycle};
use ferrule_controller::{ApiError, Edit, Kind, Meta, Plan, View, Write, Writer};
use jiff::{SignedDuration, Timestamp};

use super::FrontEnd;
use crate::{Binding, Teardown, cleaning, copies, edits};

/// Long enough for a rolling update's next machine to ask for the host. Without an end, a tenant
/// could reserve the whole pool, a few machines at a time, within its quota.
const RESERVATION: SignedDuration = SignedDuration::from_mins(10);

/// Deletes the copies of machines that no longer have the host, such as one that was created late.
pub async fn delete_stray_copies(
    view: View<'_>,
    writer: &Writer,
    host: &BareMetalHost,
) -> Result<Plan, ApiError> {
    let (mut strays, mut plan) = (copies::stored(view, host), Plan::default());
    let keep_strays = |all: &mut Vec<_>, host: &BareMetalHost| {
        // A host that has lost its consumerRef may still run with them.
        let given = [&host.spec.user_data, &host.spec.meta_data, &host.spec.network_data];
        let given = given.into_iter().flatten().filter(|_| !host.is_idle());
        let mut needed = copies::in_use(host);
        needed.extend(given.map(|it| it.name.clone()));
        all.retain(|it: &Arc<SecretMeta>| !needed.iter().any(|name| name == it.name()));
    };
    keep_strays(&mut strays, host);
    // Another shard may have claimed the host, and its copy may have reached this cache first.
    if !strays.is_empty()
        && let Some(fresh) = writer.read::<BareMetalHost>(&host.key()).await?
    {
        keep_strays(&mut strays, &fresh);
        for copy in &strays {
            plan.add(copies::delete(copy));
        }
    }
    Ok(plan)
}

/// For a host that is reserved for a tenant: the write that starts or ends the reservation's time,
/// or else how much of that is left.
pub fn time_reservation(host: &BareMetalHost, now: Timestamp) -> (Option<Write>, Option<Duration>) {
    let Some(until) = host.annotation(annotation::RESERVED_UNTIL).and_then(|it| it.parse().ok())
    else {
        let until = format!("{:.0}", now.saturating_add(RESERVATION).unwrap_or(now));
        let set =
            |it: &mut BareMetalHost| it.metadata.set_annotation(annotation::RESERVED_UNTIL, &until);
        return (Write::patch("time the reservation", host, set), None);
    };
    match Duration::try_from(Timestamp::duration_since(until, now)) {
        Ok(left) => (None, Some(left)),
        Err(_) => (Write::patch("end the reservation", host, edits::drop_reservation), None),
    }
}

/// The next write that frees a host whose machine is gone, which wipes it.
///
/// A machine is also missing during a restore, and after its CRD was removed. The host or the CRD
/// then has another UID than at the claim, and the host is left to its owner.
pub async fn reclaim<F: FrontEnd>(
    view: View<'_>,
    writer: &Writer,
    host: &Arc<BareMetalHost>,
) -> Result<Option<Write>, ApiError> {
    let Some((tenant, name)) = host.consumer_anywhere::<F::Consumer>() else { return Ok(None) };
    let uids: Vec<_> = host.annotation(annotation::CLAIMED_AS).unwrap_or("").split('/').collect();
    let [host_uid, crd_uid, machine_uid] = uids[..] else { return Ok(None) };
    let is_unused = host.is_idle() && host.has_annotation(annotation::UNUSED);
    let is_gone = |machine: Option<Arc<F::Consumer>>| {
        machine.is_none_or(|it| {
            F::shared_namespace(&it) != Some(host.namespace())
                && (is_unused || it.uid() != machine_uid)
        })
    };
    // Such a host would run on, with addresses that only the machine knew.
    let would_run_on = host.has_deployment()
        && host.spec.disable_power_off
        && cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref());
    let view = view.within(tenant);
    if host_uid != host.uid() || would_run_on || !is_gone(view.get(name)) {
        return Ok(None);
    }
    // In this order: a CRD is marked for deletion before any of its objects goes.
    if !is_gone(writer.read(&view.key(name)).await?) {
        return Ok(None);
    }
    let crd = lifecycle::crd(view, writer, &Kind::of::<F::Consumer>()).await?;
    if !crd.is_some_and(|it| it.uid.as_deref() == Some(crd_uid) && it.deletion_timestamp.is_none())
    {
        return Ok(None);
    }
    let (binding, teardown) = (Binding::of_abandoned(host), Teardown::default());
    Ok(match binding.deprovision(&teardown, None) {
        Ok(write) => write.or_else(|| binding.release(&teardown, None)),
        Err(_) => None,
    })
}
