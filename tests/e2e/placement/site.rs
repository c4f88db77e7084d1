//! Hosts in racks, and machines that ask for them. A host's name starts with its rack.

use futures::future::join_all;

use ferrule_harness::*;

pub const DETAILS: &str = "inspect.metal3.io/hardwaredetails";
pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
pub const DEPLOYMENT: &str = "cluster.x-k8s.io/deployment-name";

pub fn selecting(selector: Value) -> Value {
    let mut patch = no_template();
    patch["spec"]["hostSelector"] = selector;
    patch
}

pub fn spread_over_racks() -> Value {
    let spread = json!({"hostLabel": "rack", "policy": "Required"});
    json!({"spec": {"dataTemplate": null, "placement": {"spread": spread}}})
}

/// For a Machine: bootstrap data that does not wait for the cluster.
pub fn bootstrapped() -> Value {
    json!({"spec": {"bootstrap": {"configRef": null, "dataSecretName": "bootstrap"}}})
}

/// A template for Metal3Machines with `patch`.
pub fn template_with(name: &str, patch: Value) -> Value {
    let spec = metal3_machine(name).with(patch)["spec"].take();
    object(METAL3_MACHINE_TEMPLATE, name).with(json!({"spec": {"template": {"spec": spec}}}))
}

pub fn deployment(name: &str, template: &str, replicas: usize) -> Value {
    let machine = json!({
        "clusterName": "c",
        "bootstrap": {"dataSecretName": "bootstrap"},
        "infrastructureRef": reference(METAL3_MACHINE_TEMPLATE, template),
    });
    let labels = json!({DEPLOYMENT: name});
    object(MACHINE_DEPLOYMENT, name).with(json!({"spec": {
        "clusterName": "c",
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": machine},
    }}))
}

pub trait Racks {
    /// Hosts with 4 CPUs and 16 GiB for each unit of size. Waits until they are available.
    async fn add_sized_hosts(&self, hosts: &[(&str, u32)]);
    /// Gives Metal3Cluster `c` the endpoint that these machines wait for, so that all ask at once.
    async fn open_cluster(&self, machines: &[&str]);
    async fn hosts_of(&self, machines: &[&str]) -> Vec<String>;
    /// Waits until the machine says that it has no host, for this reason.
    async fn waits(&self, machine: &str, why: &str);
}

impl Racks for T {
    async fn add_sized_hosts(&self, hosts: &[(&str, u32)]) {
        join_all(hosts.iter().map(async |&(name, size)| {
            let hardware = json!({
                "hostname": format!("{name}.{}", self.ns),
                "cpu": {"arch": "x86_64", "count": 4 * size},
                "ramMebibytes": 16384 * size,
            });
            let patch =
                annotated(DETAILS, &hardware.to_string()).with(labelled("rack", &name[..1]));
            self.add_host(name, patch).await;
            // A machine that waits may take it at once.
            self.wait(HOST, name, |host| {
                matches!(
                    host.text("/status/provisioning/state"),
                    "available" | "provisioning" | "provisioned"
                )
            })
            .await;
        }))
        .await;
    }

    async fn open_cluster(&self, machines: &[&str]) {
        self.apply(secret("bootstrap", "value", "#cloud-config\n")).await;
        for machine in machines {
            self.waits(machine, "the infrastructure of Cluster c").await;
        }
        self.settled().await;
        self.apply(metal3_cluster("c")).await;
    }

    async fn hosts_of(&self, machines: &[&str]) -> Vec<String> {
        join_all(machines.iter().map(|machine| self.host_of(machine))).await
    }

    async fn waits(&self, machine: &str, why: &str) {
        self.condition(METAL3_MACHINE, machine, "Ready", "", why).await;
    }
}
