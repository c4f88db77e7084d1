//! `ferrule check`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use ferrule_check::{Holds, Snapshot, Violation};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

use crate::Failure;

/// The longest that the API server may stay silent. kube's own default is for ever.
const DEADLINE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// The cluster to read [default: KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Read only this namespace [default: all]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// The form of the report
    #[arg(short, long, value_enum, default_value_t = Format::Text, value_name = "FORMAT")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let mut config = match args.kubeconfig {
        Some(path) => {
            Config::from_custom_kubeconfig(
                Kubeconfig::read_from(path)?,
                &KubeConfigOptions::default(),
            )
            .await?
        }
        None => Config::infer().await?,
    };
    config.connect_timeout = Some(DEADLINE);
    config.read_timeout = Some(DEADLINE);
    let snapshot = Snapshot::read(Client::try_from(config)?, args.namespace.as_deref()).await?;
    let violations = ferrule_check::check(&snapshot);
    let report = match args.output {
        Format::Text => describe(&snapshot, &violations),
        Format::Json => serde_json::to_string_pretty(&violations)?,
    };
    writeln!(io::stdout(), "{report}")?;
    match violations.len() {
        0 => Ok(()),
        1 => Err("found 1 violation".into()),
        count => Err(format!("found {count} violations").into()),
    }
}

/// Says what was read as well, since a mistyped namespace has no violations either.
fn describe(snapshot: &Snapshot, violations: &[Violation]) -> String {
    let addresses = snapshot.ip_addresses.len() + snapshot.capi_addresses.len();
    let (machines, hosts) = (snapshot.machines.len(), snapshot.hosts.len());
    let mut lines =
        vec![format!("Checked machines: {machines}, hosts: {hosts}, addresses: {addresses}.")];
    lines.extend(
        snapshot.not_served.iter().map(|kind| format!("Not served, so not checked: {kind}")),
    );
    lines.extend(violations.iter().map(|violation| match violation.rule.holds() {
        Holds::Always => violation.to_string(),
        Holds::OnceSettled => format!("{violation} (unless work on it is under way)"),
    }));
    if violations.is_empty() {
        lines.push("Every invariant holds.".into());
    }
    lines.join("\n")
}
