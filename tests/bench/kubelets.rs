//! The status reports of real kubelets, which the sandbox's simulated ones do not send.

use std::time::Duration;

use jiff::Timestamp;
use kube::api::ListParams;
use tokio::time::{Instant, sleep_until};

use crate::rig::Rig;
use ferrule_harness::*;

/// The most images that a kubelet lists by default.
const IMAGES: usize = 50;

pub async fn nodes(rig: &Rig) -> Vec<String> {
    let all = NODE.api(&rig.t.client, "").list_metadata(&ListParams::default()).await.unwrap();
    all.into_iter().filter_map(|node| node.metadata.name).collect()
}

/// Updates each Node's status once, spread evenly over `period`. A kubelet whose status has not
/// changed does that every five minutes. Its other heartbeat is a Lease, which Ferrule does not watch.
pub async fn report(rig: &Rig, nodes: &[String], period: Duration) {
    let (mut next, pause) = (Instant::now(), period.div_f64(nodes.len() as f64));
    for node in nodes {
        rig.t.patch_status(NODE, node, status()).await;
        next += pause;
        sleep_until(next).await;
    }
}

/// About 11 KiB, most of it the list of images.
fn status() -> Value {
    let now = format!("{:.0}", Timestamp::now());
    let conditions = ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map(|kind| {
        let status = if kind == "Ready" { "True" } else { "False" };
        // A heartbeat has whole seconds, and a report within the same one must still be a change.
        let message = format!("the kubelet reported at {}", Timestamp::now());
        json!({"type": kind, "status": status, "reason": "Simulated", "message": message, "lastHeartbeatTime": now})
    });
    let images = (0..IMAGES).map(|number| {
        let name = format!("registry.example.com/team/service-{number}");
        json!({"names": [format!("{name}@sha256:{number:064x}"), format!("{name}:v1.2.3")], "sizeBytes": 123_456_789})
    });
    let resources =
        json!({"cpu": "16", "memory": "65536Mi", "ephemeral-storage": "900Gi", "pods": "110"});
    let id = "0f0c3b1e-8a52-4c7d-9e61-0b7d2a4c9f13";
    json!({
        "conditions": conditions,
        "images": images.collect::<Vec<_>>(),
        "capacity": resources,
        "allocatable": resources,
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "nodeInfo": {
            "machineID": id, "systemUUID": id, "bootID": id, "architecture": "amd64", "operatingSystem": "linux",
            "kernelVersion": "6.8.0-51-generic", "osImage": "Ubuntu 24.04.1 LTS", "kubeletVersion": "v1.34.3",
            "containerRuntimeVersion": "containerd://2.1.4",
        },
    })
}
