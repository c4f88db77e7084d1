//! `ferrule demo`: the main job from start to end, in a sandbox of its own.

mod report;

use std::{
    collections::HashSet,
    io::{Write, stdout},
    time::Duration,
};

use ferrule_api::pages::{self, Part};
use ferrule_sandbox::{Options, Sandbox, kind};
use kube::{
    Client,
    api::{DeleteParams, ListParams},
};
use report::Objects;
use tokio::time::{Instant, sleep};

use crate::Failure;

const MANIFEST: &str = include_str!("../../../examples/demo.yaml");
const NAMESPACE: &str = "default";
const CLUSTER: &str = "demo";
const PATIENCE: Duration = Duration::from_mins(2);

pub async fn run() -> Result<(), Failure> {
    let signal = ferrule_service::shutdown_signal()?;
    writeln!(
        stdout(),
        "The hardware is simulated, and so are its operator, Cluster API and the kubelets."
    )?;
    writeln!(stdout(), "Ferrule's four servers, the Kubernetes API server and etcd are real.\n")?;
    let dir = tempfile::Builder::new().prefix("ferrule-demo-").tempdir()?;
    let mut sandbox = Sandbox::new(dir.path())?;
    let outcome = signal.run_until_cancelled(show(&mut sandbox)).await;
    sandbox.stop().await;
    outcome.unwrap_or_else(|| Err("interrupted".into()))
}

async fn show(sandbox: &mut Sandbox) -> Result<(), Failure> {
    writeln!(stdout(), "Starting a sandbox...")?;
    let client = sandbox.start(&Options::default()).await?;

    writeln!(
        stdout(),
        "Provisioning three control-plane machines and two workers (examples/demo.yaml)..."
    )?;
    for object in ferrule_sandbox::parse_manifest("the demo", MANIFEST)? {
        ferrule_sandbox::apply(&client, NAMESPACE, &object).await?;
    }
    let running = follow(&client, Objects::provisioned, Objects::unfinished).await?;
    writeln!(stdout(), "\n{}", running.table())?;
    let snapshot = ferrule_check::Snapshot::read(client.clone(), Some(NAMESPACE)).await?;
    let violations = ferrule_check::check(&snapshot);
    if let Some(violation) = violations.first() {
        return Err(format!("an invariant is broken: {violation}").into());
    }

    writeln!(stdout(), "Deleting the cluster...")?;
    kind::CLUSTER.api(&client, NAMESPACE).delete(CLUSTER, &DeleteParams::default()).await?;
    follow(&client, |now| now.released(&running), Objects::leftovers).await?;
    writeln!(
        stdout(),
        "\nNothing is left: every host is available again, and every address is free."
    )?;
    Ok(())
}

/// Prints each of the `milestones` as it is reached, until nothing is `awaited`.
async fn follow(
    client: &Client,
    milestones: impl Fn(&Objects) -> Vec<String>,
    awaited: fn(&Objects) -> Vec<String>,
) -> Result<Objects, Failure> {
    let started = Instant::now();
    let mut shown = HashSet::new();
    loop {
        let objects = read(client).await?;
        for line in milestones(&objects).into_iter().filter(|line| shown.insert(line.clone())) {
            writeln!(stdout(), "  {line}")?;
        }
        let awaited = awaited(&objects);
        if awaited.is_empty() {
            return Ok(objects);
        }
        if started.elapsed() > PATIENCE {
            let lines = [awaited, objects.blockers()].concat().join("\n  ");
            return Err(format!("not done after {} s:\n  {lines}", PATIENCE.as_secs()).into());
        }
        sleep(Duration::from_millis(100)).await;
    }
}

async fn read(client: &Client) -> kube::Result<Objects> {
    let mut objects = Vec::new();
    for kind in report::KINDS {
        let (api, add) = (kind.api(client, NAMESPACE), |object| objects.push((kind, object)));
        pages::list(client, api.resource_url(), ListParams::default(), Part::Whole, add).await?;
    }
    Ok(Objects(objects))
}
