//! Keeps `deploy/crds` equal to what the types generate.

#![cfg(test)]

use std::{collections::BTreeMap, env, fs, path::Path};

use serde_json::{Value, json};

const REGENERATE: &str = "FERRULE_WRITE_CRDS=1 cargo test -p ferrule-api --test manifests";

fn generated() -> BTreeMap<String, String> {
    let yaml = |mut value: Value| {
        value.sort_all_objects();
        let body = serde_saphyr::to_string(&value).unwrap();
        assert_eq!(serde_saphyr::from_str::<Value>(&body).unwrap(), value);
        format!("# Generated from crates/api by: {REGENERATE}\n{body}")
    };
    let mut files: BTreeMap<_, _> = ferrule_api::crds()
        .into_iter()
        .map(|crd| (format!("{}_{}.yaml", crd.spec.group, crd.spec.names.plural), yaml(json!(crd))))
        .collect();
    // The IPAM kinds have one version, and so no conversion webhook.
    let converted = json!({"labelSelector": "cluster.x-k8s.io/provider=infrastructure-metal3"});
    let annotations = json!({"cert-manager.io/inject-ca-from": "ferrule-system/ferrule-webhook"});
    let inject_ca = json!({"kind": "Any", "metadata": {"name": "any", "annotations": annotations}});
    let kustomization = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": files.keys().collect::<Vec<_>>(),
        "patches": [{"target": converted, "patch": inject_ca.to_string()}],
        // Deleting a CRD deletes the record of every machine.
        "commonAnnotations": {
            "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
            "kustomize.toolkit.fluxcd.io/prune": "disabled",
        },
    });
    files.insert("kustomization.yaml".into(), yaml(kustomization));
    files
}

fn stored(folder: &Path) -> BTreeMap<String, String> {
    let read = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    };
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.filter(|entry| entry.path().extension() == Some("yaml".as_ref())).map(read).collect()
}

#[test]
fn deployed_crds_match_the_types() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/crds");
    let wanted = generated();
    if env::var_os("FERRULE_WRITE_CRDS").is_some() {
        for name in stored(&folder).keys() {
            fs::remove_file(folder.join(name)).unwrap();
        }
        for (name, text) in &wanted {
            fs::write(folder.join(name), text).unwrap();
        }
    }
    let found = stored(&folder);
    let stale: std::collections::BTreeSet<_> = wanted
        .keys()
        .chain(found.keys())
        .filter(|name| wanted.get(*name) != found.get(*name))
        .collect();
    assert!(stale.is_empty(), "deploy/crds is out of date in {stale:?}. Run: {REGENERATE}");
}
