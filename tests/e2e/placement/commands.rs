//! `ferrule plan` and `ferrule render` beside the cluster's own choice, and the manual's examples.

use std::{ffi::OsString, fs};

use tempfile::NamedTempFile;
use tokio::process::Command;

use super::site::*;
use ferrule_harness::*;

tests! {
    plan_and_render_foretell_the_clusters_choice_without_writing,
    the_manuals_examples_apply_and_print_what_it_shows;
    standalone:
    plan_says_what_is_wrong_with_a_question,
}

const MANUAL: &str = include_str!("../../../docs/how-to/choose-hosts.md");

/// Whether it succeeded, and what it printed on each stream.
async fn ferrule_with(line: &str, source: &[OsString]) -> (bool, String, String) {
    let output =
        Command::from(ferrule()).args(line.split(' ')).args(source).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.success(), text(output.stdout), text(output.stderr))
}

fn in_cluster(t: &T) -> Vec<OsString> {
    vec!["-n".into(), (&t.ns).into(), "--kubeconfig".into(), t.sandbox.kubeconfig().into()]
}

/// The file, and the arguments that name it.
fn in_file(text: &str) -> (NamedTempFile, Vec<OsString>) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let args = vec!["-f".into(), file.path().into()];
    (file, args)
}

async fn dump(t: &T) -> String {
    let mut objects = Vec::new();
    for kind in [HOST, MACHINE, METAL3_MACHINE, METAL3_MACHINE_TEMPLATE, MACHINE_DEPLOYMENT] {
        objects.extend(t.list(kind).await);
    }
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = MANUAL.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

async fn plan_and_render_foretell_the_clusters_choice_without_writing(t: &T) {
    t.add_cluster("c", json!({"spec": {"controlPlaneEndpoint": null}})).await;
    t.add_sized_hosts(&[
        ("a1", 1),
        ("a2", 1),
        ("a3", 1),
        ("a4", 1),
        ("b1", 2),
        ("c1", 3),
        ("c2", 4),
    ])
    .await;
    t.apply(template_with("w", spread_over_racks())).await;
    t.apply(deployment("w", "w", 9)).await;
    let machines = ["m1", "m2", "m3"];
    for name in machines {
        let owner = bootstrapped().with(labelled(DEPLOYMENT, "w"));
        t.add_machine_with(name, owner, spread_over_racks()).await;
    }

    let (_file, files) = in_file(&dump(t).await);
    let (_, rendered, errors) = ferrule_with("render -o json", &files).await;
    let rendered: Vec<Value> = serde_json::from_str(&rendered).expect(&errors);
    let (_, before, _) = ferrule_with("plan w --count 3 -o json", &in_cluster(t)).await;
    assert_eq!(serde_json::from_str::<Value>(&before).unwrap()["alreadyWaiting"], 3);
    t.open_cluster(&machines).await;
    assert_eq!(rendered.len(), 3);
    for preview in &rendered {
        assert_eq!(t.host_of(preview.text("/machine")).await, preview.text("/host"));
        t.running(preview.text("/machine")).await;
    }

    let own_writes = || t.audit().iter().filter(|write| write.user == "admin").count();
    let writes = own_writes();
    let (_file, files) = in_file(&dump(t).await);
    let answer = ferrule_with("plan w --count 3 -o json", &in_cluster(t)).await;
    assert_eq!(answer, ferrule_with("plan w --count 3 -o json", &files).await);
    let plan: Value = serde_json::from_str(&answer.1).unwrap();
    let racks: Vec<_> = plan.items("/hosts").iter().map(|host| host.text("/spreadValue")).collect();
    let why = "7 hosts: 5 claimed, 2 ruled out by the spread, which needs rack=b";
    assert_eq!((answer.0, racks), (false, vec!["a", "c"]));
    assert_eq!(plan["group"], json!({"deployment": "w"}));
    assert_eq!(plan["waiting"], json!([{"count": 1, "reason": why}]));
    t.settled().await;
    assert_eq!(own_writes(), writes);

    for name in ["m4", "m5", "m6"] {
        t.add_machine_with(name, labelled(DEPLOYMENT, "w"), spread_over_racks()).await;
    }
    let says_why = |machine: &Value| machine.condition("Ready").text("/message").contains(why);
    t.wait_all(METAL3_MACHINE, |all| all.iter().any(says_why)).await;
}

async fn the_manuals_examples_apply_and_print_what_it_shows(t: &T) {
    let (manifests, sessions) = (blocks("yaml"), blocks("console"));
    assert!(manifests.len() >= 4 && sessions.len() >= 4);
    for manifest in &manifests {
        t.apply_yaml(manifest).await;
    }
    for host in t.names(HOST).await {
        t.host_is(&host, "available").await;
    }
    let (_file, files) = in_file(&manifests.join("---\n"));
    for session in sessions {
        let (line, shown) = session.strip_prefix("$ ferrule ").unwrap().split_once('\n').unwrap();
        for source in [&files, &in_cluster(t)] {
            let (succeeded, output, errors) = ferrule_with(line, source).await;
            assert_eq!(output + &errors, shown, "{line}");
            assert_eq!(succeeded, errors.is_empty());
        }
    }
    let shown: Value = serde_json::from_str(blocks("json")[0]).unwrap();
    t.wait_eq(METAL3_MACHINE_TEMPLATE, "control-plane", "/status", shown).await;
}

async fn plan_says_what_is_wrong_with_a_question() {
    let bad = template_with("bad", selecting(json!({"hardware": {"minMemory": "much"}})));
    let objects = json!([
        bad,
        template_with("w", no_template()),
        deployment("x", "w", 1),
        deployment("y", "w", 1)
    ]);
    let (_file, files) = in_file(&objects.to_string());
    for (line, expected) in [
        ("plan gone", "there is no Metal3MachineTemplate gone in namespace default"),
        ("plan w", "used by MachineDeployment x and MachineDeployment y; choose one"),
        ("plan w --deployment z", "there is no MachineDeployment z"),
        ("plan w --control-plane c", "there is no Cluster c"),
        ("plan w --deployment x", "1 of 1 would wait"),
        ("plan w --count 0", "--count"),
        ("plan bad", "spec.template.spec.hostSelector.hardware.minMemory: \"much\" is not"),
    ] {
        let (succeeded, _, errors) = ferrule_with(line, &files).await;
        assert!(!succeeded && errors.contains(expected), "{line}: {errors}");
    }
}
