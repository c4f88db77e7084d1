//! Deprovisioning. Only once the rescue system answers is the old system known to have stopped.

use super::{
    context::{Stop, Work},
    rescue,
    secrets::Access,
};
use crate::{
    hardware,
    record::{Record, State, Used},
    ssh::Session,
};

const WIPE: &str =
    concat!(include_str!("../scripts/find-disk.sh"), include_str!("../scripts/wipe.sh"));

pub async fn run(work: &mut Work<'_>, access: &Access) -> Result<(), Stop> {
    let session = rescue::enter(work, access).await?;
    let record = Record { used: wipe_if_due(work, &session).await?, ..work.record.clone() };
    let state = if record.hardware.is_some() { State::Available } else { State::Inspecting };
    work.enter_with(record, state, |_| {}).await
}

/// Wipes the disks that a machine has had, unless cleaning is disabled. Returns those that keep its data.
pub async fn wipe_if_due(work: &Work<'_>, session: &Session) -> Result<Used, Stop> {
    let wwns: Vec<_> = match (&work.record.used, &work.record.hardware) {
        (used, _) if !work.host.is_cleaned() => return Ok(used.clone()),
        (Used::None, _) => return Ok(Used::None),
        (Used::Some(wwns), _) => wwns.iter().cloned().collect(),
        (Used::All, Some(inspected)) => inspected.storage.iter().map(|it| it.wwn.clone()).collect(),
        // The status that is saved for a move has no hardware.
        (Used::All, None) => {
            let listed = work.ssh(session, "list the disks", hardware::DISKS, "").await?;
            hardware::devices(&listed)
                .map_err(Stop::fault)?
                .iter()
                .map(|it| it.disk().wwn)
                .collect()
        }
    };
    let lines: String = wwns.iter().filter(|it| !it.is_empty()).flat_map(|it| [it, "\n"]).collect();
    work.confirm().await?;
    work.ssh(session, "wipe the disks", WIPE, &lines).await?;
    Ok(Used::None)
}
