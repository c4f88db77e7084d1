//! What tests of machines, hosts and clusters have in common.

use kube::api::{Patch, PatchParams};

use super::*;

pub const HOST_ANNOTATION: &str = "metal3.io/BareMetalHost";
pub const HOST_PAUSED: &str = "baremetalhost.metal3.io/paused";
pub const HOST_DETACHED: &str = "baremetalhost.metal3.io/detached";
pub const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";
pub const UNHEALTHY: &str = "capm3.metal3.io/unhealthy";
pub const MAINTENANCE: &str = "ferrule.io/maintenance";
pub const SYNC_PREFIXES: &str = "metal3.io/metal3-label-sync-prefixes";
/// The reason of a machine that gets no host.
pub const NO_HOST: &str = "AssociateBareMetalHostFailed";

const REFUSING: &str = "example.com/refusing";

/// A patch for a Metal3Machine without a data template, which is quicker to provision. It goes
/// first in a chain of [`Json::with`], which would drop its null.
pub fn no_template() -> Value {
    json!({"spec": {"dataTemplate": null}})
}

/// A patch that gives an object these ownerRefs, or these finalizers.
pub fn with_metadata(field: &str, list: &[Value]) -> Value {
    json!({"metadata": {field: list}})
}

/// The part of a machine template's spec that its machines get.
pub fn for_machines(spec: Value) -> Value {
    json!({"template": Value::from_iter([("spec", spec)])})
}

pub fn machine_template(name: &str, spec: Value) -> Value {
    let template = json!({"template": {"spec": metal3_machine(name)["spec"]}});
    with_spec(METAL3_MACHINE_TEMPLATE, name, template.with(spec))
}

/// A patch for a Metal3Machine that was cloned from this template.
pub fn cloned_from(template: &str) -> Value {
    let kind = "Metal3MachineTemplate.infrastructure.cluster.x-k8s.io";
    annotated("cluster.x-k8s.io/cloned-from-name", template)
        .with(annotated("cluster.x-k8s.io/cloned-from-groupkind", kind))
}

/// What a MachineHealthCheck makes for `machine`: one retry, and ten minutes for each attempt.
pub fn remediation(machine: &Value) -> Value {
    let strategy = json!({"type": "Reboot", "retryLimit": 1, "timeoutSeconds": 600});
    object(REMEDIATION, machine.name())
        .with(with_metadata("ownerReferences", &[machine.as_owner()]))
        .with(labelled(CLUSTER_LABEL, "c"))
        .with(json!({"spec": {"strategy": strategy}}))
}

impl T {
    /// The site, with machine `m` running on its one host, `h0`. Returns the Metal3Machine.
    pub async fn one_running(&self) -> Value {
        self.site(1).await;
        self.add_machine("m", json!({})).await;
        self.running("m").await
    }

    /// A patch for a Metal3Machine that asks for this host.
    pub fn on(&self, host: &str) -> Value {
        annotated(HOST_ANNOTATION, &format!("{}/{host}", self.ns))
    }

    /// A patch for a host that names this Metal3Machine.
    pub fn held_by(&self, machine: &str) -> Value {
        let consumer = json!({
            "apiVersion": METAL3_MACHINE.api_version, "kind": METAL3_MACHINE.name,
            "namespace": self.ns, "name": machine,
        });
        json!({"spec": {"consumerRef": consumer}})
    }

    pub async fn pause(&self, paused: bool) {
        self.patch(CLUSTER, "c", json!({"spec": {"paused": paused}})).await;
    }

    /// Waits until a Metal3Machine is not ready for this reason, with `mentions` in the message, and
    /// returns it. No wait is ever a terminal failure.
    pub async fn blocked(&self, name: &str, reason: &str, mentions: &str) -> Value {
        let says = |it: &Value| it["status"] == "False" && it.text("/message").contains(mentions);
        let machine = self.wait(METAL3_MACHINE, name, |machine| {
            let conditions = machine.items("/status/conditions");
            says(machine.condition("Ready"))
                && conditions.iter().any(|it| it["reason"] == reason && says(it))
        });
        let machine = machine.await;
        assert!(machine.at("/status/deprecated/v1beta1/failureReason").is_null(), "{machine}");
        machine
    }

    /// The reconciler's successful writes to one object.
    pub fn writes_to(&self, kind: Kind, name: &str) -> Vec<Write> {
        let mut writes = self.writes();
        writes.retain(|write| write.is(kind) && write.name == name && write.succeeded());
        writes
    }

    /// The messages of the Events with this reason, once there is one.
    pub async fn events_for(&self, reason: &str) -> Vec<String> {
        let all = self.wait_all(EVENT, |all| all.iter().any(|it| it["reason"] == reason)).await;
        let events = all.iter().filter(|event| event["reason"] == reason);
        events.map(|event| event.text("/message").to_owned()).collect()
    }

    /// Requires that the host runs its image for `machine`, whose address is still held.
    pub async fn still_runs(&self, host: &str, machine: &str) {
        let host = self.get(HOST, host).await;
        assert_eq!(host.text("/spec/consumerRef/name"), machine, "{host}");
        assert_eq!(host.text("/spec/image/url"), IMAGE_URL, "{host}");
        assert_eq!(host.text("/status/provisioning/state"), "provisioned", "{host}");
        self.holds_an_address().await;
    }

    pub async fn holds_an_address(&self) {
        let addresses = self.list(IP_ADDRESS).await;
        assert!(addresses.iter().any(|address| !address.is_deleting()), "{addresses:?}");
    }

    /// Applies an object of a kind that the sandbox does not know.
    pub async fn apply_as(&self, kind: Kind, object: Value) -> Value {
        let (api, params) = (kind.api(&self.client, &self.ns), PatchParams::apply("test").force());
        let apply = async || api.patch(object.name(), &params, &Patch::Apply(&object)).await;
        json!(eventually(&format!("{} to be served", kind.plural), apply).await)
    }

    /// Has the API server refuse the reconciler's changes to one object, as a site's policy might.
    pub async fn refuse_writes_to(&self, kind: Kind, name: &str) {
        let api_version = "admissionregistration.k8s.io/v1";
        let global = |name, plural| Kind { name, api_version, plural, namespaced: false };
        let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["UPDATE"]});
        let allowed =
            "!request.dryRun && !request.userInfo.username.matches('ferrule|workload-admin')";
        let policy = json!({
            "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": {REFUSING: "yes"}}},
            "validations": [{"expression": allowed, "message": "closed for maintenance"}],
        });
        let binding = json!({"policyName": "refusing", "validationActions": ["Deny"]});
        for (kind, spec) in [
            (global("ValidatingAdmissionPolicy", "validatingadmissionpolicies"), policy),
            (
                global("ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"),
                binding,
            ),
        ] {
            self.apply_as(kind, object(kind, "refusing").with(json!({"spec": spec}))).await;
        }
        self.label(kind, name, REFUSING, "yes").await;
        let (api, dry_run) = (kind.api(&self.client, &self.ns), PatchParams::default().dry_run());
        eventually("the policy to take effect", async || {
            let probe = api.patch(name, &dry_run, &Patch::Merge(json!({}))).await;
            probe.err().filter(|it| it.to_string().contains("maintenance")).ok_or("no refusal")
        })
        .await;
    }

    pub async fn allow_writes_to(&self, kind: Kind, name: &str) {
        self.label(kind, name, REFUSING, None).await;
    }
}
