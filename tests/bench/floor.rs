//! The floor: how long a run's writes take when nobody has to watch, decide or wait.
//!
//! A bare client sends the run's own successful requests again, in a fresh namespace. Each waits only
//! for the one before it on its object, and for its owners to exist.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use futures::future::{LocalBoxFuture, Shared, ready};
use futures::{FutureExt, StreamExt, stream};
use http::{Method, Request, header::CONTENT_TYPE};
use kube::api::{Patch, PatchParams};
use rustix::process::Signal;
use serde::Deserialize;

use crate::audit::Entry;
use crate::rig::{IN_FLIGHT, Rig};
use ferrule_harness::*;

const LEASE: Kind = Kind {
    name: "Lease",
    api_version: "coordination.k8s.io/v1",
    plural: "leases",
    namespaced: true,
};

pub struct Floor {
    pub writes: usize,
    /// On the server as it is, which calls Ferrule's admission and conversion webhooks.
    pub seconds: f64,
}

impl Floor {
    /// How a run of these `seconds` compares.
    pub fn beside(&self, seconds: f64) -> String {
        let Self { writes, seconds: floor } = self;
        format!(
            "{:.2} times: {seconds:.1} s, to {floor:.1} s for its {writes} writes",
            seconds / floor
        )
    }
}

/// Leaves the sandbox fit for nothing else. `timed` is the run's part of the audit log, and all
/// before it is its set-up.
pub async fn measure(rig: &Rig, timed: Range<usize>, secrets: &[Value]) -> Floor {
    let t = &rig.t;
    depose_the_reconciler(t).await;
    let _neighbours = Frozen::new(&t.sandbox);

    let secrets: HashMap<_, _> = secrets.iter().map(|it| (it.name(), it)).collect();
    let entries = rig.audit.entries();
    let (setup, run) = (&entries[..timed.start], &entries[timed]);
    let seconds = Replay::new(t, "bench-1", &secrets).await.time(setup, run).await;
    Floor { writes: run.iter().filter(|it| it.succeeded()).count(), seconds }
}

/// The seconds of the floor, where no webhook is served. The sandbox is then fit for nothing else.
pub async fn without_the_reconciler(rig: &Rig, timed: Range<usize>) -> f64 {
    let (t, secrets) = (&rig.t, rig.t.list(SECRET).await);
    let secrets: HashMap<_, _> = secrets.iter().map(|it| (it.name(), it)).collect();
    let (_neighbours, reconciler) = (Frozen::new(&t.sandbox), t.server("ferrule-reconciler"));
    reconciler.stop();
    let (setup, run) = rig.audit.entries()[..timed.end].split_at(timed.start);
    let seconds = Replay::new(t, "bench-1", &secrets).await.time(setup, run).await;
    reconciler.resume();
    seconds
}

/// It comes back as a follower, which answers the webhooks and does no more.
async fn depose_the_reconciler(t: &T) {
    let spec = json!({"spec": {"holderIdentity": "floor", "leaseDurationSeconds": 86400}});
    let leases = LEASE.api(&t.client, "ferrule-system");
    leases.patch("ferrule", &PatchParams::default(), &Patch::Merge(spec)).await.unwrap();
    eventually("a follower", async || {
        let follows =
            |line: &String| line.contains("waiting for the Lease") && line.contains("floor");
        t.log().iter().any(follows).then_some(()).ok_or("none")
    })
    .await;
    // The API server's caches of the older version start over after a failed conversion.
    tokio::time::sleep(Duration::from_secs(5)).await;
}

/// The sandbox's own process, and with it the simulated neighbours, stopped until this is dropped.
struct Frozen<'a>(&'a Sandbox);

impl<'a> Frozen<'a> {
    fn new(sandbox: &'a Sandbox) -> Self {
        sandbox.signal(Signal::STOP);
        Self(sandbox)
    }
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        self.0.signal(Signal::CONT);
    }
}

/// A write that may be under way. It ends with its object's UID.
type Sent = Shared<LocalBoxFuture<'static, String>>;

struct Replay<'a> {
    client: kube::Client,
    original: &'a str,
    namespace: &'static str,
    /// The audit log leaves out their content.
    secrets: &'a HashMap<&'a str, &'a Value>,
    /// By plural and name.
    first: HashMap<(String, String), Sent>,
    last: HashMap<(String, String), Sent>,
}

impl<'a> Replay<'a> {
    async fn new(t: &'a T, namespace: &'static str, secrets: &'a HashMap<&str, &Value>) -> Self {
        t.apply(object(NAMESPACE, namespace)).await;
        let made = ready(t.get(NAMESPACE, namespace).await.uid().to_owned()).boxed_local().shared();
        let first = [((NAMESPACE.plural.into(), namespace.into()), made)].into();
        Self {
            client: t.client.clone(),
            original: &t.ns,
            namespace,
            secrets,
            first,
            last: HashMap::new(),
        }
    }

    async fn time(mut self, setup: &[Entry], run: &[Entry]) -> f64 {
        let mut seconds = 0.0;
        for part in [setup, run] {
            // The log is in the order of the answers, in which a write can come before its cause.
            let mut part: Vec<_> = part.iter().filter(|it| it.succeeded()).collect();
            part.sort_by_key(|it| &it.request_received_timestamp);
            let writes: Vec<_> = part.into_iter().map(|it| self.plan(it)).collect();
            let started = Instant::now();
            stream::iter(writes).buffer_unordered(IN_FLIGHT).count().await;
            seconds = started.elapsed().as_secs_f64();
        }
        seconds
    }

    fn plan(&mut self, entry: &Entry) -> Sent {
        let moved = |text: &str| text.replace(self.original, self.namespace);
        let mut body: Value = serde_json::from_str(&moved(&self.body(entry).to_string())).unwrap();
        if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
            metadata.retain(|field, _| {
                !["resourceVersion", "uid", "managedFields"].contains(&&**field)
            });
        }
        let owners = body.items("/metadata/ownerReferences").iter().map(|owner| {
            let key = (Kind::of(owner).unwrap().plural.to_owned(), owner.text("/name").to_owned());
            self.first[&key].clone()
        });
        let owners: Vec<_> = owners.collect();
        let (method, content_type) = match entry.verb.as_str() {
            "create" => (Method::POST, "application/json"),
            "patch" => (Method::PATCH, "application/merge-patch+json"),
            other => panic!("provisioning makes no {other}: {}", entry.uri),
        };
        let request = Request::builder().method(method).uri(moved(&entry.uri));
        let key = (entry.object_ref.resource.clone(), moved(&entry.object_ref.name));
        let (before, client) = (self.last.get(&key).cloned(), self.client.clone());
        let send = async move {
            if let Some(before) = before {
                before.await;
            }
            for (at, owner) in owners.into_iter().enumerate() {
                body["metadata"]["ownerReferences"][at]["uid"] = owner.await.into();
            }
            let request = request.header(CONTENT_TYPE, content_type).body(body.to_string().into());
            client.request::<Reply>(request.unwrap()).await.unwrap().metadata.uid
        };
        let sent = send.boxed_local().shared();
        self.first.entry(key.clone()).or_insert_with(|| sent.clone());
        self.last.insert(key, sent.clone());
        sent
    }

    fn body(&self, entry: &Entry) -> Value {
        if !entry.is(SECRET) {
            return entry.body();
        }
        // The one patch of a Secret gives it the cluster's label.
        if entry.verb == "patch" {
            return labelled(CLUSTER_LABEL, "c");
        }
        let secret = self.secrets[entry.object_ref.name.as_str()].clone();
        let is_labelled_later = secret.owners().is_empty();
        if is_labelled_later { secret.with(json!({"metadata": {"labels": null}})) } else { secret }
    }
}

#[derive(Deserialize)]
struct Reply {
    metadata: Identity,
}

#[derive(Deserialize)]
struct Identity {
    uid: String,
}
