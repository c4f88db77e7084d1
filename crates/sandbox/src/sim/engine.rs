//! Runs one simulator: watches, asks it for the next write on each subject, and makes that write.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use futures::stream::{self, FuturesUnordered};
use futures::{Stream, StreamExt};
use kube::Client;
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, PostParams, Preconditions};
use kube::runtime::watcher::{self, Event};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};

use super::Simulator;
use super::object::{Change, Key, Write};
use super::world::{Query, World};
use crate::kind::Kind;

/// The pause before a write that changed nothing, or failed, is made again.
const RETRY: Duration = Duration::from_millis(500);
/// How often a subject that waits for that is looked at.
const POLL: Duration = Duration::from_millis(25);

#[derive(Clone, Copy)]
pub struct Speed {
    /// The pause after each write on a subject, which is how long a simulated step takes.
    step: Duration,
    concurrent_writes: usize,
}

impl Speed {
    pub const USUAL: Self = Self { step: Duration::from_millis(25), concurrent_writes: 8 };
    pub const INSTANT: Self = Self { step: Duration::ZERO, concurrent_writes: 32 };
}

pub async fn run<S: Simulator>(simulator: S, client: Client, speed: Speed) {
    let kinds = S::SUBJECTS.iter().chain(S::READS);
    let mut events = stream::select_all(kinds.map(|&kind| watch(&client, kind).boxed()));
    let mut state = State::default();
    let permits = Semaphore::new(speed.concurrent_writes);
    let mut jobs = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some((kind, event)) = events.next() => state.observe(kind, event, S::SUBJECTS),
            Some((subject, reply)) = jobs.next() => state.finish(subject, reply, S::SUBJECTS),
            else => return,
        }
        while let Some(subject) = state.due.pop_front() {
            if let Some(job) = state.plan(&simulator, subject) {
                jobs.push(job.run(S::USER, &client, &permits, speed.step));
            }
        }
    }
}

/// An object as a write has left it.
type Reply = Option<(Key, DynamicObject)>;

fn version(text: Option<&str>) -> u64 {
    text.and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// Outlasts a restart of the API server, and a CRD that is installed late.
fn watch(client: &Client, kind: Kind) -> impl Stream<Item = (Kind, Event<DynamicObject>)> + use<> {
    watcher::watcher(kind.api(client, ""), watcher::Config::default()).filter_map(
        move |event| async move {
            if let Err(error) = &event {
                tracing::debug!(%error, kind = kind.name, "watch failed");
                sleep(RETRY).await;
            }
            Some((kind, event.ok()?))
        },
    )
}

#[derive(Default)]
struct State {
    world: World,
    /// For each kind that is being listed, the cached objects that the list has not shown yet.
    unlisted: HashMap<Kind, HashSet<Key>>,
    /// The resourceVersion of each kind's latest event. A reply that is no newer has nothing to add.
    watched: HashMap<Kind, u64>,
    /// The subjects to look at again when the answer to a question changes.
    waiting: HashMap<Query, HashSet<Key>>,
    due: VecDeque<Key>,
    /// Subjects with a job. They are due again when it ends.
    busy: HashSet<Key>,
    last: HashMap<Key, Attempt>,
}

struct Attempt {
    write: Write,
    at: Instant,
    repeats: u32,
}

impl State {
    fn observe(&mut self, kind: Kind, event: Event<DynamicObject>, subjects: &[Kind]) {
        let key = |object: &DynamicObject| {
            let meta = &object.metadata;
            Key::new(
                kind,
                meta.namespace.as_deref().unwrap_or_default(),
                meta.name.as_deref().unwrap_or_default(),
            )
        };
        match event {
            Event::Init => {
                self.watched.remove(&kind);
                self.unlisted.insert(kind, self.world.keys(kind).cloned().collect());
            }
            Event::InitDone => {
                for key in self.unlisted.remove(&kind).unwrap_or_default() {
                    self.store(key, None, subjects);
                }
            }
            Event::InitApply(object) => self.store(key(&object), Some(object), subjects),
            Event::Delete(object) => {
                self.watched.insert(kind, version(object.metadata.resource_version.as_deref()));
                self.store(key(&object), None, subjects);
            }
            Event::Apply(object) => {
                self.watched.insert(kind, version(object.metadata.resource_version.as_deref()));
                self.store_if_newer(key(&object), object, subjects);
            }
        }
    }

    fn store_if_newer(&mut self, key: Key, object: DynamicObject, subjects: &[Kind]) {
        let held = self.world.get(&key).and_then(|it| it["metadata"]["resourceVersion"].as_str());
        if version(held) < version(object.metadata.resource_version.as_deref()) {
            self.store(key, Some(object), subjects);
        }
    }

    fn store(&mut self, key: Key, object: Option<DynamicObject>, subjects: &[Kind]) {
        if let Some(unlisted) = self.unlisted.get_mut(&key.kind) {
            unlisted.remove(&key);
        }
        let object = object.map(|mut object| {
            object.metadata.managed_fields = None;
            // Items in a list of a built-in kind come without these.
            let mut object = json!(object);
            object["apiVersion"] = key.kind.api_version.into();
            object["kind"] = key.kind.name.into();
            object
        });
        for query in self.world.set(&key, object) {
            self.due.extend(self.waiting.remove(&query).unwrap_or_default());
        }
        if subjects.contains(&key.kind) {
            self.due.push_back(key);
        }
    }

    /// Takes the reply, so that no write is made again because its event is late.
    fn finish(&mut self, subject: Key, reply: Reply, subjects: &[Kind]) {
        if let Some((key, object)) = reply
            && let Some(watched) = self.watched.get(&key.kind)
            && *watched < version(object.metadata.resource_version.as_deref())
        {
            self.store_if_newer(key, object, subjects);
        }
        self.busy.remove(&subject);
        self.due.push_back(subject);
    }

    fn plan(&mut self, simulator: &impl Simulator, subject: Key) -> Option<Job> {
        if self.busy.contains(&subject) {
            return None;
        }
        let last = self.last.remove(&subject);
        let view = self.world.view();
        let write = simulator.decide(self.world.get(&subject)?, &view);
        let mut absent = Vec::new();
        for query in view.into_asked() {
            if let Query::Named(key) = &query
                && self.world.get(key).is_none()
            {
                absent.push(key.clone());
            }
            self.waiting.entry(query).or_default().insert(subject.clone());
        }

        let write = write?;
        self.busy.insert(subject.clone());
        let same = last.filter(|last| last.write == write);
        if let Some(last) = same.as_ref().filter(|last| last.at.elapsed() < RETRY) {
            let until = (last.at + RETRY).min(Instant::now() + POLL);
            self.last.extend(same.map(|last| (subject.clone(), last)));
            return Some(Job { subject, task: Task::Wait(until) });
        }
        let repeats = same.map_or(0, |last| last.repeats.saturating_add(1));
        self.last
            .insert(subject.clone(), Attempt { write: write.clone(), at: Instant::now(), repeats });
        // A write that fails once has usually lost a race. One that keeps failing is worth one line.
        Some(Job { subject, task: Task::Write { write, absent, report: repeats == 4 } })
    }
}

struct Job {
    subject: Key,
    task: Task,
}

enum Task {
    Wait(Instant),
    /// `absent` is what the decision looked for in vain.
    Write {
        write: Write,
        absent: Vec<Key>,
        report: bool,
    },
}

impl Job {
    async fn run(
        self,
        user: &'static str,
        client: &Client,
        permits: &Semaphore,
        step: Duration,
    ) -> (Key, Reply) {
        let (write, absent, report) = match self.task {
            Task::Wait(until) => {
                sleep_until(until).await;
                return (self.subject, None);
            }
            Task::Write { write, absent, report } => (write, absent, report),
        };
        let permit = permits.acquire().await;
        let outcome = Box::pin(perform(client, &write, &absent)).await;
        drop(permit);
        if let (Err(error), true) = (&outcome, report) {
            let Key { kind, namespace, name } = &write.key;
            tracing::warn!(
                "{user} cannot write {} {namespace}/{name}, and keeps trying: {error}",
                kind.name
            );
        }
        sleep(step).await;
        (self.subject, outcome.ok().flatten().map(|object| (write.key, object)))
    }
}

async fn perform(
    client: &Client,
    write: &Write,
    absent: &[Key],
) -> kube::Result<Option<DynamicObject>> {
    // Each kind's watch lags by itself, so the cache cannot prove that an object is missing.
    for key in absent.iter().filter(|&key| *key != write.key) {
        if key.kind.api(client, &key.namespace).get_metadata_opt(&key.name).await?.is_some() {
            return Ok(None);
        }
    }
    let (api, name) = (write.key.kind.api(client, &write.key.namespace), &write.key.name);
    let params = PatchParams::default();
    match &write.change {
        Change::Create(object) => {
            let object = serde_json::from_value(object.clone()).map_err(kube::Error::SerdeError)?;
            api.create(&PostParams::default(), &object).await.map(Some)
        }
        Change::Patch(patch) => api.patch(name, &params, &Patch::Merge(patch)).await.map(Some),
        Change::PatchStatus(patch) => {
            api.patch_status(name, &params, &Patch::Merge(patch)).await.map(Some)
        }
        Change::Delete { uid } => {
            let only_this = Preconditions { uid: Some(uid.clone()), resource_version: None };
            api.delete(name, &DeleteParams::default().preconditions(only_this)).await.map(|_| None)
        }
    }
}
