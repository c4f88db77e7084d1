//! `ferrule demo`: the main job from start to end, in a sandbox of its own.

mod hetzner;
mod openshift;
mod report;
mod shared;

use std::{
    collections::HashSet,
    io::{Write, stdout},
    time::Duration,
};

use ferrule_api::pages::{self, Part};
use ferrule_sandbox::{Options, SHARED_HOSTS, Sandbox, hetzner::Mock, kind};
use kube::{
    Client,
    api::{DeleteParams, ListParams},
};
use report::Objects;
use tokio::time::{Instant, sleep};

use crate::{Failure, front_end::FrontEnd};

const MANIFEST: &str = include_str!("../../../examples/demo.yaml");
const NAMESPACE: &str = "default";
const CLUSTER: &str = "demo";
const PATIENCE: Duration = Duration::from_mins(2);

#[derive(clap::Args)]
pub struct Args {
    /// Show two teams that build clusters on a third one's hosts and addresses
    #[arg(long, conflicts_with = "front_end")]
    shared_hosts: bool,
    /// Show three of Hetzner's dedicated servers, as mocks with a real sshd
    #[arg(long, conflicts_with_all = ["front_end", "shared_hosts"])]
    hetzner: bool,
    /// Which machines to show
    #[arg(long, value_name = "NAME", default_value = "cluster-api")]
    front_end: FrontEnd,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let signal = ferrule_service::shutdown_signal()?;
    let openshift = args.front_end == FrontEnd::Openshift;
    let mock = if args.hetzner { Some(Mock::start(3).await?) } else { None };
    let (simulated, real) = match (openshift, args.hetzner) {
        (true, _) => ("its operator, OpenShift's controllers", "two servers"),
        (_, true) => {
            ("Robot, the rescue system's commands, Kamaji, Cluster API", "five servers, sshd")
        }
        _ => ("its operator, Cluster API", "four servers"),
    };
    writeln!(stdout(), "The hardware is simulated, and so are {simulated} and the kubelets.")?;
    writeln!(stdout(), "Ferrule's {real}, the Kubernetes API server and etcd are real.\n")?;
    let dir = tempfile::Builder::new().prefix("ferrule-demo-").tempdir()?;
    let mut sandbox = Sandbox::new(dir.path())?;
    let demo = async {
        writeln!(stdout(), "Starting a sandbox...")?;
        let reconciler_args = Vec::from_iter(args.shared_hosts.then(|| SHARED_HOSTS.into()));
        let hetzner_flags = mock.as_ref().map(Mock::driver_flags);
        let options = Options { openshift, hetzner_flags, reconciler_args, ..Options::default() };
        let client = sandbox.start(&options).await?;
        match &mock {
            Some(mock) => hetzner::show(&client, mock).await,
            _ if openshift => openshift::show(&client).await,
            _ if args.shared_hosts => shared::show(&client).await,
            _ => show(&client).await,
        }
    };
    let outcome = signal.run_until_cancelled(demo).await;
    sandbox.stop().await;
    outcome.unwrap_or_else(|| Err("interrupted".into()))
}

async fn show(client: &Client) -> Result<(), Failure> {
    writeln!(
        stdout(),
        "Provisioning three control-plane machines and two workers (examples/demo.yaml)..."
    )?;
    apply(client, NAMESPACE, MANIFEST).await?;
    let all = async || read(client, NAMESPACE).await;
    let running = follow(all, Objects::provisioned, Objects::unfinished).await?;
    writeln!(stdout(), "\n{}", running.table())?;
    check(client).await?;

    writeln!(stdout(), "Deleting the cluster...")?;
    kind::CLUSTER.api(client, NAMESPACE).delete(CLUSTER, &DeleteParams::default()).await?;
    follow(all, |now| now.released(&running), Objects::leftovers).await?;
    writeln!(
        stdout(),
        "\nNothing is left: every host is available again, and every address is free."
    )?;
    Ok(())
}

async fn apply(client: &Client, namespace: &str, manifest: &str) -> Result<(), Failure> {
    for object in ferrule_sandbox::parse_manifest("the demo", manifest)? {
        ferrule_sandbox::apply(client, namespace, &object).await?;
    }
    Ok(())
}

async fn check(client: &Client) -> Result<(), Failure> {
    let snapshot = ferrule_check::Snapshot::read(client.clone(), None).await?;
    match ferrule_check::check(&snapshot).first() {
        Some(violation) => Err(format!("an invariant is broken: {violation}").into()),
        None => Ok(()),
    }
}

/// Prints each of the `milestones` as it is reached, until nothing is `awaited`.
async fn follow(
    read: impl AsyncFn() -> kube::Result<Objects>,
    milestones: impl Fn(&Objects) -> Vec<String>,
    awaited: fn(&Objects) -> Vec<String>,
) -> Result<Objects, Failure> {
    let started = Instant::now();
    let mut shown = HashSet::new();
    loop {
        let objects = read().await?;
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

async fn read(client: &Client, namespace: &str) -> kube::Result<Objects> {
    read_kinds(client, namespace, &report::KINDS).await
}

async fn read_kinds(
    client: &Client,
    namespace: &str,
    kinds: &[kind::Kind],
) -> kube::Result<Objects> {
    let mut objects = Vec::new();
    for &kind in kinds {
        let (api, add) = (kind.api(client, namespace), |object| objects.push((kind, object)));
        pages::list(client, api.resource_url(), ListParams::default(), Part::Whole, add).await?;
    }
    Ok(Objects(objects))
}
