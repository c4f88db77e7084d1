//! Runs the cases under `FERRULE_REFERENCE_DIR` through `ferrule render`.
#![cfg(test)]

use ferrule_harness::expected_case;

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::{Value, json};

fn cases(folder: &str) -> Vec<PathBuf> {
    let root = env::var_os("FERRULE_REFERENCE_DIR").expect("FERRULE_REFERENCE_DIR is not set");
    let entries = fs::read_dir(Path::new(&root).join("cases").join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_none_or(|extension| extension != "md"));
    paths.sort();
    assert!(!paths.is_empty(), "there are no {folder} cases");
    paths
}

fn render(files: &[&Path]) -> (Output, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule"));
    let output = command.args(["render", "-o", "json", "-f"]).args(files).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, stderr)
}

#[test]
fn every_render_case_gives_what_it_expects() {
    let failures = cases("render").into_iter().filter_map(|case| {
        let expected = expected_case::expected(&case);
        let (output, stderr) = render(&[&case.join("input.yaml")]);
        let all: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let documents =
            |it: &Value| json!({"metaData": it["metaData"], "networkData": it["networkData"]});
        let got: Vec<_> = all.iter().map(documents).collect();
        let passes = match expected["error_mentions"].as_str() {
            Some(text) => output.status.code() == Some(1) && stderr.contains(text),
            None => output.status.success() && got == [expected.clone()],
        };
        (!passes)
            .then(|| format!("{}\n{stderr}want {expected}\ngot {}", case.display(), json!(got)))
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn manifests_from_the_field_render_or_name_each_old_field() {
    let names = ["enp1s0", "enp2s0", "ens1f0", "eth0", "eth2", "eth4"].into_iter().zip(1..);
    let nics = names.map(|(name, n)| json!({"name": name, "mac": format!("00:00:5e:00:53:0{n}")}));
    let nics: Vec<_> = nics.collect();
    let mut hosts = tempfile::NamedTempFile::new().unwrap();
    for role in ["control-plane", "worker"] {
        let host = json!({
            "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost",
            "metadata": {"name": role, "labels": {"cluster-role": role}},
            "status": {"hardware": {"nics": nics}},
        });
        writeln!(hosts, "{host}").unwrap();
    }
    for file in cases("field") {
        let (output, stderr) = render(&[&file, hosts.path()]);
        if file.ends_with("rancher-rke2.yaml") {
            for (old, new, count) in [
                ("noCloudProvider", "cloudProviderEnabled", 1),
                ("format", "diskFormat", 2),
                ("ipAddressesFromIPPool", "ipAddressesFromPool", 2),
                ("prefixesFromIPPool", "prefixesFromPool", 2),
            ] {
                let advice = format!(".{old}: unknown field; in v1beta2 it is {new}");
                assert_eq!(stderr.matches(&advice).count(), count, "{stderr}");
            }
            assert_eq!((output.status.code(), stderr.lines().count()), (Some(1), 7));
        } else {
            assert!(output.status.success(), "{stderr}");
            let all: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(all.len(), 2, "{}", file.display());
        }
    }
}
