//! Claims of both kinds, their addresses, and moving objects.

use std::collections::HashMap;

use kube::api::{Patch, PatchParams};

use super::*;

pub const PAUSED: &str = "cluster.x-k8s.io/paused";
pub const LEASE: &str = "ferrule.io/lease";
pub const REUSABLE_AFTER: &str = "ferrule.io/reusable-after";

pub fn ip_claim(name: &str, pool: &str) -> Value {
    object(IP_CLAIM, name).with(json!({"spec": {"pool": {"name": pool}}}))
}

/// An IPAddressClaim on an IPPool.
pub fn capi_claim(name: &str, pool: &str) -> Value {
    object(CAPI_IP_CLAIM, name).with(json!({"spec": {"poolRef": reference(IP_POOL, pool)}}))
}

/// A patch that leaves a pool the range from 192.0.2.10 to 192.0.2.`last`.
pub fn ending_at(last: u8) -> Value {
    json!({"spec": {"pools": [{"start": "192.0.2.10", "end": format!("192.0.2.{last}")}]}})
}

/// A patch that sets the finalizers.
pub fn finalized_by(finalizers: &[&str]) -> Value {
    json!({"metadata": {"finalizers": finalizers}})
}

impl T {
    /// Waits until a claim of either kind is bound, and returns its IPAddress.
    pub async fn address_of(&self, kind: Kind, claim: &str) -> Value {
        let (path, address) = match kind {
            IP_CLAIM => ("/status/address/name", IP_ADDRESS),
            _ => ("/status/addressRef/name", CAPI_IP_ADDRESS),
        };
        let claim = self.wait(kind, claim, |claim| claim.at(path).is_string()).await;
        self.exists(address, claim.text(path)).await
    }

    /// Applies a claim of either kind, and returns the address that it gets.
    pub async fn lease(&self, claim: Value) -> String {
        let (kind, name) = (Kind::of(&claim).unwrap(), claim.name().to_owned());
        self.apply(claim).await;
        self.address_of(kind, &name).await.text("/spec/address").to_owned()
    }

    /// Deletes an object, and waits until it is gone.
    pub async fn remove(&self, kind: Kind, name: &str) {
        self.delete(kind, name).await;
        self.gone(kind, name).await;
    }

    /// Deletes an object and strips its finalizers. It may be made again at once.
    pub async fn remove_by_force(&self, kind: Kind, name: &str) {
        self.delete(kind, name).await;
        let (api, strip) = (kind.api(&self.client, &self.ns), Patch::Merge(finalized_by(&[])));
        match api.patch(name, &PatchParams::default(), &strip).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => {}
            outcome => drop(outcome.unwrap()),
        }
    }

    /// Takes objects away as `clusterctl move` does, the last first, and returns them in order.
    pub async fn move_out(&self, objects: &[(Kind, &str)]) -> Vec<Value> {
        let mut moved = Vec::new();
        for &(kind, name) in objects.iter().rev() {
            moved.insert(0, self.exists(kind, name).await);
            self.annotate(kind, name, "clusterctl.cluster.x-k8s.io/delete-for-move", "").await;
            self.remove_by_force(kind, name).await;
            self.gone(kind, name).await;
        }
        moved
    }

    /// Makes objects again, with new UIDs and no status. Their ownerRefs follow the new UIDs.
    pub async fn move_in(&self, objects: Vec<Value>) {
        let mut uids = HashMap::new();
        for object in objects {
            let (kind, old) = (Kind::of(&object).unwrap(), object.uid().to_owned());
            let name = object.name().to_owned();
            let mut owners = object.items("/metadata/ownerReferences").to_vec();
            for owner in &mut owners {
                owner["uid"] = uids.get(owner.text("/uid")).unwrap_or(&owner["uid"]).clone();
            }
            let metadata = json!({
                "ownerReferences": owners,
                "uid": null, "resourceVersion": null, "creationTimestamp": null,
                "generation": null, "managedFields": null,
            });
            self.apply(object.with(json!({"metadata": metadata, "status": null}))).await;
            uids.insert(old, json!(self.get(kind, &name).await.uid()));
        }
    }
}
