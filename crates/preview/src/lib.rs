//! Offline preview of the cloud-init data that each machine would get.
//!
//! ```text
//! input -> yaml -> schema -> manifests -> machines -> addresses -> documents
//! files    nodes   checks    typed, by    host-       ipam         data-
//!          + lines           namespace    selector                 renderer
//! ```
//!
//! The last three steps stand in for the reconciler and call the services' own libraries. What the
//! files already say about hosts, indexes and addresses is kept; the rest is handed out as a
//! cluster would. [`plan`] stops at the hosts, for machines that do not exist yet.

mod addresses;
mod documents;
mod endpoints;
mod indexes;
mod input;
mod machines;
mod manifests;
pub mod plan;
mod report;
mod schema;
mod yaml;

pub use documents::{Document, Preview};
pub use input::{Input, read};
pub use report::{Note, Refusal};

use self::report::Report;

/// What a cluster would know that the files do not say.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The namespace of objects that name none. By default it is the one that all the others
    /// name, or else `default`.
    pub namespace: Option<String>,
    /// Name IP claims after hosts, as the reconciler's flag of this name does.
    pub enable_bmh_name_based_preallocation: bool,
}

/// What the machines would get.
#[derive(Debug)]
pub struct Outcome {
    /// One per machine, and at least one.
    pub previews: Vec<Preview>,
    /// What is likely a mistake, or may differ in a cluster.
    pub warnings: Vec<Note>,
}

/// Previews every machine in `inputs`, or says all that stands in the way.
pub fn preview(inputs: &[Input], options: &Options) -> Result<Outcome, Refusal> {
    let mut report = Report::default();
    let namespaces = manifests::parse(inputs, options.namespace.as_deref(), &mut report);
    // Past a faulty manifest, further errors would only be its echoes.
    report = report.or_refuse()?;

    let mut previews = Vec::new();
    for namespace in &namespaces {
        let machines = machines::find(namespace, &mut report);
        previews.extend(documents::render(namespace, &machines, options, &mut report));
    }
    report = report.or_refuse()?;
    if previews.is_empty() {
        return Err(report.refuse(Note::general(
            "nothing to preview: the input needs a Metal3Machine or a Metal3MachineTemplate, \
             and a BareMetalHost for it",
        )));
    }
    Ok(Outcome { previews, warnings: report.into_warnings() })
}
