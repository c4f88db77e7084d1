//! Plays Kamaji's control-plane provider, for Cluster `c`. It only reads the Cluster and the
//! Metal3Cluster.

use kube::api::{Patch, PatchParams};

use super::ENDPOINT;
use ferrule_harness::*;

const KAMAJI: Kind = Kind {
    name: "KamajiControlPlane",
    api_version: "controlplane.cluster.x-k8s.io/v1alpha2",
    plural: "kamajicontrolplanes",
    namespaced: true,
};

/// Installs a CRD that takes any content.
pub async fn define(t: &T, kind: Kind) {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({
        "name": kind.version(), "served": true, "storage": true,
        "schema": {"openAPIV3Schema": schema},
    });
    let spec = json!({
        "group": kind.group(), "scope": "Namespaced", "versions": [version],
        "names": {"kind": kind.name, "plural": kind.plural},
    });
    t.apply(object(CRD, &format!("{}.{}", kind.plural, kind.group())).with(json!({"spec": spec})))
        .await;
}

/// Creates an object of a kind that may have been defined a moment ago.
pub async fn create(t: &T, kind: Kind, object: Value) {
    let (api, params) = (kind.api(&t.client, &t.ns), PatchParams::apply("test"));
    eventually("the kind to be served", async || {
        api.patch(object.name(), &params, &Patch::Apply(&object)).await
    })
    .await;
}

pub struct Kamaji<'a>(&'a T);

impl<'a> Kamaji<'a> {
    pub async fn install(t: &'a T) -> Self {
        define(t, KAMAJI).await;
        Self(t)
    }

    /// The Cluster, for which nobody else writes a kubeconfig.
    pub fn cluster() -> Value {
        cluster("c")
            .with(json!({"spec": {"controlPlaneRef": reference(KAMAJI, "hosted")}}))
            .with(annotated(SIM_HOLD, "kubeconfig"))
    }

    /// The control plane, whose Service has no address yet.
    pub async fn create(&self) {
        create(self.0, KAMAJI, object(KAMAJI, "hosted")).await;
    }

    pub async fn publish(&self, endpoint: Value) {
        self.0.patch(KAMAJI, "hosted", json!({"spec": {"controlPlaneEndpoint": endpoint}})).await;
    }

    /// Kamaji's pass, once its Service has this address. Returns the workload cluster.
    pub async fn run(&self, endpoint: Value) -> Gate {
        let t = self.0;
        self.publish(endpoint.clone()).await;
        // It patches the endpoint of other infrastructure kinds, but only compares this one's.
        t.wait_eq(METAL3_CLUSTER, "c", ENDPOINT, endpoint).await;
        t.wait(CLUSTER, "c", |cluster| {
            !cluster.at(ENDPOINT).text("/host").is_empty()
                && *cluster.at("/status/initialization/infrastructureProvisioned") == true
        })
        .await;
        let initialized = json!({"initialization": {"controlPlaneInitialized": true}});
        t.patch(KAMAJI, "hosted", json!({"status": initialized})).await;
        t.gate("c").await
    }
}
