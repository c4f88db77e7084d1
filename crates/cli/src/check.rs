//! `ferrule check`.

mod leases;

use std::io::{self, Write};

use ferrule_check::{Holds, Installation, Rule, Severity, Snapshot, Violation, capm3};

use crate::{Failure, cluster, namespace};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    cluster: cluster::Args,
    /// Read only this namespace [default: all]
    #[arg(short, long, value_name = "NAME", value_parser = namespace::parse)]
    namespace: Option<String>,
    /// The form of the report
    #[arg(short, long, value_enum, default_value_t = Format::Text, value_name = "FORMAT")]
    output: Format,
    /// Also list what going back to CAPM3 would lose, and fail if there is anything
    #[arg(long)]
    capm3: bool,
    #[command(flatten)]
    providers: leases::Args,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let registry = args.providers.registry()?;
    let client = args.cluster.connect().await?;
    let within = args.namespace.as_deref();
    let snapshot = match args.cluster.is_openshift(&client, within).await? {
        true if args.capm3 => return Err("--capm3 is not for OpenShift's Machines".into()),
        true => Snapshot::read_openshift(client.clone(), within).await?,
        false => Snapshot::read(client.clone(), within).await?,
    };
    if snapshot.machine_count() == 0 && snapshot.hosts.is_empty() && snapshot.pools.is_empty() {
        namespace::confirm(&client, within).await?;
    }
    let installation = Installation::read(&client).await;
    let mut violations = Vec::new();
    if args.capm3 {
        let objects = capm3::read(client, within).await?;
        violations = capm3::check(&snapshot, &objects);
    }
    violations.extend(ferrule_check::check(&snapshot));
    violations.extend(ferrule_check::check_installation(&snapshot, &installation));
    let (unmatched, unasked) = leases::check(&snapshot, &registry).await;
    violations.extend(unmatched);
    for name in unasked {
        eprintln!("not checked, as no --ipam-provider names it: the IPAM provider {name}");
    }
    for name in ferrule_check::unread_namespaces(&snapshot) {
        let name = crate::report::harmless(name);
        eprintln!(
            "not checked, as that takes a run without -n: what is shared with namespace {name}"
        );
    }
    for what in &installation.unseen {
        eprintln!("not checked, as it cannot be read: {what}");
    }
    let report = match args.output {
        Format::Text => describe(&snapshot, &violations, args.capm3),
        Format::Json => serde_json::to_string_pretty(&violations)?,
    };
    writeln!(io::stdout(), "{report}")?;
    match violations.iter().filter(|violation| is_error(violation)).count() {
        0 => Ok(()),
        1 => Err("found 1 violation".into()),
        count => Err(format!("found {count} violations").into()),
    }
}

fn is_error(violation: &Violation) -> bool {
    violation.rule.severity() == Severity::Error
}

/// Says what was read as well, since the wrong cluster may have no violations either.
fn describe(snapshot: &Snapshot, violations: &[Violation], for_capm3: bool) -> String {
    let addresses = snapshot.ip_addresses.len() + snapshot.capi_addresses.len();
    let (machines, hosts) = (snapshot.machine_count(), snapshot.hosts.len());
    let mut lines =
        vec![format!("Checked machines: {machines}, hosts: {hosts}, addresses: {addresses}.")];
    lines.extend(
        snapshot.not_served.iter().map(|kind| format!("Not served, so not checked: {kind}")),
    );
    for alike in violations.chunk_by(|a, b| a.rule == b.rule) {
        lines.extend(alike.iter().map(|violation| match violation.rule.holds() {
            _ if !is_error(violation) => format!("Warning: {violation}"),
            Holds::Always => violation.to_string(),
            Holds::OnceSettled => format!("{violation} (unless work on it is under way)"),
        }));
        lines.extend(alike.first().map(|it| format!("  To do: {}", it.rule.remedy())));
    }
    if !violations.iter().any(is_error) {
        lines.push("Every invariant holds.".into());
    }
    // An object that cannot be read may have anything to lose.
    let may_lose = |it: &Violation| matches!(it.rule, Rule::LostWithCapm3 | Rule::Unreadable);
    if for_capm3 && !violations.iter().any(may_lose) {
        lines.push("CAPM3 would lose nothing.".into());
    }
    lines.join("\n")
}
