//! Checks the invariants after every change to the test's namespace, or to its tenants'.

use std::pin::pin;
use std::sync::{Arc, Mutex};

use ferrule_api::bmo::{BareMetalHost, HostState};
use ferrule_check::{Holds, Snapshot};
use futures::StreamExt;
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;

use crate::disks::Disks;
use crate::etcd::{self, Change};
use ferrule_harness::*;

pub struct Watcher {
    state: Arc<Mutex<State>>,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct State {
    snapshot: Snapshot,
    /// The test is itself putting objects in place, so some are missing.
    is_incomplete: bool,
    revision: i64,
    breaches: Vec<String>,
    disks: Disks,
}

impl Watcher {
    /// Call it while the namespace is empty.
    pub async fn start(t: &T) -> Self {
        let (changes, state) = (etcd::changes(t).await, Arc::<Mutex<State>>::default());
        state.lock().unwrap().snapshot.openshift_machines = t.sandbox.is_openshift.then(Vec::new);
        let (mut task, shared, namespaces) = (
            JoinSet::new(),
            state.clone(),
            [std::slice::from_ref(&t.ns), &t.tenant_names()[..]].concat(),
        );
        task.spawn(async move {
            let mut changes = pin!(changes);
            while let Some(change) = changes.next().await {
                shared.lock().unwrap().take(&change, &namespaces);
            }
        });
        Self { state, _task: task }
    }

    /// Checks only the changes to hosts while `work` runs.
    pub async fn incomplete_during(&self, t: &T, work: impl Future<Output = ()>) {
        self.state.lock().unwrap().is_incomplete = true;
        work.await;
        self.breaches(t).await;
        self.state.lock().unwrap().is_incomplete = false;
    }

    /// The machines whose data is on a host's disks.
    pub async fn data_on(&self, t: &T, host: &str) -> Vec<String> {
        self.breaches(t).await;
        self.state.lock().unwrap().disks.on(host)
    }

    /// What has been wrong at any time so far.
    pub async fn breaches(&self, t: &T) -> Vec<String> {
        t.label(NAMESPACE, &t.ns, "example.com/mark", &*fastrand::u64(..).to_string()).await;
        let mark = t.get(NAMESPACE, &t.ns).await.text("/metadata/resourceVersion").parse().unwrap();
        eventually("the watcher to catch up", async || {
            let state = self.state.lock().unwrap();
            if state.revision >= mark { Ok(state.breaches.clone()) } else { Err(state.revision) }
        })
        .await
    }
}

impl State {
    fn take(&mut self, change: &Change, namespaces: &[String]) {
        self.revision = change.revision;
        let ["", _, group, plural, within, name] = change.key.split('/').collect::<Vec<_>>()[..]
        else {
            return;
        };
        if !namespaces.iter().any(|it| it == within) {
            return;
        }
        let (all, json) = (&mut self.snapshot, &change.value[..]);
        let mut found = Vec::new();
        match plural {
            "baremetalhosts" => {
                let before = put(&mut all.hosts, (within, name), json);
                let after = all.hosts.iter().find(|host| host.name_any() == name);
                if let Some((before, after)) = before.zip(after) {
                    self.disks.follow(&before, after);
                    found.extend(harm(all, &before, after));
                }
            }
            "machines" if group == OPENSHIFT_MACHINE.group() => {
                drop(put(all.openshift_machines.as_mut().unwrap(), (within, name), json))
            }
            "metal3clusters" => drop(put(&mut all.clusters, (within, name), json)),
            "metal3machines" => drop(put(&mut all.machines, (within, name), json)),
            "metal3datatemplates" => drop(put(&mut all.data_templates, (within, name), json)),
            "metal3dataclaims" => drop(put(&mut all.data_claims, (within, name), json)),
            "metal3datas" => drop(put(&mut all.data, (within, name), json)),
            "ippools" => drop(put(&mut all.pools, (within, name), json)),
            "ipclaims" => drop(put(&mut all.ip_claims, (within, name), json)),
            "ipaddressclaims" => drop(put(&mut all.capi_claims, (within, name), json)),
            "ipaddresses" if group == IP_ADDRESS.group() => {
                drop(put(&mut all.ip_addresses, (within, name), json))
            }
            "ipaddresses" => drop(put(&mut all.capi_addresses, (within, name), json)),
            _ => return,
        }
        if !self.is_incomplete {
            let violations = ferrule_check::check(all).into_iter();
            found.extend(
                violations.filter(|it| it.rule.holds() == Holds::Always).map(|it| it.to_string()),
            );
        }
        for breach in found {
            if !self.breaches.iter().any(|known| known.ends_with(&breach)) {
                self.breaches
                    .push(format!("at revision {}, of {plural} {name}: {breach}", change.revision));
            }
        }
    }
}

/// Stores or removes an object, and returns the one that was there.
fn put<K: Resource + DeserializeOwned>(
    objects: &mut Vec<K>,
    key: (&str, &str),
    json: &[u8],
) -> Option<K> {
    let at = objects
        .iter()
        .position(|it| it.meta().namespace.as_deref().zip(it.meta().name.as_deref()) == Some(key));
    let before = at.map(|at| objects.swap_remove(at));
    objects.extend((!json.is_empty()).then(|| serde_json::from_slice(json).unwrap()));
    before
}

/// What no single state shows: a host that is wiped, or taken, without its machine's deletion.
fn harm(all: &Snapshot, before: &BareMetalHost, after: &BareMetalHost) -> Option<String> {
    // A reservation is no claim.
    let name = |host: &BareMetalHost, namespace: &str, name: &str| {
        ferrule_api::names::qualified(&host.namespace().unwrap(), namespace, name)
    };
    let holder_of = |host: &BareMetalHost| {
        let consumer = host.spec.consumer_ref.as_ref().filter(|_| !host.is_unclaimed())?;
        Some(name(host, host.user_namespace(), &consumer.name))
    };
    let holder = holder_of(before)?;
    let machine = all
        .machines
        .iter()
        .find(|it| name(before, &it.namespace().unwrap(), &it.name_any()) == holder);
    let theirs = all.openshift_machines.iter().flatten().find(|it| it.name_any() == holder);
    let meta = machine.map(Resource::meta).or(theirs.map(Resource::meta));
    let is_deleting = meta.is_some_and(|it| it.deletion_timestamp.is_some());
    let system = |host: &BareMetalHost| (host.spec.image.clone(), host.spec.custom_deploy.clone());
    let has_never_run = machine.is_some_and(|it| it.spec.provider_id.is_none())
        && before.error().is_some()
        && *before.state() != HostState::Provisioned;
    if let Some(successor) = holder_of(after).filter(|it| *it != holder) {
        Some(format!("{successor} took the host from {holder}"))
    } else if before.has_deployment()
        && system(before) != system(after)
        && !is_deleting
        && !has_never_run
    {
        Some(format!("the host lost its image, but {holder} is not being deleted"))
    } else if !before.has_deployment()
        && after.has_deployment()
        && theirs.is_some_and(|it| it.named_host().is_none())
    {
        Some(format!("the host got its image before {holder} named it"))
    } else {
        None
    }
}
