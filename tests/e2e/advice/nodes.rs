//! Nodes and their remediation.

use super::*;

tests! {
    a_node_that_does_not_come,
    a_node_that_is_left_over,
    a_cloud_provider_that_does_not_run,
    a_remediation_that_stands_still,
}

async fn a_node_that_does_not_come(t: &T) {
    t.apply(cluster("c").with(annotated(SIM_HOLD, "kubeconfig"))).await;
    t.apply(metal3_cluster("c")).await;
    t.add_free_host("h0", annotated(SIM_KUBELET, "off")).await;
    t.add_machine("m", no_template()).await;
    let mend = t.annotate(CLUSTER, "c", SIM_HOLD, None);
    t.heed("m", "c-kubeconfig", Action::MendKubeconfig, mend).await;
    t.told("m", "waiting for a Node", Action::CheckKubelet).await;
    t.patch(HOST, "h0", spec(json!({"online": false}))).await;
    t.follow("m", "online: false", Action::SwitchOn, &[]).await;
    let join = t.annotate(HOST, "h0", SIM_KUBELET, None);
    t.heed("m", "waiting for a Node", Action::CheckKubelet, join).await;
    t.running("m").await;
}

async fn a_node_that_is_left_over(t: &T) {
    t.site(1).await;
    let (name, host) = (format!("old.{}", t.ns), t.get(HOST, "h0").await);
    let old = with_spec(NODE, &name, json!({"providerID": "metal3://earlier"}));
    t.apply(old.with(labelled("metal3.io/uuid", host.uid()))).await;
    t.add_machine("m", json!({})).await;
    t.heed("m", &name, Action::DeleteNode, t.delete(NODE, &name)).await;
    t.running("m").await;
}

async fn a_cloud_provider_that_does_not_run(t: &T) {
    t.site(1).await;
    t.patch(METAL3_CLUSTER, "c", spec(json!({"cloudProviderEnabled": true}))).await;
    t.add_machine("m", json!({})).await;
    t.follow("m", "from the cloud provider", Action::DropCloudProvider, &[]).await;
    t.running("m").await;
}

async fn a_remediation_that_stands_still(t: &T) {
    t.one_running().await;
    let remediation = remediation(&t.get(MACHINE, "m").await);
    t.annotate(HOST, "h0", SIM_HOLD_POWER, "").await;
    let idle = remediation.clone().with(spec(json!({"strategy": null})));
    t.apply(idle.with(annotated(PAUSED, ""))).await;
    t.follow("m", "is paused", Action::Unpause, &[]).await;
    t.follow("m", "spec.strategy", Action::SetStrategy, &[]).await;
    t.heed("m", "h0", Action::Wait, t.annotate(HOST, "h0", SIM_HOLD_POWER, None)).await;
    t.condition(REMEDIATION, "m", "Remediating", "WaitingForRecovery", "").await;

    t.patch(HOST, "h0", spec(json!({"online": false}))).await;
    t.follow("m", "switched off on purpose", Action::SwitchOn, &[]).await;
    t.wait_eq(HOST, "h0", "/status/poweredOn", true).await;

    t.apply(remediation.with(with_metadata("ownerReferences", &[]))).await;
    t.follow("m", "", Action::EndRemediation, &[]).await;
    assert!(t.ferrule("explain m").await.success().contains("m is ready"));
}
