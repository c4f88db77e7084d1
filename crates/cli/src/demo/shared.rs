//! `ferrule demo --shared-hosts`: two teams on a third one's hosts and addresses.

use std::io::{Write, stdout};

use ferrule_explain::{Inventory, Look};
use ferrule_sandbox::kind::{CLUSTER, HOST, NAMESPACE};
use jiff::Timestamp;
use kube::{Client, api::DeleteParams};
use serde_json::json;

use super::{apply, check, follow, read, report::Objects};
use crate::{Failure, report};

const HARDWARE: &str = include_str!("../../../../examples/shared-hosts/hardware.yaml");
const TEAM: &str = include_str!("../../../../examples/shared-hosts/team.yaml");
const OWNER: &str = "hardware";
const TEAMS: [&str; 2] = ["team-a", "team-b"];

pub async fn show(client: &Client) -> Result<(), Failure> {
    for name in [OWNER].into_iter().chain(TEAMS) {
        let namespace =
            json!({"apiVersion": "v1", "kind": NAMESPACE.name, "metadata": {"name": name}});
        ferrule_sandbox::apply(client, "", &namespace).await?;
    }
    writeln!(
        stdout(),
        "Namespace {OWNER} shares four hosts and a pool (examples/shared-hosts/hardware.yaml)."
    )?;
    apply(client, OWNER, HARDWARE).await?;
    writeln!(
        stdout(),
        "Both teams apply examples/shared-hosts/team.yaml, so all their names are the same."
    )?;
    for team in TEAMS {
        apply(client, team, TEAM).await?;
    }
    let mut running = Vec::new();
    for team in TEAMS {
        let milestones = |now: &Objects| of(team, now.provisioned());
        running.push(
            follow(async || seen_by(client, team).await, milestones, Objects::unfinished).await?,
        );
    }

    let objects =
        report::follow(client, false, |it| Inventory::queries(it, Some(OWNER), None)).await?;
    let hosts = Inventory::of(&objects, None, Timestamp::now()).text(Look::default(), false);
    writeln!(stdout(), "\nWhat the owner sees with `ferrule hosts -n {OWNER}`:\n\n{hosts}\n")?;
    check(client).await?;

    writeln!(stdout(), "Deleting both clusters...")?;
    for team in TEAMS {
        CLUSTER.api(client, team).delete("web", &DeleteParams::default()).await?;
    }
    for (team, before) in TEAMS.into_iter().zip(&running) {
        let milestones = |now: &Objects| of(team, now.released(before));
        follow(async || read(client, team).await, milestones, Objects::leftovers).await?;
    }
    follow(async || read(client, OWNER).await, |_| Vec::new(), Objects::leftovers).await?;
    writeln!(
        stdout(),
        "\nNothing is left: every host is available again, every address is free, and the copies of the teams' Secrets are gone."
    )?;
    Ok(())
}

fn of(team: &str, lines: Vec<String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("{team}/{line}")).collect()
}

/// A team's objects, and the hosts that it has claimed.
async fn seen_by(client: &Client, team: &str) -> kube::Result<Objects> {
    let (Objects(mut own), Objects(mut shared)) =
        (read(client, team).await?, read(client, OWNER).await?);
    shared.retain(|(kind, it)| *kind == HOST && it["spec"]["consumerRef"]["namespace"] == team);
    own.append(&mut shared);
    Ok(Objects(own))
}
