//! `ferrule plan`: how many further machines would come up, and on which hosts; or what a rollout would
//! wipe. It writes nothing.

pub mod cluster;
pub mod rollout;

use std::path::PathBuf;

use ferrule_explain::{Cell, Look, Table};
use ferrule_preview::plan::{self, Change, Chosen, Group, Plan, Question, Site};

use crate::{Failure, namespace, render, report};

#[derive(clap::Args)]
pub struct Args {
    /// The name of the Metal3MachineTemplate, or on OpenShift of the MachineSet
    #[arg(required_unless_present = "rollout")]
    template: Option<String>,
    /// Show what a rolling update to the template would do to the disks of the group's hosts
    #[arg(long, conflicts_with_all = ["count", "failure_domain"])]
    rollout: bool,
    /// With --rollout: show that for a scale-down to this many machines
    #[arg(long, value_name = "N", requires = "rollout")]
    replicas: Option<usize>,
    /// How many machines to add
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// The MachineDeployment to plan for [default: the group that uses the template]
    #[arg(long, value_name = "NAME")]
    deployment: Option<String>,
    /// Plan for the control plane of this Cluster
    #[arg(long, value_name = "CLUSTER", conflicts_with = "deployment")]
    control_plane: Option<String>,
    /// The failure domain that they ask for
    #[arg(long, value_name = "NAME")]
    failure_domain: Option<String>,
    /// Read manifests in place of a cluster: a file, a folder, or - for standard input
    #[arg(short, long, value_name = "FILE", num_args = 1.., conflicts_with = "cluster")]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    cluster: crate::cluster::Args,
    /// The template's namespace [default: the kubeconfig's, or the only one in the manifests]
    #[arg(short, long, value_name = "NAME", value_parser = namespace::parse)]
    namespace: Option<String>,
    /// The form of the report
    #[arg(short, long, value_enum, default_value_t = Format::Text, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    reconciler: render::ReconcilerFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let group =
        args.deployment.map(Group::Deployment).or(args.control_plane.map(Group::ControlPlane));
    // A rollout is about the hosts that the group has now.
    let owner = |site: &Site| {
        let template = args.template.as_deref().filter(|_| !args.rollout || group.is_none());
        site.host_source(template, group.as_ref())
    };
    let (mut site, is_openshift);
    if args.filename.is_empty() {
        let client = args.cluster.connect().await?;
        is_openshift = args.cluster.is_openshift(&client, args.namespace.as_deref()).await?;
        site = cluster::read(&client, args.namespace.clone(), is_openshift).await?;
        let owner = owner(&site);
        cluster::share(&client, &mut site, owner.as_deref()).await?;
    } else {
        site = Site::read(&ferrule_preview::read(&args.filename)?, args.namespace.as_deref())?;
        is_openshift = site.is_openshift();
        site.share(owner(&site).as_deref());
    }
    render::tell("warning", &site.warnings);
    let render::ReconcilerFlags { enable_bmh_name_based_preallocation } = args.reconciler;
    if is_openshift && (args.rollout || group.is_some() || args.failure_domain.is_some()) {
        return Err(
            "a MachineSet has no rollouts, groups or failure domains; give its name and --count"
                .into(),
        );
    }
    if args.rollout {
        if group.is_none() && args.template.is_none() {
            return Err("name a template, or a group with --deployment or --control-plane".into());
        }
        let change = Change {
            group,
            template: args.template,
            replicas: args.replicas,
            enable_bmh_name_based_preallocation,
        };
        let found = plan::rollout(site, &change)?;
        let text = match args.output {
            Format::Text => rollout::describe(&change, &found),
            Format::Json => serde_json::to_string_pretty(&found)?,
        };
        return Ok(report::print(&(text + "\n")).map(drop)?);
    }
    let question = Question {
        template: args.template.unwrap_or_default(),
        count: args.count.try_into()?,
        group,
        failure_domain: args.failure_domain,
        enable_bmh_name_based_preallocation,
    };
    let plan = if is_openshift {
        plan::machine_set(&site, &question.template, question.count)?
    } else {
        plan::plan(&site, &question)?
    };
    let text = match args.output {
        Format::Text => describe(&question, &plan),
        Format::Json => serde_json::to_string_pretty(&plan)?,
    };
    report::print(&(text + "\n"))?;
    match question.count - plan.hosts.len() {
        0 => Ok(()),
        waiting => Err(format!("{waiting} of {} would wait", question.count).into()),
    }
}

fn describe(question: &Question, plan: &Plan) -> String {
    let group = plan.group.as_ref().map_or("a new group".to_owned(), Group::to_string);
    let (placed, count) = (plan.hosts.len(), question.count);
    let verb = if plan.unchecked.is_empty() { "come up" } else { "get a host" };
    let mut lines = vec![format!("{placed} of {count} would {verb}, in {group}.")];
    if plan.already_waiting > 0 {
        lines.push(format!("Counted in: {} already waiting for a host.", plan.already_waiting));
    }
    if !plan.hosts.is_empty() {
        lines.extend(table(plan));
    }
    let waiting = plan.waiting.iter().map(|it| format!("{} would wait: {}", it.count, it.reason));
    let unchecked = plan.unchecked.iter().map(|what| format!("Not checked: {what}."));
    lines.extend(waiting.chain(unchecked).map(|line| report::harmless(&line)));
    lines.join("\n")
}

/// Leaves out the columns that no host has a value in.
fn table(plan: &Plan) -> Vec<String> {
    let spread = plan.spread_label.as_deref().and_then(|key| key.rsplit('/').next());
    let head = ["HOST", "CPUS", "MEMORY", spread.unwrap_or_default(), "DOMAIN", "NOTES"];
    let rows = plan.hosts.iter().map(|host| row(host).map(Cell::from)).collect();
    Table { head: head.map(str::to_uppercase), rows }.lines(Look::default())
}

fn row(host: &Chosen) -> [String; 6] {
    let mut notes: Vec<_> =
        host.missing_interfaces.iter().map(|it| format!("lacks NIC {it}")).collect();
    notes.extend(host.reused.then(|| "reused".to_owned()));
    notes.extend(host.outside_failure_domain.then(|| "outside the failure domain".to_owned()));
    [
        Some(host.name.clone()),
        host.cpus.map(|cpus| cpus.to_string()),
        host.memory.clone(),
        host.spread_value.clone(),
        host.failure_domain.clone(),
        Some(notes.join(", ")),
    ]
    .map(|cell| cell.unwrap_or_default().escape_debug().to_string())
}
