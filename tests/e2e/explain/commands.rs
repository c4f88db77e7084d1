//! `ferrule status` and `ferrule explain` as commands: their reports, names, pipes and rights.

use std::{process::Stdio, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::timeout,
};

use super::viewer::{Viewer, refusal};
use ferrule_harness::*;

tests! {
    both_show_a_running_machine_in_any_pipe,
    a_watch_follows_the_fleet_until_its_reader_leaves,
    a_name_is_either_kinds_and_a_wrong_one_gets_a_hint,
}

const PATIENCE: Duration = Duration::from_mins(1);

async fn both_show_a_running_machine_in_any_pipe(t: &T) {
    let (v, ns) = (Viewer::in_namespace(t).await, &t.ns);
    let trace = t.one_running().await.uid().replace('-', "");
    t.add_host("h1", json!({})).await;
    t.host_is("h1", "available").await;
    t.wait_eq(IP_POOL, "p", "/status/used", "1").await;
    t.settled().await;
    assert_eq!(
        v.text(&["explain", "m"]).await,
        format!(
            "{ns}/m is ready

✓ Cluster    c
✓ Machine    m
✓ Bootstrap  m-bootstrap  from its KubeadmConfig
✓ Host       h0  provisioned
✓ Data       t-0  from template t
✓ Address    192.0.2.10/24  claim t-0-p on IPPool p
✓ Image      node.qcow2
✓ Node       h0.{ns}  metal3://{ns}/h0/m

Trace {trace}  provisioning
"
        )
    );
    let status = v.json(&["status"]).await;
    let facts =
        ["/clusters/0/machines/ready", "/hosts/0/free", "/hosts/0/claimed", "/pools/0/free"];
    assert_eq!(json!(facts.map(|at| status.at(at))), json!([1, 1, 1, "89"]));
    assert_eq!([&status["waiting"], &status["warnings"]], [&json!([]); 2]);

    for args in [&["status"][..], &["explain", "m"]] {
        let has_colour = async |variables: &[&str]| {
            let mut command = v.command(args);
            let output = command.envs(variables.iter().map(|name| (name, "1"))).output().await;
            output.unwrap().stdout.contains(&0x1b)
        };
        assert!(!has_colour(&[]).await);
        assert!(has_colour(&["CLICOLOR_FORCE"]).await);
        assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]).await);

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let child = v.command(args).stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
        let output = child.wait_with_output().await.unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }

    let mut everywhere = Command::from(ferrule());
    everywhere.args(["status", "--kubeconfig"]).arg(&v.kubeconfig);
    assert!(refusal(everywhere).await.ends_with("in all namespaces: name one with -n\n"));
}

async fn a_watch_follows_the_fleet_until_its_reader_leaves(t: &T) {
    let v = Viewer::in_namespace(t).await;
    t.site(0).await;
    let mut watch = v.command(&["status", "--watch", "-o", "json"]);
    let mut child = watch.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut last = String::new();
    let mut shows = async |path: &str, value: Value| loop {
        let line = timeout(PATIENCE, lines.next_line()).await.expect(path).unwrap().unwrap();
        assert_ne!(line, std::mem::replace(&mut last, line.clone()));
        if *serde_json::from_str::<Value>(&line).unwrap().at(path) == value {
            break;
        }
    };
    shows("/clusters/0/name", json!("c")).await;
    t.add_machine("m", json!({})).await;
    shows("/waiting/0/blocker/reason", json!(NO_HOST)).await;
    t.add_hosts(1).await;
    shows("/clusters/0/machines/ready", json!(1)).await;
    t.delete(MACHINE, "m").await;
    shows("/hosts/0/free", json!(1)).await;
    t.nothing_is_left().await;
    t.settled().await;

    drop(lines);
    assert!(timeout(PATIENCE, child.wait()).await.unwrap().unwrap().success());
}

async fn a_name_is_either_kinds_and_a_wrong_one_gets_a_hint(t: &T) {
    let (v, ns) = (Viewer::in_namespace(t).await, &t.ns);
    t.site(1).await;
    let infrastructure = json!({"spec": {"infrastructureRef": {"name": "metal-x7k2p"}}});
    t.apply(metal3_machine("metal-x7k2p")).await;
    t.apply(machine("worker-b4n9q").with(infrastructure)).await;
    t.running("worker-b4n9q").await;
    t.settled().await;
    let said = v.json(&["explain", "worker-b4n9q"]).await;
    for name in ["metal-x7k2p", &format!("{ns}/worker-b4n9q"), "metal3machine/metal-x7k2p"] {
        assert_eq!(v.json(&["explain", name]).await, said, "{name}");
    }
    for (name, hint) in [
        ("wroker-b4n9q", format!("in namespace {ns}; did you mean {ns}/worker-b4n9q?")),
        ("Worker", format!("did you mean {ns}/worker-b4n9q?")),
        ("H0", format!("did you mean {ns}/h0?")),
        ("a,b=c", format!("there is no machine or host \"a,b=c\" in namespace {ns}")),
    ] {
        let error = refusal(v.command(&["explain", name])).await;
        assert!(error.trim_end().ends_with(&hint), "{error}");
    }

    let other = t.neighbour().await;
    other.apply(metal3_machine("metal-x7k2p")).await;
    let error = refusal(Viewer::everywhere(t).await.command(&["explain", "metal-x7k2p"])).await;
    assert_eq!(
        error,
        format!("error: metal-x7k2p could be {ns}-2/metal-x7k2p or {ns}/metal-x7k2p\n")
    );
}

/// For a sandbox of its own whose reconciler is down. It takes CRDs away, and puts them back.
pub(super) async fn without_crds(t: &T, v: &Viewer<'_>) {
    let (hosts, machines) =
        ("baremetalhosts.metal3.io", "metal3machines.infrastructure.cluster.x-k8s.io");
    // Without this, the webhook that guards the CRD refuses while the reconciler is down.
    t.annotate(CRD, hosts, "clusterctl.cluster.x-k8s.io/delete-for-move", "").await;
    t.remove(CRD, hosts).await;
    let status = v.text(&["status"]).await;
    assert!(status.contains(&format!("! the cluster does not serve {hosts}/v1alpha1")), "{status}");
    assert!(status.contains("0/2"), "{status}");
    t.apply(Sandbox::crd(HOST)).await;

    let serve = async |served: bool| {
        let mut versions = t.get(CRD, machines).await["spec"]["versions"].clone();
        versions.as_array_mut().unwrap().iter_mut().for_each(|it| it["served"] = served.into());
        t.patch(CRD, machines, json!({"spec": {"versions": versions}})).await;
        let is_served = async || METAL3_MACHINE.api(&t.client, &t.ns).get("m").await.is_ok();
        eventually("the CRD to change", async || {
            (is_served().await == served).then_some(()).ok_or("")
        })
        .await;
    };
    serve(false).await;
    for args in [&["status"][..], &["explain", "m"]] {
        assert!(refusal(v.command(args)).await.ends_with("is Ferrule installed in it?\n"));
    }
    serve(true).await;
}
