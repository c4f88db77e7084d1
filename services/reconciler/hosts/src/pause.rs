//! Pauses a host for `clusterctl move`. A move does not copy status, so it is saved in an
//! annotation.

use ferrule_api::{bmo::BareMetalHost, names::annotation};
use ferrule_controller::{ApiError, Edit, Kind, Meta, Writer};

/// The host's status as JSON, read from the API server because the cache has only part of it.
/// `hardware` is left out, because it moves as a HardwareData.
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

/// Pauses the baremetal operator for this host, saves `status` in an annotation, and unblocks the
/// move.
pub fn pause(host: &mut BareMetalHost, status: Option<&str>) {
    if !host.has_annotation(annotation::HOST_PAUSED) {
        host.metadata.set_annotation(annotation::HOST_PAUSED, annotation::HOST_PAUSED_VALUE);
    }
    if let Some(status) = status {
        host.metadata.set_annotation(annotation::HOST_STATUS, status);
    }
    host.metadata.remove_annotation(annotation::BLOCK_MOVE);
}

/// Whether the host is paused (by anyone), has its status saved, and no longer blocks a move.
pub fn is_ready_to_move(host: &BareMetalHost) -> bool {
    host.has_annotation(annotation::HOST_PAUSED)
        && host.has_annotation(annotation::HOST_STATUS)
        && !host.has_annotation(annotation::BLOCK_MOVE)
}

/// Whether the host's pause annotation has the value that Ferrule and CAPM3 set.
pub fn is_paused_by_us(host: &BareMetalHost) -> bool {
    host.annotation(annotation::HOST_PAUSED) == Some(annotation::HOST_PAUSED_VALUE)
}

/// Removes Ferrule's pause annotation. A pause that someone else set stays.
pub fn unpause(host: &mut BareMetalHost) {
    if is_paused_by_us(host) {
        host.metadata.remove_annotation(annotation::HOST_PAUSED);
    }
}
