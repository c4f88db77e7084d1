//! `ferrule render`: shows what each machine would get, without a cluster.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{ArgAction, ValueEnum, builder::BoolishValueParser};
use ferrule_preview::{Document, Options, Preview};
use serde_json::json;

/// More would bury the first ones, which usually explain the rest.
const MAX_NOTES: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests: files, folders, or - for standard input
    #[arg(short, long, value_name = "FILE", required = true, num_args = 1..)]
    filename: Vec<PathBuf>,
    /// The format of the output
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Yaml)]
    output: Format,
    /// The namespace of objects that name none [default: the one that all the others name, or
    /// else "default"]
    #[arg(short, long, value_parser = crate::namespace::parse)]
    namespace: Option<String>,
    /// Only the machines of this Metal3MachineTemplate or Metal3DataTemplate
    #[arg(long, value_name = "NAME")]
    template: Option<String>,
    /// Only the machine on this BareMetalHost
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    #[command(flatten)]
    reconciler: ReconcilerFlags,
}

/// What a cluster's objects do not say of its reconciler.
#[derive(clap::Args)]
pub struct ReconcilerFlags {
    /// Name IP claims after hosts, as the reconciler does with this flag
    #[arg(
        long, value_name = "BOOL", num_args = 0..=1, require_equals = true,
        default_value = "false", default_missing_value = "true",
        action = ArgAction::Set, value_parser = BoolishValueParser::new(),
    )]
    pub enable_bmh_name_based_preallocation: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub fn run(args: Args) -> ExitCode {
    let Args { filename, output, namespace, template, host, reconciler } = args;
    let ReconcilerFlags { enable_bmh_name_based_preallocation } = reconciler;
    let options = Options { namespace, template, host, enable_bmh_name_based_preallocation };
    let inputs = ferrule_preview::read(&filename);
    let outcome = match inputs.and_then(|inputs| ferrule_preview::preview(&inputs, &options)) {
        Ok(outcome) => outcome,
        Err(refusal) => {
            tell("warning", &refusal.warnings);
            tell("error", &refusal.errors);
            return ExitCode::FAILURE;
        }
    };
    let mut out = BufWriter::new(io::stdout().lock());
    let written = match output {
        Format::Yaml => write_yaml(&mut out, &outcome.previews),
        Format::Json => write_json(&mut out, &outcome.previews),
    };
    let written = written.and_then(|()| out.flush());
    // Last, so that they are what a terminal still shows.
    tell("warning", &outcome.warnings);
    tell("error", &outcome.errors);
    match written {
        // A reader such as `head` may leave when it has seen enough.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let _ = writeln!(io::stderr(), "error: cannot write the output: {error}");
            ExitCode::FAILURE
        }
        _ if outcome.errors.is_empty() => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// If standard error is closed, there is nowhere left to say so.
pub fn tell(level: &str, notes: &[impl std::fmt::Display]) {
    let mut err = BufWriter::new(io::stderr().lock());
    for note in notes.iter().take(MAX_NOTES) {
        let _ = writeln!(err, "{level}: {note}");
    }
    if notes.len() > MAX_NOTES {
        let _ = writeln!(err, "{level}: and {} more", notes.len() - MAX_NOTES);
    }
}

/// One document per machine, with each Secret's own lines indented under its key.
fn write_yaml(out: &mut impl Write, previews: &[Preview]) -> io::Result<()> {
    for Preview { namespace, machine, host, meta_data, network_data } in previews {
        writeln!(out, "--- # namespace {}", namespace.escape_debug())?;
        writeln!(out, "machine: {}\nhost: {}", json!(machine), json!(host))?;
        for (key, document) in [("metaData", meta_data), ("networkData", network_data)] {
            writeln!(out, "{key}:{}", if document.is_some() { "" } else { " null" })?;
            for line in document.iter().flat_map(|document| document.yaml.lines()) {
                writeln!(out, "  {line}")?;
            }
        }
    }
    Ok(())
}

fn write_json(out: &mut impl Write, previews: &[Preview]) -> io::Result<()> {
    let value = |document: &Option<Document>| document.as_ref().map(|it| it.value.clone());
    let entries = previews.iter().map(|preview| {
        json!({
            "machine": preview.machine,
            "host": preview.host,
            "metaData": value(&preview.meta_data),
            "networkData": value(&preview.network_data),
        })
    });
    serde_json::to_writer_pretty(&mut *out, &entries.collect::<Vec<_>>())?;
    writeln!(out)
}
