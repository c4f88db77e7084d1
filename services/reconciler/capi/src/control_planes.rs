//! Control planes of any provider, whose kinds are known only from discovery.
//!
//! Only node reuse and a cluster that lacks an endpoint read them, so a kind is not watched until
//! it is first read.

use std::{collections::HashSet, pin::pin, sync::Arc};

use ferrule_api::{
    Endpoint,
    capi::{CONTROL_PLANE_GROUP, ContractRef},
    names::is_dns_subdomain,
};
use ferrule_controller::{ApiError, Kind, Meta, Pass, Raw, Subscriptions, View, Writer};
use futures::StreamExt;
use kube::{
    core::{ApiResource, GroupVersionKind},
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

/// Where providers keep the reference to their machine template.
const TEMPLATE_PATHS: [&str; 4] = [
    "/spec/machineTemplate/spec/infrastructureRef",
    "/spec/machineTemplate/infrastructureRef",
    "/spec/infrastructureRef",
    "/spec/infrastructureTemplate",
];

/// A control plane that exists and is not being deleted.
pub struct ControlPlane {
    /// The name of its Metal3MachineTemplate.
    pub template: Option<String>,
}

/// What a Cluster's control plane says of its endpoint.
#[derive(Debug)]
pub enum Published {
    Endpoint(Endpoint),
    /// The control plane has no endpoint, or does not exist. The pass is woken when that may
    /// change.
    Nothing,
    /// There is nothing to watch, as the API server does not serve its kind.
    UnknownKind,
    Unreadable(String),
}

pub struct ControlPlanes {
    writer: Arc<Writer>,
    namespace: Option<String>,
    watched: Mutex<HashSet<Kind>>,
    /// Topics are the keys of control planes being deleted, and `()` for "any may have been
    /// deleted".
    departures: Subscriptions,
    /// The same, for changes to control planes that are not being deleted.
    changes: Subscriptions,
}

impl ControlPlanes {
    pub fn new(writer: Arc<Writer>, namespace: Option<&str>) -> Self {
        let namespace = namespace.map(str::to_owned);
        Self {
            writer,
            namespace,
            watched: Mutex::default(),
            departures: Subscriptions::default(),
            changes: Subscriptions::default(),
        }
    }

    /// Reads the control plane of this name, and wakes the pass when it is deleted.
    pub async fn get(&self, view: View<'_>, name: &str) -> Result<Option<ControlPlane>, ApiError> {
        let (pass, key) = (view.pass, view.key(name));
        self.departures.subscribe(pass, &key);
        self.departures.subscribe(pass, ());
        for kind in self.kinds(CONTROL_PLANE_GROUP).await? {
            let object = self.writer.fetch(&kind, &key).await?;
            if let Some(object) = object.filter(|it| it["metadata"]["deletionTimestamp"].is_null())
            {
                self.watch(kind);
                return Ok(Some(ControlPlane { template: template(&object) }));
            }
        }
        Ok(None)
    }

    /// Reads the control plane's `spec.controlPlaneEndpoint`, as Cluster API's contract defines it.
    pub async fn endpoint(&self, pass: &Pass, reference: &ContractRef) -> Published {
        let key = pass.key.sibling(&reference.name);
        self.changes.subscribe(pass, &key);
        self.changes.subscribe(pass, ());
        let read = async {
            let mut kinds = self.kinds(reference.group()).await?.into_iter();
            let Some(kind) = kinds.find(|kind| kind.0.kind == reference.kind) else {
                return Ok(Published::UnknownKind);
            };
            let object = self.writer.fetch(&kind, &key).await?;
            self.watch(kind);
            Ok(object.as_ref().and_then(endpoint).map_or(Published::Nothing, Published::Endpoint))
        };
        read.await.unwrap_or_else(|error: ApiError| Published::Unreadable(error.to_string()))
    }

    /// Each kind of a group, in the most preferred version that serves it.
    async fn kinds(&self, group: &str) -> Result<Vec<Kind>, ApiError> {
        // The group is user input and becomes part of a URL path.
        if !is_dns_subdomain(group) {
            return Ok(Vec::new());
        }
        let path = format!("/apis/{group}");
        let served = self.writer.fetch_path(&path).await?.unwrap_or_default();
        let mut kinds: Vec<Kind> = Vec::new();
        for version in items(&served["versions"]).filter_map(|it| it["version"].as_str()) {
            let list =
                self.writer.fetch_path(&format!("{path}/{version}")).await?.unwrap_or_default();
            for resource in items(&list["resources"]) {
                if let (Some(plural), Some(kind)) =
                    (resource["name"].as_str(), resource["kind"].as_str())
                    && !plural.contains('/')
                    && !kind.ends_with("Template")
                    && !kinds.iter().any(|known| known.0.plural == plural)
                {
                    let gvk = GroupVersionKind::gvk(group, version, kind);
                    kinds.push(Kind(ApiResource::from_gvk_with_plural(&gvk, plural)));
                }
            }
        }
        Ok(kinds)
    }

    fn watch(&self, kind: Kind) {
        let api = Raw::<true>::api(&self.writer.client(), self.namespace.as_deref(), &kind);
        if !self.watched.lock().insert(kind) {
            return;
        }
        let (departures, changes) = (self.departures.clone(), self.changes.clone());
        tokio::spawn(async move {
            let mut events = pin!(watcher(api, watcher::Config::default()).default_backoff());
            while let Some(event) = events.next().await {
                match event {
                    Ok(watcher::Event::Apply(it)) if !it.is_deleting() => changes.publish(it.key()),
                    Ok(watcher::Event::Apply(it) | watcher::Event::Delete(it)) => {
                        departures.publish(it.key())
                    }
                    Ok(watcher::Event::InitDone) => {
                        departures.publish(());
                        changes.publish(());
                    }
                    _ => {}
                }
            }
        });
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn endpoint(control_plane: &Value) -> Option<Endpoint> {
    let endpoint = Endpoint::deserialize(&control_plane["spec"]["controlPlaneEndpoint"]).ok()?;
    let is_live = control_plane["metadata"]["deletionTimestamp"].is_null();
    (is_live && endpoint.host.is_some()).then_some(endpoint)
}

fn template(control_plane: &Value) -> Option<String> {
    let mut references = TEMPLATE_PATHS.iter().filter_map(|path| control_plane.pointer(path));
    let reference = references.find(|reference| reference["kind"] == "Metal3MachineTemplate")?;
    reference["name"].as_str().map(str::to_owned)
}
