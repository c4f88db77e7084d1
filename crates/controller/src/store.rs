//! The cache of one kind. It is indexed, and always reflects this process's own writes.

mod options;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    sync::{Arc, LazyLock},
};

use kube::{Resource, core::ObjectMeta};
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard};
use serde::de::DeserializeOwned;
use tokio::sync::watch;

use crate::{
    key::Key,
    plan::Object,
    raw::Raw,
    subscriptions::{Pass, Subscriptions},
};

pub use self::options::{Index, StoreOptions};

/// A kind that can be cached.
pub trait Cached: Object + DeserializeOwned + Send + Sync + 'static {}

impl<K: Object + DeserializeOwned + Send + Sync + 'static> Cached for K {}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Availability {
    Unknown,
    /// The API server does not serve the kind.
    Missing,
    Listed,
}

/// The hash of a namespace, an index and a value in it, which is smaller and quicker to compare than
/// they are. It has 128 bits and a secret key, so neither chance nor a tenant makes two the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Entry([u64; 2]);

impl Entry {
    fn new(namespace: &str, index: Index, value: &str) -> Self {
        static KEYS: LazyLock<[RandomState; 2]> = LazyLock::new(<_>::default);
        Self(KEYS.each_ref().map(|key| key.hash_one((namespace, index, value))))
    }
}

type Listener<K> = Box<dyn Fn(&K) + Send + Sync>;

/// The cached objects of one kind.
///
/// Both a watch and the API server's replies update it, and either can overtake the other. They are
/// ordered by resourceVersion, which within one kind is a number that only grows.
pub struct Store<K> {
    state: RwLock<State<K>>,
    readers: Subscriptions,
    listeners: RwLock<Vec<Listener<K>>>,
    availability: watch::Sender<Availability>,
}

struct State<K> {
    options: StoreOptions<K>,
    objects: HashMap<Key, Arc<K>>,
    /// Pairs of an index entry and an object's key. A set per entry would be wasteful, because
    /// most entries list only one object.
    entries: BTreeSet<(Entry, Key)>,
    /// The resourceVersion of the last watch event. A reply that is no newer is ignored.
    watched: u64,
    /// The UIDs of objects that a reply showed to be deleted. Late watch events must not bring them
    /// back.
    gone: HashSet<String>,
    /// While a list is in progress: the objects that replies have updated since it began, and that
    /// may therefore be newer than the list.
    ahead_of_list: Option<HashSet<Key>>,
}

/// What one change has touched.
struct Changed<K> {
    /// Each changed object, in both its old and its new version.
    objects: Vec<Arc<K>>,
    /// The index entries of `objects`.
    entries: Vec<Entry>,
    /// The objects that changed only in their summary. Listeners see them, but readers do not wake.
    summaries: Vec<Arc<K>>,
}

impl<K: Cached> Default for Store<K> {
    fn default() -> Self {
        Self::new(StoreOptions::default())
    }
}

impl<K: Cached> Store<K> {
    /// An empty store.
    pub fn new(options: StoreOptions<K>) -> Self {
        Self {
            state: RwLock::new(State {
                options,
                objects: HashMap::new(),
                entries: BTreeSet::new(),
                watched: 0,
                gone: HashSet::new(),
                ahead_of_list: None,
            }),
            readers: Subscriptions::default(),
            listeners: RwLock::default(),
            availability: watch::Sender::new(Availability::Unknown),
        }
    }

    pub(crate) fn options(&self) -> MappedRwLockReadGuard<'_, StoreOptions<K>> {
        RwLockReadGuard::map(self.state.read(), |state| &state.options)
    }

    pub(crate) fn options_mut(&mut self) -> &mut StoreOptions<K> {
        &mut self.state.get_mut().options
    }

    /// Parses an object, and trims it as the store's options say.
    pub(crate) fn parse<const PARTIAL: bool>(&self, raw: &Raw<PARTIAL>) -> serde_json::Result<K> {
        let mut object: K = raw.parse()?;
        (self.options().trim)(&mut object);
        // Parsing leaves unused capacity in each `Vec`, and a clone has none.
        Ok(object.clone())
    }

    /// Reads an object without subscribing to its changes.
    pub fn peek(&self, key: &Key) -> Option<Arc<K>> {
        self.state.read().objects.get(key).cloned()
    }

    /// Reads a namespace's objects, unordered, by scanning the whole kind. A pass should use
    /// [`Self::find`], which subscribes.
    pub fn peek_namespace(&self, namespace: &str) -> Vec<Arc<K>> {
        let state = self.state.read();
        let within = state.objects.iter().filter(|(key, _)| *key.namespace == *namespace);
        within.map(|(_, object)| object.clone()).collect()
    }

    /// Reads every object, unordered. A pass should use [`Self::find`], which subscribes.
    pub fn peek_all(&self) -> Vec<Arc<K>> {
        self.state.read().objects.values().cloned().collect()
    }

    /// Reads an object, and triggers another pass when it is created, changed or deleted.
    pub fn get(&self, pass: &Pass, key: &Key) -> Option<Arc<K>> {
        self.readers.subscribe(pass, key);
        self.peek(key)
    }

    /// Reads the objects that `index` lists under `value`, in order of name, and triggers another
    /// pass when they change.
    pub fn find(&self, pass: &Pass, namespace: &str, index: Index, value: &str) -> Vec<Arc<K>> {
        let entry = Entry::new(namespace, index, value);
        self.readers.subscribe(pass, entry);
        self.state.read().under(index, entry).cloned().collect()
    }

    /// Reads the object that `index` lists under `value`, if there is exactly one, without
    /// subscribing.
    pub fn peek_only(&self, namespace: &str, index: Index, value: &str) -> Option<Arc<K>> {
        let state = self.state.read();
        let mut all = state.under(index, Entry::new(namespace, index, value));
        all.next().filter(|_| all.next().is_none()).cloned()
    }

    /// Calls `listener` with each object now, and later with the old and new version of each
    /// change.
    pub fn listen(&self, listener: impl Fn(&K) + Send + Sync + 'static) {
        let mut listeners = self.listeners.write();
        let objects: Vec<_> = self.state.read().objects.values().cloned().collect();
        for object in &objects {
            listener(object);
        }
        listeners.push(Box::new(listener));
    }

    /// Waits for the first complete list.
    pub async fn listed(&self) {
        // The sender lives as long as `self`, so the wait cannot fail.
        drop(self.availability.subscribe().wait_for(|now| *now == Availability::Listed).await);
    }

    /// Waits for the first complete list, or until the API server says that the kind does not
    /// exist.
    pub async fn listed_or_missing(&self) {
        drop(self.availability.subscribe().wait_for(|now| *now != Availability::Unknown).await);
    }

    /// Marks the contents as possibly stale, so that [`Self::listed`] waits for the next list.
    pub fn distrust(&self) {
        self.availability.send_replace(Availability::Unknown);
    }

    pub(crate) fn mark_missing(&self) {
        if *self.availability.borrow() == Availability::Unknown {
            self.availability.send_replace(Availability::Missing);
        }
    }

    /// Whether the store has this version of the object or a later one, and no list in progress
    /// could replace it.
    pub(crate) fn has_seen(&self, meta: &ObjectMeta) -> bool {
        let state = self.state.read();
        let held = state.objects.get(&Key::of(meta));
        state.ahead_of_list.is_none() && held.is_some_and(|it| version(it.meta()) >= version(meta))
    }

    /// Stores an object from a watch event.
    pub fn watched(&self, object: K) {
        self.change(|state, changed| {
            state.watched = version(object.meta());
            state.put(object, changed);
        });
    }

    /// Applies a deletion from a watch event.
    pub(crate) fn watched_deletion(&self, meta: &ObjectMeta) {
        self.change(|state, changed| {
            state.watched = version(meta);
            state.gone.remove(uid(meta));
            state.remove_if(&Key::of(meta), |held| version(held) <= version(meta), changed);
        });
    }

    pub(crate) fn list_began(&self) {
        self.state.write().ahead_of_list = Some(HashSet::new());
    }

    /// Applies a complete list in one step, so that no pass sees half of it.
    pub(crate) fn list_ended(&self, objects: Vec<K>, unreadable: &[Key]) {
        self.change(|state, changed| {
            let ahead = state.ahead_of_list.take().unwrap_or_default();
            let listed: HashSet<_> = objects.iter().map(|object| Key::of(object.meta())).collect();
            let uids: HashSet<_> = objects.iter().map(|object| uid(object.meta())).collect();
            state.gone.retain(|gone| uids.contains(gone.as_str()));
            state.watched = objects.iter().map(|object| version(object.meta())).max().unwrap_or(0);

            let held: Vec<_> =
                state.objects.keys().filter(|key| !ahead.contains(key)).cloned().collect();
            for key in held.iter().filter(|key| !listed.contains(key) && !unreadable.contains(key))
            {
                state.remove_if(key, |_| true, changed);
            }
            for object in objects {
                if ahead.contains(&Key::of(object.meta())) {
                    state.put(object, changed);
                } else {
                    // Accept even an older version: etcd may have been restored from a backup.
                    state.replace(object, changed);
                }
            }
        });
        self.availability.send_replace(Availability::Listed);
    }

    /// Applies a change, then notifies the subscribers and listeners of what it touched.
    fn change(&self, change: impl FnOnce(&mut State<K>, &mut Changed<K>)) {
        let mut changed =
            Changed { objects: Vec::new(), entries: Vec::new(), summaries: Vec::new() };
        change(&mut self.state.write(), &mut changed);
        let listeners = self.listeners.read();
        for object in &changed.objects {
            self.readers.publish(Key::of(object.meta()));
        }
        changed.entries.iter().for_each(|entry| self.readers.publish(entry));
        for object in changed.objects.iter().chain(&changed.summaries) {
            listeners.iter().for_each(|listener| listener(object));
        }
    }
}

impl<K: Cached> State<K> {
    fn under(&self, index: Index, entry: Entry) -> impl Iterator<Item = &Arc<K>> {
        // An empty result would be mistaken for "nothing uses this".
        assert!(self.options.has(index), "{} has no {index:?}", K::kind(&()));
        let first = (entry, Key { namespace: Arc::default(), name: Arc::default() });
        let under = self.entries.range(&first..).take_while(move |(entry, _)| *entry == first.0);
        under.filter_map(|(_, key)| self.objects.get(key))
    }

    fn put(&mut self, object: K, changed: &mut Changed<K>) {
        let held = self.objects.get(&Key::of(object.meta()));
        if held.is_none_or(|held| version(held.meta()) < version(object.meta())) {
            self.replace(object, changed);
        }
    }

    fn replace(&mut self, mut object: K, changed: &mut Changed<K>) {
        if self.gone.contains(uid(object.meta())) {
            return;
        }
        let key = Key::of(object.meta());
        // The map keeps its first key, so the index entries can share that one's text.
        let key = self.objects.get_key_value(&key).map_or(key, |(held, _)| held.clone());
        let (unchanged, is_summary) = self.objects.get(&key).map_or((false, false), |held| {
            let held_version = held.meta().resource_version.clone();
            let own = std::mem::replace(&mut object.meta_mut().resource_version, held_version);
            let likeness =
                (**held == object, (self.options.is_same_but_for_summary)(held, &object));
            object.meta_mut().resource_version = own;
            likeness
        });
        let object = Arc::new(object);
        if is_summary && !unchanged {
            changed.summaries.push(object.clone());
        } else if !unchanged {
            self.remove_if(&key, |_| true, changed);
            for entry in entries(&self.options, &object) {
                self.entries.insert((entry, key.clone()));
                changed.entries.push(entry);
            }
            changed.objects.push(object.clone());
        }
        self.objects.insert(key, object);
    }

    fn remove_if(
        &mut self,
        key: &Key,
        test: impl FnOnce(&ObjectMeta) -> bool,
        changed: &mut Changed<K>,
    ) -> bool {
        let Some(held) = self.objects.get(key).filter(|held| test(held.meta())).cloned() else {
            return false;
        };
        self.objects.remove(key);
        for entry in entries(&self.options, &held) {
            self.entries.remove(&(entry, key.clone()));
            changed.entries.push(entry);
        }
        changed.objects.push(held);
        true
    }
}

/// A type-erased [`Store`], into which a writer puts the API server's replies.
pub(crate) trait Sink: Send + Sync {
    /// Stores an object from a reply.
    fn replied(&self, reply: &Raw);
    /// The UID of the object that is cached under `key`.
    fn uid(&self, key: &Key) -> Option<String>;
    /// Removes the object with this UID, which a reply has shown to be deleted.
    fn replied_gone(&self, key: &Key, uid: &str);
}

impl<K: Cached> Sink for Store<K> {
    fn replied(&self, reply: &Raw) {
        if self.has_seen(reply.meta()) {
            return;
        }
        // The watch logs an object that cannot be parsed, so this need not.
        let Ok(object) = self.parse(reply) else { return };
        let (key, replied) = (Key::of(object.meta()), version(object.meta()));
        let labels = object.meta().labels.as_ref();
        let watched = self
            .options()
            .label
            .is_none_or(|label| labels.is_some_and(|all| all.contains_key(label)));
        self.change(|state, changed| {
            if !watched {
                state.remove_if(&key, |held| version(held) < replied, changed);
            } else if replied > state.watched {
                state.put(object, changed);
                if let Some(ahead) = &mut state.ahead_of_list {
                    ahead.insert(key);
                }
            }
        });
    }

    fn uid(&self, key: &Key) -> Option<String> {
        self.peek(key)?.meta().uid.clone()
    }

    fn replied_gone(&self, key: &Key, gone: &str) {
        self.change(|state, changed| {
            if state.remove_if(key, |held| uid(held) == gone, changed) {
                state.gone.insert(gone.to_owned());
            }
        });
    }
}

fn entries<K>(options: &StoreOptions<K>, object: &K) -> impl Iterator<Item = Entry> {
    options.indexes.iter().flat_map(move |(index, values)| {
        values(object).into_iter().map(|it| Entry::new(&it.namespace, *index, &it.name))
    })
}

fn version(meta: &ObjectMeta) -> u64 {
    meta.resource_version.as_deref().and_then(|text| text.parse().ok()).unwrap_or(0)
}

fn uid(meta: &ObjectMeta) -> &str {
    meta.uid.as_deref().unwrap_or_default()
}

#[cfg(test)]
mod tests;
