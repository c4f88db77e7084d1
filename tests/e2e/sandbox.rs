//! `ferrule sandbox`: its files, its signals and its processes.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Pid, Signal};

use ferrule_harness::*;

tests! {
    the_kubeconfig_is_private_and_self_contained,
    the_audit_log_has_every_write_but_no_secret,
    only_the_reconcilers_user_name_has_ferrule_in_it,
    a_folder_in_use_is_refused,
    a_deleted_namespace_takes_its_objects_and_nodes_along,
    clusters_in_two_namespaces_may_use_one_node_name,
    a_gate_passes_hangs_and_refuses,
    a_process_that_dies_is_restarted_on_its_port => own(),
    a_bare_sandbox_simulates_nothing_and_takes_a_late_crd => own().bare().without(HARDWARE_DATA);
    standalone:
    no_process_outlives_a_signal_and_the_folder_works_again,
    a_signal_during_start_up_stops_what_has_started,
    a_server_that_cannot_start_is_reported_with_its_log,
}

const PROCESSES: [&str; 7] = [
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "ferrule-host-selector",
    "ferrule-ipam",
    "ferrule-data-renderer",
    "ferrule-reconciler",
];

async fn all_end(pids: &[Pid]) {
    eventually("every process to end", async || match pids.iter().find(|&&pid| is_alive(pid)) {
        Some(pid) => Err(format!("{pid:?}")),
        None => Ok(()),
    })
    .await;
}

async fn the_kubeconfig_is_private_and_self_contained(t: &T) {
    let path = t.sandbox.kubeconfig();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let config: Value =
        serde_saphyr::from_str(&tokio::fs::read_to_string(path).await.unwrap()).unwrap();
    let fields = |path| config.at(path).as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(fields("/clusters/0/cluster"), ["certificate-authority-data", "server"]);
    assert_eq!(fields("/users/0/user"), ["client-certificate-data", "client-key-data"]);
    assert!(config.text("/clusters/0/cluster/server").starts_with("https://127.0.0.1:"));
}

async fn the_audit_log_has_every_write_but_no_secret(t: &T) {
    let contents = ["first-password", "second-password"];
    t.apply(secret("s", "key", contents[0])).await;
    t.patch(SECRET, "s", json!({"stringData": {"key": contents[1]}})).await;
    assert_eq!(t.secret_text("s", "key").await, contents[1]);
    t.delete(SECRET, "s").await;

    eventually("three writes and no read", async || {
        let verbs: Vec<_> = t
            .audit()
            .into_iter()
            .filter(|write| write.is(SECRET))
            .map(|write| write.verb)
            .collect();
        if verbs == ["patch", "patch", "delete"] { Ok(()) } else { Err(format!("{verbs:?}")) }
    })
    .await;
    let log = fs::read_to_string(t.sandbox.dir().join("audit.log")).unwrap();
    assert!(
        contents.iter().all(
            |content| !log.contains(content) && !log.contains(&BASE64_STANDARD.encode(content))
        )
    );
}

async fn only_the_reconcilers_user_name_has_ferrule_in_it(t: &T) {
    t.site(1).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    let users: BTreeSet<_> = t.audit().into_iter().map(|write| write.user).collect();
    let expected = [
        "admin",
        "simulated-bmo",
        "simulated-cluster-api",
        "simulated-kubelet",
        "system:serviceaccount:ferrule-system:ferrule-reconciler",
        "workload-admin",
    ];
    assert_eq!(Vec::from_iter(users), expected);
}

async fn a_folder_in_use_is_refused(t: &T) {
    let second = own().dir(t.sandbox.dir()).spawn().await;
    assert!(!second.exited().await.success());
    assert!(second.output().contains("another sandbox is running"), "{}", second.output());
    assert!(t.sandbox.kubeconfig().exists());
    assert!(PROCESSES.iter().all(|name| is_alive(t.sandbox.process(name).pid())));
}

async fn a_deleted_namespace_takes_its_objects_and_nodes_along(t: &T) {
    let other = t.neighbour().await;
    other.add_host("h0", json!({"spec": {"online": true, "image": {"url": IMAGE_URL}}})).await;
    other.wait_all(NODE, |nodes| nodes.len() == 1).await;
    t.delete(NAMESPACE, &other.ns).await;
    t.gone(NAMESPACE, &other.ns).await;
    other.wait_all(NODE, <[_]>::is_empty).await;
}

async fn clusters_in_two_namespaces_may_use_one_node_name(t: &T) {
    let other = t.neighbour().await;
    for site in [t, &other] {
        site.site(1).await;
        let meta_data = json!({"strings": [{"key": "local-hostname", "value": t.ns}]});
        site.apply(template("named").with(json!({"spec": {"metaData": meta_data}}))).await;
        site.add_machine("m", json!({"spec": {"dataTemplate": {"name": "named"}}})).await;
        assert_eq!(
            site.node_of("m").await.text("/spec/providerID"),
            format!("metal3://{}/h0/m", site.ns)
        );
    }
    assert_eq!(other.names(NODE).await, [format!("{}.{}", t.ns, other.ns)]);
    other.finish().await;
}

async fn a_gate_passes_hangs_and_refuses(t: &T) {
    let mut gate = t.gate("c").await;
    let kubeconfig =
        kube::config::Kubeconfig::from_yaml(&t.secret_text("c-kubeconfig", "value").await).unwrap();
    let answer_within = async |seconds| {
        let client = Sandbox::connect(kubeconfig.clone()).await;
        let answer = tokio::time::timeout(
            std::time::Duration::from_secs(seconds),
            client.apiserver_version(),
        )
        .await;
        answer.ok().map(|answer| answer.is_ok())
    };
    gate.hang().await;
    assert_eq!(answer_within(1).await, None);
    gate.refuse().await;
    assert_eq!(answer_within(30).await, Some(false));
    gate.pass().await;
    assert_eq!(answer_within(30).await, Some(true));
}

async fn a_process_that_dies_is_restarted_on_its_port(t: &T) {
    t.site(1).await;
    for name in PROCESSES {
        t.server(name).kill().await;
        assert!(is_alive(t.server(name).pid()), "{name}");
    }
    eventually("the API server to be back", async || HOST.api(&t.client, &t.ns).get("h0").await)
        .await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
}

async fn a_bare_sandbox_simulates_nothing_and_takes_a_late_crd(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.add_host("h0", json!({})).await;
    t.settled().await;
    assert!(t.get(HOST, "h0").await["status"].is_null());
    assert!(t.get(METAL3_CLUSTER, "c").await.owners().is_empty());

    assert!(t.try_apply(object(HARDWARE_DATA, "h0")).await.is_err());
    t.apply(Sandbox::crd(HARDWARE_DATA)).await;
    eventually("the kind to be served", async || t.try_apply(object(HARDWARE_DATA, "h0")).await)
        .await;
}

async fn no_process_outlives_a_signal_and_the_folder_works_again() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("notes.txt"), "mine").unwrap();
    // Only Linux can tie a process to its parent's life.
    let signals =
        [cfg!(target_os = "linux").then_some(Signal::KILL), Some(Signal::INT), Some(Signal::TERM)];
    for signal in signals.into_iter().flatten() {
        let sandbox = own().bare().dir(dir.path()).start().await;
        let pids = PROCESSES.map(|name| sandbox.process(name).pid());
        assert_eq!(
            pids.iter()
                .filter(|&&pid| is_alive(pid))
                .map(|pid| pid.as_raw_nonzero())
                .collect::<BTreeSet<_>>()
                .len(),
            7
        );
        sandbox.process("ferrule-ipam").stop();
        sandbox.signal(signal);
        let status = sandbox.exited().await;
        if signal == Signal::KILL {
            all_end(&pids).await;
        } else {
            assert!(status.success(), "{}", sandbox.output());
            assert!(!pids.into_iter().any(is_alive));
            assert!(PROCESSES.iter().all(|name| sandbox.process(name).try_pid().is_none()));
            assert!(PROCESSES.iter().all(|name| dir.path().join(format!("{name}.log")).exists()));
        }
    }
    assert_eq!(fs::read_to_string(dir.path().join("notes.txt")).unwrap(), "mine");
}

/// Puts a shell script in `dir` to stand in for one of the tools.
fn stand_in(dir: &Path, tool: &str, script: &str) {
    // Written by a child: a file that any thread here holds open for writing cannot be run.
    let mut write = std::process::Command::new("sh");
    write
        .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#])
        .arg(dir.join(tool))
        .arg(script);
    assert!(write.status().unwrap().success());
}

fn stand_ins(etcd: &str) -> tempfile::TempDir {
    let assets = tempfile::tempdir_in(scratch()).unwrap();
    stand_in(assets.path(), "etcd", etcd);
    for tool in ["kube-apiserver", "kube-controller-manager"] {
        stand_in(assets.path(), tool, "exit 1");
    }
    assets
}

async fn a_signal_during_start_up_stops_what_has_started() {
    let assets = stand_ins("exec sleep 600");
    let sandbox = own().env("KUBEBUILDER_ASSETS", assets.path()).spawn().await;
    let etcd =
        eventually("etcd to start", async || sandbox.process("etcd").try_pid().ok_or("no pid"))
            .await;
    sandbox.signal(Signal::TERM);
    assert!(sandbox.exited().await.success());
    assert!(!is_alive(etcd) && !sandbox.output().contains("ready"), "{}", sandbox.output());
}

/// Its first failure is a lost race for a port, which earns another attempt on another.
async fn a_server_that_cannot_start_is_reported_with_its_log() {
    let assets = stand_ins(
        r#"echo "$2" >> "$0.urls"
        if [ "$(wc -l < "$0.urls")" -eq 1 ]; then echo "bind: address already in use"; else echo "disk on fire"; fi
        exit 3"#,
    );
    let sandbox = own().env("KUBEBUILDER_ASSETS", assets.path()).spawn().await;
    assert!(!sandbox.exited().await.success());
    let output = sandbox.output();
    assert!(
        output.contains("etcd ended while starting") && output.contains("disk on fire"),
        "{output}"
    );
    let urls = fs::read_to_string(assets.path().join("etcd.urls")).unwrap();
    assert_eq!(
        urls.lines().filter(|url| url.contains("127.0.0.1:")).collect::<BTreeSet<_>>().len(),
        2,
        "{urls}"
    );
}
