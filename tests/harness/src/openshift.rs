//! OpenShift's objects. `use ferrule_harness::openshift::{…}` takes the place of Cluster API's.

pub use ferrule_sandbox::OPENSHIFT_NAMESPACE as NAMESPACE_NAME;

use super::*;

/// A patch for a Machine's `providerSpec.value`.
pub fn provider(value: Value) -> Value {
    json!({"spec": {"providerSpec": Value::from_iter([("value", value)])}})
}

/// A worker as the installer writes it.
pub fn machine(name: &str) -> Value {
    let value = json!({
        "apiVersion": "baremetal.cluster.k8s.io/v1alpha1",
        "kind": "BareMetalMachineProviderSpec",
        "customDeploy": {"method": "install_coreos"},
        "image": {"url": "", "checksum": ""},
        "userData": {"name": "worker-user-data-managed"},
    });
    object(OPENSHIFT_MACHINE, name)
        .with(labelled("machine.openshift.io/cluster-api-cluster", "c"))
        .with(provider(value))
}

pub fn machine_set(name: &str, replicas: usize, patch: Value) -> Value {
    let model = machine("").with(labelled("set", name)).with(patch);
    let (labels, annotations) = (&model["metadata"]["labels"], &model["metadata"]["annotations"]);
    let template = json!({"metadata": {"labels": labels}, "spec": model["spec"]});
    let template = template.with(json!({"metadata": {"annotations": annotations}}));
    let selector = json!({"matchLabels": {"set": name}});
    with_spec(
        OPENSHIFT_MACHINE_SET,
        name,
        json!({"replicas": replicas, "selector": selector, "template": template}),
    )
}

/// Host `h<number>`, whose Node is `n<number>`. Its second NIC has no address.
pub async fn add_host(t: &T, number: usize, patch: Value) {
    let nics =
        json!([{"name": "eno1", "ip": format!("192.0.2.{}", 10 + number)}, {"name": "eno2"}]);
    let details = json!({"hostname": format!("n{number}"), "cpu": {"count": 16}, "nics": nics});
    let inspected = annotated("inspect.metal3.io/hardwaredetails", &details.to_string());
    t.apply(secret("worker-user-data-managed", "userData", "{}")).await;
    t.add_host(&format!("h{number}"), inspected.with(patch)).await;
}

/// Waits until the Machine runs, and its Node has its providerID.
pub async fn running(t: &T, name: &str) -> Value {
    let machine =
        t.wait(OPENSHIFT_MACHINE, name, |it| it.condition("Ready")["status"] == "True").await;
    let (node, id) = (machine.text("/status/nodeRef/name"), machine.text("/spec/providerID"));
    t.wait_eq(NODE, node, "/spec/providerID", id).await;
    assert_eq!(machine.text("/status/phase"), "Running");
    machine
}

/// A Machine on host `h<number>`, which has its name.
pub async fn run_on(t: &T, number: usize, patch: Value) -> Value {
    let name = format!("h{number}");
    add_host(t, number, json!({})).await;
    t.apply(
        machine(&name).with(annotated(HOST_ANNOTATION, &format!("{}/{name}", t.ns))).with(patch),
    )
    .await;
    running(t, &name).await
}

pub fn pod(name: &str, node: &str, grace_seconds: u32) -> Value {
    let containers = json!([{"name": "c", "image": "example"}]);
    let spec = json!({"nodeName": node, "terminationGracePeriodSeconds": grace_seconds, "containers": containers});
    with_spec(POD, name, spec)
}
