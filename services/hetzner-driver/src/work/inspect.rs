//! Reads a server's hardware, and leaves it in the rescue system, so that an install needs no reset.

use std::net::Ipv4Addr;

use ferrule_api::names::annotation;
use ferrule_controller::Meta;

use super::{
    clean,
    context::{Stop, Work},
    rescue,
    secrets::Access,
};
use crate::{
    hardware::{self, Hardware},
    record::{Record, State},
};

pub async fn run(work: &mut Work<'_>, access: &Access) -> Result<(), Stop> {
    let session = rescue::enter(work, access).await?;
    // The reconciler asks for an inspection to have disks cleaned that it had kept.
    let used = if work.host.has_annotation(annotation::CLEANING_DUE) {
        clean::wipe_if_due(work, &session).await?
    } else {
        work.record.used.clone()
    };
    let system = work.ssh(&session, "read the processors and memory", hardware::SYSTEM, "").await?;
    let nics = work.ssh(&session, "list the NICs", hardware::NICS, "").await?;
    let disks = work.ssh(&session, "list the disks", hardware::DISKS, "").await?;
    let address = work.record.address.unwrap_or(Ipv4Addr::UNSPECIFIED);
    let hardware = Hardware::parse(work.host.name(), address, [&system, &nics, &disks])
        .map_err(Stop::fault)?;
    let record = Record { hardware: Some(hardware), used, ..work.record.clone() };
    work.enter_with(record, State::Available, |_| {}).await
}
