//! Objects to start from, to be varied with [`Json::with`], and the usual set-ups.
//!
//! By default they belong together as cluster `c`, data template `t` and pool `p`.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::join_all;

use super::*;

pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub const IMAGE_URL: &str = "https://images.example.com/node.qcow2";

// The simulators' annotations, which docs/reference/sandbox.md explains.
pub const SIM_HOLD: &str = "ferrule.io/sim-hold";
pub const SIM_HOLD_POWER: &str = "ferrule.io/sim-hold-power";
pub const SIM_FAIL: &str = "ferrule.io/sim-fail";
pub const SIM_BROKEN: &str = "ferrule.io/sim-broken";
pub const BROKEN_IMAGE_URL: &str = "https://images.example.com/sim-broken.qcow2";
pub const SIM_KUBELET: &str = "ferrule.io/sim-kubelet";

/// An object with nothing but a name.
pub fn object(kind: Kind, name: &str) -> Value {
    json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}})
}

/// A reference in Cluster API's form.
pub fn reference(kind: Kind, name: &str) -> Value {
    json!({"apiGroup": kind.group(), "kind": kind.name, "name": name})
}

/// A patch that sets one annotation.
pub fn annotated(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

/// A patch that sets one label.
pub fn labelled(key: &str, value: &str) -> Value {
    json!({"metadata": {"labels": {key: value}}})
}

pub fn cluster(name: &str) -> Value {
    object(CLUSTER, name)
        .with(json!({"spec": {"infrastructureRef": reference(METAL3_CLUSTER, name)}}))
}

pub fn metal3_cluster(name: &str) -> Value {
    object(METAL3_CLUSTER, name)
        .with(json!({"spec": {"controlPlaneEndpoint": {"host": "192.0.2.2", "port": 6443}}}))
}

/// In cluster `c`, with a Metal3Machine of its name, and bootstrap data to come in `<name>-bootstrap`.
pub fn machine(name: &str) -> Value {
    object(MACHINE, name).with(json!({"spec": {
        "clusterName": "c",
        "bootstrap": {"configRef": reference(KUBEADM_CONFIG, &format!("{name}-bootstrap"))},
        "infrastructureRef": reference(METAL3_MACHINE, name),
    }}))
}

/// With an image and the data template `t`.
pub fn metal3_machine(name: &str) -> Value {
    let checksum = format!("{IMAGE_URL}.sha256sum");
    let image = json!({"url": IMAGE_URL, "checksum": checksum, "checksumType": "sha256", "diskFormat": "qcow2"});
    object(METAL3_MACHINE, name)
        .with(json!({"spec": {"image": image, "dataTemplate": {"name": "t"}}}))
}

/// Switched off, with the BMC Secret `<name>-bmc`. The number in its name ends its MAC address, in hex.
pub fn host(name: &str) -> Value {
    let number: u8 = name.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0xff);
    object(HOST, name).with(json!({"spec": {
        "online": false,
        "bootMACAddress": format!("00:00:5e:00:53:{number:02x}"),
        "bmc": {"address": format!("redfish://198.51.100.{number}/"), "credentialsName": format!("{name}-bmc")},
    }}))
}

/// metaData with the machine's name under `machine`; networkData with an address from `p` on `eno1`.
pub fn template(name: &str) -> Value {
    object(DATA_TEMPLATE, name).with(json!({"spec": {
        "metaData": {"objectNames": [{"key": "machine", "object": "machine"}]},
        "networkData": {
            "links": {"ethernets": [{"type": "phy", "id": "eno1", "macAddress": {"fromHostInterface": "eno1"}}]},
            "networks": {"ipv4": [{"id": "lan", "link": "eno1", "fromPoolRef": {"name": "p"}}]},
        },
    }}))
}

/// 192.0.2.10 to 192.0.2.99, in a /24 with the gateway 192.0.2.1.
pub fn pool(name: &str) -> Value {
    let ranges = json!([{"start": "192.0.2.10", "end": "192.0.2.99"}]);
    object(IP_POOL, name).with(json!({"spec": {"namePrefix": name, "prefix": 24, "gateway": "192.0.2.1", "pools": ranges}}))
}

pub fn secret(name: &str, key: &str, content: &str) -> Value {
    object(SECRET, name).with(json!({"data": {key: BASE64_STANDARD.encode(content)}}))
}

pub fn kubeconfig_secret(cluster: &str, kubeconfig: &str) -> Value {
    let secret = secret(&format!("{cluster}-kubeconfig"), "value", kubeconfig);
    secret.with(labelled(CLUSTER_LABEL, cluster)).with(json!({"type": "cluster.x-k8s.io/secret"}))
}

impl T {
    /// Cluster `c`, pool `p`, template `t`, and this many available hosts from `h0` on.
    pub async fn site(&self, hosts: usize) {
        self.add_cluster("c", json!({})).await;
        self.apply(pool("p")).await;
        self.apply(template("t")).await;
        self.add_hosts(hosts).await;
    }

    /// A Cluster and its Metal3Cluster, the latter with `patch`.
    pub async fn add_cluster(&self, name: &str, patch: Value) {
        self.apply(metal3_cluster(name).with(patch)).await;
        self.apply(cluster(name)).await;
    }

    /// A host with `patch`, and its BMC Secret. Does not wait for it: see [`T::host_is`].
    pub async fn add_host(&self, name: &str, patch: Value) {
        self.apply(secret(&format!("{name}-bmc"), "password", "example")).await;
        self.apply(host(name).with(patch)).await;
    }

    /// This many hosts from `h0` on. Waits until they are available.
    pub async fn add_hosts(&self, count: usize) {
        join_all((0..count).map(async |number| {
            let name = format!("h{number}");
            self.add_host(&name, json!({})).await;
            self.host_is(&name, "available").await;
        }))
        .await;
    }

    /// A Machine in cluster `c` and its Metal3Machine, the latter with `patch`.
    pub async fn add_machine(&self, name: &str, patch: Value) {
        self.add_machine_with(name, json!({}), patch).await;
    }

    /// A Machine with `machine_patch`, and its Metal3Machine with `patch`.
    pub async fn add_machine_with(&self, name: &str, machine_patch: Value, patch: Value) {
        self.apply(metal3_machine(name).with(patch)).await;
        self.apply(machine(name).with(machine_patch)).await;
    }
}
