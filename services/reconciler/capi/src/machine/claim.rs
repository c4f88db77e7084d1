//! Claiming a host, and letting go of one that turns out not to fit before it has an image.

use ferrule_api::{bmo::BareMetalHost, names::annotation, v1beta2::Metal3Machine};
use jiff::Timestamp;
use tracing::warn;

use super::{
    data_claim, holding, host_edits,
    observe::{Fit, Observed},
    prerequisites,
    stage::Wait,
};
use crate::{
    condition,
    context::Context,
    engine::{ApiError, Effects, Next, Plan, Write},
    host,
    meta::{Edit, Meta},
    note,
};

const PURPOSE: &str = "claim the host";
const PASSED_OVER: &str = "HostPassedOver";
/// The value of [`note::SELECTED`] once the host is being let go.
const UNFIT: &str = "unfit";

/// Claims the host that the selector offered. One whose claim is refused is passed over.
pub async fn offered(
    context: &Context,
    effects: Effects<'_>,
    observed: &Observed,
    host: &BareMetalHost,
) -> Result<Next, String> {
    let claim = Write::patch(PURPOSE, host, |host| {
        host_edits::claim(host, observed);
        host.metadata.set_annotation(note::SELECTED, "");
    });
    let Some(claim) = claim else { return Ok(Next::Again) };
    let cause = match effects.attempt(&claim).await {
        Ok(()) => return Ok(Next::Again),
        Err(ApiError::Stale) => return Ok(Next::Retry),
        // A webhook, a policy or the schema has judged this host. Any other failure would hit all.
        Err(ApiError::Refused(status)) if matches!(status.code, 400 | 403 | 422) => status.message,
        Err(error) => return Err(claim.failure(&error)),
    };
    let machine = &*observed.metal3_machine;
    if context.placement.pass_over(&machine.key(), host, &cause) {
        warn!(host = host.name(), cause, "passing over a host whose claim was refused");
        let why = format!("its claim was refused: {cause}");
        effects.apply(Plan::of([passed_over(machine, host, &why, Timestamp::now())])).await;
    }
    Ok(Next::Again)
}

fn passed_over(machine: &Metal3Machine, host: &BareMetalHost, why: &str, now: Timestamp) -> Write {
    let message = format!("host {} was passed over, as {why}", host.name());
    condition::warning(machine, PASSED_OVER, &message, now)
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
    let says =
        |why: &str| format!("host {name}, named in the annotation {}, {why}", annotation::HOST);
    Wait::NoHost(says(&match (&observed.earlier_user, host::error(host)) {
        (Some(other), _) => format!("is kept for Metal3Machine {other}, which has run on it"),
        (_, Some(error)) => format!("reports an error: {error}"),
        _ if host.is_unhealthy() => "is marked unhealthy".into(),
        _ if host::is_unattended(host) => "is paused or detached".into(),
        _ if !host::is_claimable(host) => {
            format!("must be available and without an image; it is {}", host::state(host))
        }
        _ => {
            return match &observed.fit {
                Fit::No(why) => {
                    Wait::Unfit(says(&format!("does not fit the data template: {why}")))
                }
                Fit::Unknown(cause) => Wait::Unfit(cause.clone()),
                Fit::Yes => {
                    plan.patch(PURPOSE, host, |host| host_edits::claim(host, observed));
                    Wait::Claiming
                }
            };
        }
    }))
}

/// Whether the selector chose the host, and it has had no image since. No other may be exchanged.
pub fn is_exchangeable(host: &BareMetalHost) -> bool {
    host.has_annotation(note::SELECTED) && host::is_idle(host)
}

pub fn is_unfit(host: &BareMetalHost) -> bool {
    host.annotation(note::SELECTED) == Some(UNFIT)
}

/// Lets go of a host on which the data template no longer renders: first of the data, then of the
/// machine's half of the pair, then of the host's. The mark on the host carries that over a crash.
pub fn let_go_if_unfit(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Result<(), Wait> {
    let host =
        observed.hosts.held().filter(|it| is_exchangeable(it) && observed.lost_host.is_none());
    let Some(host) = host.map(|it| &**it) else { return Ok(()) };
    let machine = &*observed.metal3_machine;
    if !is_unfit(host) {
        let Fit::No(why) = &observed.fit else { return Ok(()) };
        let mark = Write::patch("mark the host as unfit", host, |host| {
            host.metadata.set_annotation(note::SELECTED, UNFIT)
        });
        let why = format!("it no longer fits the data template: {why}");
        plan.add(mark.into_iter().chain([passed_over(machine, host, &why, now)]));
    } else if let Err(wait) = data_claim::release(observed, plan) {
        return Err(Wait::Data(wait.to_string()));
    } else if observed.hosts.paired().is_some() {
        plan.patch("forget the host", machine, |it| {
            it.metadata.remove_annotation(annotation::HOST)
        });
    } else if !holding::unlabel_credentials(observed, plan) {
        let cluster = observed.lineage.cluster.as_deref();
        plan.patch("release the host", host, |host| host_edits::undo_claim(host, cluster));
    }
    Err(Wait::Claiming)
}
