//! Claims a host, and releases one that turns out not to fit, or will not provision.

use ferrule_api::{
    ObjectReference,
    bmo::BareMetalHost,
    names::{
        annotation,
        phrase::{KEPT_FOR_ANOTHER, NAMED_HOST, NOT_CLAIMABLE},
        reason,
    },
    v1beta2::Metal3Machine,
};
use ferrule_common::event;
use ferrule_controller::{ApiError, Edit, Executor, Meta, Plan, Requeue, Write};
use ferrule_hosts::{ChosenBy, placement::Requests};
use jiff::Timestamp;
use tracing::warn;

use super::{
    boot, credentials, data_claim,
    observed::{Fit, Observed},
    prerequisites,
    stage::Wait,
};
use crate::placement::MachinePlacement;

/// Claims the host that host-selector offered. If the API server refuses, the host is passed over.
pub async fn offered(
    requests: &Requests<MachinePlacement>,
    executor: Executor<'_>,
    observed: &Observed,
    host: &BareMetalHost,
) -> Result<Requeue, String> {
    let claim = observed.binding.claim(host, &boot::spec(observed), ChosenBy::Selector);
    let Some(claim) = claim else { return Ok(Requeue::Again) };
    let cause = match executor.attempt(&claim).await {
        Ok(()) => return Ok(Requeue::Again),
        Err(ApiError::Stale) => return Ok(Requeue::Retry),
        // A webhook, a policy or the schema rejected this host. Other failures would affect every
        // host.
        Err(ApiError::Refused(status)) if matches!(status.code, 400 | 403 | 422) => status.message,
        Err(error) => return Err(claim.failure(&error)),
    };
    let machine = &*observed.metal3_machine;
    if requests.pass_over(&machine.key(), host, &cause) {
        warn!(host = host.name(), cause, "passing over a host whose claim was refused");
        // The cause may quote the host's spec.
        let is_own = host.namespace() == machine.namespace();
        let why = if is_own {
            format!("its claim was refused: {cause}")
        } else {
            "its claim was refused".into()
        };
        executor.apply(Plan::of([passed_over(machine, host, &why, Timestamp::now())])).await;
    }
    Ok(Requeue::Again)
}

pub fn passed_over(
    machine: &Metal3Machine,
    host: &BareMetalHost,
    why: &str,
    now: Timestamp,
) -> Write {
    let message = format!("host {} was passed over, as {why}", host.name());
    event::warning(machine, reason::HOST_PASSED_OVER, &message, now)
}

/// Claims the host that a user has named in the annotation.
pub fn named(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Wait {
    let name = host.name();
    if observed.metal3_machine.spec.provider_id.is_some() {
        return Wait::HostConflict(format!(
            "host {name} no longer names this machine in its consumerRef; no other machine gets it until this one is deleted"
        ));
    }
    if let Err(wait) = prerequisites::check(observed) {
        return wait;
    }
    if let Err(wait) = check_usable(observed, host) {
        return wait;
    }
    let says = |why: &str| about_named(host, why);
    let own = observed.metal3_machine.namespace();
    let is_shared = host.namespace() != own;
    let is_reserved = host.reservation().is_some() && host.user_namespace() != own;
    Wait::NoHost(says(&match (&observed.earlier_user, host.error()) {
        (Some(other), _) if *other.namespace == *own => {
            format!("{KEPT_FOR_ANOTHER} Metal3Machine {}, which has run on it", other.name)
        }
        (earlier, _) if earlier.is_some() || is_shared && is_reserved => {
            format!("{KEPT_FOR_ANOTHER} another namespace")
        }
        (_, Some(_)) if is_shared => "reports an error".into(),
        (_, Some(error)) => format!("reports an error: {error}"),
        _ if host.is_unhealthy() => "is marked unhealthy".into(),
        _ if host.is_unattended() => "is paused or detached".into(),
        _ if host.awaits_cleaning() => "is waiting to be cleaned".into(),
        _ if !host.is_claimable() => {
            format!("{NOT_CLAIMABLE} and without an image; it is {}", host.state_in_words())
        }
        _ => {
            return match &observed.fit {
                Fit::No(why) => {
                    Wait::Unfit(says(&format!("does not fit the data template: {why}")))
                }
                Fit::Unknown(cause) => Wait::Unfit(cause.clone()),
                Fit::Yes => {
                    plan.add(observed.binding.claim(host, &boot::spec(observed), ChosenBy::User));
                    Wait::Claiming
                }
            };
        }
    }))
}

fn about_named(host: &BareMetalHost, why: &str) -> String {
    format!("host {}, {NAMED_HOST} {}, {why}", host.name(), annotation::HOST)
}

/// What keeps an idle host from getting this machine's image, however the machine came by it.
pub fn check_usable(observed: &Observed, host: &BareMetalHost) -> Result<(), Wait> {
    if host.maintenance().is_some() {
        return Err(Wait::Maintenance(host.name().to_owned()));
    }
    if host.namespace() != observed.metal3_machine.namespace() && host.holds_owners_data() {
        return Err(Wait::NoHost(about_named(host, "holds the owner's data")));
    }
    match host.kept_disks().and_then(|_| boot::spec(observed).foreign_data(host)) {
        Some(group) => Err(Wait::NoHost(about_named(host, &format!("holds the data of {group}")))),
        None => Ok(()),
    }
}

/// Releases a host that has no image and will not do: first the data, then the machine's annotation,
/// then the host's `consumerRef`. A mark on the host lets this resume after a crash.
pub fn let_go_if_unfit(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Result<(), Wait> {
    let host = observed.binding.exchangeable().filter(|_| observed.lost_host.is_none());
    let Some(host) = host.map(|it| &**it) else { return Ok(()) };
    let machine = &*observed.metal3_machine;
    if !observed.binding.is_unfit() {
        let why = match &observed.fit {
            _ if host.maintenance().is_some() => "it is in maintenance".to_owned(),
            Fit::No(why) => format!("it no longer fits the data template: {why}"),
            _ => return Ok(()),
        };
        let mark = observed.binding.mark_unfit();
        plan.add(mark.into_iter().chain([passed_over(machine, host, &why, now)]));
    } else if let Err(wait) = data_claim::release(observed, plan) {
        return Err(Wait::Data(wait.to_string()));
    } else if observed.binding.paired().is_some() {
        plan.patch("forget the host", machine, |it| {
            it.metadata.remove_annotation(annotation::HOST)
        });
    } else if !credentials::unlabel(observed, plan) {
        let cluster = observed.owners.cluster.as_deref();
        plan.add(observed.binding.undo_claim(cluster.map(ObjectReference::to)));
    }
    Err(Wait::Claiming)
}
