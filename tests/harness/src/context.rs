//! A test's namespace, and what happens when the test ends.

use std::cell::RefCell;
use std::fmt::Write as _;
use std::sync::Arc;

use ferrule_check::{Holds, Snapshot, Violation};
use kube::api::{DeleteParams, ListParams, Patch, PatchParams};

use super::records::Record;
use super::*;

/// What a test works through. Objects go into its namespace.
pub struct T {
    pub ns: String,
    /// An administrator's, unless this is from [`T::confined`].
    pub client: kube::Client,
    /// The same, for commands.
    pub(super) kubeconfig: std::path::PathBuf,
    pub sandbox: Arc<Sandbox>,
    pub(super) is_shared: bool,
    pub(super) audit_log: Record,
    pub(super) reconciler_log: Record,
    tolerated: RefCell<Vec<Rule>>,
}

impl T {
    pub async fn new(sandbox: Arc<Sandbox>, is_shared: bool, ns: String) -> Self {
        let t = Self {
            client: sandbox.client().await,
            kubeconfig: sandbox.kubeconfig(),
            audit_log: Record::from_now(sandbox.dir().join("audit.log")),
            reconciler_log: Record::from_now(sandbox.dir().join("ferrule-reconciler.log")),
            tolerated: RefCell::default(),
            ns,
            sandbox,
            is_shared,
        };
        t.apply(object(NAMESPACE, &t.ns)).await;
        t
    }

    /// A second namespace for the same test. Call [`T::finish`] on it to have its invariants checked.
    pub async fn neighbour(&self) -> Self {
        self.in_namespace(&format!("{}-2", self.ns)).await
    }

    /// Like [`T::neighbour`], with this name.
    pub async fn in_namespace(&self, name: &str) -> Self {
        Self::new(Arc::clone(&self.sandbox), self.is_shared, name.into()).await
    }

    /// One of the sandbox's processes, such as `ferrule-ipam` or `kube-apiserver`.
    pub fn server(&self, name: &str) -> Process {
        assert!(!self.is_shared, "a test that disturbs a server needs a sandbox of its own");
        self.sandbox.process(name)
    }

    /// Has the admission webhooks pass the namespace by: to store what they would refuse, or to write
    /// while the reconciler is down. The schemas still hold, and v1beta1 still needs the reconciler.
    pub async fn skip_admission(&self) {
        self.label(NAMESPACE, &self.ns, ferrule_sandbox::SKIP_ADMISSION, "").await;
        // The API server learns of the label through a cache.
        let claim = object(IP_CLAIM, "probe").with(json!({"spec": {"pool": {}}}));
        let (claims, patch) = (IP_CLAIM.api(&self.client, &self.ns), Patch::Apply(claim));
        let params = PatchParams::apply("probe").dry_run();
        eventually("admission to be skipped", async || {
            claims.patch("probe", &params, &patch).await
        })
        .await;
    }

    /// Lets the test end with a rule broken, having broken it on purpose.
    pub fn tolerate(&self, rule: Rule) {
        self.tolerated.borrow_mut().push(rule);
    }

    /// What `ferrule check` reads.
    pub async fn snapshot(&self, namespace: Option<&str>) -> Snapshot {
        if self.sandbox.is_openshift {
            Snapshot::read_openshift(self.client.clone(), namespace).await.unwrap()
        } else {
            Snapshot::read(self.client.clone(), namespace).await.unwrap()
        }
    }

    /// The invariants that are broken in the namespace now, but for those that are tolerated.
    pub async fn violations(&self) -> Vec<Violation> {
        let namespace = Some(&*self.ns).filter(|_| !self.sandbox.is_sharing);
        let mut violations = ferrule_check::check(&self.snapshot(namespace).await);
        violations.retain(|violation| !self.tolerated.borrow().contains(&violation.rule));
        violations
    }

    /// Checks the invariants, and that the reconciler has not panicked.
    pub async fn finish(&self) {
        let panics = || self.reconciler_log.lines_with("panicked at");
        eventually("the invariants to hold", async || {
            let broken = self.violations().await;
            let report = broken.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
            assert!(
                broken.iter().all(|violation| violation.rule.holds() == Holds::OnceSettled),
                "{report}"
            );
            if broken.is_empty() { Ok(()) } else { Err(report) }
        })
        .await;
        assert_eq!(panics(), [""; 0]);
        if self.is_shared {
            // Each cluster left running would cost every later test a watch on all Nodes.
            let clusters = CLUSTER.api(&self.client, &self.ns);
            clusters
                .delete_collection(&DeleteParams::default(), &ListParams::default())
                .await
                .unwrap();
        }
    }

    /// The namespace's objects with their conditions, and the end of the reconciler's log.
    pub(super) async fn evidence(&self) -> String {
        let mut text = format!("Objects in {}:\n", self.ns);
        for &kind in ALL.iter().filter(|&&kind| kind.namespaced || kind == NODE) {
            for object in self.try_list(kind).await.unwrap_or_default() {
                describe(&mut text, kind, &object).unwrap();
            }
        }
        for tenant in self.tenant_names().iter().filter(|_| self.sandbox.is_sharing) {
            writeln!(text, "Objects in {tenant}:").unwrap();
            for &kind in ALL.iter().filter(|kind| kind.namespaced) {
                let found = kind.api(&self.client, tenant).list(&ListParams::default()).await;
                for object in found.into_iter().flatten() {
                    describe(&mut text, kind, &json!(object)).unwrap();
                }
            }
        }
        let log = self.log();
        format!(
            "{text}\nThe reconciler's log:\n{}\n",
            log[log.len().saturating_sub(40)..].join("\n")
        )
    }
}

fn describe(text: &mut String, kind: Kind, object: &Value) -> std::fmt::Result {
    write!(text, "  {} {}", kind.name, object.name())?;
    let facts = [
        "/status/phase",
        "/status/provisioning/state",
        "/spec/consumerRef/name",
        "/spec/providerID",
    ];
    for fact in
        facts.into_iter().chain(["/status/errorMessage", "/spec/address", "/reason", "/message"])
    {
        if !object.text(fact).is_empty() {
            write!(
                text,
                " {}={:?}",
                fact.trim_start_matches('/').replace('/', "."),
                object.text(fact)
            )?;
        }
    }
    if object.is_deleting() {
        write!(text, " DELETING, held by {:?}", object.finalizers())?;
    }
    writeln!(text)?;
    for condition in object.items("/status/conditions") {
        let [kind, status, reason, message] =
            ["/type", "/status", "/reason", "/message"].map(|at| condition.text(at));
        writeln!(text, "      {kind}={status} {reason} {message}")?;
    }
    Ok(())
}
