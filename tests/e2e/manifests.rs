//! Every manifest that the project shows is one that the API server takes.

use std::{fs, path::Path};

use ferrule_harness::*;

tests! {
    every_manifest_in_the_docs_and_examples_is_valid => own().with_policies(),
}

/// Each file in `examples/`, and each `yaml` block of the Markdown at the root and below `docs/`,
/// with where it is from.
fn manifests() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut manifests = Vec::new();
    let mut folders = ["", "docs", "examples"].map(String::from).to_vec();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder)).unwrap() {
            let path = entry.unwrap().path();
            let origin = path.strip_prefix(&root).unwrap().display().to_string();
            let text = || fs::read_to_string(&path).unwrap();
            match (folder.as_str(), path.extension().and_then(|it| it.to_str())) {
                (_, Some("md")) => manifests.extend(blocks(&origin, &text())),
                ("examples" | "examples/hetzner" | "examples/shared-hosts", Some("yaml")) => {
                    manifests.push((origin, text()))
                }
                // A program, which tests/interop builds and runs.
                _ if origin == "examples/ipam-go" => {}
                // For a cluster with other kinds. Its demo applies it, and refuses unknown fields.
                _ if origin == "examples/openshift" => {}
                _ if ["examples/hetzner", "examples/shared-hosts"].contains(&&*origin) => {
                    folders.push(origin)
                }
                ("examples", _) => panic!("{origin} is an example that this test cannot check"),
                _ if folder.starts_with("docs") && path.is_dir() => folders.push(origin),
                _ => {}
            }
        }
    }
    manifests
}

fn blocks(file: &str, markdown: &str) -> Vec<(String, String)> {
    let lines: Vec<_> = markdown.lines().collect();
    let starts = (0..lines.len()).filter(|&at| matches!(lines[at].trim(), "```yaml" | "```yml"));
    let block = |start: usize| {
        let body = lines[start + 1..].iter().take_while(|line| line.trim() != "```");
        (format!("{file}:{}", start + 1), body.copied().collect::<Vec<_>>().join("\n"))
    };
    starts.map(block).collect()
}

/// As dry runs, which are checked like any write: the pages reuse names.
async fn every_manifest_in_the_docs_and_examples_is_valid(t: &T) {
    let manifests = manifests();
    for folder in ["docs/", "examples/"] {
        assert!(manifests.iter().any(|(origin, _)| origin.starts_with(folder)), "none in {folder}");
    }
    let mut faults = Vec::new();
    for (origin, text) in manifests {
        for object in ferrule_sandbox::parse_manifest(&origin, &text).unwrap() {
            if Kind::of(&object).is_none() || object.name().is_empty() {
                faults
                    .push(format!("{origin}: not a whole object of a kind that the sandbox knows"));
                continue;
            }
            let object = object.with(json!({"metadata": {"namespace": null}}));
            let reply = t.server_apply(&object, &[STRICT, DRY_RUN]).await;
            if reply.code >= 300 || !reply.warnings.is_empty() {
                let (name, said) = (object.name(), reply.message());
                faults
                    .push(format!("{origin}: {name}: {} {said} {:?}", reply.code, reply.warnings));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
