//! A simulator's cache, and a view of it that notes what a decision looked at.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use serde_json::Value;

use super::{
    labels::{HOST_ANNOTATION, NAMESPACE_LABEL, UUID_LABEL},
    object::{Key, Object},
};
use crate::kind::{self, Kind};

/// A question that a decision can ask.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    Named(Key),
    MachinesOfCluster {
        namespace: String,
        cluster: String,
    },
    /// Machines or Nodes.
    WithProviderId(Kind, String),
    NodesOfHost {
        namespace: String,
        host: String,
    },
    NodesWithUuid(String),
    /// By its first `InternalIP`.
    NodesWithAddress(String),
    /// OpenShift's Machines, by the UID of their owner.
    MachinesOfSet(String),
}

/// The questions that `object` is an answer to.
fn answers(key: &Key, object: &Value) -> Vec<Query> {
    let label = |name: &str| object["metadata"]["labels"][name].as_str().map(str::to_owned);
    let mut queries = vec![Query::Named(key.clone())];
    if key.kind == kind::MACHINE {
        let cluster = object.text("/spec/clusterName").into();
        queries.push(Query::MachinesOfCluster { namespace: key.namespace.clone(), cluster });
    }
    if key.kind == kind::NODE {
        let host = label(NAMESPACE_LABEL).zip(object.annotation(HOST_ANNOTATION));
        queries.extend(
            host.map(|(namespace, host)| Query::NodesOfHost { namespace, host: host.into() }),
        );
        queries.extend(label(UUID_LABEL).map(Query::NodesWithUuid));
        let first = object.list("/status/addresses").iter().find(|it| it["type"] == "InternalIP");
        queries.extend(first.map(|it| Query::NodesWithAddress(it.text("/address").into())));
    }
    if key.kind == kind::OPENSHIFT_MACHINE {
        queries.push(Query::MachinesOfSet(object.text("/metadata/ownerReferences/0/uid").into()));
    }
    let provider_id = object.text("/spec/providerID");
    if !provider_id.is_empty() {
        queries.push(Query::WithProviderId(key.kind, provider_id.into()));
    }
    queries
}

#[derive(Default)]
pub struct World {
    objects: HashMap<Key, Value>,
    index: HashMap<Query, BTreeSet<Key>>,
}

impl World {
    /// Stores or removes an object, and returns the questions whose answers that changes.
    pub fn set(&mut self, key: &Key, object: Option<Value>) -> Vec<Query> {
        let mut changed =
            self.objects.remove(key).map(|old| answers(key, &old)).unwrap_or_default();
        for query in &changed {
            if self.index.get_mut(query).is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
                self.index.remove(query);
            }
        }
        if let Some(object) = object {
            for query in answers(key, &object) {
                self.index.entry(query.clone()).or_default().insert(key.clone());
                changed.push(query);
            }
            self.objects.insert(key.clone(), object);
        }
        changed
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.objects.get(key)
    }

    pub fn keys(&self, kind: Kind) -> impl Iterator<Item = &Key> {
        self.objects.keys().filter(move |key| key.kind == kind)
    }

    pub fn view(&self) -> View<'_> {
        View { world: self, asked: RefCell::default() }
    }
}

/// What one decision sees.
pub struct View<'a> {
    world: &'a World,
    asked: RefCell<Vec<Query>>,
}

impl<'a> View<'a> {
    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<&'a Value> {
        if name.is_empty() {
            return None;
        }
        self.find(Query::Named(Key::new(kind, namespace, name))).next()
    }

    pub fn find(&self, query: Query) -> impl Iterator<Item = &'a Value> + use<'a> {
        let world = self.world;
        let keys = world.index.get(&query);
        self.asked.borrow_mut().push(query);
        keys.into_iter().flatten().filter_map(|key| world.get(key))
    }

    pub fn into_asked(self) -> Vec<Query> {
        self.asked.into_inner()
    }
}

/// A world in which writes take effect at once, for testing decisions.
#[cfg(test)]
pub mod testing {
    use serde_json::json;

    use super::*;
    use crate::sim::Simulator;
    use crate::sim::object::Change;

    pub const NS: &str = "ns";

    impl World {
        /// Creates an object in [`NS`], or merges `patch` into it. It goes once it is deleted and has no finalizer.
        pub fn put(&mut self, kind: Kind, name: &str, patch: &Value) {
            let key = Key::new(kind, NS, name);
            let metadata =
                json!({"name": name, "namespace": key.namespace, "uid": format!("uid-{name}")});
            let new =
                json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata});
            let mut object = self.get(&key).cloned().unwrap_or(new);
            json_patch::merge(&mut object, patch);
            let gone = object.is_deleting() && object.list("/metadata/finalizers").is_empty();
            self.set(&key, Some(object).filter(|_| !gone));
        }

        pub fn delete(&mut self, kind: Kind, name: &str) {
            self.put(
                kind,
                name,
                &json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}),
            );
        }

        pub fn annotate(&mut self, kind: Kind, name: &str, key: &str, value: Option<&str>) {
            self.put(kind, name, &json!({"metadata": {"annotations": {key: value}}}));
        }

        /// The object, or null.
        pub fn read(&self, kind: Kind, name: &str) -> &Value {
            self.get(&Key::new(kind, NS, name)).unwrap_or(&Value::Null)
        }

        /// Lets `simulator` write until it is quiet, and returns the host states that it wrote, in order.
        pub fn settle<S: Simulator>(&mut self, simulator: &S) -> Vec<String> {
            let mut states = Vec::new();
            for _ in 0..100 {
                let subjects: BTreeSet<_> =
                    S::SUBJECTS.iter().flat_map(|&kind| self.keys(kind)).collect();
                let next = subjects
                    .into_iter()
                    .find_map(|key| simulator.decide(&self.objects[key], &self.view()));
                let Some(write) = next else { return states };
                assert!(
                    S::SUBJECTS.contains(&write.key.kind) || S::READS.contains(&write.key.kind),
                    "{write:?}"
                );
                match write.change {
                    Change::Create(patch) | Change::Patch(patch) | Change::PatchStatus(patch) => {
                        states.extend(
                            patch["status"]["provisioning"]["state"].as_str().map(str::to_owned),
                        );
                        self.put(write.key.kind, &write.key.name, &patch);
                    }
                    Change::Delete { .. } => self.delete(write.key.kind, &write.key.name),
                }
            }
            panic!("{} never settles", S::USER);
        }
    }
}
