//! Before a machine asks for a host, and when a program is down.

use super::*;

tests! {
    a_machine_without_its_relatives,
    a_machine_without_bootstrap_data,
    a_secret_that_does_not_exist,
    a_machine_that_lost_its_machine_or_its_metal3_machine,
    a_program_that_is_down => own(),
    a_webhook_that_hangs => own(),
}

async fn a_machine_without_its_relatives(t: &T) {
    t.add_hosts(1).await;
    t.skip_admission().await;
    let unchecked = spec(json!({"dataTemplate": null, "image": {"checksum": ""}}));
    t.apply(metal3_machine("m").with(unchecked)).await;
    t.heed("m", "waiting for a Machine", Action::CreateMachine, t.apply(machine("m"))).await;
    let mut astray = cluster("c");
    astray["spec"]["infrastructureRef"]["kind"] = json!("OtherCluster");
    t.heed("m", "Cluster c does not exist", Action::CreateCluster, t.apply(astray)).await;
    t.follow("m", "names no Metal3Cluster", Action::PointAtMetal3Cluster, &[("NAME", "c")]).await;
    let create = t.apply(metal3_cluster("c"));
    t.heed("m", "Metal3Cluster c does not exist", Action::CreateCluster, create).await;
    let correct = t.patch(METAL3_MACHINE, "m", spec(json!({"image": {"checksum": "0"}})));
    t.heed("m", "spec.image.checksum", Action::CorrectField, correct).await;
    t.running("m").await;

    t.pause(true).await;
    t.add_host("h1", json!({})).await;
    t.add_machine_with("n", annotated(PAUSED, ""), no_template()).await;
    t.follow("n", "Cluster c is paused", Action::Unpause, &[]).await;
    t.follow("n", "Machine n is paused", Action::Unpause, &[]).await;
    t.running("n").await;
}

async fn a_machine_without_bootstrap_data(t: &T) {
    t.site(1).await;
    t.add_machine_with("held", annotated(SIM_HOLD, "bootstrap"), json!({})).await;
    let mend = t.annotate(MACHINE, "held", SIM_HOLD, None);
    t.heed("held", "bootstrap data", Action::MendBootstrap, mend).await;
    t.running("held").await;
}

/// None of them has the label by which Secrets are watched.
async fn a_secret_that_does_not_exist(t: &T) {
    t.site(0).await;
    let own = |name| spec(json!({"networkData": {"name": name}}));
    t.add_machine_with("m", booting_from("nope"), own("nett")).await;
    t.told("m", "no hosts", Action::AddHost).await;
    let said = t.ferrule("explain m").await.success();
    assert!(said.contains("· Bootstrap  nope  the Secret does not exist"), "{said}");

    t.add_free_host("h0", annotated(SIM_HOLD, "provisioning")).await;
    let cause = "Secret nope, named in the Machine's bootstrap.dataSecretName, does not exist";
    t.heed("m", cause, Action::CreateSecret, t.apply(secret("nope", "value", "x"))).await;
    t.apply(secret("net", "networkData", "{}")).await;
    let correct = t.patch(METAL3_MACHINE, "m", own("net"));
    t.heed("m", "Secret nett, named in the Metal3Machine's", Action::CorrectField, correct).await;
    let go_on = t.annotate(HOST, "h0", SIM_HOLD, None);
    t.heed("m", "it is provisioning", Action::Wait, go_on).await;
    assert!(t.running("m").await.condition("SecretsFound").is_null());
    assert_eq!(t.get(HOST, "h0").await.text("/spec/networkData/name"), "net");

    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
}

async fn a_machine_that_lost_its_machine_or_its_metal3_machine(t: &T) {
    let own = t.one_running().await;
    // A ready machine whose Machine is not back yet, as in a restore.
    t.annotate(METAL3_MACHINE, "m", PAUSED, "").await;
    t.patch(METAL3_MACHINE, "m", with_metadata("ownerReferences", &[])).await;
    t.move_out(&[(METAL3_MACHINE, "m")]).await;
    let again = with_spec(METAL3_MACHINE, "m", own["spec"].clone());
    t.heed("m", "Metal3Machine m does not exist", Action::CreateMetal3Machine, t.apply(again))
        .await;
    t.running("m").await;
    t.still_runs("h0", "m").await;

    // The garbage collector leaves an object alone while one of its owners lives.
    t.add_host("h1", json!({})).await;
    let gone = object(MACHINE, "n").with(json!({"metadata": {"uid": "gone"}})).as_owner();
    let living = t.get(CLUSTER, "c").await.as_owner().with(json!({"controller": false}));
    t.apply(metal3_machine("n").with(with_metadata("ownerReferences", &[living]))).await;
    let mut owners = t.get(METAL3_MACHINE, "n").await.items("/metadata/ownerReferences").to_vec();
    // Nor does it touch a reference to a version that it cannot look up.
    owners.push(gone.with(json!({"apiVersion": "cluster.x-k8s.io/v1alpha1", "controller": false})));
    t.patch(METAL3_MACHINE, "n", with_metadata("ownerReferences", &owners)).await;
    t.heed("n", "the owner, does not exist", Action::RestoreMachine, t.apply(machine("n"))).await;
    t.running("n").await;
}

async fn a_program_that_is_down(t: &T) {
    t.skip_admission().await;
    t.site(4).await;
    let selector = async {
        t.add_machine("m", json!({})).await;
        t.told("m", "the host-selector service", Action::StartService).await;
    };
    t.server("ferrule-host-selector").down_during(selector).await;
    t.running("m").await;

    let reconciler = async {
        t.add_machine("n", json!({})).await;
        t.told("n", "has not reported", Action::WidenScope).await;
        let api_version = "coordination.k8s.io/v1";
        let lease = Kind { name: "Lease", api_version, plural: "leases", namespaced: true };
        let lapsed = spec(json!({"renewTime": "2001-01-01T00:00:00.000000Z"}));
        t.in_namespace("ferrule-system").await.patch(lease, "ferrule", lapsed).await;
        t.told("n", "has not reported", Action::StartReconciler).await;
    };
    t.server("ferrule-reconciler").down_during(reconciler).await;
    t.running("n").await;

    // The simulator plays Cluster API, and leaves a Cluster with this annotation alone.
    t.annotate(CLUSTER, "c", PAUSED, "").await;
    t.settled().await;
    t.add_machine("o", json!({})).await;
    let start = t.annotate(CLUSTER, "c", PAUSED, None);
    t.heed("o", "waiting for a Machine to own", Action::StartClusterApi, start).await;
    t.running("o").await;
}

/// The server takes the connection, and says nothing.
async fn a_webhook_that_hangs(t: &T) {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    t.site(1).await;
    let hook = |kind, policy| {
        let webhook = json!({
            "name": "silent.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": format!("https://{}", silent.local_addr().unwrap())},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": [DATA_CLAIM.plural], "operations": ["CREATE"]}],
            "failurePolicy": policy,
        });
        object(kind, "silent").with(json!({"webhooks": [webhook]}))
    };
    // Both together outlast the reconciler's patience.
    t.apply(hook(MUTATING_WEBHOOKS, "Ignore")).await;
    t.apply(hook(VALIDATING_WEBHOOKS, "Fail")).await;
    t.settled().await;
    t.add_machine("m", json!({})).await;
    t.told("m", "an admission webhook may hang", Action::AllowWrite).await;
    t.delete(MUTATING_WEBHOOKS, "silent").await;
    let remove = t.delete(VALIDATING_WEBHOOKS, "silent");
    t.heed("m", "failed calling webhook \"silent.example.com\"", Action::AllowWrite, remove).await;
    t.running("m").await;
    assert!(!t.log().concat().contains("cannot reach"));
}
