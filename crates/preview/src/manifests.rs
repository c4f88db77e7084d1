//! Turns documents into checked, typed objects, grouped by namespace.

mod objects;
mod shared;
mod source;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use ferrule_api::{bmo, capi, ipam, openshift, v1beta1, v1beta2};

pub(crate) use self::{
    objects::{Found, Namespace, Objects},
    shared::Taken,
    source::Source,
};
use crate::{
    Input, Note,
    report::Report,
    schema::{Checker, did_you_mean, nearest},
    yaml::{self, Node},
};

/// The kinds that are read: their group, its versions, and their names.
const KINDS: [(&str, &[&str], &[&str]); 6] = [
    (
        v1beta2::GROUP,
        &[v1beta2::VERSION, v1beta1::VERSION],
        &[
            "Metal3Cluster",
            "Metal3ClusterTemplate",
            "Metal3Data",
            "Metal3DataClaim",
            "Metal3DataTemplate",
            "Metal3Machine",
            "Metal3MachineTemplate",
            "Metal3Remediation",
            "Metal3RemediationTemplate",
        ],
    ),
    (ipam::GROUP, &[ipam::VERSION], &["IPAddress", "IPClaim", "IPPool"]),
    (bmo::GROUP, &[bmo::VERSION], &["BareMetalHost", "HardwareData", "HostDeployPolicy"]),
    (capi::GROUP, &[capi::VERSION, "v1beta1"], &["Cluster", "Machine", "MachineDeployment"]),
    (capi::IPAM_GROUP, &[capi::VERSION, "v1beta1", "v1alpha1"], &["IPAddress", "IPAddressClaim"]),
    (openshift::GROUP, &[openshift::VERSION], &["Machine", "MachineSet"]),
];

/// The objects in `inputs`. Those that name no namespace go into the `given` one.
pub(crate) fn parse(inputs: &[Input], given: Option<&str>, report: &mut Report) -> Vec<Namespace> {
    let mut sorter = Sorter { report, checker: Checker::default(), sources: Vec::new() };
    let mut usage = yaml::Usage::default();
    for input in inputs {
        let file = Rc::from(input.name.as_str());
        match yaml::parse(&input.text, &mut usage) {
            Ok(documents) => documents.iter().for_each(|node| sorter.sort(&file, node, None)),
            Err(error) => sorter.report.errors.add(Note::at(&file, error.line, error.message)),
        }
    }
    let mut sources = sorter.sources;
    // Beside Cluster API's machines, OpenShift's are the management cluster's own.
    if sources
        .iter()
        .any(|it| it.is::<v1beta2::Metal3MachineTemplate>() || it.is::<v1beta2::Metal3Machine>())
    {
        sources.retain(|it| !it.is::<openshift::Machine>() && !it.is::<openshift::MachineSet>());
    }

    let named: BTreeSet<_> = sources.iter().filter_map(Source::namespace).collect();
    let only = named.first().copied().filter(|_| named.len() == 1);
    let default_namespace = given.or(only).unwrap_or("default");
    let mut namespaces = BTreeMap::new();
    for source in &sources {
        let name = source.namespace().unwrap_or(default_namespace);
        let namespace = namespaces.entry(name).or_insert_with(|| Namespace::new(name));
        report.check(namespace.add(source, source.to_json()));
    }
    if let Some(name) = given.filter(|it| !named.is_empty() && !namespaces.contains_key(it)) {
        let hint = did_you_mean(name, named);
        report.errors.add(Note::general(format_args!("the input has no namespace {name}{hint}")));
    }
    namespaces.into_values().collect()
}

/// Picks out the objects that matter and are sound.
struct Sorter<'a> {
    report: &'a mut Report,
    checker: Checker,
    sources: Vec<Source>,
}

impl Sorter<'_> {
    /// `implied` is the API version and kind that a typed list gives its items.
    fn sort(&mut self, file: &Rc<str>, node: &Node, implied: Option<(&str, &str)>) {
        if let Some(items) = node.items() {
            return items.iter().for_each(|item| self.sort(file, item, implied));
        }
        let text = |key| node.get(key).and_then(Node::text);
        let (api_version, kind) = implied.unwrap_or_default();
        let api_version = text("apiVersion").unwrap_or(api_version);
        let kind = text("kind").unwrap_or(kind);
        if let Some(entry) = node.entry("kind").filter(|entry| entry.repeats.is_some()) {
            let message = "a second kind in one document; is a --- missing above?";
            return self.report.errors.add(Note::at(file, entry.line, message));
        }
        if let (Some(kind), Some(items)) = (kind.strip_suffix("List"), node.get("items")) {
            return self.sort(file, items, (!kind.is_empty()).then_some((api_version, kind)));
        }
        match is_read(api_version, kind) {
            Ok(false) => {}
            Ok(true) => {
                let source = Source::in_file(file, api_version, kind, node);
                let (faults, doubts) = self.checker.check(api_version, kind, node);
                for (line, doubt) in &doubts {
                    self.report.warnings.add(source.on_line(*line, doubt));
                }
                for (line, fault) in &faults {
                    self.report.errors.add(source.on_line(*line, fault));
                }
                self.sources.extend(faults.is_empty().then_some(source));
            }
            Err((field, problem)) => {
                let message = format_args!("{field}: {problem}");
                self.report.errors.add(Note::at(file, node.line_of(field), message));
            }
        }
    }
}

/// Whether the preview reads this kind. A near miss is an error, with its field: to skip it as
/// unrelated would hide a mistake.
fn is_read(api_version: &str, kind: &str) -> Result<bool, (&'static str, String)> {
    let (group, version) = api_version.split_once('/').unwrap_or((api_version, ""));
    let expected = |group: &str, versions: &[&str]| {
        let all: Vec<_> = versions.iter().map(|version| format!("{group}/{version}")).collect();
        ("apiVersion", format!("{kind} needs {}, not {api_version:?}", all.join(" or ")))
    };
    if let Some((_, versions, kinds)) = KINDS.iter().find(|(known, ..)| *known == group) {
        match nearest(kind, kinds.iter().copied(), 2) {
            Some(near) if near != kind => {
                return Err(("kind", format!("unknown kind {kind}; did you mean {near}?")));
            }
            Some(_) if versions.contains(&version) => return Ok(true),
            Some(_) => return Err(expected(group, versions)),
            None if kind.is_empty() => return Err(("kind", "is required".to_owned())),
            None => {}
        }
    }
    // Other projects have a Machine or an IPPool too, but not these.
    let is_unique = kind.starts_with("Metal3") || kind == "BareMetalHost";
    let home = KINDS.iter().find(|(known, _, kinds)| {
        kinds.contains(&kind)
            && (is_unique || group.is_empty() || nearest(group, [*known], 2).is_some())
    });
    home.map_or(Ok(false), |(group, versions, _)| Err(expected(group, versions)))
}
