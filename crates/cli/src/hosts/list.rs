//! `ferrule hosts`.

use std::borrow::Cow;

use ferrule_explain::{HostEntry, Inventory, Kind};
use jiff::Timestamp;

use crate::{Failure, cluster, namespace, report};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Only the hosts with these labels, as for kubectl: role=worker,rack in (a,b)
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Vec<String>,
    /// The label that has a host's rack [default: any whose name is rack]
    #[arg(long, value_name = "KEY")]
    rack_label: Option<String>,
    #[command(flatten)]
    cluster: cluster::Args,
    /// Read only this namespace [default: all]
    #[arg(short, long, value_name = "NAME", value_parser = namespace::parse)]
    namespace: Option<String>,
    /// The form of the list
    #[arg(short, long, value_enum, default_value_t = Format::Text, value_name = "FORMAT")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Wide,
    Json,
    Csv,
}

pub async fn run(args: Args) -> Result<(), Failure> {
    let (client, within) = (args.cluster.connect().await?, args.namespace.as_deref());
    let selector = Some(args.selector.join(",")).filter(|it| !it.is_empty());
    let is_openshift = args.cluster.is_openshift(&client, within).await?;
    let objects = report::follow(&client, is_openshift, |read| {
        Inventory::queries(read, within, selector.as_deref())
    })
    .await?;
    report::require(&objects, Kind::Host, within).map_err(|why| report::harmless(&why))?;
    namespace::confirm(&client, within.filter(|_| objects.has_none_in(within))).await?;
    let inventory = Inventory::of(&objects, args.rack_label.as_deref(), Timestamp::now());
    report::print(&match args.output {
        Format::Text => inventory.text(report::look(), false) + "\n",
        Format::Wide => inventory.text(report::look(), true) + "\n",
        Format::Json => serde_json::to_string_pretty(&inventory)? + "\n",
        Format::Csv => {
            crate::render::tell(
                "warning",
                &inventory
                    .warnings
                    .iter()
                    .map(|it| report::harmless(&it.message))
                    .collect::<Vec<_>>(),
            );
            csv(&inventory.hosts)?
        }
    })?;
    Ok(())
}

type Column = (&'static str, fn(&HostEntry) -> Option<String>);

const COLUMNS: [Column; 19] = [
    ("namespace", |it| Some(it.namespace.clone())),
    ("name", |it| Some(it.name.clone())),
    ("state", |it| it.state.clone()),
    ("power", |it| Some(it.power_in_words().into())),
    ("rack", |it| it.rack.clone()),
    ("failureDomain", |it| it.failure_domain.clone()),
    ("cpus", |it| it.cpus.map(|count| count.to_string())),
    ("memory", |it| it.memory.clone()),
    ("disks", |it| it.disks.map(|count| count.to_string())),
    ("architecture", |it| it.architecture.clone()),
    ("vendor", |it| it.vendor.clone()),
    ("bmc", |it| it.bmc.clone()),
    ("mac", |it| it.mac.clone()),
    ("machine", |it| it.machine.clone()),
    ("cluster", |it| it.cluster.clone()),
    ("addresses", |it| Some(it.addresses.join(" "))),
    ("availability", |it| Some(format!("{:?}", it.availability).to_lowercase())),
    ("note", |it| Some(it.note())),
    ("tenant", |it| it.tenant.clone()),
];

fn csv(hosts: &[HostEntry]) -> Result<String, Failure> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.map(|(title, _)| title))?;
    for host in hosts {
        writer.write_record(COLUMNS.map(|(_, cell)| as_text(&cell(host).unwrap_or_default())))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet runs a cell that starts like a formula. Where it splits at semicolons, a cell
/// starts after each of those too.
fn as_text(cell: &str) -> String {
    let cell = report::harmless(&cell.replace(['\n', '\r', '\t'], " "));
    let parts = cell.split(';').map(|part| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        if is_formula { Cow::Owned(format!("'{part}")) } else { Cow::Borrowed(part) }
    });
    parts.collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        for (cell, expected) in [
            ("=HYPERLINK(A1)", "'=HYPERLINK(A1)"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            ("in maintenance: a;-1+1", "in maintenance: a;'-1+1"),
            ("rack-1 \u{1b}[2J", "rack-1 \u{fffd}[2J"),
        ] {
            assert_eq!(as_text(cell), expected);
        }
    }
}
