//! Taking over a fleet from CAPM3, and handing it back.
//!
//! CAPM3 does not run here: the files in `takeover/` are its objects, written from its documented
//! behaviour. With `FERRULE_REFERENCE_DIR` they are stored under its published CRDs, and otherwise
//! under the one version of Ferrule's that it would have stored.

use std::collections::HashMap;
use std::path::PathBuf;

use futures::future::join_all;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams};

use ferrule_harness::*;

tests! {
    a_fleet_of_capm3_v1_12_is_taken_over_untouched => own().bare(),
    a_fleet_of_capm3_v1_14_is_taken_over_untouched_and_can_be_handed_back => own().bare(),
}

const GROUP: &str = "infrastructure.cluster.x-k8s.io";
const DEPLOYMENT: Kind =
    Kind { name: "Deployment", api_version: "apps/v1", plural: "deployments", namespaced: true };

struct Release {
    stored_as: &'static str,
    objects: &'static str,
    provider_id: String,
    host_owners: &'static str,
}

async fn a_fleet_of_capm3_v1_12_is_taken_over_untouched(t: &T) {
    let release = Release {
        stored_as: "v1beta1",
        objects: include_str!("takeover/v1.12.yaml"),
        provider_id: "metal3://5f0c3b1e-8a52-4c7d-9e61-0b7d2a4c9f13".into(),
        host_owners: "[{kind: Metal3Machine, name: old, controller: true}]",
    };
    let ferrule = run_as_capm3(t, &release).await;
    assert_eq!(
        check(t),
        (true, strings(["HostOwnedByMachine", "UpstreamRunning", "PoolLeftBehind"]))
    );

    take_over(t, ferrule, &release).await;

    assert_eq!(t.get(HOST, "h0").await.owners(), [""; 0]);
    let is_stored_again =
        |write: &Write| write.is(DATA) && write.subresource.is_empty() && write.succeeded();
    assert!(t.writes().iter().any(is_stored_again));
    serve_new_and_retire_old(t).await;
}

async fn a_fleet_of_capm3_v1_14_is_taken_over_untouched_and_can_be_handed_back(t: &T) {
    let release = Release {
        stored_as: "v1beta2",
        objects: include_str!("takeover/v1.14.yaml"),
        provider_id: format!("metal3://{}/h0/old", t.ns),
        host_owners: "[]",
    };
    let ferrule = run_as_capm3(t, &release).await;
    take_over(t, ferrule, &release).await;

    // Two controllers at once are an error, not a warning.
    t.patch(DEPLOYMENT, "capm3-controller-manager", json!({"spec": {"replicas": 1}})).await;
    assert_eq!(check(t), (false, strings(["TwoControllers"])));
    t.delete(DEPLOYMENT, "capm3-controller-manager").await;

    serve_new_and_retire_old(t).await;

    // What Ferrule made must pass CAPM3's schemas.
    t.settled().await;
    t.server("ferrule-reconciler").stop();
    remove_webhooks(t).await;
    for crd in upstream_crds(t, "v1beta2").await {
        install_upstream(t, &crd).await;
    }
    for kind in [
        METAL3_CLUSTER,
        METAL3_MACHINE,
        DATA_TEMPLATE,
        DATA_CLAIM,
        DATA,
        IP_POOL,
        IP_CLAIM,
        IP_ADDRESS,
    ] {
        let objects = t.list(kind).await;
        assert!(!objects.is_empty(), "{}", kind.name);
        for object in objects {
            // Created anew, since an update checks only what it changes.
            let copy = object.with(json!({"metadata": {"name": "copy", "resourceVersion": null, "uid": null, "managedFields": null}}));
            let dry_run = PostParams { dry_run: true, ..PostParams::default() };
            kind.api(&t.client, &t.ns)
                .create(&dry_run, &serde_json::from_value(copy).unwrap())
                .await
                .unwrap();
        }
    }
    t.server("ferrule-reconciler").resume();
}

/// Stops Ferrule, and leaves the cluster as CAPM3 would have it. Returns what was installed.
async fn run_as_capm3(t: &T, release: &Release) -> Vec<(Kind, Value)> {
    eventually("the Lease", async || {
        let log = std::fs::read_to_string(t.sandbox.dir().join("ferrule-reconciler.log")).unwrap();
        log.contains("serving machines").then_some(()).ok_or(log)
    })
    .await;
    t.server("ferrule-reconciler").stop();
    let lease = Kind {
        name: "Lease",
        api_version: "coordination.k8s.io/v1",
        plural: "leases",
        namespaced: true,
    };
    lease
        .api(&t.client, "ferrule-system")
        .delete("ferrule", &DeleteParams::default())
        .await
        .unwrap();
    let mut installed: Vec<_> = own_crds(t).await.into_iter().map(|crd| (CRD, crd)).collect();
    installed.extend(remove_webhooks(t).await);
    join_all(upstream_crds(t, release.stored_as).await.into_iter().map(async |crd| {
        if release.stored_as == "v1beta1" && crd.name().ends_with(GROUP) {
            t.delete(CRD, crd.name()).await;
            t.gone(CRD, crd.name()).await;
        }
        install_upstream(t, &crd).await;
    }))
    .await;

    let manifest =
        [include_str!("takeover/site.yaml"), release.objects, include_str!("takeover/held.yaml")]
            .join("---\n");
    let manifest =
        (manifest.replace("NAMESPACE", &t.ns).replace("PROVIDER_ID", &release.provider_id))
            .replace("HOST_OWNERS", release.host_owners)
            .replace("VERSION", release.stored_as);
    load(t, &manifest).await;
    t.apply(object(NODE, "old").with(json!({"spec": {"providerID": release.provider_id}}))).await;
    t.apply(kubeconfig_secret("c", &std::fs::read_to_string(t.sandbox.kubeconfig()).unwrap()))
        .await;
    let labels = json!({"control-plane": "controller-manager"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "manager", "image": "capm3"}]}});
    let spec =
        json!({"spec": {"replicas": 1, "selector": {"matchLabels": labels}, "template": pod}});
    let deployment = object(DEPLOYMENT, "capm3-controller-manager").with(spec);
    replace(t, DEPLOYMENT, &deployment).await;
    installed
}

/// The steps of docs/how-to/migrate.md, and the proof that they touch nothing that runs.
async fn take_over(t: &T, ferrule: Vec<(Kind, Value)>, release: &Release) {
    let running = async || {
        let specs =
            [t.get(HOST, "h0").await, t.get(HOST, "h1").await].map(|host| host["spec"].clone());
        (specs, t.list(IP_ADDRESS).await, t.list(SECRET).await, t.get(NODE, "old").await)
    };
    let before = running().await;

    t.patch(DEPLOYMENT, "capm3-controller-manager", json!({"spec": {"replicas": 0}})).await;
    for (kind, object) in &ferrule {
        replace(t, *kind, object).await;
    }
    t.server("ferrule-reconciler").kill().await;

    for crd in own_crds_when_served(t).await.iter().filter(|crd| crd.name().ends_with(GROUP)) {
        t.wait_eq(CRD, crd.name(), "/status/storedVersions", json!(["v1beta2"])).await;
    }
    t.condition(METAL3_MACHINE, "old", "Paused", "NotPaused", "").await;
    t.stays_quiet().await;
    let machine = t.get(METAL3_MACHINE, "old").await;
    assert_eq!(machine.condition("Ready")["status"], "True");
    assert_eq!(machine.text("/spec/providerID"), release.provider_id);
    assert_eq!(machine.text("/spec/image/diskFormat"), "raw");
    assert_eq!(t.names(DATA).await, ["t-3"]);
    assert_eq!(running().await, before);
    assert_eq!(check(t), (true, strings([])));
}

/// A new machine keeps clear of what the old one holds, and the old one can be deleted in full.
async fn serve_new_and_retire_old(t: &T) {
    t.apply(machine("new").with(
        json!({"spec": {"bootstrap": {"configRef": null, "dataSecretName": "new-bootstrap"}}}),
    ))
    .await;
    let owner = t.get(MACHINE, "new").await.as_owner();
    t.apply(metal3_machine("new").with(json!({"metadata": {"ownerReferences": [owner]}}))).await;
    t.wait_eq(HOST, "h1", "/spec/image/url", IMAGE_URL).await;
    assert_eq!(
        t.secret("new-networkdata", "networkData").await.text("/networks/0/ip_address"),
        "192.0.2.58"
    );

    t.delete(METAL3_MACHINE, "old").await;
    t.wait_eq(HOST, "h0", "/spec/image", Value::Null).await;
    t.patch_status(HOST, "h0", json!({"provisioning": {"state": "available"}})).await;
    t.gone(METAL3_MACHINE, "old").await;
    assert_eq!(t.names(IP_ADDRESS).await, ["p-192-0-2-58"]);
    assert_eq!(t.get(SECRET, "old-networkdata").await, Value::Null);
    let host = t.get(HOST, "h0").await;
    assert_eq!(
        (host.at("/spec/consumerRef"), host.at("/spec/networkData")),
        (&Value::Null, &Value::Null)
    );
}

/// Whether `ferrule check` passes, and the rules that it reports.
fn check(t: &T) -> (bool, Vec<String>) {
    let output = ferrule()
        .args(["check", "-o", "json", "--kubeconfig"])
        .arg(t.sandbox.kubeconfig())
        .output()
        .unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (
        output.status.success(),
        report.items("").iter().map(|found| found.text("/rule").to_owned()).collect(),
    )
}

fn strings<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(str::to_owned).into()
}

async fn own_crds(t: &T) -> Vec<Value> {
    let mut crds = t.list(CRD).await;
    crds.retain(|crd| [GROUP, "ipam.metal3.io"].contains(&crd.text("/spec/group")));
    crds
}

/// Waits until the webhook converts, which every read of an old object needs.
async fn own_crds_when_served(t: &T) -> Vec<Value> {
    let machines = METAL3_MACHINE.api(&t.client, &t.ns);
    eventually("conversion", async || machines.list(&ListParams::default()).await).await;
    own_crds(t).await
}

/// The CRDs of a release that stores this version and serves no other.
async fn upstream_crds(t: &T, stored_as: &str) -> Vec<Value> {
    let mut crds = match std::env::var_os("FERRULE_REFERENCE_DIR") {
        None => own_crds(t).await,
        Some(dir) => (std::fs::read_dir(PathBuf::from(dir).join("crds/capm3")).unwrap())
            .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
            .flat_map(|yaml| ferrule_sandbox::parse_manifest("a CRD", &yaml).unwrap())
            .collect(),
    };
    for crd in crds.iter_mut().filter(|crd| crd.name().ends_with(GROUP)) {
        let stored =
            crd.items("/spec/versions").iter().find(|it| it["name"] == stored_as).unwrap().clone();
        crd["spec"]["versions"] = json!([stored.with(json!({"storage": true}))]);
        crd["spec"]["conversion"] = json!({"strategy": "None"});
    }
    crds
}

/// An apply leaves what only another manager set, so Ferrule's webhook and label are taken out.
async fn install_upstream(t: &T, crd: &Value) {
    if !t.get(CRD, crd.name()).await.is_null() {
        let conversion = json!({"strategy": "None", "webhook": null});
        t.patch(CRD, crd.name(), json!({"spec": {"conversion": conversion}})).await;
    }
    replace(t, CRD, crd).await;
    t.label(CRD, crd.name(), "clusterctl.cluster.x-k8s.io/move-hierarchy", None).await;
}

async fn remove_webhooks(t: &T) -> Vec<(Kind, Value)> {
    let mut removed = Vec::new();
    for kind in [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS] {
        for configuration in t.list(kind).await {
            t.delete(kind, configuration.name()).await;
            removed.push((kind, configuration));
        }
    }
    removed
}

/// As `kubectl apply --server-side --force-conflicts`.
async fn replace(t: &T, kind: Kind, object: &Value) {
    let metadata = json!({"name": object.name(), "labels": object.at("/metadata/labels")});
    let object = object
        .clone()
        .with(json!({"metadata": null, "status": null}))
        .with(json!({"metadata": metadata}));
    let params = PatchParams::apply("takeover").force();
    kind.api(&t.client, &t.ns).patch(object.name(), &params, &Patch::Apply(&object)).await.unwrap();
}

/// Creates each object with its status, and with ownerRefs to those before it.
async fn load(t: &T, manifest: &str) {
    let mut created: HashMap<(String, String), Value> = HashMap::new();
    let key = |kind: &str, name: &str| (kind.to_owned(), name.to_owned());
    for mut object in ferrule_sandbox::parse_manifest("the fleet", manifest).unwrap() {
        let api_version = object.text("/apiVersion").to_owned().leak();
        let known = ALL
            .iter()
            .find(|kind| object["kind"] == kind.name && api_version.starts_with(kind.group()))
            .unwrap();
        let kind = Kind { api_version, ..*known };
        if let Some(owners) =
            object.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut)
        {
            for owner in owners {
                let target = &created[&key(owner.text("/kind"), owner.text("/name"))];
                (owner["apiVersion"], owner["uid"]) =
                    (target["apiVersion"].clone(), target.uid().into());
            }
        }
        let (api, body) =
            (kind.api(&t.client, &t.ns), serde_json::from_value(object.clone()).unwrap());
        // A new CRD takes a moment to be served, and a deleted webhook to be forgotten.
        let stored = eventually("the object to be stored", async || {
            api.create(&PostParams::default(), &body).await
        })
        .await;
        if !object["status"].is_null() {
            t.patch_status(kind, object.name(), object["status"].clone()).await;
        }
        created.insert(key(kind.name, object.name()), json!(stored));
    }
}
