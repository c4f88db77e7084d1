//! Connections to workload clusters, which are slow and not trusted.
//!
//! Each connection is made when a machine first needs it, and has its own task, Node cache and
//! request limit. A pass never waits for one: it reads the connection's state, and is woken when
//! that changes.

mod client;
mod kubeconfig;

use std::{collections::HashMap, pin::pin, sync::Arc};

use ferrule_api::{capi::Cluster, names::label};
use ferrule_common::SecretMeta;
use ferrule_controller::{
    Backoff, Cache, Index, Key, Kind, Meta, Pass, READ_TIMEOUT, Raw, Store, StoreOptions,
    Subscriptions, Writer, feed,
};
use futures::StreamExt;
use k8s_openapi::api::core::v1::{Node, NodeStatus, Secret};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};
use tracing::{Instrument, info, info_span, warn};

use crate::index;

#[derive(Clone)]
pub enum Workload {
    /// The first attempt has neither succeeded nor failed yet.
    Connecting,
    /// Why the cluster's Nodes cannot be watched, and a client if the kubeconfig gave one.
    Failed(String, Option<Connection>),
    Ready(Connection),
}

#[derive(Clone)]
pub struct Connection {
    pub writer: Arc<Writer>,
    nodes: Arc<Store<Node>>,
}

impl Connection {
    pub fn node(&self, pass: &Pass, name: &str) -> Option<Arc<Node>> {
        self.nodes.get(pass, &Key::new("", name))
    }

    pub fn nodes(&self, pass: &Pass, index: Index, value: &str) -> Vec<Arc<Node>> {
        self.nodes.find(pass, "", index, value)
    }
}

impl Workload {
    pub fn connection(&self) -> Option<&Connection> {
        match self {
            Self::Connecting => None,
            Self::Failed(_, connection) => connection.as_ref(),
            Self::Ready(connection) => Some(connection),
        }
    }
}

#[derive(Clone)]
pub struct Workloads(Arc<Shared>);

struct Shared {
    cache: Arc<Cache>,
    management: Arc<Writer>,
    /// Keyed by the Cluster's UID, so that a new cluster with an old name inherits nothing.
    states: Mutex<HashMap<String, Workload>>,
    changes: Subscriptions,
}

impl Workloads {
    pub fn new(cache: Arc<Cache>, management: Arc<Writer>) -> Self {
        Self(Arc::new(Shared {
            cache,
            management,
            states: Mutex::default(),
            changes: Subscriptions::default(),
        }))
    }

    /// The state of the connection to a workload cluster. The first call starts connecting.
    pub fn get(&self, pass: &Pass, cluster: &impl Meta) -> Workload {
        let uid = cluster.uid();
        self.0.changes.subscribe(pass, uid);
        let mut states = self.0.states.lock();
        let state = states.entry(uid.to_owned()).or_insert_with(|| {
            let link = Link { shared: self.0.clone(), cluster: cluster.key(), uid: uid.to_owned() };
            let span = info_span!(parent: None, "workload", cluster = %link.cluster);
            tokio::spawn(link.run().instrument(span));
            Workload::Connecting
        });
        state.clone()
    }
}

/// How a workload cluster's Nodes are cached.
pub fn node_options() -> StoreOptions<Node> {
    let mut options = StoreOptions::<Node>::default();
    // Watch bookmarks would wake this process for every idle cluster. They are not needed, as the
    // kubelets' updates keep the watch current.
    options.bookmarks = false;
    options.trim = |node| {
        let addresses = node.status.take().and_then(|status| status.addresses);
        node.status = Some(NodeStatus { addresses, ..NodeStatus::default() });
    };
    options
        .index(index::PROVIDER_ID, |node| node.spec.as_ref()?.provider_id.as_deref())
        .index(index::HOST_UID, |node| node.label(label::HOST_UID))
        .index(index::HOSTNAME, |node| node.label(label::HOSTNAME));
    options
}

/// The task behind one connection.
struct Link {
    shared: Arc<Shared>,
    cluster: Key,
    uid: String,
}

impl Link {
    async fn run(self) {
        tokio::select! {
            () = self.until_cluster_is_gone() => {}
            () = self.stay_connected() => {}
        }
        self.shared.states.lock().remove(&self.uid);
    }

    async fn until_cluster_is_gone(&self) {
        let waker = Arc::new(Notify::new());
        let pass = Pass::new(self.cluster.clone(), false, waker.clone());
        while self
            .shared
            .cache
            .store::<Cluster>()
            .get(&pass, &self.cluster)
            .is_some_and(|it| it.uid() == self.uid)
        {
            waker.notified().await;
        }
    }

    /// Reads the kubeconfig again after each failure, and whenever its Secret changes.
    async fn stay_connected(&self) {
        let secret = self.cluster.sibling(&format!("{}-kubeconfig", self.cluster.name));
        let rotated = Arc::new(Notify::new());
        let pass = Pass::new(secret.clone(), false, rotated.clone());
        self.shared.cache.store::<SecretMeta>().get(&pass, &secret);
        let mut backoff = Backoff::default();
        loop {
            let attempt = async {
                let state = match self.connect(&secret).await {
                    Ok(connection) => Workload::Failed(
                        self.watch(&connection, &mut backoff).await,
                        Some(connection),
                    ),
                    Err(cause) => Workload::Failed(cause, None),
                };
                self.set(state);
                sleep(backoff.next_pause()).await;
            };
            tokio::select! {
                () = attempt => {}
                () = rotated.notified() => {}
            }
        }
    }

    async fn connect(&self, secret: &Key) -> Result<Connection, String> {
        let blame =
            |cause: &dyn std::fmt::Display| format!("kubeconfig Secret {}: {cause}", secret.name);
        let json = self.shared.management.fetch(&Kind::of::<Secret>(), secret).await;
        let json =
            json.map_err(|error| blame(&error))?.ok_or_else(|| blame(&"it does not exist"))?;
        let mut writer = kubeconfig::connect(json).await.map_err(|error| blame(&error))?;
        let nodes = Arc::new(Store::new(node_options()));
        writer.feed(&nodes);
        writer.is_for_workload = true;
        writer.write_deadline = self.shared.management.write_deadline.clone();
        Ok(Connection { writer: Arc::new(writer), nodes })
    }

    /// Watches Nodes until that fails, and says why.
    async fn watch(&self, connection: &Connection, backoff: &mut Backoff) -> String {
        let writer = &connection.writer;
        let api = <Raw>::api(&writer.client(), None, &Kind::of::<Node>());
        let mut outcomes = pin!(feed(api, connection.nodes.clone()));
        let mut outcome = timeout(READ_TIMEOUT, outcomes.next()).await.ok().flatten();
        // Publish `Ready` only once, so that a later relist wakes only the passes whose Nodes
        // changed.
        if let Some(Ok(())) = outcome {
            self.set(Workload::Ready(connection.clone()));
        }
        while let Some(Ok(())) = outcome {
            let listed = tokio::time::Instant::now();
            outcome = outcomes.next().await;
            // Reset the backoff only after a lasting watch, or a cluster that can list but not
            // watch would be listed ten times a second.
            if listed.elapsed() > READ_TIMEOUT {
                *backoff = Backoff::default();
            }
        }
        match outcome {
            Some(Err(error)) => writer.unreachable(&error).to_string(),
            _ => writer.timed_out().to_string(),
        }
    }

    fn set(&self, state: Workload) {
        let previous = self.shared.states.lock().insert(self.uid.clone(), state.clone());
        match (previous, state) {
            (Some(Workload::Failed(before, _)), Workload::Failed(cause, _)) if before == cause => {
                return;
            }
            (_, Workload::Failed(cause, _)) => warn!(cause, "cannot watch Nodes; will retry"),
            (Some(Workload::Ready(_)), _) => {}
            _ => info!("watching Nodes"),
        }
        self.shared.changes.publish(&*self.uid);
    }
}
