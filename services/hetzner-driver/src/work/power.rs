//! Resets. Robot has no idempotency key, so each intent is stored first, and sent at most once.

use ferrule_api::names::annotation;
use ferrule_controller::{Edit, Meta};
use jiff::Timestamp;
use tracing::{info, warn};

use super::{
    context::{Stop, Work},
    secrets::Access,
};
use crate::{boot::is_over, record::Record, robot::Error};

/// Stores `intent`, and sends a reset. If that has certainly not been carried out, it takes the intent back.
pub async fn reset(
    work: &mut Work<'_>,
    access: &Access,
    intent: Record,
    is_gentle: bool,
) -> Result<(), Stop> {
    let (robot, before) = (work.robot.account(&access.login), work.record.clone());
    may_reset(work, access).await?;
    let reset = robot.resets(before.server).await?.choose(is_gentle);
    let reset =
        reset.ok_or_else(|| Stop::fault("Robot offers no reset for it that can be automated"))?;
    work.store(intent).await?;
    info!(server = before.server, ?reset, "resetting the server");
    let deadline = work.executor.management.write_deadline.clone();
    match robot.reset(before.server, reset, &deadline).await {
        Ok(()) => {}
        Err(error) if error.may_have_acted() => {
            warn!(server = before.server, %error, "the reset may have failed; it is not sent again");
        }
        Err(error) => return Err(declined(work, before, error).await),
    }
    Ok(())
}

/// Fails if the account has no reset left, or if Robot has lately declined one for this server.
pub async fn may_reset(work: &Work<'_>, access: &Access) -> Result<(), Stop> {
    match &work.record.declined {
        Some((at, cause)) if !is_over(*at, work.settings.boot_timeout, Timestamp::now()) => {
            Err(Stop::fault(cause))
        }
        _ => Ok(work.robot.account(&access.login).may_reset().await?),
    }
}

/// Stores `record`, with Robot's refusal if this is one.
pub async fn declined(work: &mut Work<'_>, record: Record, error: Error) -> Stop {
    let declined =
        matches!(error, Error::Refused { .. }).then(|| (Timestamp::now(), error.to_string()));
    work.store(Record { declined, ..record }).await.err().unwrap_or(error.into())
}

/// Serves the reboot annotation of a host that runs.
pub async fn reboot(work: &mut Work<'_>, access: &Access) -> Result<(), Stop> {
    if work.host.has_annotation(annotation::REBOOT) && !work.record.is_rebooting {
        reset(work, access, Record { is_rebooting: true, ..work.record.clone() }, false).await?;
    }
    let done = Record { is_rebooting: false, ..work.record.clone() };
    work.store_with(done, |host| host.metadata.remove_annotation(annotation::REBOOT)).await
}
