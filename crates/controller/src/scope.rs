//! Whose work a pass or a write is, so that one cluster's burst delays no other cluster.

use kube::core::ObjectMeta;

use crate::key::hash;

const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";

/// A cluster or, for an object that names none, a whole namespace. It holds the names' hashes,
/// because a collision only makes two clusters share a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    namespace: u64,
    cluster: Option<u64>,
}

impl Scope {
    /// The scope with these names.
    pub fn new(namespace: &str, cluster: Option<&str>) -> Self {
        Self { namespace: hash(namespace), cluster: cluster.map(hash) }
    }

    pub(crate) fn of(object: &ObjectMeta) -> Self {
        let cluster = object.labels.as_ref().and_then(|labels| labels.get(CLUSTER_LABEL));
        Self::new(object.namespace.as_deref().unwrap_or_default(), cluster.map(String::as_str))
    }

    /// This scope and, if it is a cluster, its namespace.
    pub(crate) fn and_namespace(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.cluster.map(|_| Self { cluster: None, ..self }))
    }
}

#[test]
fn the_label_is_cluster_apis() {
    assert_eq!(CLUSTER_LABEL, ferrule_api::names::label::CLUSTER_NAME);
}
