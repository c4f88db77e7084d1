//! The programs as a user installs them: their flags, versions and completions, and the plugin.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::Command,
};

use ferrule_harness::*;

use super::kustomize::{output, root};

tests! {
    ; standalone:
    the_table_of_flags_is_what_the_programs_take,
    every_program_tells_its_version,
    completions_offer_subcommands_and_flags_but_nothing_hidden,
    kubectl_runs_it_as_a_plugin,
}

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A flag's default, if `--help` gives one word, by program and flag.
type Flags = BTreeMap<(String, String), Option<String>>;

fn help(command: &[&str]) -> String {
    output(ferrule().args(command).arg("-h"))
}

fn subcommands(help: &str) -> Vec<&str> {
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = lines.map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").collect()
}

/// Adds the flags of a subcommand of `ferrule`, and of those below it.
fn collect(command: &[&str], flags: &mut Flags) {
    let help = help(command);
    let program = match command {
        ["serve", server] => (*server).to_owned(),
        _ => format!("ferrule {}", command.join(" ")),
    };
    let mut current = None;
    for line in help.lines().map(str::trim_start) {
        if line.starts_with('-') {
            let name = line.split_once("--").unwrap().1.split([' ', '[', '=']).next().unwrap();
            current = Some((program.clone(), format!("--{name}")));
        } else if line.is_empty() {
            current = None;
        }
        let Some(key) = current.clone().filter(|(_, it)| it != "--help" && it != "--version")
        else {
            continue;
        };
        let default = line.split_once("[default: ").and_then(|(_, rest)| rest.rsplit_once(']'));
        let default = default.map(|(value, _)| value.split("] [").next().unwrap());
        let known = flags.entry(key).or_default();
        *known = default.filter(|it| !it.contains(' ')).map(Into::into).or(known.take());
    }
    for name in subcommands(&help) {
        collect(&[command, &[name]].concat(), flags);
    }
}

/// The Default cell of each program's flag in the manual.
fn documented(servers: &[&str]) -> BTreeMap<(String, String), String> {
    let page = fs::read_to_string(root().join("docs/reference/flags.md")).unwrap();
    let rows = page.lines().filter(|line| line.starts_with("| `--"));
    let mut table = BTreeMap::new();
    for cells in rows.map(|row| row.split(" | ").collect::<Vec<_>>()) {
        let programs = cells[1].split(", ").flat_map(|program| match program {
            "servers" => servers.iter().map(ToString::to_string).collect(),
            "services" => {
                servers.iter().filter(|it| **it != "reconciler").map(ToString::to_string).collect()
            }
            _ if program.starts_with('`') => vec![format!("ferrule {}", program.trim_matches('`'))],
            _ => vec![program.to_owned()],
        });
        for program in programs {
            for flag in cells[0].split('`').filter(|word| word.starts_with("--")) {
                table.insert((program.clone(), flag.to_owned()), cells[2].to_owned());
            }
        }
    }
    table
}

async fn the_table_of_flags_is_what_the_programs_take() {
    let mut taken = Flags::new();
    collect(&[], &mut taken);
    collect(&["serve"], &mut taken);
    let table = documented(
        &subcommands(&help(&["serve"]))
            .into_iter()
            .filter(|it| *it != "hetzner-driver")
            .collect::<Vec<_>>(),
    );

    let (ours, theirs): (BTreeSet<_>, BTreeSet<_>) =
        (taken.keys().collect(), table.keys().collect());
    let (missing, stale) = (&ours - &theirs, &theirs - &ours);
    assert!(
        missing.is_empty() && stale.is_empty(),
        "docs/reference/flags.md lacks {missing:?}, and no program takes {stale:?}"
    );
    for (key, default) in taken.iter().filter_map(|(key, it)| Some((key, it.as_ref()?))) {
        assert_eq!(table[key].trim_matches('`'), default, "the default of {key:?}");
    }
}

async fn every_program_tells_its_version() {
    assert_eq!(output(ferrule().arg("--version")), format!("ferrule {VERSION}\n"));
    for entry in fs::read_dir(root().join("services")).unwrap() {
        let said = output(ferrule().arg("serve").arg(entry.unwrap().file_name()).arg("--version"));
        assert!(said.ends_with(&format!(" {VERSION}\n")), "{said}");
    }
}

async fn completions_offer_subcommands_and_flags_but_nothing_hidden() {
    let script = output(ferrule().args(["completions", "bash"]));
    let offered = |words: &str| {
        let ask = format!(
            "COMP_WORDS=(ferrule {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _ferrule ferrule \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo ${{COMPREPLY[*]}}"
        );
        output(Command::new("bash").arg("-c").arg(format!("{script}\n{ask}")))
    };
    assert_eq!(offered("sa"), "sandbox\n");
    assert_eq!(offered("check --kube"), "--kubeconfig\n");
    assert_eq!(offered("tet"), "\n");
    for shell in ["zsh", "fish"] {
        assert!(output(ferrule().args(["completions", shell])).contains("kubeconfig"));
    }
}

async fn kubectl_runs_it_as_a_plugin() {
    let kubectl = ferrule_sandbox::kubectl().await.unwrap();
    let folder = FERRULE.parent().unwrap();
    let plugin = |args: &[&str]| {
        let mut command = Command::new(&kubectl);
        command.env("PATH", folder).env("KUBECONFIG", "/dev/null").arg("ferrule").args(args);
        command
    };
    assert!(output(&mut plugin(&["check", "--help"])).contains("Usage: kubectl ferrule check"));
    let demo = root().join("examples/demo.yaml");
    assert!(output(plugin(&["render", "-f"]).arg(demo)).contains("192.0.2.100"));
    assert_eq!(plugin(&["nonsense"]).output().unwrap().status.code(), Some(2));
}
