//! The cache of one kind: indexed, and never behind this process's own writes.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use kube::{Resource, core::ObjectMeta};
use parking_lot::RwLock;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::watch;

use super::{Bus, Key, Pass, Raw};

/// Names a way to look objects up within a namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index(pub &'static str);

/// A kind that can be cached.
pub trait Cached:
    Resource<DynamicType = ()>
    + Clone
    + PartialEq
    + Serialize
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
    /// If set, only objects with this label are watched and kept.
    const LABEL: Option<&'static str> = None;
    /// Whether its watch asks for a bookmark each minute, so that a renewal seldom needs a list.
    const BOOKMARKS: bool = true;

    /// The entries under which the object is found.
    fn indexes(&self) -> Vec<(Index, String)> {
        Vec::new()
    }

    /// Drops what no controller reads, so that a change to it wakes none.
    fn trim(&mut self) {}

    /// Whether the two differ only in a summary, which wakes the kind's controller but no reader.
    fn is_same_but_for_summary(&self, _other: &Self) -> bool {
        false
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Availability {
    Unknown,
    /// The API server does not serve the kind.
    Missing,
    Listed,
}

/// A namespace, an index and a value in it.
type Entry = (Arc<str>, Index, Box<str>);
type Listener<K> = Box<dyn Fn(&K) + Send + Sync>;

/// The objects of one kind.
///
/// It is fed both by a watch and by the API server's replies, which can overtake each other.
/// resourceVersions order them: those of one kind are numbers that only grow.
pub struct Store<K> {
    state: RwLock<State<K>>,
    bus: Bus,
    listeners: RwLock<Vec<Listener<K>>>,
    availability: watch::Sender<Availability>,
}

struct State<K> {
    objects: HashMap<Key, Arc<K>>,
    /// Each entry with the name of one object. Most have no more.
    entries: BTreeSet<(Entry, Arc<str>)>,
    /// The version of the last watch event. A reply that is no newer has nothing to add.
    watched: u64,
    /// The UIDs of objects known to be gone, whose last watch events are still to come.
    gone: HashSet<String>,
    /// While a list is under way, the objects that replies have shown since it began.
    ahead_of_list: Option<HashSet<Key>>,
}

/// What one change has touched.
struct Changed<K> {
    /// Each as it was, and as it is.
    objects: Vec<Arc<K>>,
    summaries: Vec<Arc<K>>,
}

impl<K> Default for Store<K> {
    fn default() -> Self {
        Self {
            state: RwLock::new(State {
                objects: HashMap::new(),
                entries: BTreeSet::new(),
                watched: 0,
                gone: HashSet::new(),
                ahead_of_list: None,
            }),
            bus: Bus::default(),
            listeners: RwLock::default(),
            availability: watch::Sender::new(Availability::Unknown),
        }
    }
}

impl<K: Cached> Store<K> {
    /// Reads an object without asking to be woken by it.
    pub fn peek(&self, key: &Key) -> Option<Arc<K>> {
        self.state.read().objects.get(key).cloned()
    }

    /// Reads a namespace's objects, in no order, by a scan of the whole kind. Not for a pass.
    pub fn peek_namespace(&self, namespace: &str) -> Vec<Arc<K>> {
        let state = self.state.read();
        let within = state.objects.iter().filter(|(key, _)| *key.namespace == *namespace);
        within.map(|(_, object)| object.clone()).collect()
    }

    /// Reads every object, in no order. Not for a pass.
    pub fn peek_all(&self) -> Vec<Arc<K>> {
        self.state.read().objects.values().cloned().collect()
    }

    /// Reads an object, and wakes the pass when it appears, changes or goes.
    pub fn get(&self, pass: &Pass, key: &Key) -> Option<Arc<K>> {
        self.bus.subscribe(pass, key);
        self.peek(key)
    }

    /// Reads the objects under an entry, by name, and wakes the pass when they change.
    pub fn find(&self, pass: &Pass, namespace: &str, index: Index, value: &str) -> Vec<Arc<K>> {
        let entry: Entry = (namespace.into(), index, value.into());
        self.bus.subscribe(pass, &entry);
        self.state.read().under(entry).cloned().collect()
    }

    /// Reads the object under an entry, if there is exactly one, without asking to be woken.
    pub fn peek_only(&self, namespace: &str, index: Index, value: &str) -> Option<Arc<K>> {
        let state = self.state.read();
        let mut all = state.under((namespace.into(), index, value.into()));
        all.next().filter(|_| all.next().is_none()).cloned()
    }

    /// Calls `listener` with each object now, and with both sides of each later change.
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

    /// Waits for the first complete list, or for word that the kind is not installed.
    pub async fn listed_or_missing(&self) {
        drop(self.availability.subscribe().wait_for(|now| *now != Availability::Unknown).await);
    }

    /// Makes [`Self::listed`] wait for the next list.
    pub fn distrust(&self) {
        self.availability.send_replace(Availability::Unknown);
    }

    pub(super) fn mark_missing(&self) {
        if *self.availability.borrow() == Availability::Unknown {
            self.availability.send_replace(Availability::Missing);
        }
    }

    /// Whether this version of the object, or a later one, is held for good.
    pub(super) fn has_seen(&self, meta: &ObjectMeta) -> bool {
        let state = self.state.read();
        let held = state.objects.get(&Key::of(meta));
        state.ahead_of_list.is_none() && held.is_some_and(|it| version(it.meta()) >= version(meta))
    }

    /// Takes an object from a watch event.
    pub fn watched(&self, object: K) {
        self.change(|state, changed| {
            state.watched = version(object.meta());
            state.put(object, changed);
        });
    }

    /// Takes a deletion from a watch event.
    pub(super) fn watched_deletion(&self, meta: &ObjectMeta) {
        self.change(|state, changed| {
            state.watched = version(meta);
            state.gone.remove(uid(meta));
            state.remove_if(&Key::of(meta), |held| version(held) <= version(meta), changed);
        });
    }

    pub(super) fn list_began(&self) {
        self.state.write().ahead_of_list = Some(HashSet::new());
    }

    /// Takes a complete list, in one step, so that no pass sees half of it.
    pub(super) fn list_ended(&self, objects: Vec<K>, unreadable: &[Key]) {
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
                    // Even an older version: the server's storage may have been restored.
                    state.replace(object, changed);
                }
            }
        });
        self.availability.send_replace(Availability::Listed);
    }

    /// Applies a change, then wakes whoever read what it touched.
    fn change(&self, change: impl FnOnce(&mut State<K>, &mut Changed<K>)) {
        let mut changed = Changed { objects: Vec::new(), summaries: Vec::new() };
        change(&mut self.state.write(), &mut changed);
        let listeners = self.listeners.read();
        for object in &changed.objects {
            let key = Key::of(object.meta());
            self.bus.publish(&key);
            entries(&key, &**object).for_each(|entry| self.bus.publish(entry));
        }
        for object in changed.objects.iter().chain(&changed.summaries) {
            listeners.iter().for_each(|listener| listener(object));
        }
    }
}

impl<K: Cached> State<K> {
    fn under(&self, entry: Entry) -> impl Iterator<Item = &Arc<K>> {
        let first = (entry, Arc::default());
        let under = self.entries.range(&first..).take_while(move |(entry, _)| *entry == first.0);
        under.filter_map(|((namespace, ..), name)| {
            self.objects.get(&Key { namespace: namespace.clone(), name: name.clone() })
        })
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
        let (unchanged, is_summary) = self.objects.get(&key).map_or((false, false), |held| {
            let held_version = held.meta().resource_version.clone();
            let own = std::mem::replace(&mut object.meta_mut().resource_version, held_version);
            let likeness = (**held == object, held.is_same_but_for_summary(&object));
            object.meta_mut().resource_version = own;
            likeness
        });
        let object = Arc::new(object);
        if is_summary && !unchanged {
            changed.summaries.push(object.clone());
        } else if !unchanged {
            self.remove_if(&key, |_| true, changed);
            self.entries.extend(entries(&key, &*object).map(|entry| (entry, key.name.clone())));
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
        for entry in entries(key, &*held) {
            self.entries.remove(&(entry, key.name.clone()));
        }
        changed.objects.push(held);
        true
    }
}

/// A store without its type, as a writer feeds it.
pub trait Sink: Send + Sync {
    /// Takes an object from a reply.
    fn replied(&self, reply: &Raw);
    /// The UID of the object that is held under `key`.
    fn uid(&self, key: &Key) -> Option<String>;
    /// Takes word from a reply that the object with this UID is gone.
    fn replied_gone(&self, key: &Key, uid: &str);
}

impl<K: Cached> Sink for Store<K> {
    fn replied(&self, reply: &Raw) {
        if self.has_seen(reply.meta()) {
            return;
        }
        // The watch reports an object that cannot be read.
        let Ok(object) = reply.parse::<K>() else { return };
        let (key, replied) = (Key::of(object.meta()), version(object.meta()));
        let labels = object.meta().labels.as_ref();
        let watched =
            K::LABEL.is_none_or(|label| labels.is_some_and(|all| all.contains_key(label)));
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

fn entries<K: Cached>(key: &Key, object: &K) -> impl Iterator<Item = Entry> {
    object.indexes().into_iter().map(|(index, value)| (key.namespace.clone(), index, value.into()))
}

fn version(meta: &ObjectMeta) -> u64 {
    meta.resource_version.as_deref().and_then(|text| text.parse().ok()).unwrap_or(0)
}

fn uid(meta: &ObjectMeta) -> &str {
    meta.uid.as_deref().unwrap_or_default()
}

#[cfg(test)]
mod tests;
