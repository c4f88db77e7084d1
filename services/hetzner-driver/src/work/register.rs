//! Checks the credentials and the server. It changes nothing at Hetzner.

use std::net::Ipv4Addr;

use ferrule_controller::Edit;

use super::{
    context::{Stop, Work},
    secrets::Access,
};
use crate::{
    record::{Record, State},
    robot::Server,
    status::Fault,
};

pub async fn run(work: &mut Work<'_>, access: &Access) -> Result<(), Stop> {
    let (server, address) = look_up(work, access).await?;
    let state = if work.host.spec.externally_provisioned {
        State::ExternallyProvisioned
    } else {
        State::Inspecting
    };
    let record = Record { address: Some(address), ..work.record.clone() };
    work.enter_with(record, state, |host| {
        server.labels().iter().for_each(|(key, value)| host.metadata.set_label(key, value))
    })
    .await
}

/// Robot allows few of these, so a fault is looked at seldom.
pub async fn look_up(work: &Work<'_>, access: &Access) -> Result<(Server, Ipv4Addr), Stop> {
    let number = work.record.server;
    let stuck = |fact: &str| Stop::Stuck(Fault::Other(format!("server {number} {fact}")));
    let server = match work.robot.account(&access.login).server(number).await {
        Err(crate::robot::Error::Refused { status: 404, .. }) => {
            return Err(stuck("is not in this Robot account"));
        }
        server => server?,
    };
    match server.address {
        _ if server.status != "ready" => Err(stuck("is not ready at Hetzner yet")),
        None => Err(stuck("has no IPv4 address")),
        Some(address) => Ok((server, address)),
    }
}
