//! Offline preview of the cloud-init data that each machine would get.
//!
//! ```text
//! input -> yaml -> schema -> manifests -> machines -> placement -> addresses -> documents
//! files    nodes   checks    typed, by    real or     host-        ipam         data-
//!          + lines           namespace    made up     selector                  renderer
//! ```
//!
//! The last three steps stand in for the reconciler and call the services' own libraries. What the
//! files already say about hosts, indexes and addresses is kept; the rest is handed out as a
//! cluster would. [`plan`] takes machines that do not exist yet through the same steps.

mod addresses;
mod applicant;
mod documents;
mod endpoints;
mod indexes;
mod input;
mod machines;
mod manifests;
mod placement;
pub mod plan;
mod report;
mod schema;
mod yaml;

pub use documents::{Document, Preview};
pub use input::{Input, read};
pub use report::{Note, Refusal};

use std::borrow::Cow;

use self::{
    documents::Renderer,
    manifests::{Namespace, Taken},
    report::Report,
    schema::did_you_mean,
};

/// What to preview, and what a cluster would know that the files do not say.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The namespace of objects that name none. By default it is the one that all the others
    /// name, or else `default`.
    pub namespace: Option<String>,
    /// Only the machines of this Metal3MachineTemplate or Metal3DataTemplate.
    pub template: Option<String>,
    /// Only the machine on this host.
    pub host: Option<String>,
    /// Name IP claims after hosts, as the reconciler's flag of this name does.
    pub enable_bmh_name_based_preallocation: bool,
}

/// What the machines would get.
#[derive(Debug)]
pub struct Outcome {
    /// One per machine that renders, and at least one.
    pub previews: Vec<Preview>,
    /// Why the others do not.
    pub errors: Vec<Note>,
    /// What is likely a mistake, or may differ in a cluster.
    pub warnings: Vec<Note>,
}

/// Previews the machines in `inputs`, and says all that stands in the way of any.
pub fn preview(inputs: &[Input], options: &Options) -> Result<Outcome, Refusal> {
    let mut report = Report::default();
    let namespaces = manifests::parse(inputs, options.namespace.as_deref(), &mut report);
    // Past a faulty manifest, further errors would only be its echoes.
    report = report.or_refuse()?;
    check_names(&namespaces, options, &mut report);
    report = report.or_refuse()?;

    let mut previews = Vec::new();
    // Each namespace in parts: one for each namespace that its machines take hosts from.
    let parts = namespaces.iter().flat_map(|it| {
        let owners = Some(it.host_sources()).filter(|all| !all.is_empty());
        owners.unwrap_or([None].into()).into_iter().map(move |owner| (it, owner))
    });
    let is_shared = |it: &Namespace| {
        it.host_sources().iter().any(Option::is_some) || !it.pool_sources().is_empty()
    };
    let (any_shared, mut taken) = (namespaces.iter().any(is_shared), Taken::default());
    for (namespace, owner) in parts {
        let mut part = Cow::Borrowed(namespace);
        if any_shared {
            part.to_mut().share(owner, &namespaces, &taken);
        }
        let namespace = &*part;
        if let Some(refusal) = &namespace.refusal {
            report.errors.add(Note::general(refusal));
            continue;
        }
        let by_host = options.enable_bmh_name_based_preallocation;
        let renderer = Renderer::new(namespace, by_host, &mut report);
        let placed = machines::find(namespace, renderer.endpoints(), options, &mut report);
        for (placed, rendered) in placed.iter().zip(renderer.render(&placed, &mut report)) {
            taken
                .hosts
                .insert((owner.unwrap_or(&namespace.name).into(), placed.host.name().into()));
            for (pool, address) in rendered.addresses.iter().filter(|_| any_shared) {
                let source = namespace.pools.get(pool).and_then(|it| it.spec.shared_from.as_ref());
                let owner = source.map_or(&namespace.name, |it| &it.namespace);
                taken.addresses.entry(owner.clone()).or_default().push(address.clone());
            }
            if machines::is_wanted(&placed.applicant, Some(placed.host), options) {
                previews.extend(rendered.into_preview(namespace, placed, &mut report));
            }
        }
    }
    if previews.is_empty() {
        return Err(report.or_refuse()?.refuse(Note::general(match options {
            Options { template: None, host: None, .. } => {
                "nothing to preview: the input needs a Metal3Machine or a Metal3MachineTemplate, \
                 and a BareMetalHost for it"
            }
            _ => {
                "nothing to preview: no machine in the input has that template or host; for a free \
                  host, name a machine template with --template"
            }
        })));
    }
    let Refusal { errors, warnings } = report.finish();
    Ok(Outcome { previews, errors, warnings })
}

fn check_names(namespaces: &[Namespace], options: &Options, report: &mut Report) {
    let hosts = namespaces.iter().flat_map(|it| it.hosts.names());
    let templates = (namespaces.iter())
        .flat_map(|it| it.machine_templates.names().chain(it.data_templates.names()));
    for (what, wanted, known) in [
        ("BareMetalHost", &options.host, hosts.collect::<Vec<_>>()),
        ("machine template or data template", &options.template, templates.collect()),
    ] {
        if let Some(name) = wanted.as_deref().filter(|name| !known.contains(name)) {
            let hint = did_you_mean(name, known);
            report.errors.add(Note::general(format_args!("the input has no {what} {name}{hint}")));
        }
    }
}
