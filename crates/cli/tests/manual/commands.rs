//! Generates the page of commands from the programs' `--help`.

use std::process::Command;

const INTRODUCTION: &str = "\
# Commands

The `--help` of the `ferrule` command and of each server. [Flags](flags.md) says more about what \
each flag is for.
";

fn help(command: &[&str]) -> String {
    // The help shows the values of the variables that flags are read from.
    let mut ferrule = Command::new(env!("CARGO_BIN_EXE_ferrule"));
    let output = ferrule.env_clear().args(command).arg("--help").output().unwrap();
    assert!(output.status.success(), "{command:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    lines.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help")
}

/// The sections for a subcommand of `ferrule` and for those below it.
fn sections(command: &[&str]) -> String {
    let help = help(command);
    let name = [&["ferrule"], command].concat().join(" ");
    let own = format!("\n## `{name}`\n\n```text\n{help}\n```\n");
    let below = subcommands(&help).map(|name| sections(&[command, &[name]].concat()));
    [own].into_iter().chain(below).collect()
}

#[test]
fn the_generated_page_is_current() {
    // The hidden `ferrule serve NAME` is the same program as `ferrule-NAME`.
    let servers: String =
        subcommands(&help(&["serve"])).map(|name| sections(&["serve", name])).collect();
    let servers = servers.replace("ferrule serve ", "ferrule-");
    let page = [INTRODUCTION, &sections(&[]), &servers].concat();
    crate::assert_current("docs/reference/commands.md", &page);
}
