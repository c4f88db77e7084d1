//! The cached objects of the management cluster, and the [`View`] through which a pass reads them.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::Arc,
};

use kube::Client;
use serde_json::Value;

use crate::{
    key::{Key, Kind},
    raw::Raw,
    store::{Cached, Index, Store, StoreOptions},
    subscriptions::Pass,
    watch::keep_watching,
    writer::Writer,
};

/// One store, and one watch, for each kind that some controller has registered.
#[derive(Default)]
pub struct Cache(HashMap<TypeId, Box<dyn AnyStore>>);

/// A type-erased [`Store`], so that one map can hold the stores of all kinds.
trait AnyStore: Any + Send + Sync {
    fn connect(&self, writer: &mut Writer);
    fn watch(&self, client: &Client, namespace: Option<&str>);
    fn load(&self, object: &Value) -> Option<serde_json::Result<()>>;
}

impl<K: Cached> AnyStore for Arc<Store<K>> {
    fn connect(&self, writer: &mut Writer) {
        writer.feed(self);
    }

    fn watch(&self, client: &Client, namespace: Option<&str>) {
        let (namespace, kind) =
            (namespace.filter(|_| !self.options().is_cluster_wide), Kind::of::<K>());
        if K::metadata_api() {
            tokio::spawn(keep_watching(Raw::<true>::api(client, namespace, &kind), self.clone()));
        } else {
            tokio::spawn(keep_watching(<Raw>::api(client, namespace, &kind), self.clone()));
        }
    }

    fn load(&self, object: &Value) -> Option<serde_json::Result<()>> {
        let is_ours =
            object["apiVersion"] == *K::api_version(&()) && object["kind"] == *K::kind(&());
        is_ours.then(|| K::deserialize(object).map(|object| self.watched(object)))
    }
}

#[expect(clippy::expect_used, reason = "no input decides which kinds are registered")]
impl Cache {
    /// Adds a store for `K` unless there is one, and returns its options for the caller to extend.
    ///
    /// # Panics
    ///
    /// If the store is in use already.
    pub fn register<K: Cached>(&mut self) -> &mut StoreOptions<K> {
        let new = || Box::new(Arc::<Store<K>>::default()) as Box<dyn AnyStore>;
        let store: &mut dyn Any = &mut **self.0.entry(TypeId::of::<K>()).or_insert_with(new);
        let store = store.downcast_mut::<Arc<Store<K>>>().and_then(Arc::get_mut);
        store.expect("kinds are registered before any store is shared").options_mut()
    }

    /// Whether `K` has been registered.
    pub fn has<K: Cached>(&self) -> bool {
        self.0.contains_key(&TypeId::of::<K>())
    }

    /// The store of `K`.
    ///
    /// # Panics
    ///
    /// If `K` was not registered. An empty store would be mistaken for "the object is gone".
    pub fn store<K: Cached>(&self) -> &Arc<Store<K>> {
        let store = self.0.get(&TypeId::of::<K>()).map(|store| &**store as &dyn Any);
        store
            .and_then(<dyn Any>::downcast_ref)
            .expect("a controller registers the kinds that it reads")
    }

    /// Makes `writer` put the API server's replies into the stores.
    pub fn connect(&self, writer: &mut Writer) {
        self.0.values().for_each(|store| store.connect(writer));
    }

    /// Starts the watches, of one namespace or of all.
    pub fn watch(&self, client: &Client, namespace: Option<&str>) {
        self.0.values().for_each(|store| store.watch(client, namespace));
    }

    /// For tests: stores an object as if a watch had delivered it. `None` if its kind has no store.
    pub fn load(&self, object: &Value) -> Option<serde_json::Result<()>> {
        self.0.values().find_map(|store| store.load(object))
    }
}

/// The cache as one pass reads it: one namespace, which is that of the pass's key unless
/// [`Self::within`] says otherwise. Each read subscribes the key, so a change to what was read
/// triggers another pass.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// The stores.
    pub cache: &'a Cache,
    /// The pass that reads.
    pub pass: &'a Pass,
    namespace: &'a str,
}

impl<'a> View<'a> {
    /// A view of the pass's own namespace.
    pub fn new(cache: &'a Cache, pass: &'a Pass) -> Self {
        Self { cache, pass, namespace: &pass.key.namespace }
    }

    /// A view of another namespace. The caller answers for its owner's consent.
    #[must_use]
    pub fn within(self, namespace: &'a str) -> Self {
        Self { namespace, ..self }
    }

    /// The namespace that it shows.
    pub fn namespace(self) -> &'a str {
        self.namespace
    }

    /// The key of an object in that namespace.
    pub fn key(self, name: &str) -> Key {
        Key::new(self.namespace, name)
    }

    /// The object being reconciled. This needs no subscription, because a change to that object
    /// triggers its controller anyway.
    pub fn subject<K: Cached>(self) -> Option<Arc<K>> {
        self.cache.store().peek(&self.pass.key)
    }

    /// The object of this name.
    pub fn get<K: Cached>(self, name: &str) -> Option<Arc<K>> {
        self.cache.store().get(self.pass, &self.key(name))
    }

    /// The objects that `index` lists under `value`, in order of namespace and name.
    pub fn find<K: Cached>(self, index: Index, value: &str) -> Vec<Arc<K>> {
        self.cache.store().find(self.pass, self.namespace, index, value)
    }
}
