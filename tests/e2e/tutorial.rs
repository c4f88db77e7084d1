//! The first tutorial, followed as a reader would: its commands in a shell, against a sandbox.

use std::{env, os::unix::fs::symlink, path::Path};

use tokio::process::Command;

use ferrule_harness::*;

tests! {
    ; standalone:
    its_commands_run_as_written_and_print_what_it_shows,
}

const TUTORIAL: &str = include_str!("../../docs/tutorials/first-cluster.md");

/// The blocks of one language in the numbered steps. What comes before those builds the program.
fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    let steps = TUTORIAL.split_once("\n## 1. ").unwrap().1;
    let fenced = steps.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// A line's words, without those that have a digit: hosts, addresses and times differ by run.
fn shape(line: &str) -> Vec<&str> {
    let varies = |word: &str| word.contains(|it: char| it.is_ascii_digit());
    line.split_whitespace().map(|word| if varies(word) { "#" } else { word }).collect()
}

async fn its_commands_run_as_written_and_print_what_it_shows() {
    let checkout = tempfile::tempdir().unwrap();
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    symlink(examples, checkout.path().join("examples")).unwrap();

    // The first block has a terminal to itself, and the others share a second one.
    let mut commands = blocks("sh");
    let dir = commands.next().unwrap().strip_prefix("ferrule sandbox --dir ").unwrap().trim();
    let sandbox = own().dir(&checkout.path().join(dir)).start().await;
    let script: String = commands.collect();
    // Without a kubeconfig, kubectl would dial a port on this machine.
    assert!(script.starts_with(&format!("export KUBECONFIG=$PWD/{dir}/kubeconfig\n")), "{script}");

    let programs = [ferrule().get_program().into(), ferrule_sandbox::kubectl().await.unwrap()];
    let folders = programs.iter().map(|program| program.parent().unwrap().to_owned());
    let path = env::join_paths(folders.chain(env::split_paths(env!("PATH")))).unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", &script]).current_dir(checkout.path());
    bash.env("PATH", path).env("KUBECACHEDIR", checkout.path().join("cache"));
    let output = Exit::of(bash, "").await.success() + &sandbox.output();

    let printed: Vec<_> = output.lines().map(shape).collect();
    for line in blocks("text").flat_map(str::lines).filter(|line| !line.is_empty()) {
        assert!(printed.contains(&shape(line)), "nothing printed {line:?}:\n{output}");
    }
}
