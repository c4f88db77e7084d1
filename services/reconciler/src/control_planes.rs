//! Control planes of any provider, whose kinds are known only from discovery.
//!
//! Only node reuse reads them, so nothing is watched until it first does.

use std::{collections::HashSet, pin::pin, sync::Arc};

use ferrule_api::capi::CONTROL_PLANE_GROUP;
use futures::StreamExt;
use kube::{
    core::{ApiResource, GroupVersionKind},
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    engine::{ApiError, Bus, Kind, Pass, Raw, Writer},
    meta::Meta,
};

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

pub struct ControlPlanes {
    writer: Arc<Writer>,
    namespace: Option<String>,
    watched: Mutex<HashSet<Kind>>,
    /// Topics are the keys of control planes that are going, and `()` for "any may have gone".
    departures: Bus,
}

impl ControlPlanes {
    pub fn new(writer: Arc<Writer>, namespace: Option<&str>) -> Self {
        let namespace = namespace.map(str::to_owned);
        Self { writer, namespace, watched: Mutex::default(), departures: Bus::default() }
    }

    /// Reads the control plane of this name, and wakes the pass when it goes.
    pub async fn get(&self, pass: &Pass, name: &str) -> Result<Option<ControlPlane>, ApiError> {
        let key = pass.key.sibling(name);
        self.departures.subscribe(pass, &key);
        self.departures.subscribe(pass, ());
        for kind in self.kinds().await? {
            let object = self.writer.fetch(&kind, &key).await?;
            if let Some(object) = object.filter(|it| it["metadata"]["deletionTimestamp"].is_null())
            {
                self.watch(kind);
                return Ok(Some(ControlPlane { template: template(&object) }));
            }
        }
        Ok(None)
    }

    /// Each kind of the group, in the most preferred version that serves it.
    async fn kinds(&self) -> Result<Vec<Kind>, ApiError> {
        let path = format!("/apis/{CONTROL_PLANE_GROUP}");
        let group = self.writer.fetch_path(&path).await?.unwrap_or_default();
        let mut kinds: Vec<Kind> = Vec::new();
        for version in items(&group["versions"]).filter_map(|it| it["version"].as_str()) {
            let list =
                self.writer.fetch_path(&format!("{path}/{version}")).await?.unwrap_or_default();
            for resource in items(&list["resources"]) {
                if let (Some(plural), Some(kind)) =
                    (resource["name"].as_str(), resource["kind"].as_str())
                    && !plural.contains('/')
                    && !kind.ends_with("Template")
                    && !kinds.iter().any(|known| known.0.plural == plural)
                {
                    let gvk = GroupVersionKind::gvk(CONTROL_PLANE_GROUP, version, kind);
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
        let departures = self.departures.clone();
        tokio::spawn(async move {
            let mut events = pin!(watcher(api, watcher::Config::default()).default_backoff());
            while let Some(event) = events.next().await {
                match event {
                    Ok(watcher::Event::Apply(it)) if it.is_deleting() => {
                        departures.publish(it.key())
                    }
                    Ok(watcher::Event::Delete(it)) => departures.publish(it.key()),
                    Ok(watcher::Event::InitDone) => departures.publish(()),
                    _ => {}
                }
            }
        });
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn template(control_plane: &Value) -> Option<String> {
    let mut references = TEMPLATE_PATHS.iter().filter_map(|path| control_plane.pointer(path));
    let reference = references.find(|reference| reference["kind"] == "Metal3MachineTemplate")?;
    reference["name"].as_str().map(str::to_owned)
}
