//! Protected hosts that keep running after their machine is deleted. A machine normally pauses its
//! host for a move, so for these hosts the cleanup controller does.

use ferrule_api::{bmo::BareMetalHost, names::annotation};
use ferrule_controller::{ApiError, Edit, Meta, View, Write, Writer};

use super::FrontEnd;
use crate::pause;

/// Pauses such a host while any Cluster in its namespace is paused, as all are during a move, and
/// unpauses it afterwards. The host's own Cluster may be gone.
pub async fn follow_pause<F: FrontEnd>(
    front_end: &F,
    view: View<'_>,
    writer: &Writer,
    host: &BareMetalHost,
) -> Result<Option<Write>, ApiError> {
    let is_protected = host.has_deployment() && host.has_annotation(annotation::PROTECTED);
    let machine = host.consumer::<F::Consumer>().filter(|_| is_protected);
    if machine.is_none_or(|name| view.get::<F::Consumer>(name).is_some()) {
        return Ok(None);
    }
    Ok(match front_end.is_any_cluster_paused(view) {
        Some(true) if !pause::is_ready_to_move(host) => {
            let status = pause::status_to_save(writer, host).await?;
            Write::patch("pause the kept host", host, |it| pause::pause(it, status.as_deref()))
        }
        Some(false) if pause::is_paused_by_us(host) => {
            Write::patch("unpause the kept host", host, |host| {
                pause::unpause(host);
                host.metadata.set_annotation(annotation::BLOCK_MOVE, "");
            })
        }
        // With no cluster to go by, this could be either the source or the target of a move.
        _ => None,
    })
}
