//! The manual's commands, with the real kubectl, around a machine that runs.

use std::path::Path;

use super::{
    HOME, add_stand_ins,
    kustomize::{Checkout, OWN, OWN_CRDS, commands},
};
use ferrule_harness::*;

const OURS: &str = "app.kubernetes.io/part-of=ferrule";

/// The UID of every CRD and of everything that records who has what. None may be terminating.
async fn records(t: &T) -> Vec<String> {
    let mut uids = Vec::new();
    for kind in [CRD, METAL3_CLUSTER, METAL3_MACHINE, DATA, IP_POOL, IP_CLAIM, IP_ADDRESS, SECRET] {
        for object in t.list(kind).await {
            assert!(!object.is_deleting(), "{} {} is being deleted", kind.name, object.name());
            uids.push(object.uid().to_owned());
        }
    }
    uids
}

pub async fn the_records_outlast_delete_install_prune_and_uninstall(t: &T) {
    let (checkout, kubeconfig) = (Checkout::new().await, t.sandbox.kubeconfig());
    let kubectl = async |args: &[&str]| checkout.kubectl(&kubeconfig, args).await;
    let follow = async |commands: &[Vec<String>]| {
        for command in commands {
            kubectl(&command.iter().map(String::as_str).collect::<Vec<_>>()).await;
        }
    };
    t.one_running().await;
    add_stand_ins(t).await;
    let before = records(t).await;

    let others = ["deploy/base".into(), "deploy/clusterctl".into()];
    for folder in checkout.installations().into_iter().chain(others) {
        kubectl(&["delete", "--wait=false", "--ignore-not-found", "-k", &folder]).await;
        assert_eq!(records(t).await, before, "after {folder}");
    }
    t.gone(NAMESPACE, HOME).await;

    forget_the_reconciler(t).await;
    follow(&commands("Your own certificates")).await;
    reach_the_reconciler(t, &checkout).await;
    eventually("the API server to trust the shipped CA", async || {
        let converted = t.merge(&object(METAL3_MACHINE.v1beta1(), "m"), &[DRY_RUN]).await;
        let refused = t.post(&object(METAL3_MACHINE, "n"), &[DRY_RUN]).await;
        let works = converted.body.at("/status/ready") == true && refused.code == 422;
        works.then_some(()).ok_or(format!("{converted:?} {refused:?}"))
    })
    .await;
    t.annotate(HOST, "h0", "ferrule.io/protected", "").await;
    for (kind, name) in [(HOST, "h0"), (MACHINE, "m")] {
        eventually("the shipped protection", async || {
            let reply = t.try_delete(kind, name, &[DRY_RUN]).await;
            (reply.code == 403).then_some(()).ok_or(format!("{reply:?}"))
        })
        .await;
    }

    kubectl(&["label", "crd", "ippools.ipam.metal3.io", OURS]).await;
    let way_on = "kubectl label crd ippools.ipam.metal3.io app.kubernetes.io/part-of-";
    t.try_delete(CRD, "ippools.ipam.metal3.io", &[DRY_RUN]).await.forbidden(&[way_on]);

    // An upgrade that prunes, from CRDs that were applied with the rest. No pod answers.
    forget_the_reconciler(t).await;
    kubectl(&["apply", "-k", OWN]).await;
    let labels = json!([{"pairs": {"app.kubernetes.io/part-of": "ferrule"}}]);
    let together = json!({"resources": [format!("../{OWN_CRDS}")], "labels": labels});
    checkout.add_kustomization("together", &together.to_string());
    kubectl(&["apply", "-k", "together"]).await;
    let crds = "--prune-allowlist=apiextensions.k8s.io/v1/CustomResourceDefinition";
    let prune = ["apply", "-k", OWN, "--prune", "--selector", OURS, crds];
    let complaint = checkout.complaint(&kubeconfig, &prune).await;
    assert!(complaint.contains("own-crd.deletion.ferrule.io"), "{complaint}");
    kubectl(&["apply", "-k", OWN_CRDS]).await;
    kubectl(&prune).await;
    assert_eq!(records(t).await, before);

    // Each way to uninstall, by itself.
    let uninstall = commands("Uninstall");
    for way in [&uninstall[..1], &uninstall[1..]] {
        follow(&commands("Upgrade")).await;
        follow(way).await;
        let kinds = "namespaces,clusterroles,clusterrolebindings,mutatingwebhookconfigurations,\
            validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings";
        assert_eq!(kubectl(&["get", kinds, "--selector", OURS, "--output=name"]).await, "");
        assert_eq!(records(t).await, before);
    }
    t.still_runs("h0", "m").await;
}

async fn converting(t: &T) -> Vec<Value> {
    let mut crds = t.list(CRD).await;
    crds.retain(|crd| crd.at("/spec/conversion/webhook").is_object());
    crds
}

/// No pod runs. So the webhooks are pointed at the sandbox's reconciler, which gets a certificate
/// from the overlay's CA. Each `caBundle` stays as it was applied.
async fn reach_the_reconciler(t: &T, checkout: &Checkout) {
    let reconciler = t.server("ferrule-reconciler");
    let args = reconciler.args();
    let folder = args.iter().skip_while(|arg| *arg != "--webhook-cert-dir").nth(1).unwrap();
    checkout.reissue_for_loopback(Path::new(folder));

    let port = reconciler.flag("--webhook-port");
    let redirect = |webhook: &Value| {
        let url = format!("https://127.0.0.1:{port}{}", webhook.text("/clientConfig/service/path"));
        json!({"clientConfig": {"url": url, "service": null}})
    };
    for crd in converting(t).await {
        let webhook = redirect(crd.at("/spec/conversion/webhook"));
        t.patch(CRD, crd.name(), json!({"spec": {"conversion": {"webhook": webhook}}})).await;
    }
    for kind in [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS] {
        for configuration in t.list(kind).await {
            let webhooks = configuration.items("/webhooks").iter();
            let webhooks: Vec<_> = webhooks.map(|it| it.clone().with(redirect(it))).collect();
            t.patch(kind, configuration.name(), json!({"webhooks": webhooks})).await;
        }
    }
}

/// A URL cannot stand beside the Service that the manifests name.
async fn forget_the_reconciler(t: &T) {
    for crd in converting(t).await {
        let none = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
        t.patch(CRD, crd.name(), none).await;
    }
    for kind in [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS] {
        for name in t.names(kind).await {
            t.remove(kind, &name).await;
        }
    }
}
