//! Sites with several templates and several kinds of server.

use std::time::Instant;

use ferrule_preview::Options;

use crate::{
    fixture::{
        addressed, attempt, host, lines, machine, object, pairs, pool, run, run_with, template,
        values,
    },
    hosts::machine_template,
};

pub fn server(name: &str, nic: &str) -> String {
    let nics = format!("[{{name: {nic}, mac: '02:00:00:00:00:01'}}]");
    object("BareMetalHost", name, &format!("status: {{hardware: {{nics: {nics}}}}}"))
}

/// A machine template and its data template, both named after the NIC that they need.
pub fn needing(nic: &str) -> String {
    let data = template(&format!("fromHostInterfaces: [{{key: k, interface: {nic}}}]"));
    (data + &machine_template(nic, "")).replace("name: t}", &format!("name: {nic}}}"))
}

fn mixed() -> Vec<String> {
    let servers = [("a", "eno"), ("b", "eno"), ("c", "eno"), ("d", "enp")];
    servers
        .map(|(name, nic)| server(name, nic))
        .into_iter()
        .chain(["enp", "eno"].map(needing))
        .collect()
}

fn only(template: Option<&str>, host: Option<&str>) -> Options {
    Options { template: template.map(Into::into), host: host.map(Into::into), ..Options::default() }
}

#[test]
fn each_host_goes_to_a_template_that_fits_it() {
    let outcome = run(&mixed());
    assert_eq!(pairs(&outcome), ["enp-d@d", "eno-a@a", "eno-b@b", "eno-c@c"]);
    assert_eq!(lines(&outcome.warnings), [""; 0]);
}

#[test]
fn a_host_that_fits_no_template_is_passed_over_with_a_warning() {
    let outcome = run(&[mixed().concat(), server("odd", "eth")]);
    assert_eq!(outcome.previews.len(), 4);
    let warning = &lines(&outcome.warnings)[0];
    assert!(warning.contains("NIC name not found") && warning.contains("passed over"), "{warning}");
}

#[test]
fn what_renders_is_given_beside_what_does_not() {
    let outcome = attempt(&[mixed().concat(), needing("eth")], &Options::default()).unwrap();
    assert_eq!(outcome.previews.len(), 4);
    assert!(matches!(&lines(&outcome.errors)[..], [it] if it.contains("NIC name not found eth")));
}

#[test]
fn a_machine_passes_over_a_host_that_lacks_an_annotation() {
    let mac = "{fromAnnotation: {object: baremetalhost, annotation: mac}}";
    let links = format!("links: {{ethernets: [{{id: e, type: phy, macAddress: {mac}}}]}}");
    let template =
        object("Metal3DataTemplate", "t", &format!("spec: {{networkData: {{{links}}}}}"));
    let others: String = (0..20).map(|number| host(&format!("h{number}"))).collect();
    let fitting = host("z, annotations: {mac: '02:00:00:00:00:01'}");
    assert_eq!(pairs(&run(&[template, others, fitting, machine("m")])), ["m@z"]);
}

#[test]
fn one_template_or_one_host_can_be_named() {
    let site = [mixed().concat(), needing("eth")];
    assert_eq!(pairs(&run_with(&site, &only(Some("enp"), None))), ["enp-d@d"]);
    assert_eq!(pairs(&run_with(&site, &only(None, Some("b")))), ["eno-b@b"]);
    let elsewhere = Options { namespace: Some("prdo".into()), ..Options::default() };
    for (input, options, expected) in [
        (&site[..], only(Some("enp"), Some("b")), "NIC name not found enp"),
        (&site, only(Some("enpp"), None), "template enpp; did you mean enp?"),
        (&site, only(None, Some("zz")), "the input has no BareMetalHost zz"),
        (&[host("h, namespace: prod")], elsewhere, "no namespace prdo; did you mean prod?"),
    ] {
        let refusal = attempt(input, &options).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn of_existing_machines_only_the_named_ones_errors_count() {
    let broken = machine("b").replace("name: t}", "name: absent}");
    let site = [template(""), machine("a"), broken, host("h1"), host("h2")];
    let outcome = run_with(&site, &only(Some("t"), None));
    assert_eq!(
        pairs(&run_with(&site, &only(None, Some(&outcome.previews[0].host)))),
        pairs(&outcome)
    );
    assert_eq!(outcome.previews[0].machine, "a");
}

#[test]
fn a_template_beside_existing_machines_gets_what_they_leave() {
    let site =
        [addressed(), pool(""), machine("a"), host("h1"), host("h2"), machine_template("w", "")];
    let machines = run(&site);
    assert!(lines(&machines.warnings)[0].contains("w: is not previewed beside existing machines"));
    let further = run_with(&site, &only(Some("w"), None));
    assert_ne!(further.previews[0].host, machines.previews[0].host);
    assert_eq!(values(&further, "k"), ["192.0.2.11"]);
}

#[test]
fn a_template_for_each_host_costs_little_more_than_one_for_all() {
    const HOSTS: usize = 1500;
    let each = |part: &dyn Fn(usize) -> String| (0..HOSTS).map(part).collect::<String>();
    let site = template("") + &each(&|n| host(&format!("h{n}, labels: {{id: n{n}}}")));
    let time = |templates: String| {
        let began = Instant::now();
        assert_eq!(run(&[site.clone(), templates]).previews.len(), HOSTS);
        began.elapsed()
    };
    let one = time(machine_template("w", ""));
    let many = time(each(&|n| machine_template(&format!("w{n}"), &format!("id: n{n}"))));
    // It is twice the text. Trying each template on each host would take hundreds of times as long.
    assert!(many < one * 20, "{many:?}, against {one:?}");
}
