//! A sandbox for one run, and ways to handle thousands of objects in it.

use std::collections::{BTreeMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::api::{ListParams, PostParams};
use kube::runtime::{WatchStreamExt, watcher};
use tokio::time::{sleep, timeout};

use crate::audit::Audit;
use crate::{site, usage};
use ferrule_harness::*;

/// No other text in a request has it, so the floor can put another in its place.
pub const NAMESPACE_NAME: &str = "bench-0";
/// How many requests a client has in flight: as many as the reconciler.
pub const IN_FLIGHT: usize = 32;

pub struct Rig {
    pub t: T,
    pub audit: Audit,
}

impl Rig {
    pub async fn start() -> Self {
        Self::with(own()).await
    }

    pub async fn with(setup: Setup) -> Self {
        // The API server collects garbage seldom, as in all tests, but only while memory lasts.
        let limit = format!("{:.0}MiB", usage::installed_memory() * 2.0 / 3.0);
        let sandbox = Arc::new(setup.fleet().env("GOMEMLIMIT", limit).start().await);
        let namespace =
            if sandbox.is_openshift { openshift::NAMESPACE_NAME } else { NAMESPACE_NAME };
        let t = T::new(sandbox, false, namespace.into()).await;
        Self { audit: Audit::open(&t.sandbox), t }
    }

    /// Creates the objects, each in its own namespace or else the rig's.
    pub async fn create(&self, objects: impl IntoIterator<Item = Value>) {
        let create = async |object: Value| {
            let namespace = object.at("/metadata/namespace").as_str().unwrap_or(&self.t.ns);
            let api = Kind::of(&object).unwrap().api(&self.t.client, namespace);
            api.create(&PostParams::default(), &serde_json::from_value(object).unwrap())
                .await
                .unwrap();
        };
        stream::iter(objects).for_each_concurrent(IN_FLIGHT, create).await;
    }

    /// Waits until `count` objects of a kind have had a status of which `holds`.
    pub async fn until(&self, count: usize, kind: Kind, holds: impl Fn(&Value) -> bool) {
        let events = watcher(kind.api(&self.t.client, ""), watcher::Config::default());
        let (mut objects, mut done) =
            (pin!(events.default_backoff().applied_objects()), HashSet::new());
        let all = async {
            while done.len() < count {
                let object = objects.next().await.unwrap().ok();
                done.extend(object.filter(|it| holds(&it.data)).map(|it| it.metadata.uid));
            }
        };
        let is_done = timeout(patience(count), all).await.is_ok();
        assert!(is_done, "only {} of {count} {} got there", done.len(), kind.plural);
    }

    /// Creates cluster `c` with this many hosts and addresses, and waits until they can be used.
    pub async fn prepare(&self, hosts: usize, addresses: usize) {
        self.create(site::cluster_with(addresses)).await;
        self.create((0..hosts).flat_map(site::server)).await;
        self.until(hosts, HOST, site::is_available).await;
        self.until(1, CLUSTER, |it| it.text("/status/phase") == "Provisioned").await;
    }

    /// Deletes this many Machines, and waits until none is left.
    pub async fn delete_machines(&self, count: usize) {
        let delete = async |number| self.t.delete(MACHINE, &site::machine_name(number)).await;
        stream::iter(0..count).for_each_concurrent(IN_FLIGHT, delete).await;
        let (machines, one) = (MACHINE.api(&self.t.client, ""), ListParams::default().limit(1));
        let none = async {
            while !machines.list_metadata(&one).await.unwrap().items.is_empty() {
                sleep(Duration::from_millis(100)).await;
            }
        };
        assert!(timeout(patience(count), none).await.is_ok(), "Machines are left");
    }

    /// Creates the machines' objects, and waits until `count` are ready and have their Nodes.
    pub async fn provision(&self, count: usize, objects: impl IntoIterator<Item = Value>) {
        tokio::join!(
            self.create(objects),
            self.until(count, MACHINE, |it| it.text("/status/phase") == "Running"),
            self.until(count, METAL3_MACHINE, |it| it.condition("Ready")["status"] == "True"),
        );
    }

    /// How often the API server has called the conversion webhook.
    pub async fn conversions(&self) -> f64 {
        // `apiserver_conversion_webhook_request_total` also counts objects that need no call.
        self.metric("apiserver_crd_conversion_webhook_duration_seconds_count").await
    }

    /// The size of etcd's file, with the revisions that are not compacted yet.
    pub async fn stored_mebibytes(&self) -> f64 {
        self.metric("apiserver_storage_size_bytes").await / f64::from(1 << 20)
    }

    /// How many single objects all clients have read, by resource. The audit log has only writes.
    pub async fn reads(&self) -> BTreeMap<String, f64> {
        let mut reads = BTreeMap::new();
        for (labels, count) in self.series("apiserver_request_total").await {
            let resource = labels.split(",resource=\"").nth(1).and_then(|it| it.split('"').next());
            if labels.contains("verb=\"GET\"") {
                *reads.entry(resource.unwrap().to_owned()).or_default() += count;
            }
        }
        reads
    }

    /// The sum over the series of one of the API server's metrics.
    async fn metric(&self, name: &str) -> f64 {
        self.series(name).await.iter().map(|(_, value)| value).sum()
    }

    /// The labels and the value of each series of a metric.
    async fn series(&self, name: &str) -> Vec<(String, f64)> {
        let request = http::Request::get("/metrics").body(Vec::new()).unwrap();
        let metrics = self.t.client.request_text(request).await.unwrap();
        let series = metrics.lines().filter_map(|it| it.strip_prefix(name)?.rsplit_once(' '));
        series.map(|(labels, value)| (labels.to_owned(), value.parse().unwrap())).collect()
    }

    /// Requires that the invariants hold in every namespace, and that no server has been restarted
    /// more than the run meant to: that would hide its CPU time and memory.
    pub async fn check(&self, restarts: usize) {
        let snapshot = self.t.snapshot(None).await;
        let broken: Vec<_> =
            ferrule_check::check(&snapshot).iter().map(ToString::to_string).collect();
        assert!(broken.is_empty(), "{broken:#?}");
        let output = self.t.sandbox.output();
        assert_eq!(output.matches("restarting it").count(), restarts, "{output}");
        assert!(!self.t.log().iter().any(|line| line.contains("panicked at")));
    }
}

/// Long enough for CAPM3 as shipped, too.
fn patience(objects: usize) -> Duration {
    Duration::from_mins(3) + Duration::from_secs(3 * objects as u64).min(Duration::from_hours(1))
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The sandbox's logs stay in {}", self.t.sandbox.keep().display());
        }
    }
}
