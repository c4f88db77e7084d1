//! `ferrule demo` and `ferrule check`.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use ferrule_harness::*;

tests! {
    check_fails_only_while_an_invariant_is_broken,
    every_command_that_reads_a_cluster_takes_a_context,
    the_demo_runs_outside_a_checkout_and_leaves_nothing;
    standalone:
    an_interrupted_demo_leaves_nothing,
}

/// As on a company's network. Nothing on loopback may be asked for through it.
const DEAD_PROXY: [(&str, &str); 2] =
    [("HTTPS_PROXY", "http://127.0.0.1:1"), ("NO_PROXY", "example")];

async fn check_fails_only_while_an_invariant_is_broken(t: &T) {
    let check = async |format| {
        let mut command = Command::from(ferrule());
        command
            .envs(DEAD_PROXY)
            .args(["check", "-n", &t.ns, "-o", format, "--kubeconfig"])
            .arg(t.sandbox.kubeconfig());
        let output = command.output().await.unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    t.site(1).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    assert!(check("text").await.0);

    let consumer = t.get(HOST, "h0").await["spec"]["consumerRef"].clone();
    t.add_host("twin", json!({"spec": {"consumerRef": consumer, "image": {"url": IMAGE_URL}}}))
        .await;
    let (passed, text) = check("text").await;
    assert!(!passed && text.contains("twin"), "{text}");
    let (passed, text) = check("json").await;
    let findings: Vec<Value> = serde_json::from_str(&text).unwrap();
    assert!(
        !passed && findings.iter().any(|finding| finding.to_string().contains("twin")),
        "{text}"
    );

    t.delete(HOST, "twin").await;
    assert_eq!(check("json").await, (true, "[]\n".into()));
}

async fn every_command_that_reads_a_cluster_takes_a_context(t: &T) {
    t.site(1).await;
    t.apply(machine_template("w", json!({}))).await;
    t.add_machine("m", annotated(PAUSED, "").with(t.on("h9"))).await;
    let admin = fs::read_to_string(t.sandbox.kubeconfig()).unwrap();
    let mut config: Value = serde_saphyr::from_str(&admin).unwrap();
    config["contexts"][0]["name"] = json!("other");
    config["current-context"] = json!("absent");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, config.to_string()).unwrap();
    let run = async |line: &str| {
        let mut command = Command::from(ferrule());
        command.args(line.split(' ')).args(["-n", &t.ns]).env("KUBECONFIG", file.path());
        Exit::of(command, "").await
    };
    for (line, says) in [
        ("status", "WAITING"),
        ("explain m", "kubectl --context other -n"),
        ("plan w", "1 of 1"),
        ("check", "Checked machines: 1"),
    ] {
        let exit = run(&format!("{line} --context other")).await;
        assert!(exit.output.contains(says), "{exit:?}");
        let exit = run(&format!("{line} --context ohter")).await;
        assert!(exit.code == Some(1) && exit.errors.contains("ohter"), "{exit:?}");
    }
    t.tolerate(Rule::BrokenPair);
}

/// The demo, with `dir` as its working and its temporary folder.
fn demo(dir: &Path) -> Command {
    let mut command = Command::from(ferrule());
    command.arg("demo").current_dir(dir).env("TMPDIR", dir).kill_on_drop(true);
    command
}

/// The shared sandbox has fetched the tools, which this could not.
async fn the_demo_runs_outside_a_checkout_and_leaves_nothing(_: &T) {
    let dir = tempfile::tempdir().unwrap();
    let output = demo(dir.path()).envs(DEAD_PROXY).output().await.unwrap();
    let [text, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{text}{errors}");
    assert!(text.contains("hardware is simulated") && text.contains("Nothing is left"), "{text}");

    let table = text
        .lines()
        .skip_while(|line| !line.starts_with("MACHINE"))
        .skip(1)
        .take_while(|line| !line.is_empty());
    let rows: Vec<Vec<_>> = table.map(|line| line.split_whitespace().collect()).collect();
    let column = |index: usize| {
        let mut cells: Vec<_> = rows.iter().map(|row| row[index]).collect();
        cells.sort_unstable();
        cells
    };
    assert_eq!(
        column(0),
        ["control-plane-0", "control-plane-1", "control-plane-2", "worker-0", "worker-1"]
    );
    assert_eq!(column(1), [1, 2, 3, 4, 5].map(|number| format!("server-{number}")));
    assert_eq!(column(2), [0, 1, 2, 3, 4].map(|last| format!("192.0.2.10{last}")));
    assert!(
        rows.iter().all(|row| row[3] == format!("metal3://default/{}/{}", row[1], row[0])),
        "{text}"
    );
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

async fn an_interrupted_demo_leaves_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let mut child = demo(dir.path()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    while !lines
        .next_line()
        .await
        .unwrap()
        .expect("the demo ended early")
        .starts_with("Provisioning")
    {}

    let sandbox = fs::read_dir(dir.path()).unwrap().next().unwrap().unwrap().path();
    let files = fs::read_dir(sandbox).unwrap().map(|entry| entry.unwrap().path());
    let pid_files =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "pid"));
    let pid = |number| Pid::from_raw(number).unwrap();
    let pids: Vec<_> = pid_files
        .map(|path| pid(fs::read_to_string(path).unwrap().trim().parse().unwrap()))
        .collect();
    kill_process(pid(child.id().unwrap().cast_signed()), Signal::INT).unwrap();

    assert_eq!(child.wait().await.unwrap().code(), Some(1));
    assert_eq!((pids.len(), pids.into_iter().filter(|&pid| is_alive(pid)).count()), (7, 0));
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}
