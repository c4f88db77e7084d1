use ferrule_preview::{
    Input,
    plan::{Question, Site, plan},
};

use crate::{
    fixture::{addressed, host, machine, object, on, pool},
    hosts::machine_template,
    sites::{needing, server},
};

/// How many would come up, and then why the others would not and what is not known.
fn answer(parts: &[String], template: &str, count: usize) -> (usize, String) {
    let site = Site::read(&[Input { name: "f".into(), text: parts.concat() }], None).unwrap();
    let question = Question {
        template: template.into(),
        count,
        group: None,
        failure_domain: None,
        enable_bmh_name_based_preallocation: false,
    };
    let plan = plan(&site, &question).unwrap();
    assert_eq!(plan.hosts.len() + plan.waiting.iter().map(|it| it.count).sum::<usize>(), count);
    let waiting = plan.waiting.iter().map(|it| format!("{}: {}", it.count, it.reason));
    (plan.hosts.len(), waiting.chain(plan.unchecked).collect::<Vec<_>>().join(" | "))
}

#[test]
fn only_machines_that_would_come_up_are_counted() {
    let hosts: String = (0..7).map(|number| host(&format!("h{number}"))).collect();
    let external = |status| {
        let rest =
            format!("spec: {{namePrefix: p, provider: {{name: netbox}}}}\nstatus: {{{status}}}");
        addressed() + &object("IPPool", "p", &rest)
    };
    let paused =
        pool("").replace("name: p}", "name: p, annotations: {cluster.x-k8s.io/paused: ''}}");
    for (rest, count, why) in [
        (String::new(), 0, "7: Metal3MachineTemplate w: spec.template.spec.dataTemplate: "),
        (addressed(), 0, "7: Metal3DataTemplate t: IPPool p is not in the input"),
        (addressed() + &pool(""), 4, "3: IPPool p: Exhausted"),
        (addressed() + &pool("") + &host("i") + &machine("older"), 3, "4: IPPool p: Exhausted"),
        (
            addressed()
                + &pool(
                    "preAllocations: {h6-p: 192.0.2.13, h5-p: 192.0.2.12, h4-p: 192.0.2.11, h3-p: 192.0.2.10}",
                ),
            0,
            "--enable-bmh-name",
        ),
        (addressed() + &pool("") + &host("i") + &on("pinned", "i"), 3, "4: IPPool p: Exhausted"),
        (
            addressed().replace("name: t}", "name: t, annotations: {cluster.x-k8s.io/paused: ''}}")
                + &pool(""),
            0,
            "t is paused",
        ),
        (
            addressed() + &pool("") + &object("Cluster", "c", "spec: {paused: true}"),
            0,
            "7: Cluster c is paused",
        ),
        (addressed() + &paused, 0, "7: IPPool p is paused"),
        (external("free: '2'"), 2, "5: IPPool p: its provider has 2 free addresses"),
        (external(""), 7, "whether the provider of IPPool p has enough"),
    ] {
        let found = answer(&[hosts.clone(), machine_template("w", ""), rest], "w", 7);
        assert!(found.0 == count && found.1.contains(why), "{found:?}, not {count} and {why}");
    }
}

#[test]
fn a_host_whose_nics_are_wrong_or_unknown_is_not_counted() {
    let site = [server("a", "eno"), server("b", "eth"), host("c"), needing("eno")];
    let (count, why) = answer(&site, "eno", 3);
    assert!(count == 1 && why.starts_with("2: 3 hosts: 1 claimed, 2 do not fit"), "{why}");
}

#[test]
fn any_count_that_the_flag_takes_is_answered() {
    let site = [host("h"), machine_template("w", ""), addressed(), pool("")];
    assert_eq!(answer(&site, "w", 100_000), (1, "99999: 1 host: 1 claimed".into()));
}

#[test]
fn an_image_that_admission_would_refuse_brings_nothing_up() {
    let template = machine_template("w", "")
        .replace("customDeploy: {method: m}", "image: {url: 'http://a/b'}");
    let (count, why) = answer(&[host("h"), template, addressed(), pool("")], "w", 1);
    assert!(count == 0 && why.contains("checksum"), "{why}");
}
