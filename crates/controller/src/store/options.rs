//! What a store keeps of its kind, and how objects are looked up in it.

use std::{hash::Hash, sync::Arc};

use kube::Resource;

use crate::{key::Key, metadata::Meta};

/// The name of a secondary index. Lookups are always within one namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index(pub &'static str);

/// Gives the namespaces and values under which one index lists an object.
pub(crate) type Indexer<K> = Arc<dyn Fn(&K) -> Vec<Key> + Send + Sync>;

/// The settings of one kind's store. Each crate adds the indexes that it reads.
pub struct StoreOptions<K> {
    /// If set, only objects with this label are watched and kept.
    pub label: Option<&'static str>,
    /// Whether the watch asks for a bookmark each minute, so that renewing it seldom needs a list.
    pub bookmarks: bool,
    /// Whether the kind is cluster-scoped, so that `--namespace` does not narrow its watch.
    pub is_cluster_wide: bool,
    /// Drops the fields that no controller reads, so that a change to them triggers no pass.
    pub trim: fn(&mut K),
    /// Whether two versions differ only in a summary, such as a pool's status. Such a change
    /// triggers the kind's own controller, but not the many passes that read the object.
    pub is_same_but_for_summary: fn(&K, &K) -> bool,
    pub(super) indexes: Vec<(Index, Indexer<K>)>,
}

impl<K> Default for StoreOptions<K> {
    fn default() -> Self {
        Self {
            label: None,
            bookmarks: true,
            is_cluster_wide: false,
            trim: |_| {},
            is_same_but_for_summary: |_, _| false,
            indexes: Vec::new(),
        }
    }
}

impl<K: Resource + 'static> StoreOptions<K> {
    /// Adds an index with at most one value for each object.
    pub fn index(&mut self, index: Index, value: fn(&K) -> Option<&str>) -> &mut Self {
        self.index_each(index, move |object| Vec::from_iter(value(object).map(str::to_owned)))
    }

    /// Adds an index with any number of values for each object. Adding it again does nothing.
    pub fn index_each(
        &mut self,
        index: Index,
        values: impl Fn(&K) -> Vec<String> + Send + Sync + 'static,
    ) -> &mut Self {
        self.index_within(index, move |object| {
            values(object).iter().map(|value| Key::new(Meta::namespace(object), value)).collect()
        })
    }

    /// Like [`Self::index_each`], but each value says in which namespace it is found. A reader may
    /// then find an object that anyone has written, and must not trust it for that alone.
    pub fn index_within(
        &mut self,
        index: Index,
        values: impl Fn(&K) -> Vec<Key> + Send + Sync + 'static,
    ) -> &mut Self {
        if !self.has(index) {
            self.indexes.push((index, Arc::new(values)));
        }
        self
    }

    /// The values under which `index` lists `object`.
    pub fn values(&self, index: Index, object: &K) -> Vec<Key> {
        let indexers = self.indexes.iter().filter(|(name, _)| *name == index);
        indexers.flat_map(|(_, values)| values(object)).collect()
    }

    /// Whether this index has been added.
    pub fn has(&self, index: Index) -> bool {
        self.indexes.iter().any(|(name, _)| *name == index)
    }
}
