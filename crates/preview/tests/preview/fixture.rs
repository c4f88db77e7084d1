//! Short ways to write manifests and to read a preview.

use ferrule_preview::{Input, Note, Options, Outcome, preview};

/// One document. `metadata` is the inside of a flow mapping, after `name: `.
pub fn object(kind: &str, metadata: &str, rest: &str) -> String {
    let api_version = match kind {
        "BareMetalHost" | "HardwareData" => "metal3.io/v1alpha1",
        "Cluster" | "Machine" => "cluster.x-k8s.io/v1beta2",
        "IPPool" | "IPClaim" | "IPAddress" => "ipam.metal3.io/v1alpha1",
        _ => "infrastructure.cluster.x-k8s.io/v1beta2",
    };
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {metadata}}}\n{rest}\n"
    )
}

pub fn host(metadata: &str) -> String {
    object("BareMetalHost", metadata, "")
}

/// A Metal3Machine on the data template `t`, and its Machine.
pub fn machine(metadata: &str) -> String {
    let name = metadata.split(',').next().unwrap();
    let owner = format!(
        "spec: {{infrastructureRef: {{apiGroup: infrastructure.cluster.x-k8s.io, kind: Metal3Machine, name: {name}}}}}"
    );
    object("Metal3Machine", metadata, "spec: {dataTemplate: {name: t}}")
        + &object("Machine", &format!("capi-{name}"), &owner)
}

/// A [`machine`] that names its host.
pub fn on(name: &str, host: &str) -> String {
    machine(&format!("{name}, annotations: {{metal3.io/BareMetalHost: {host}}}"))
}

/// The data template `t`, with these metaData sources.
pub fn template(sources: &str) -> String {
    object("Metal3DataTemplate", "t", &format!("spec: {{metaData: {{{sources}}}}}"))
}

/// The template `t`, whose key `k` is an address from the pool `p`.
pub fn addressed() -> String {
    template("ipAddressesFromPool: [{key: k, name: p}], indexes: [{key: i}]")
}

/// The pool `p`: 192.0.2.10 to 192.0.2.13.
pub fn pool(more_spec: &str) -> String {
    let ranges = "pools: [{start: 192.0.2.10, end: 192.0.2.13}]";
    object("IPPool", "p", &format!("spec: {{namePrefix: p, prefix: 24, {ranges}, {more_spec}}}"))
}

pub fn attempt(parts: &[String], options: &Options) -> Result<Outcome, ferrule_preview::Refusal> {
    preview(&[Input { name: "f".into(), text: parts.concat() }], options)
}

pub fn run_with(parts: &[String], options: &Options) -> Outcome {
    let outcome = attempt(parts, options).unwrap_or_else(|refusal| panic!("{refusal}"));
    assert_eq!(lines(&outcome.errors), [""; 0]);
    outcome
}

pub fn run(parts: &[String]) -> Outcome {
    run_with(parts, &Options::default())
}

pub fn lines(notes: &[Note]) -> Vec<String> {
    notes.iter().map(Note::to_string).collect()
}

pub fn errors(parts: &[String]) -> Vec<String> {
    lines(&attempt(parts, &Options::default()).map_or_else(|it| it.errors, |it| it.errors))
}

#[track_caller]
pub fn assert_refused(parts: &[String], expected: &str) {
    let errors = errors(parts);
    assert!(matches!(&errors[..], [only] if only.contains(expected)), "{expected}: {errors:#?}");
}

/// Each machine's value for a metaData key.
pub fn values(outcome: &Outcome, key: &str) -> Vec<String> {
    let documents = outcome.previews.iter().map(|it| &it.meta_data.as_ref().unwrap().value);
    documents.map(|document| document[key].as_str().unwrap().to_owned()).collect()
}

/// Each machine as `machine@host`.
pub fn pairs(outcome: &Outcome) -> Vec<String> {
    outcome.previews.iter().map(|it| format!("{}@{}", it.machine, it.host)).collect()
}
