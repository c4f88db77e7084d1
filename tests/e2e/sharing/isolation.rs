//! What a tenant cannot do.

use super::*;

tests! {
    a_tenant_neither_reads_nor_overwrites_anothers_secret => own().sharing(),
    a_tenant_keeps_no_host_without_a_machine => own().sharing(),
    a_host_whose_machine_may_yet_be_restored_is_not_wiped => own().sharing(),
    a_resource_quota_limits_a_tenant => own().sharing(),
}

fn booting_from(secret: &str) -> Value {
    spec(json!({"bootstrap": {"configRef": null, "dataSecretName": secret}}))
}

async fn a_tenant_neither_reads_nor_overwrites_anothers_secret(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 2).await;
    let boots_with = async |host| {
        let host = owner.wait(HOST, host, |it| it.at("/spec/userData").is_object()).await;
        owner.secret_text(host.text("/spec/userData/name"), "value").await
    };
    for (party, text) in [(owner, "the owner's"), (b, "b's")] {
        party.apply(secret("join", "value", text)).await;
    }
    owner.apply(secret("site", "networkData", "links: []")).await;
    let site = json!({"name": "site", "namespace": t.ns});
    owner.patch(HOST, "h0", spec(json!({"networkData": site}))).await;
    owner.annotate(HOST, "h0", SIM_HOLD, "available").await;
    let copy = ferrule_api::names::secret_copy(&a.ns, "m", "h0", "userData");
    owner.apply(secret(&copy, "value", "in the way")).await;

    let foreign = all.any().with(spec(json!({"metaData": site})));
    assert_eq!(
        a.post(&metal3_machine("m").with(foreign), &[]).await.blamed(),
        ["spec.metaData.namespace"]
    );
    a.add_machine_with("m", booting_from("join"), no_template().with(all.on("h0"))).await;
    b.add_machine_with("m", booting_from("join"), no_template().with(all.on("h1"))).await;
    a.blocked("m", "BootstrapSecretNotFound", "Secret join").await;
    let labels = labelled(CLUSTER_LABEL, "c");
    a.apply(secret("join", "value", "a's").with(secret("join", "other", "x")).with(labels.clone()))
        .await;
    a.blocked("m", "SecretNotFound", "is no copy").await;
    assert_eq!(owner.secret_text(&copy, "value").await, "in the way");
    assert!(owner.get(HOST, "h0").await.at("/spec/image").is_null());

    owner.delete(SECRET, &copy).await;
    assert_eq!([boots_with("h0").await, boots_with("h1").await], ["a's", "b's"]);
    assert!(owner.get(HOST, "h0").await.at("/spec/networkData").is_null());
    assert!(owner.get(SECRET, &copy).await.at("/data/other").is_null());
    // Until the host has read it, the copy follows its original.
    a.apply(secret("join", "value", "renewed").with(labels)).await;
    eventually("the copy to follow", async || {
        let text = boots_with("h0").await;
        if text == "renewed" { Ok(()) } else { Err(text) }
    })
    .await;
    owner.annotate(HOST, "h0", SIM_HOLD, None).await;
    a.running("m").await;

    a.retire("m").await;
    b.retire("m").await;
    assert_eq!(copies(owner).await, [Value::Null; 0]);
    assert_eq!(*owner.get(HOST, "h0").await.at("/spec/networkData"), site);
    assert_eq!(owner.secret_text("join", "value").await, "the owner's");
    assert_eq!(owner.secret_text("site", "networkData").await, "links: []");
}

async fn a_tenant_keeps_no_host_without_a_machine(t: &T) {
    const FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
    let all @ Parties { owner, a, .. } = &Parties::start(t, 3).await;
    for name in ["h0", "h1", "h2"] {
        a.add_machine(name, all.on(name)).await;
    }
    join_all(["h0", "h1", "h2"].map(|name| a.running(name))).await;
    a.annotate(METAL3_MACHINE, "h0", FOR_MOVE, "").await;
    a.delete(METAL3_MACHINE, "h0").await;
    a.blocked("h0", "DeletionHeld", "cannot be moved").await;
    owner.still_runs("h0", "h0").await;

    // Neither the tenant's limit nor its pause holds the owner's hosts. The owner's protection does.
    a.patch(METAL3_CLUSTER, "c", spec(json!({"maxConcurrentDeprovisions": 0}))).await;
    a.pause(true).await;
    owner.annotate(HOST, "h2", "ferrule.io/protected", "").await;
    for name in ["h0", "h2"] {
        a.remove_by_force(METAL3_MACHINE, name).await;
    }
    // Nor does another machine of the same name.
    let replace = async {
        t.server("ferrule-reconciler").stop();
        a.remove_by_force(METAL3_MACHINE, "h1").await;
        a.apply(metal3_machine("h1")).await;
        t.server("ferrule-reconciler").resume();
    };
    t.in_namespace(&a.ns).await.skip_admission().await;
    replace.await;
    for name in ["h0", "h1"] {
        owner.wait_eq(HOST, name, "/spec/consumerRef", Value::Null).await;
    }
    owner.settled().await;
    owner.still_runs("h2", "h2").await;
    owner.annotate(HOST, "h2", "ferrule.io/protected", None).await;
    a.pause(false).await;
    all.retire_all().await;
}

async fn a_host_whose_machine_may_yet_be_restored_is_not_wiped(t: &T) {
    const CLAIMED_AS: &str = "ferrule.io/claimed-as";
    let all @ Parties { owner, a, .. } = &Parties::start(t, 2).await;
    for name in ["h0", "h1"] {
        a.add_machine(name, no_template().with(all.on(name))).await;
        a.running(name).await;
    }
    a.pause(true).await;
    a.condition(METAL3_MACHINE, "h0", "Paused", "Paused", "").await;
    // As a restore leaves a host: with the record of another UID.
    let record =
        owner.get(HOST, "h0").await.annotation(CLAIMED_AS).map(|it| format!("earlier-{it}"));
    owner.annotate(HOST, "h0", CLAIMED_AS, record.as_deref()).await;
    a.remove_by_force(METAL3_MACHINE, "h0").await;

    // An uninstall, and a new installation.
    let name = "metal3machines.infrastructure.cluster.x-k8s.io";
    let crd = t.get(CRD, name).await;
    a.pause(false).await;
    t.label(CRD, name, "app.kubernetes.io/part-of", None).await;
    t.remove(CRD, name).await;
    t.apply(object(CRD, name).with(spec(crd["spec"].clone()))).await;
    eventually("the kind to be served", async || a.try_apply(metal3_machine("probe")).await).await;
    a.blocked("probe", "WaitingForMetal3MachineOwnerRef", "").await;
    for name in ["h0", "h1"] {
        owner.label(HOST, name, "example.com/touched", "yes").await;
    }
    owner.settled().await;
    for host in owner.list(HOST).await {
        assert_eq!(host.text("/spec/image/url"), IMAGE_URL, "{host}");
    }
    assert_eq!(copies(owner).await.len(), 2);
    t.tolerate(Rule::OrphanHost);
}

async fn a_resource_quota_limits_a_tenant(t: &T) {
    let all @ Parties { a, .. } = &Parties::start(t, 3).await;
    t.in_namespace(&a.ns)
        .await
        .apply_yaml(include_str!("../../../examples/shared-hosts/quota.yaml"))
        .await;
    a.wait(RESOURCE_QUOTA, "shared-hardware", |it| {
        it["status"]["used"].as_object().is_some_and(|all| all.len() == 3)
    })
    .await;
    for name in ["m0", "m1"] {
        a.add_machine(name, all.any()).await;
        a.running(name).await;
    }
    let third = metal3_machine("m2").with(all.any());
    a.post(&third, &[]).await.forbidden(&["exceeded quota", "metal3machines"]);
    a.lease(ip_claim("x", "p")).await;
    a.post(&ip_claim("y", "p"), &[]).await.forbidden(&["exceeded quota", "ipclaims"]);
    a.retire("m0").await;
    eventually("room in the quota", async || a.try_apply(third.clone()).await).await;
}
