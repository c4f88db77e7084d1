//! Deleting machines: from every state, in every order, and only when that is meant.

pub mod brakes;
pub mod cleaning;
pub mod crds;
pub mod kept_disks;
pub mod still_running;

use futures::future::join_all;
use kube::api::ListParams;

use ferrule_harness::*;

tests! {
    deletion_ends_from_every_state,
    deletion_ends_without_the_machine_the_cluster_or_the_template,
    both_cascade_modes_hold_the_address_until_the_host_is_deprovisioned,
    an_old_owner_ref_cannot_take_the_host_along,
    every_clean_up_runs_and_their_errors_are_reported_together,
    a_shared_bmc_secret_keeps_its_label_for_the_last_host,
    a_detached_or_paused_host_keeps_its_image_and_address,
    a_missing_machine_or_cluster_deprovisions_nothing,
    a_terminating_crd_deprovisions_nothing => own(),
}

async fn deletion_ends_from_every_state(t: &T) {
    t.site(0).await;
    let lost = json!({"spec": {"dataTemplate": {"name": "absent"}}});
    let states = [
        ("h0", annotated(SIM_HOLD, "inspecting"), json!({}), NO_HOST),
        ("h1", json!({}), lost, "WaitingForMetal3Data"),
        ("h2", annotated(SIM_HOLD, "provisioning"), json!({}), "WaitingForHostProvisioning"),
        ("h3", annotated(SIM_FAIL, "the disk is gone"), json!({}), "HostError"),
        ("h4", annotated(SIM_KUBELET, "off"), json!({}), "WaitingForNode"),
    ];
    join_all(states.map(async |(name, host, machine, reason)| {
        t.add_host(name, host).await;
        t.add_machine(name, machine.with(t.on(name))).await;
        if name == "h2" {
            t.host_is(name, "provisioning").await;
        }
        t.blocked(name, reason, "").await;
        t.delete(MACHINE, name).await;
        t.wait_eq(HOST, name, "/spec/image", Value::Null).await;
        if name == "h0" {
            t.gone(MACHINE, name).await;
        }
        t.annotate(HOST, name, SIM_HOLD, None).await;
    }))
    .await;
    // And in the midst of whatever it is doing.
    t.add_machine("hasty", json!({})).await;
    t.host_of("hasty").await;
    t.delete(MACHINE, "hasty").await;
    t.nothing_is_left().await;
}

async fn deletion_ends_without_the_machine_the_cluster_or_the_template(t: &T) {
    t.one_running().await;
    let node = t.node_of("m").await;
    orphan(t).await;
    for (kind, name) in [(METAL3_CLUSTER, "c"), (DATA_TEMPLATE, "t")] {
        t.remove_by_force(kind, name).await;
    }
    t.patch_status(METAL3_MACHINE, "m", Value::Null).await;

    t.delete(METAL3_MACHINE, "m").await;
    t.gone(NODE, node.name()).await;
    t.nothing_is_left().await;
    assert_eq!(t.get(HOST, "h0").await.annotation(BLOCK_MOVE), None);
}

/// Removes the Machine and the Cluster, and nothing that they own, as a partial restore leaves things.
async fn orphan(t: &T) {
    for (kind, name) in [(MACHINE, "m"), (CLUSTER, "c")] {
        t.annotate(kind, name, "cluster.x-k8s.io/paused", "").await;
    }
    for (kind, name) in [(MACHINE, "m"), (CLUSTER, "c")] {
        t.patch(kind, name, with_metadata("finalizers", &[])).await;
        t.delete_with(kind, name, Orphan).await;
        t.gone(kind, name).await;
    }
}

async fn a_missing_machine_or_cluster_deprovisions_nothing(t: &T) {
    t.one_running().await;
    orphan(t).await;
    t.blocked("m", "WaitingForMetal3MachineOwnerRef", "").await;
    t.settled().await;
    t.still_runs("h0", "m").await;

    // Nor does a Metal3Machine that went without its deletion having been seen.
    t.patch(METAL3_MACHINE, "m", annotated("cluster.x-k8s.io/paused", "")).await;
    t.remove_by_force(METAL3_MACHINE, "m").await;
    t.wait(DATA_CLAIM, "m", Json::is_deleting).await;
    t.settled().await;
    t.still_runs("h0", "m").await;
    t.tolerate(Rule::OrphanHost);
    t.tolerate(Rule::DanglingData);
}

async fn both_cascade_modes_hold_the_address_until_the_host_is_deprovisioned(t: &T) {
    t.site(2).await;
    let modes = [("h0", Background), ("h1", Foreground)];
    join_all(modes.map(async |(name, policy)| {
        t.add_machine(name, t.on(name)).await;
        t.running(name).await;
        t.annotate(HOST, name, SIM_HOLD, "deprovisioning").await;
        t.delete_with(MACHINE, name, policy).await;
        t.blocked(name, "Deleting", "it is deprovisioning").await;
    }))
    .await;
    t.delete_with(CLUSTER, "c", Foreground).await;
    t.wait(DATA_CLAIM, "h1", Json::is_deleting).await;
    t.settled().await;
    let claims = t.list(IP_CLAIM).await;
    assert!(claims.iter().all(|claim| claim.at("/status/address").is_object()), "{claims:?}");
    assert_eq!((claims.len(), t.list(IP_ADDRESS).await.len()), (2, 2));

    for host in ["h0", "h1"] {
        t.annotate(HOST, host, SIM_HOLD, None).await;
    }
    t.gone(CLUSTER, "c").await;
    t.nothing_is_left().await;
}

async fn an_old_owner_ref_cannot_take_the_host_along(t: &T) {
    let machine = t.one_running().await;
    assert!(t.get(HOST, "h0").await.owners().is_empty());
    t.patch(HOST, "h0", with_metadata("ownerReferences", &[machine.as_owner()])).await;
    let host = t.wait(HOST, "h0", |host| host.owners().is_empty()).await;
    assert_eq!(host.label("clusterctl.cluster.x-k8s.io/move-hierarchy"), Some(""));

    t.delete_with(MACHINE, "m", Foreground).await;
    t.nothing_is_left().await;
    assert_eq!(t.get(HOST, "h0").await.uid(), host.uid());
}

async fn every_clean_up_runs_and_their_errors_are_reported_together(t: &T) {
    t.one_running().await;
    t.refuse_writes_to(SECRET, "h0-bmc").await;
    t.refuse_writes_to(DATA_CLAIM, "m").await;
    t.delete(MACHINE, "m").await;
    let failed =
        t.blocked("m", "DisassociateM3MetaDataFailed", "cannot release the data claim").await;
    assert!(failed.condition("Ready").text("/message").contains("cannot unlabel the BMC Secret"));

    // The Secret's error holds up neither the address nor the host.
    t.allow_writes_to(DATA_CLAIM, "m").await;
    t.wait_all(IP_ADDRESS, <[_]>::is_empty).await;
    t.wait_eq(HOST, "h0", "/spec/consumerRef", Value::Null).await;
    t.blocked("m", "DeletionFailed", "cannot unlabel the BMC Secret").await;
    t.allow_writes_to(SECRET, "h0-bmc").await;
    t.nothing_is_left().await;
    assert_eq!(t.get(SECRET, "h0-bmc").await.label(CLUSTER_LABEL), None);
}

/// The other host is claimed but idle, and the deletion is held up: the two must not take turns.
async fn a_shared_bmc_secret_keeps_its_label_for_the_last_host(t: &T) {
    t.one_running().await;
    t.add_host("h1", json!({"spec": {"bmc": {"credentialsName": "h0-bmc"}}})).await;
    t.add_machine("waiting", json!({"spec": {"dataTemplate": {"name": "absent"}}})).await;
    t.blocked("waiting", "WaitingForMetal3Data", "absent").await;
    let mut finalizers = t.get(DATA_CLAIM, "m").await.items("/metadata/finalizers").to_vec();
    finalizers.push(json!("example.com/hold"));
    t.patch(DATA_CLAIM, "m", with_metadata("finalizers", &finalizers)).await;
    t.delete(MACHINE, "m").await;
    t.wait(DATA_CLAIM, "m", |claim| claim.finalizers() == ["example.com/hold"]).await;
    t.settled().await;
    assert_eq!(t.writes_to(SECRET, "h0-bmc").len(), 1);

    t.remove_by_force(DATA_CLAIM, "m").await;
    t.delete(MACHINE, "waiting").await;
    t.nothing_is_left().await;
    assert_eq!(t.get(SECRET, "h0-bmc").await.label(CLUSTER_LABEL), None);
}

async fn a_detached_or_paused_host_keeps_its_image_and_address(t: &T) {
    t.one_running().await;
    t.patch(HOST, "h0", annotated(HOST_DETACHED, "").with(annotated(HOST_PAUSED, "mine"))).await;
    t.settled().await;
    t.delete(MACHINE, "m").await;
    for (annotation, reason) in [(HOST_DETACHED, "HostDetached"), (HOST_PAUSED, "DeletionHeld")] {
        t.blocked("m", reason, annotation).await;
        t.still_runs("h0", "m").await;
        t.annotate(HOST, "h0", annotation, None).await;
    }
    t.nothing_is_left().await;
}

async fn a_terminating_crd_deprovisions_nothing(t: &T) {
    t.site(3).await;
    for name in ["h0", "h1"] {
        t.add_machine(name, t.on(name)).await;
        t.running(name).await;
    }
    // A control plane's provider deletes its Machines, while the control plane's finalizer holds.
    let template = json!({"spec": {"infrastructureRef": reference(METAL3_MACHINE_TEMPLATE, "t")}});
    let control_plane = object(KUBEADM_CONTROL_PLANE, "cp").with(json!({
        "metadata": {"finalizers": ["example.com/provider"]},
        "spec": {"version": "v1.34.3", "machineTemplate": template},
    }));
    t.apply(control_plane).await;
    let owner = t.get(KUBEADM_CONTROL_PLANE, "cp").await.as_owner();
    t.add_machine_with("h2", with_metadata("ownerReferences", &[owner]), t.on("h2")).await;
    t.running("h2").await;
    t.delete(CRD, "kubeadmcontrolplanes.controlplane.cluster.x-k8s.io").await;
    t.delete(MACHINE, "h2").await;
    t.blocked("h2", "DeletionHeld", "the KubeadmControlPlane CRD is being removed").await;

    // Cluster API's goes next, and its Machines pass their deletion on.
    t.annotate(MACHINE, "h1", "cluster.x-k8s.io/paused", "").await;
    t.delete(CRD, "machines.cluster.x-k8s.io").await;
    t.blocked("h0", "DeletionHeld", "the Machine CRD is being removed").await;
    t.still_runs("h0", "h0").await;

    // Then Ferrule's own, which is not held up.
    let crd = "metal3machines.infrastructure.cluster.x-k8s.io";
    let definition = object(CRD, crd).with(json!({"spec": t.get(CRD, crd).await["spec"]}));
    t.delete(CRD, crd).await;
    t.gone(CRD, crd).await;
    // Nor does installing it again change anything.
    t.apply(definition).await;
    let machines = METAL3_MACHINE.api(&t.client, &t.ns);
    eventually("the kind to be served", async || machines.list(&ListParams::default()).await).await;
    t.settled().await;
    for name in ["h0", "h1", "h2"] {
        t.still_runs(name, name).await;
    }
    assert_eq!(t.list(IP_ADDRESS).await.len(), 3);
    t.tolerate(Rule::OrphanHost);
    t.tolerate(Rule::DanglingData);
}
