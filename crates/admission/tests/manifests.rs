//! Keeps `deploy/webhooks` equal to what the table of webhooks generates.

#![cfg(test)]

use std::{collections::BTreeSet, env, fs, path::Path};

use ferrule_admission::{Hook, configurations, hooks, host_policy};
use serde_json::json;

const REGENERATE: &str =
    "FERRULE_WRITE_WEBHOOKS=1 cargo test -p ferrule-admission --test manifests";

#[test]
fn deployed_configurations_match_the_table() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy/webhooks");
    let [mutating, validating] = configurations();
    let [policy, binding] = host_policy();
    let kustomization = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": ["mutating.yaml", "validating.yaml", "host-policy.yaml", "host-policy-binding.yaml"],
    });
    let files = [
        ("mutating", mutating),
        ("validating", validating),
        ("host-policy", policy),
        ("host-policy-binding", binding),
        ("kustomization", kustomization),
    ];
    for (name, mut value) in files {
        value.sort_all_objects();
        let body = serde_saphyr::to_string(&value).unwrap();
        let wanted = format!("# Generated from crates/admission by: {REGENERATE}\n{body}");
        let path = folder.join(format!("{name}.yaml"));
        if env::var_os("FERRULE_WRITE_WEBHOOKS").is_some() {
            fs::write(&path, &wanted).unwrap();
        }
        let found = fs::read_to_string(&path).unwrap();
        assert!(found == wanted, "deploy/webhooks/{name}.yaml is out of date. Run: {REGENERATE}");
    }
}

#[test]
fn every_version_of_every_crd_is_validated_at_a_path_that_is_served() {
    let routes: BTreeSet<_> = hooks().iter().flat_map(Hook::routes).map(|(path, _)| path).collect();
    let [_, validating] = configurations();
    let webhooks = validating["webhooks"].as_array().unwrap();
    for crd in ferrule_api::crds() {
        let plural = json!([crd.spec.names.plural]);
        let webhook = webhooks.iter().find(|it| it["rules"][0]["resources"] == plural).unwrap();
        let versions: Vec<_> = crd.spec.versions.iter().map(|version| &version.name).collect();
        assert_eq!(webhook["rules"][0]["apiVersions"], json!(versions));
        assert!(routes.contains(webhook["clientConfig"]["service"]["path"].as_str().unwrap()));
    }
    for path in [
        "/validate-infrastructure-cluster-x-k8s-io-v1beta2-metal3machine",
        "/mutate-infrastructure-cluster-x-k8s-io-v1beta1-metal3datatemplate",
        "/mutate-ipam-metal3-io-v1alpha1-ipclaim",
    ] {
        assert!(routes.contains(path), "{path}, which CAPM3's configurations call");
    }
}
