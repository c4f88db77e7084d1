//! Protected hosts that run on without their machine. No machine readies them for a move.

use ferrule_api::{bmo::BareMetalHost, capi::Cluster, names::annotation, v1beta2::Metal3Machine};

use super::pause;
use crate::{
    cache::View,
    engine::{ApiError, Write, Writer},
    host, index,
    meta::{Edit, Meta},
};

/// Pauses a kept host while a Cluster beside it is paused, as all are in a move. Its own may be gone.
pub async fn follow_pause(
    view: View<'_>,
    writer: &Writer,
    host: &BareMetalHost,
) -> Result<Option<Write>, ApiError> {
    let is_protected = host.has_deployment() && host.has_annotation(annotation::PROTECTED);
    let machine = host::machine(host).filter(|_| is_protected);
    if machine.is_none_or(|name| view.get::<Metal3Machine>(name).is_some()) {
        return Ok(None);
    }
    let clusters = view.find::<Cluster>(index::ALL, "");
    Ok(match clusters.iter().any(|cluster| cluster.spec.paused) {
        true if !pause::is_ready_to_move(host) => {
            let status = pause::status_to_save(writer, host).await?;
            Write::patch("pause the kept host", host, |it| pause::pause(it, status.as_deref()))
        }
        // Without any Cluster, it may be on either side of a move.
        false if !clusters.is_empty() && pause::is_paused_by_us(host) => {
            Write::patch("unpause the kept host", host, |host| {
                pause::unpause(host);
                host.metadata.set_annotation(annotation::BLOCK_MOVE, "");
            })
        }
        _ => None,
    })
}
