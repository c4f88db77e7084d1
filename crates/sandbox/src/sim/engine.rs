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

/// The pause after each write on a subject, which is how long a simulated step takes.
const STEP: Duration = Duration::from_millis(25);
/// How long a write may take to show in the cache before it is made again. Also the pause after a failure.
const RETRY: Duration = Duration::from_millis(500);
const CONCURRENT_WRITES: usize = 8;

pub async fn run<S: Simulator>(simulator: S, client: Client) {
    let kinds = S::SUBJECTS.iter().chain(S::READS);
    let mut events = stream::select_all(kinds.map(|&kind| watch(&client, kind).boxed()));
    let mut state = State::default();
    let permits = Semaphore::new(CONCURRENT_WRITES);
    let mut jobs = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some((kind, event)) = events.next() => state.observe(kind, event, S::SUBJECTS),
            Some(subject) = jobs.next() => state.finish(subject),
            else => return,
        }
        while let Some(subject) = state.due.pop_front() {
            if let Some(job) = state.plan(&simulator, subject) {
                jobs.push(job.run(S::USER, &client, &permits));
            }
        }
    }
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
                self.unlisted.insert(kind, self.world.keys(kind).cloned().collect());
            }
            Event::InitDone => {
                for key in self.unlisted.remove(&kind).unwrap_or_default() {
                    self.store(key, None, subjects);
                }
            }
            Event::Delete(object) => self.store(key(&object), None, subjects),
            Event::Apply(object) | Event::InitApply(object) => {
                self.store(key(&object), Some(object), subjects);
            }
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

    fn finish(&mut self, subject: Key) {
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
            let until = (last.at + RETRY).min(Instant::now() + STEP);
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
    async fn run(self, user: &'static str, client: &Client, permits: &Semaphore) -> Key {
        match self.task {
            Task::Wait(until) => sleep_until(until).await,
            Task::Write { write, absent, report } => {
                let permit = permits.acquire().await;
                if let Err(error) = perform(client, &write, &absent).await
                    && report
                {
                    let Key { kind, namespace, name } = &write.key;
                    tracing::warn!(
                        "{user} cannot write {} {namespace}/{name}, and keeps trying: {error}",
                        kind.name
                    );
                }
                drop(permit);
                sleep(STEP).await;
            }
        }
        self.subject
    }
}

async fn perform(client: &Client, write: &Write, absent: &[Key]) -> kube::Result<()> {
    // Each kind's watch lags by itself, so the cache cannot prove that an object is missing.
    for key in absent.iter().filter(|&key| *key != write.key) {
        if key.kind.api(client, &key.namespace).get_metadata_opt(&key.name).await?.is_some() {
            return Ok(());
        }
    }
    let (api, name) = (write.key.kind.api(client, &write.key.namespace), &write.key.name);
    let params = PatchParams::default();
    match &write.change {
        Change::Create(object) => {
            let object = serde_json::from_value(object.clone()).map_err(kube::Error::SerdeError)?;
            api.create(&PostParams::default(), &object).await.map(drop)
        }
        Change::Patch(patch) => api.patch(name, &params, &Patch::Merge(patch)).await.map(drop),
        Change::PatchStatus(patch) => {
            api.patch_status(name, &params, &Patch::Merge(patch)).await.map(drop)
        }
        Change::Delete { uid } => {
            let only_this = Preconditions { uid: Some(uid.clone()), resource_version: None };
            api.delete(name, &DeleteParams::default().preconditions(only_this)).await.map(drop)
        }
    }
}
