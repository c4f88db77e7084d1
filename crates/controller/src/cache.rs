//! The caches of the management cluster, and a pass's view of them.

use std::{convert::Infallible, sync::Arc};

use ferrule_api::{
    bmo::{BareMetalHost, HardwareData},
    capi::{self, Cluster, IPAddressClaim, Machine, MachineDeployment, MachineSet},
    ipam::{self, IPClaim, IPPool},
    v1beta2::{
        Metal3Cluster, Metal3Data, Metal3DataClaim, Metal3DataTemplate, Metal3Machine,
        Metal3MachineTemplate, Metal3Remediation,
    },
};
use kube::Client;

use crate::{
    crd_migration::CrdMeta,
    engine::{Cached, Index, Kind, Pass, Raw, Store, Writer, keep_watching},
    secret::SecretMeta,
};

/// A kind of the management cluster that is cached.
pub trait Watched: Cached {
    fn store(cache: &Cache) -> &Arc<Store<Self>>;
}

macro_rules! cache {
    ($($field:ident: $kind:ty,)*) => {
        /// One store, and one watch, per kind.
        #[derive(Default)]
        pub struct Cache {
            $(pub $field: Arc<Store<$kind>>,)*
            pub secrets: Arc<Store<SecretMeta>>,
            pub crds: Arc<Store<CrdMeta>>,
        }

        $(impl Watched for $kind {
            fn store(cache: &Cache) -> &Arc<Store<Self>> {
                &cache.$field
            }
        })*

        impl Cache {
            /// Has `writer` put its replies in the stores.
            pub fn connect(&self, writer: &mut Writer) {
                $(writer.feed(&self.$field);)*
                writer.feed(&self.secrets);
            }

            /// Starts the watches, of one namespace or of all.
            pub fn watch(&self, client: &Client, namespace: Option<&str>) {
                $(tokio::spawn(keep_watching(
                    <Raw>::api(client, namespace, &Kind::of::<$kind>()),
                    self.$field.clone(),
                ));)*
                let secrets = Raw::<true>::api(client, namespace, &Kind::of::<SecretMeta>());
                tokio::spawn(keep_watching(secrets, self.secrets.clone()));
                let crds = Raw::<true>::api(client, None, &Kind::of::<CrdMeta>());
                tokio::spawn(keep_watching(crds, self.crds.clone()));
            }

            /// Takes an object of any cached kind as if a watch had brought it.
            #[cfg(test)]
            pub fn load(&self, json: &serde_json::Value) {
                use kube::Resource;
                $(if json["apiVersion"] == *<$kind>::api_version(&()) && json["kind"] == *<$kind>::kind(&()) {
                    return self.$field.watched(serde_json::from_value(json.clone()).unwrap());
                })*
                assert_eq!(json["kind"], "Secret");
                self.secrets.watched(serde_json::from_value(json.clone()).unwrap());
            }
        }
    };
}

cache! {
    hosts: BareMetalHost,
    hardware: HardwareData,
    clusters: Cluster,
    machines: Machine,
    machine_sets: MachineSet,
    machine_deployments: MachineDeployment,
    metal3_clusters: Metal3Cluster,
    metal3_machines: Metal3Machine,
    machine_templates: Metal3MachineTemplate,
    remediations: Metal3Remediation,
    data_templates: Metal3DataTemplate,
    data_claims: Metal3DataClaim,
    data: Metal3Data,
    pools: IPPool,
    ip_claims: IPClaim,
    ip_addresses: ipam::IPAddress,
    capi_claims: IPAddressClaim,
    capi_addresses: capi::IPAddress,
}

impl Watched for SecretMeta {
    fn store(cache: &Cache) -> &Arc<Store<Self>> {
        &cache.secrets
    }
}

impl Cache {
    /// Watches what a follower needs: pools, for the webhook's warning of an overlap.
    pub async fn follow(&self, client: &Client, namespace: Option<&str>) -> Infallible {
        keep_watching(<Raw>::api(client, namespace, &Kind::of::<IPPool>()), self.pools.clone())
            .await;
        std::future::pending().await
    }

    /// Waits until pools can be served, which needs neither Cluster API nor hosts.
    pub async fn ready_for_pools(&self) {
        self.pools.listed().await;
        self.ip_claims.listed().await;
        self.ip_addresses.listed().await;
        self.capi_claims.listed_or_missing().await;
        self.capi_addresses.listed_or_missing().await;
        self.clusters.listed_or_missing().await;
        self.metal3_clusters.listed_or_missing().await;
    }

    /// Waits until Metal3Clusters can be served, which needs no hosts.
    pub async fn ready_for_clusters(&self) {
        self.clusters.listed().await;
        self.machines.listed().await;
        self.metal3_clusters.listed().await;
        self.metal3_machines.listed().await;
        self.hosts.listed_or_missing().await;
    }

    /// Waits until machines can be served. A kind whose absence could be mistaken for "nothing is
    /// running" or "nothing is paused" has to be listed.
    pub async fn ready_for_machines(&self) {
        self.hosts.listed().await;
        self.secrets.listed().await;
        self.data_templates.listed().await;
        self.data_claims.listed().await;
        self.data.listed().await;
        self.hardware.listed_or_missing().await;
        self.machine_sets.listed_or_missing().await;
        self.machine_deployments.listed_or_missing().await;
        self.machine_templates.listed_or_missing().await;
        self.remediations.listed_or_missing().await;
    }
}

/// What one pass can see: its own namespace and no other. Whatever it reads wakes it on a change.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub cache: &'a Cache,
    pub pass: &'a Pass,
}

impl View<'_> {
    /// The object that the pass is for. Its controller is woken by it anyway, and a pass that reads
    /// nothing else leaves nothing behind.
    pub fn subject<K: Watched>(self) -> Option<Arc<K>> {
        K::store(self.cache).peek(&self.pass.key)
    }

    pub fn get<K: Watched>(self, name: &str) -> Option<Arc<K>> {
        K::store(self.cache).get(self.pass, &self.pass.key.sibling(name))
    }

    pub fn find<K: Watched>(self, index: Index, value: &str) -> Vec<Arc<K>> {
        K::store(self.cache).find(self.pass, &self.pass.key.namespace, index, value)
    }

    pub fn cluster_state(self, name: Option<&str>) -> ClusterState {
        match name.map(|name| self.get::<Cluster>(name)) {
            Some(None) => ClusterState::Missing,
            Some(Some(cluster)) if cluster.spec.paused => ClusterState::Paused,
            _ => ClusterState::NoObstacle,
        }
    }

    /// Whether there is a Cluster of this name, and it is paused.
    pub fn is_cluster_paused(self, name: Option<&str>) -> bool {
        self.cluster_state(name) == ClusterState::Paused
    }
}

/// What became of the Cluster that an object names. A restore takes it from missing to paused, so
/// whoever cares about both reads it once: two reads could find it neither.
#[derive(Clone, Copy, PartialEq)]
pub enum ClusterState {
    Missing,
    Paused,
    /// It is there and not paused, or none is named.
    NoObstacle,
}

/// [`View::cluster_state`] for a pass that asks about the same Cluster thousands of times.
pub struct ClusterStates<'a> {
    view: View<'a>,
    last: (Option<String>, ClusterState),
}

impl<'a> ClusterStates<'a> {
    pub fn new(view: View<'a>) -> Self {
        Self { view, last: (None, ClusterState::NoObstacle) }
    }

    pub fn of(&mut self, name: Option<&str>) -> ClusterState {
        if self.last.0.as_deref() != name {
            self.last = (name.map(str::to_owned), self.view.cluster_state(name));
        }
        self.last.1
    }
}
