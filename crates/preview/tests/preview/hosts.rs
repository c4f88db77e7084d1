use ferrule_preview::Options;

use crate::fixture::{
    assert_refused, host, lines, machine, object, on, pairs, run, run_with, template, values,
};

pub fn machine_template(name: &str, labels: &str) -> String {
    let spec = format!(
        "customDeploy: {{method: m}}, dataTemplate: {{name: t}}, hostSelector: {{matchLabels: {{{labels}}}}}"
    );
    object("Metal3MachineTemplate", name, &format!("spec: {{template: {{spec: {{{spec}}}}}}}"))
}

fn held(name: &str, consumer: &str) -> String {
    let kind = "apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: Metal3Machine";
    let reference = format!("consumerRef: {{{kind}, name: {consumer}}}");
    let rest = format!("spec: {{{reference}}}\nstatus: {{provisioning: {{state: provisioned}}}}");
    object("BareMetalHost", name, &rest)
}

#[test]
fn pairs_in_the_input_are_kept_and_the_rest_get_free_hosts() {
    let hosts = [host("h1"), held("h2", "c"), held("h3", "absent"), host("h4")].concat();
    let outcome = run(&[template(""), hosts, machine("a"), on("b", "default/h1"), machine("c")]);
    assert_eq!(pairs(&outcome), ["a@h4", "b@h1", "c@h2"]);
    assert_eq!(lines(&outcome.warnings), [""; 0]);
}

#[test]
fn a_machine_that_cannot_have_its_host_is_refused() {
    let inspecting = object("BareMetalHost", "h", "status: {provisioning: {state: inspecting}}");
    for (rest, expected) in [
        (on("a", "default/h"), "host default/h is not in the input"),
        (on("a", "other/h") + &host("h"), "is not in the machine's namespace, default"),
        (on("a", "h") + &held("h", "b"), "host h is held by Metal3Machine b"),
        (on("a", "h") + &on("b", "h") + &host("h"), "host h is held by Metal3Machine a"),
        (
            machine("a") + &machine("b") + &host("h"),
            "no BareMetalHost to preview on: 1 host: 1 claimed",
        ),
        (machine("a") + &inspecting, "1 host: 1 inspecting"),
        (machine_template("w", "a: b") + &host("h"), "1 host: 1 lacks label a=b"),
        (host("h"), "nothing to preview"),
    ] {
        assert_refused(&[template(""), rest], expected);
    }
}

#[test]
fn a_machine_template_previews_one_machine_per_matching_host() {
    let hosts = [host("c, labels: {r: w}"), host("b"), host("a, labels: {r: w}")].concat();
    let templates = machine_template("w", "r: w") + &machine_template("idle", "r: none");
    let outcome = run(&[template("indexes: [{key: i}]"), hosts, templates]);
    assert_eq!(pairs(&outcome), ["w-a@a", "w-c@c"]);
    assert_eq!(values(&outcome, "i"), ["0", "1"]);
    assert!(lines(&outcome.warnings)[0].contains("Metal3MachineTemplate idle: no BareMetalHost"));
}

#[test]
fn templates_that_match_the_same_hosts_share_them() {
    let hosts = [host("a, labels: {r: cp}"), host("b"), host("c")].concat();
    let templates = machine_template("any", "") + &machine_template("cp", "r: cp");
    let outcome = run(&[template(""), hosts, templates]);
    assert_eq!(pairs(&outcome), ["any-b@b", "any-c@c", "cp-a@a"]);
    assert!(lines(&outcome.warnings)[0].contains("any: previewed on 2 of its 3 hosts"));
}

#[test]
fn nics_come_from_status_hardware_data_or_an_annotation() {
    let nics = r#"{"nics": [{"name": "e", "mac": "02:00:00:00:00:01"}]}"#;
    let annotated = |key: &str, json: &str| host(&format!("h, annotations: {{{key}: '{json}'}}"));
    let base = template("fromHostInterfaces: [{key: k, interface: e}]") + &machine("a");
    for host in [
        object("BareMetalHost", "h", &format!("status: {{hardware: {nics}}}")),
        host("h") + &object("HardwareData", "h", &format!("spec: {{hardware: {nics}}}")),
        annotated("inspect.metal3.io/hardwaredetails", nics),
        annotated("baremetalhost.metal3.io/status", &format!(r#"{{"hardware": {nics}}}"#)),
    ] {
        assert_eq!(values(&run(&[base.clone(), host]), "k"), ["02:00:00:00:00:01"]);
    }
    assert_refused(&[base.clone(), host("h")], "NICs list not populated");
    let broken = annotated("inspect.metal3.io/hardwaredetails", "{");
    assert_refused(&[base, broken], "hardwaredetails: cannot read its JSON");
}

#[test]
fn an_object_without_a_namespace_takes_the_flags_or_the_only_one_or_the_default() {
    let base = template("namespaces: [{key: k}]") + &machine("a");
    let flag = Options { namespace: Some("flag".into()), ..Options::default() };
    for (hosts, options, expected) in [
        (host("h"), Options::default(), "default"),
        (host("h, namespace: only"), Options::default(), "only"),
        (
            host("h") + &host("h, namespace: a") + &host("h, namespace: b"),
            Options::default(),
            "default",
        ),
        (host("h") + &host("h, namespace: only"), flag, "flag"),
    ] {
        assert_eq!(values(&run_with(&[base.clone(), hosts], &options), "k"), [expected]);
    }
}

#[test]
fn the_machine_is_found_by_either_reference_or_stood_in_for() {
    let base = template("objectNames: [{key: k, object: machine}]") + &host("h");
    assert_eq!(values(&run(&[base.clone(), machine("a")]), "k"), ["capi-a"]);
    let owners = "a, ownerReferences: [{apiVersion: v, kind: Machine, name: owner, uid: u}]";
    let owned = object("Metal3Machine", owners, "spec: {dataTemplate: {name: t}}");
    let outcome = run(&[base, owned]);
    assert_eq!(values(&outcome, "k"), ["owner"]);
    assert!(lines(&outcome.warnings)[0].contains("the input has no Machine"));
}
