//! Deletions that would reach a protected host, or take Ferrule's records along unasked.
//!
//! A host's own annotation is all there is to read, so the API server judges its deletion by a
//! policy, with or without Ferrule. The others need hosts to be looked up, which takes a webhook.

use std::time::Duration;

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    capi::Machine,
    names::{self, annotation, label},
    v1beta2::Metal3Machine,
};
use kube::{Resource, ResourceExt, core::ObjectMeta};
use serde_json::{Value, json};

use crate::manifest::{configuration, webhook};

/// Where the webhooks for deletions are served.
pub const DELETION_PATH: &str = "/validate-deletion";

const HOSTS_CRD: &str = "baremetalhosts.metal3.io";
const CRD_GROUP: &str = "apiextensions.k8s.io";
/// The label of all that `kubectl apply -k deploy` makes, and so of what may be pruned with it.
const PART_OF: &str = "app.kubernetes.io/part-of";
/// A Ferrule that hangs delays each deletion by this long. It takes two reads.
const MACHINE_SECONDS: u64 = 5;
/// Likewise. It takes a list of hosts.
const LIST_SECONDS: u64 = 10;

/// A deletion that one of the webhooks was asked about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Deletion {
    /// Of the Machine that has this Metal3Machine.
    Machine(String),
    /// Of this namespace.
    Namespace(String),
    /// Of the CRD of BareMetalHost. The API server then deletes every host, past admission.
    HostsCrd {
        /// Someone has said that hosts which are not protected may go with it.
        is_confirmed: bool,
    },
    /// Of a CRD of Ferrule's that is labelled as one of the servers' manifests.
    OwnCrd(String),
}

impl Deletion {
    /// What deleting `object` amounts to, given that a webhook's conditions have let it through.
    pub fn of(object: &Value) -> Option<Self> {
        let text = |path| Some(object.pointer(path)?.as_str()?.to_owned());
        let name = text("/metadata/name")?;
        match object["kind"].as_str()? {
            "Machine" => text("/spec/infrastructureRef/name").map(Self::Machine),
            "Namespace" => Some(Self::Namespace(name)),
            "CustomResourceDefinition" if name == HOSTS_CRD => {
                let said = &object["metadata"]["annotations"][annotation::DELETION_CONFIRMED];
                Some(Self::HostsCrd { is_confirmed: said == "true" })
            }
            "CustomResourceDefinition" => Some(Self::OwnCrd(name)),
            _ => None,
        }
    }

    /// How long the look-up may take, for its answer to reach the API server in time.
    pub fn deadline(&self) -> Duration {
        let seconds = if matches!(self, Self::Machine(_)) { MACHINE_SECONDS } else { LIST_SECONDS };
        Duration::from_secs(seconds - 1)
    }

    /// Why it is refused, if it is. `hosts` are those that it would reach.
    pub fn refusal(&self, hosts: &[ObjectMeta]) -> Option<String> {
        let effect = match self {
            Self::Machine(_) => "deleting its Machine would drain its Node for good",
            Self::Namespace(_) => "deleting its namespace would delete it",
            Self::HostsCrd { is_confirmed: false } if !hosts.iter().any(is_protected) => {
                let count = hosts.iter().filter(|host| is_in_use(host)).count();
                return (count > 0).then(|| {
                    format!(
                        "deleting this CRD would deprovision the hosts that are in use: {count}. To \
                         have them wiped, first run: kubectl annotate crd {HOSTS_CRD} {}=true",
                        annotation::DELETION_CONFIRMED
                    )
                });
            }
            Self::HostsCrd { .. } => "deleting this CRD would delete it",
            Self::OwnCrd(name) => {
                return Some(format!(
                    "deleting this CRD would delete the records of running machines. The CRDs are \
                     applied apart from the servers: see `kubectl apply -k deploy/crds` in \
                     docs/how-to/install.md. To delete it all the same, first run: kubectl label \
                     crd {name} {PART_OF}-"
                ));
            }
        };
        let mut protected = hosts.iter().filter(|host| is_protected(host));
        let ObjectMeta { namespace, name, .. } = protected.next()?;
        let others = match protected.count() {
            0 => String::new(),
            count => format!(", as are {count} more"),
        };
        let (namespace, name) = (namespace.as_deref()?, name.as_deref()?);
        Some(format!("host {name} is protected{others}: {effect}. {}", way_on(namespace, name)))
    }
}

/// Whether deleting `metal3_machine` would deprovision `host`, were that not protected.
pub fn runs_on(metal3_machine: &Metal3Machine, host: &BareMetalHost) -> bool {
    let (namespace, name) = (metal3_machine.namespace(), metal3_machine.name_any());
    let is_held =
        host.consumer_anywhere::<Metal3Machine>() == namespace.as_deref().zip(Some(&*name));
    is_held && (host.has_deployment() || *host.state() == HostState::ExternallyProvisioned)
}

fn is_protected(host: &ObjectMeta) -> bool {
    host.deletion_timestamp.is_none()
        && host.annotations.as_ref().is_some_and(|all| all.contains_key(annotation::PROTECTED))
}

/// By its metadata alone: a claimed host has its cluster's label, or its tenant's annotation.
fn is_in_use(host: &ObjectMeta) -> bool {
    host.labels.as_ref().is_some_and(|all| all.contains_key(label::CLUSTER_NAME))
        || (host.annotations.iter().flatten())
            .any(|(key, _)| [annotation::STILL_RUNNING, annotation::CLAIMED_AS].contains(&&**key))
}

fn way_on(namespace: &str, host: &str) -> String {
    let key = annotation::PROTECTED;
    format!("To go on, first run: kubectl -n {namespace} annotate baremetalhost {host} {key}-")
}

/// In CEL.
fn is_annotated(key: &str) -> String {
    format!("(has(oldObject.metadata.annotations) && '{key}' in oldObject.metadata.annotations)")
}

/// A second deletion changes nothing, and one for a move leaves the host running.
fn conditions(own: Option<(&str, String)>) -> Value {
    let common = [
        ("not-yet-deleted", "!has(oldObject.metadata.deletionTimestamp)".to_owned()),
        ("not-moved", format!("!{}", is_annotated(annotation::DELETE_FOR_MOVE))),
    ];
    let all = common.into_iter().chain(own);
    all.map(|(name, expression)| json!({"name": name, "expression": expression})).collect()
}

fn rules(group: &str, plural: &str) -> Value {
    json!([{"apiGroups": [group], "apiVersions": ["*"], "operations": ["DELETE"], "resources": [plural]}])
}

/// The ValidatingAdmissionPolicy that refuses to delete a host that is protected or still runs, and
/// its binding.
pub fn host_policy() -> [Value; 2] {
    const NAME: &str = "ferrule-protected-hosts";
    let message = format!(
        "'host ' + oldObject.metadata.name + ' is protected: deleting it would deprovision it. {}'",
        way_on("' + request.namespace + '", "' + oldObject.metadata.name + '")
    );
    let still_running = format!(
        "'host ' + oldObject.metadata.name + ' may still run its old system, and deleting it would \
         free its addresses. Once the server is off, run: kubectl -n ' + request.namespace + ' \
         annotate baremetalhost ' + oldObject.metadata.name + ' {}-'",
        annotation::STILL_RUNNING
    );
    let policy = json!({
        "failurePolicy": "Fail",
        "matchConstraints": {
            "resourceRules": rules(&BareMetalHost::group(&()), &BareMetalHost::plural(&())),
        },
        "matchConditions": conditions(None),
        "validations": [{
            "expression": format!("!{}", is_annotated(annotation::PROTECTED)),
            "messageExpression": message,
            "reason": "Forbidden",
        }, {
            "expression": format!("!{}", is_annotated(annotation::STILL_RUNNING)),
            "messageExpression": still_running,
            "reason": "Forbidden",
        }],
    });
    let binding = json!({"policyName": NAME, "validationActions": ["Deny"]});
    [
        configuration("ValidatingAdmissionPolicy", NAME, "spec", &policy),
        configuration("ValidatingAdmissionPolicyBinding", NAME, "spec", &binding),
    ]
}

/// Those of Machines and namespaces are skipped while Ferrule is down, so that it holds up no one else.
pub(crate) fn webhooks() -> [Value; 4] {
    let hook = |name: &str, rules, own, seconds| {
        let mut hook = webhook(&format!("{name}.deletion.ferrule.io"), DELETION_PATH, &rules);
        hook["matchConditions"] = conditions(own);
        hook["failurePolicy"] = json!("Ignore");
        hook["timeoutSeconds"] = json!(seconds);
        hook
    };
    let crds = || rules(CRD_GROUP, "customresourcedefinitions");
    let is_ours =
        format!("oldObject.spec.infrastructureRef.kind == '{}'", Metal3Machine::kind(&()));
    let is_hosts = format!("oldObject.metadata.name == '{HOSTS_CRD}'");

    // It has to hold while an earlier release's pods still answer. clusterctl puts another provider
    // label on the CRDs that it manages.
    let mut own_crd = hook("own-crd", crds(), None, LIST_SECONDS);
    let providers = [names::INFRASTRUCTURE_PROVIDER, names::IPAM_PROVIDER];
    own_crd["failurePolicy"] = json!("Fail");
    own_crd["objectSelector"] = json!({
        "matchLabels": {PART_OF: "ferrule"},
        "matchExpressions": [{"key": label::PROVIDER, "operator": "In", "values": providers}],
    });
    let mut hosts_crd = hook("hosts-crd", crds(), Some(("of-hosts", is_hosts)), LIST_SECONDS);
    hosts_crd["failurePolicy"] = json!("Fail");
    let machines = rules(&Machine::group(&()), &Machine::plural(&()));
    [
        hook("machine", machines, Some(("on-metal", is_ours)), MACHINE_SECONDS),
        hook("namespace", rules("", "namespaces"), None, LIST_SECONDS),
        hosts_crd,
        own_crd,
    ]
}
