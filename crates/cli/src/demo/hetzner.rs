//! `ferrule demo --hetzner`: three mock servers, from their import to Nodes and back.

use std::io::{Write, stdout};

use ferrule_api::names::annotation;
use ferrule_hetzner_driver::robot::{Login, Robot};
use ferrule_sandbox::{
    hetzner::{Mock, PASSWORD, USERNAME},
    kind::{CLUSTER as CLUSTERS, HOST, Kind, METAL3_CLUSTER},
};
use kube::{
    Client,
    api::{DeleteParams, Patch, PatchParams},
};
use serde_json::{Value, json};

use super::{
    CLUSTER, NAMESPACE, apply, check, follow, read,
    report::{Objects, text},
};
use crate::Failure;

const MANIFEST: &str = include_str!("../../../../examples/hetzner/cluster.yaml");
const HOLD: &str = "ferrule.io/sim-hold";
const KAMAJI: Kind = Kind {
    name: "KamajiControlPlane",
    api_version: "controlplane.cluster.x-k8s.io/v1alpha2",
    plural: "kamajicontrolplanes",
    namespaced: true,
};

pub async fn show(client: &Client, mock: &Mock) -> Result<(), Failure> {
    let all = async || read(client, NAMESPACE).await;
    let resets = || mock.robot().requests.iter().filter(|it| it.starts_with("POST /reset")).count();
    ferrule_sandbox::define(client, KAMAJI).await?;

    writeln!(stdout(), "Importing the account's servers...")?;
    let login = Login { username: USERNAME.into(), password: PASSWORD.into() };
    let servers = Robot::new(&mock.url)?.account(&login).servers().await?;
    ferrule_sandbox::apply(client, NAMESPACE, &mock.secret()).await?;
    apply(client, NAMESPACE, &ferrule_import::hetzner::hosts(&servers, None, "hetzner").0).await?;
    let imported = follow(all, states, |now| not_in(now, "unmanaged")).await?;

    writeln!(stdout(), "Enrolling them, after {} resets so far...", resets())?;
    for host in imported.all(HOST) {
        let enrolled = json!({"metadata": {"annotations": {annotation::HETZNER_ENROLL: "true"}}});
        patch(client, HOST, text(host, "/metadata/name"), enrolled).await?;
    }
    follow(all, states, |now| not_in(now, "available")).await?;

    writeln!(
        stdout(),
        "Provisioning three workers under a hosted control plane (examples/hetzner/cluster.yaml)..."
    )?;
    let manifest = MANIFEST.replace("https://images.example.com", &format!("{}/images", mock.url));
    for mut object in ferrule_sandbox::parse_manifest("the demo", &manifest)? {
        if object["kind"] == CLUSTERS.name {
            object["metadata"]["annotations"] = json!({HOLD: "kubeconfig"});
        }
        ferrule_sandbox::apply(client, NAMESPACE, &object).await?;
    }
    play_kamaji(client).await?;
    let running = follow(all, Objects::provisioned, Objects::unfinished).await?;
    writeln!(stdout(), "\n{}", running.table())?;
    check(client).await?;

    writeln!(stdout(), "Deleting the cluster...")?;
    CLUSTERS.api(client, NAMESPACE).delete(CLUSTER, &DeleteParams::default()).await?;
    follow(all, |now| now.released(&running), Objects::leftovers).await?;
    writeln!(
        stdout(),
        "\nEvery server is wiped, and available again. That took {} resets.",
        resets()
    )?;
    Ok(())
}

/// It publishes its endpoint late, and has a kubeconfig only once the Cluster has that endpoint too.
async fn play_kamaji(client: &Client) -> Result<(), Failure> {
    let all = async || read(client, NAMESPACE).await;
    let nothing = |_: &Objects| Vec::new();
    follow(all, nothing, |now| lacking(now, METAL3_CLUSTER, "/status/conditions/0/reason")).await?;
    writeln!(
        stdout(),
        "  The Metal3Cluster waits for an endpoint. The control plane sets 192.0.2.10:6443"
    )?;
    let spec = json!({"controlPlaneEndpoint": {"host": "192.0.2.10", "port": 6443}});
    let own = json!({"apiVersion": KAMAJI.api_version, "kind": KAMAJI.name, "metadata": {"name": CLUSTER}, "spec": spec});
    KAMAJI
        .api(client, NAMESPACE)
        .patch(CLUSTER, &PatchParams::apply("demo"), &Patch::Apply(own))
        .await?;
    follow(all, nothing, |now| lacking(now, CLUSTERS, "/spec/controlPlaneEndpoint/host")).await?;
    patch(client, CLUSTERS, CLUSTER, json!({"metadata": {"annotations": {HOLD: null}}})).await
}

async fn patch(client: &Client, kind: Kind, name: &str, patch: Value) -> Result<(), Failure> {
    kind.api(client, NAMESPACE).patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?;
    Ok(())
}

fn lacking(now: &Objects, kind: Kind, pointer: &str) -> Vec<String> {
    let lacking = now.all(kind).filter(|it| text(it, pointer).is_empty());
    lacking.map(|_| format!("the {} has no {pointer}", kind.name)).collect()
}

fn states(now: &Objects) -> Vec<String> {
    let states = now
        .all(HOST)
        .map(|it| (text(it, "/metadata/name"), text(it, "/status/provisioning/state")));
    states.filter(|it| !it.1.is_empty()).map(|(name, state)| format!("{name}: {state}")).collect()
}

fn not_in(now: &Objects, state: &str) -> Vec<String> {
    let others = now.all(HOST).filter(|it| text(it, "/status/provisioning/state") != state);
    others.map(|it| format!("{} is not {state}", text(it, "/metadata/name"))).collect()
}
