//! Pausing a host for a move, which takes no status along.

use ferrule_api::{bmo::BareMetalHost, names::annotation};

use crate::{
    engine::{ApiError, Kind, Writer},
    meta::{Edit, Meta},
};

/// The host's status, of which the cache has only a part. Its hardware moves as a HardwareData.
pub async fn status_to_save(
    writer: &Writer,
    host: &BareMetalHost,
) -> Result<Option<String>, ApiError> {
    let json = writer.fetch(&Kind::of::<BareMetalHost>(), &host.key()).await?;
    Ok(json.and_then(|mut json| {
        let status = json.get_mut("status")?.as_object_mut()?;
        status.remove("hardware");
        serde_json::to_string(status).ok()
    }))
}

/// Stops the baremetal operator, and lets a move go ahead with a copy of the host's `status`.
pub fn pause(host: &mut BareMetalHost, status: Option<&str>) {
    if !host.has_annotation(annotation::HOST_PAUSED) {
        host.metadata.set_annotation(annotation::HOST_PAUSED, annotation::HOST_PAUSED_VALUE);
    }
    if let Some(status) = status {
        host.metadata.set_annotation(annotation::HOST_STATUS, status);
    }
    host.metadata.remove_annotation(annotation::BLOCK_MOVE);
}

/// Whether the host is paused, by whomever, and has its status where a move will take it along.
pub fn is_ready_to_move(host: &BareMetalHost) -> bool {
    host.has_annotation(annotation::HOST_PAUSED)
        && host.has_annotation(annotation::HOST_STATUS)
        && !host.has_annotation(annotation::BLOCK_MOVE)
}

pub fn is_paused_by_us(host: &BareMetalHost) -> bool {
    host.annotation(annotation::HOST_PAUSED) == Some(annotation::HOST_PAUSED_VALUE)
}

pub fn unpause(host: &mut BareMetalHost) {
    if is_paused_by_us(host) {
        host.metadata.remove_annotation(annotation::HOST_PAUSED);
    }
}
