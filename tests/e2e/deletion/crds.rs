//! Removing a CRD deprovisions no host, not even once the CRD is back.

use kube::api::ListParams;

use ferrule_harness::*;

tests! {
    a_deletion_stays_held_when_the_crd_returns => own(),
    a_removal_that_the_reconciler_missed_deprovisions_nothing => own(),
    a_control_planes_crd_that_is_gone_still_holds_its_machines => own(),
}

const CONFIRMED: &str = "ferrule.io/deletion-confirmed";

fn crd_of(kind: Kind) -> String {
    format!("{}.{}", kind.plural, kind.group())
}

/// Removes a CRD, past the finalizer of its one object `name`, and returns it.
async fn remove_crd(t: &T, kind: Kind, name: &str) -> Value {
    let crd = crd_of(kind);
    let definition = object(CRD, &crd).with(json!({"spec": t.get(CRD, &crd).await["spec"]}));
    t.annotate(kind, name, PAUSED, "").await;
    t.patch(kind, name, with_metadata("finalizers", &[])).await;
    t.delete(CRD, &crd).await;
    t.gone(CRD, &crd).await;
    definition
}

async fn install(t: &T, kind: Kind, definition: Value) {
    t.apply(definition).await;
    let api = kind.api(&t.client, &t.ns);
    eventually("the kind to be served", async || api.list(&ListParams::default()).await).await;
}

async fn is_held_until_confirmed(t: &T, kind: &str) {
    t.settled().await;
    t.still_runs("h0", "m").await;
    let held = t.blocked("m", "DeletionHeld", &format!("the {kind} CRD")).await;
    assert!(held.condition("Ready").text("/message").contains(CONFIRMED), "{held}");
    t.annotate(METAL3_MACHINE, "m", CONFIRMED, "true").await;
    t.gone(METAL3_MACHINE, "m").await;
    t.host_is("h0", "available").await;
}

async fn a_deletion_stays_held_when_the_crd_returns(t: &T) {
    t.one_running().await;
    let definition = remove_crd(t, MACHINE, "m").await;
    t.delete(METAL3_MACHINE, "m").await;
    t.blocked("m", "DeletionHeld", "the Machine CRD").await;
    install(t, MACHINE, definition).await;
    is_held_until_confirmed(t, "Machine").await;
}

/// The garbage collector may come to the Metal3Machine only once its owner's kind is served again.
async fn a_removal_that_the_reconciler_missed_deprovisions_nothing(t: &T) {
    t.one_running().await;
    // Creation times are in whole seconds.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    let reinstall = async {
        let definition = remove_crd(t, MACHINE, "m").await;
        install(t, MACHINE, definition).await;
        t.delete(METAL3_MACHINE, "m").await;
    };
    t.skip_admission().await;
    t.server("ferrule-reconciler").down_during(reinstall).await;
    t.blocked("m", "DeletionHeld", "the Machine CRD").await;
    is_held_until_confirmed(t, "Machine").await;
}

async fn a_control_planes_crd_that_is_gone_still_holds_its_machines(t: &T) {
    t.site(1).await;
    let template = json!({"spec": {"infrastructureRef": reference(METAL3_MACHINE_TEMPLATE, "t")}});
    let spec = json!({"version": "v1.34.3", "machineTemplate": template});
    t.apply(with_spec(KUBEADM_CONTROL_PLANE, "cp", spec)).await;
    let owner = t.get(KUBEADM_CONTROL_PLANE, "cp").await.as_owner();
    let machine = with_metadata("ownerReferences", &[owner]);
    t.add_machine_with("m", machine, json!({})).await;
    t.running("m").await;

    // Cluster API passes the deletion on only after the CRD has gone.
    t.annotate(MACHINE, "m", PAUSED, "").await;
    remove_crd(t, KUBEADM_CONTROL_PLANE, "cp").await;
    t.delete(MACHINE, "m").await;
    t.annotate(MACHINE, "m", PAUSED, None).await;
    t.blocked("m", "DeletionHeld", "the KubeadmControlPlane CRD").await;
    is_held_until_confirmed(t, "KubeadmControlPlane").await;
}
