//! `ferrule demo --front-end openshift`: a MachineSet scales up, and back to nothing.

use std::io::{Write, stdout};

use ferrule_sandbox::{
    OPENSHIFT_NAMESPACE as NAMESPACE,
    kind::{HOST, NODE, OPENSHIFT_MACHINE, OPENSHIFT_MACHINE_SET},
};
use kube::{
    Client,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    apply, follow, read_kinds,
    report::{Objects, text},
};
use crate::Failure;

const MANIFEST: &str = include_str!("../../../../examples/openshift/workers.yaml");
const REPLICAS: usize = 3;

pub async fn show(client: &Client) -> Result<(), Failure> {
    writeln!(
        stdout(),
        "A MachineSet wants {REPLICAS} of four hosts, each in another rack (examples/openshift/workers.yaml)..."
    )?;
    apply(client, NAMESPACE, MANIFEST).await?;
    let all = async || read_kinds(client, NAMESPACE, &[OPENSHIFT_MACHINE, HOST, NODE]).await;
    follow(all, milestones, not_running).await?;

    writeln!(stdout(), "\nScaling it to 0...")?;
    let none = Patch::Merge(json!({"spec": {"replicas": 0}}));
    OPENSHIFT_MACHINE_SET
        .api(client, NAMESPACE)
        .patch("workers", &PatchParams::default(), &none)
        .await?;
    let deletions = |now: &Objects| {
        milestones(now).into_iter().filter(|line| line.contains(": Deleting")).collect()
    };
    follow(all, deletions, Objects::leftovers).await?;
    writeln!(
        stdout(),
        "\nNothing is left: the Nodes are gone, and every host is available again."
    )?;
    Ok(())
}

/// Each Machine's phase and host, once it has both.
fn milestones(now: &Objects) -> Vec<String> {
    let line = |machine: &Value| {
        let name = text(machine, "/metadata/name");
        let host = now.all(HOST).find(|it| text(it, "/spec/consumerRef/name") == name)?;
        let (phase, rack) =
            (machine["status"]["phase"].as_str()?, text(host, "/metadata/labels/rack"));
        Some(format!("{name}: {phase}, on {} in rack {rack}", text(host, "/metadata/name")))
    };
    now.all(OPENSHIFT_MACHINE).filter_map(line).collect()
}

fn not_running(now: &Objects) -> Vec<String> {
    let running = milestones(now).iter().filter(|line| line.contains(": Running")).count();
    Vec::from_iter((running < REPLICAS).then(|| format!("{running} of {REPLICAS} Machines run")))
}
