//! Table tests of a machine's decisions. Each row changes a standard set of objects, and gives the
//! expected writes and reason.

mod deletion;
mod provider_id;
mod provisioning;
mod status;

use std::sync::Arc;

use ferrule_api::names::{annotation, finalizer, label};
use ferrule_controller::Plan;
use serde_json::{Value, json};

use super::{decide, observed::Observed, stage::Stage};
use crate::fixture::{self, CAPI, INFRA, body, deleting, merged, now, object, owner, purposes};

const MACHINE: &str = "Machine";
const M3M: &str = "Metal3Machine";
const CLUSTER: &str = "Cluster";
const M3C: &str = "Metal3Cluster";
const HOST: &str = "BareMetalHost";
const CLAIM: &str = "Metal3DataClaim";
const DATA: &str = "Metal3Data";

/// Machine `m` of cluster `c`, and its host `h`.
#[derive(Clone)]
struct Site(Vec<Value>);

impl Site {
    /// Everything is in place for a host to be chosen.
    fn new() -> Self {
        let reference =
            json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": M3C, "name": "c"});
        let bootstrap = json!({"dataSecretName": "boot", "configRef": {"name": "config"}});
        Self(vec![object(CAPI, CLUSTER, "c"), object(INFRA, M3C, "c"), object(CAPI, MACHINE, "m")])
            .and(object(INFRA, M3M, "m"))
            .and(fixture::host("h"))
            .spec(CLUSTER, json!({"infrastructureRef": reference}))
            .status(CLUSTER, json!({"initialization": {"infrastructureProvisioned": true}}))
            .spec(MACHINE, json!({"clusterName": "c", "bootstrap": bootstrap}))
            .meta(M3M, json!({"ownerReferences": [owner(CAPI, MACHINE, "m")], "finalizers": [finalizer::MACHINE]}))
            .spec(M3M, json!({"image": {"url": "https://images.example/a", "checksum": "sum"}}))
    }

    /// Machine and host name each other.
    fn paired() -> Self {
        Self::new()
            .annotate(M3M, annotation::HOST, "ns/h")
            .with(HOST, &fixture::claimed_host("h", "m"))
            .annotate(HOST, annotation::BLOCK_MOVE, "")
            .meta(HOST, json!({"labels": {label::CLUSTER_NAME: "c"}}))
    }

    /// The host runs the machine's image.
    fn provisioned() -> Self {
        let spec = json!({"online": true, "image": {"url": "https://images.example/a"}, "userData": {"name": "boot"}});
        Self::paired().spec(HOST, spec).state("provisioned")
    }

    /// With a template, a claim on it, and its rendered data.
    fn rendered(self) -> Self {
        let template = json!({"name": "t"});
        self.spec(M3M, json!({"dataTemplate": template}))
            .and(object(INFRA, CLAIM, "m"))
            .meta(CLAIM, json!({"ownerReferences": [owner(INFRA, M3M, "m")], "finalizers": [finalizer::MACHINE]}))
            .spec(CLAIM, json!({"template": template}))
            .status(CLAIM, json!({"renderedData": {"name": "t-0"}}))
            .and(object(INFRA, DATA, "t-0"))
            .spec(DATA, json!({"claim": {"name": "m"}, "networkData": {"name": "m-networkdata"}}))
            .status(DATA, json!({"ready": true}))
    }

    fn and(mut self, object: Value) -> Self {
        self.0.push(object);
        self
    }

    fn without(mut self, kind: &str) -> Self {
        self.0.retain(|object| object["kind"] != kind);
        self
    }

    /// Patches the first object of a kind.
    fn with(mut self, kind: &str, patch: &Value) -> Self {
        let object = self.0.iter_mut().find(|object| object["kind"] == kind).unwrap();
        *object = merged(object.take(), patch);
        self
    }

    fn under(self, kind: &str, part: &str, patch: Value) -> Self {
        self.with(kind, &Value::Object([(part.to_owned(), patch)].into_iter().collect()))
    }

    fn meta(self, kind: &str, patch: Value) -> Self {
        self.under(kind, "metadata", patch)
    }

    fn spec(self, kind: &str, patch: Value) -> Self {
        self.under(kind, "spec", patch)
    }

    fn status(self, kind: &str, patch: Value) -> Self {
        self.under(kind, "status", patch)
    }

    fn annotate(self, kind: &str, key: &str, value: &str) -> Self {
        self.meta(kind, json!({"annotations": {key: value}}))
    }

    fn state(self, state: &str) -> Self {
        self.status(HOST, json!({"provisioning": {"state": state}}))
    }

    fn deleting(self, kind: &str) -> Self {
        self.with(kind, &deleting())
    }

    fn observe(&self) -> Observed {
        let (world, pass) = (fixture::world(self.0.clone()), fixture::pass("m"));
        let view = world.view(&pass);
        let machine: Arc<_> = view.subject().unwrap();
        let mut observed = Observed::from_cache(view, machine, false);
        observed.count_deprovisions(view);
        observed.find_failed_hosts(view);
        observed
    }

    fn plan(&self) -> Plan {
        outcome(&self.observe()).0
    }
}

/// A second host, `other`, that names the machine.
fn other_host(running: bool) -> Value {
    let image = running.then(|| json!({"url": "https://images.example/a"}));
    merged(fixture::claimed_host("other", "m"), &json!({"spec": {"image": image}}))
}

fn outcome(observed: &Observed) -> (Plan, Stage) {
    let mut plan = Plan::default();
    let stage = decide(observed, &mut plan, now());
    (plan, stage)
}

/// The purposes of the writes, and the stage or the reason of the wait.
#[track_caller]
fn expect(observed: &Observed, writes: &[&str], reason: &str, row: usize) {
    let (plan, stage) = outcome(observed);
    let actual = match &stage {
        Stage::Waiting(wait) => wait.class().reason.to_owned(),
        stage => format!("{stage:?}"),
    };
    assert_eq!((&*purposes(&plan), &*actual), (writes, reason), "row {row}: {stage:?}");
}

type Row = (Site, &'static [&'static str], &'static str);

#[track_caller]
fn table(rows: &[Row]) {
    for (row, (site, writes, reason)) in rows.iter().enumerate() {
        expect(&site.observe(), writes, reason, row);
    }
}
