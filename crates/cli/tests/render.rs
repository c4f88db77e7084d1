//! `ferrule render` as a command: its inputs, outputs and exit codes, and the examples.
#![cfg(test)]

use std::{
    fs,
    io::{self, Write},
    process::{Command, Output, Stdio},
};

use serde_json::{Value, json};

const BONDED: &str = include_str!("../../../examples/bonded.yaml");
const BY_HOST: &str = "--enable-bmh-name-based-preallocation";

fn render(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule"));
    command.arg("render").args(args).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    command
}

fn piped(input: &[u8], args: &[&str]) -> Output {
    let mut command = render(args);
    command.args(["-f", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

fn parsed(output: &Output) -> Value {
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    serde_json::from_slice(&output.stdout).unwrap()
}

fn previews(args: &[&str]) -> Value {
    parsed(&render(args).args(["-o", "json"]).output().unwrap())
}

fn refusal(output: Output) -> String {
    assert_eq!((output.status.code(), &*output.stdout), (Some(1), &b""[..]));
    String::from_utf8(output.stderr).unwrap()
}

fn column(previews: &Value, pointer: &str) -> Value {
    previews.as_array().unwrap().iter().map(|it| it.pointer(pointer).cloned()).collect()
}

#[test]
fn one_template_gives_each_bonded_host_its_fixed_address() {
    let pinned = previews(&["-f", "examples/bonded.yaml", BY_HOST]);
    assert_eq!(column(&pinned, "/host"), json!(["rack1-a", "rack1-b"]));
    let address = "/networkData/networks/0/ip_address";
    assert_eq!(column(&pinned, address), json!(["192.0.2.21", "192.0.2.22"]));
    assert_eq!(
        column(&pinned, "/networkData/links/0/ethernet_mac_address"),
        json!(["00:00:5e:00:53:a0", "00:00:5e:00:53:b0"])
    );

    let unpinned = previews(&["-f", "examples/bonded.yaml"]);
    assert_eq!(column(&unpinned, address), json!(["192.0.2.10", "192.0.2.11"]));
}

#[test]
fn each_multipath_nic_gets_its_own_address_from_one_pool() {
    let all = previews(&["-f", "examples/multipath.yaml"]);
    for (network, key, expected) in
        [(0, "a", ["203.0.113.10", "203.0.113.12"]), (1, "b", ["203.0.113.11", "203.0.113.13"])]
    {
        let address = format!("/networkData/networks/{network}/ip_address");
        assert_eq!(column(&all, &address), json!(expected));
        assert_eq!(column(&all, &format!("/metaData/iscsi-{key}")), json!(expected));
    }
    assert_eq!(column(&all, "/metaData/iscsi-prefix"), json!(["24", "24"]));
}

#[test]
fn both_formats_hold_the_same_four_keys() {
    let json = previews(&["-f", "examples/bonded.yaml"]);
    let mut keys: Vec<_> = json[0].as_object().unwrap().keys().collect();
    keys.sort();
    assert_eq!(keys, ["host", "machine", "metaData", "networkData"]);
    let yaml = String::from_utf8(piped(BONDED.as_bytes(), &[]).stdout).unwrap();
    assert_eq!(Value::Array(serde_saphyr::from_str_multiple(&yaml).unwrap()), json);
}

#[test]
fn files_folders_and_standard_input_read_alike() {
    let expected = previews(&["-f", "examples/bonded.yaml"]);
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let (first, rest) = BONDED.split_once("---\n").unwrap();
    for name in ["deep", ".git"] {
        fs::create_dir(path(name)).unwrap();
    }
    for (name, text) in
        [("a.YML", first), ("deep/b.yaml", rest), ("x.md", "["), (".git/x.yaml", "[")]
    {
        fs::write(path(name), text).unwrap();
    }
    std::os::unix::fs::symlink(folder.path(), path("deep/loop")).unwrap();
    assert_eq!(previews(&["-f", &path("")]), expected);
    assert_eq!(previews(&["-f", &path("a.YML"), &path("deep/b.yaml")]), expected);
    assert_eq!(previews(&["-f", &path("a.YML"), "-f", &path("")]), expected);

    let windows = format!("\u{feff}{}", BONDED.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [BONDED.as_bytes(), windows.as_bytes(), &utf16] {
        assert_eq!(parsed(&piped(input, &["-o", "json"])), expected);
    }
}

#[test]
fn a_misspelt_field_is_refused_with_its_line_and_the_right_name() {
    let line = BONDED.lines().position(|line| line.contains("vlanID: 10")).unwrap() + 1;
    let output = piped(BONDED.replace("vlanID: 10", "vlanId: 10").as_bytes(), &[]);
    let expected = format!(
        "error: <stdin>:{line}: Metal3DataTemplate bonded: \
         spec.networkData.links.vlans[0].vlanId: unknown field; did you mean vlanID?\n"
    );
    assert_eq!(refusal(output), expected);
}

#[test]
fn input_that_cannot_be_read_is_refused_by_name() {
    let missing = refusal(render(&["-f", "absent.yaml"]).output().unwrap());
    assert!(missing.starts_with("error: absent.yaml: cannot read it"), "{missing}");
    let endless = refusal(render(&["-f", "/dev/zero"]).output().unwrap());
    assert_eq!(endless, "error: /dev/zero: the input is past the size limit of 64 MiB\n");
    let latin1 = refusal(piped(b"a: b\nc: \xe9\n", &[]));
    assert!(latin1.starts_with("error: <stdin>:2: this is not UTF-8"), "{latin1}");
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    for format in ["yaml", "json"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let mut command = render(&["-f", "examples/bonded.yaml", "-o", format]);
        let output = command.stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
    }
}

#[test]
fn the_manuals_manifests_render_together() {
    let manual = include_str!("../../../docs/how-to/node-networking.md");
    let blocks = manual.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let input = blocks.collect::<Vec<_>>().join("---\n");
    let all = parsed(&piped(input.as_bytes(), &["-o", "json"]));
    assert_eq!(all[0]["metaData"]["node-number"], "worker-1");
    assert_eq!(all[0]["networkData"]["networks"][0]["ip_address"], "192.0.2.100");
}
