//! The table of webhooks, and the configurations that have an API server call them.

use ferrule_api::{
    ipam,
    names::{self, label, webhook},
    v1beta1, v1beta2,
};
use kube::{Resource, core::ApiResource};
use serde_json::{Value, json};

use crate::{Request, Verdict, deletion, in_use, review, rules::Rules};

/// One kind's webhooks.
pub struct Hook {
    /// The kind, in its stored version.
    pub(crate) resource: ApiResource,
    pub(crate) validate: fn(&Request<'_>, &str) -> Verdict,
    has_defaults: bool,
    /// Whether validation may have to read who holds which address.
    reads_holders: bool,
}

/// When a webhook is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Before the schema is checked, for [`defaults`](crate::defaults).
    Mutate,
    /// After it, for [`validate`](crate::validate).
    Validate,
}

/// The webhooks of every kind.
pub fn hooks() -> Vec<Hook> {
    vec![
        Hook::of::<v1beta2::Metal3Cluster>().with_defaults().reading_holders(),
        Hook::of::<v1beta2::Metal3ClusterTemplate>(),
        Hook::of::<v1beta2::Metal3Machine>(),
        Hook::of::<v1beta2::Metal3MachineTemplate>(),
        Hook::of::<v1beta2::Metal3DataTemplate>(),
        Hook::of::<v1beta2::Metal3DataClaim>(),
        Hook::of::<v1beta2::Metal3Data>(),
        Hook::of::<v1beta2::Metal3Remediation>(),
        Hook::of::<v1beta2::Metal3RemediationTemplate>().with_defaults(),
        Hook::of::<ipam::IPPool>().reading_holders(),
        Hook::of::<ipam::IPClaim>(),
        Hook::of::<ipam::IPAddress>(),
    ]
}

impl Hook {
    fn of<K: Rules + Resource<DynamicType = ()>>() -> Self {
        let resource = ApiResource::erase::<K>(&());
        Self { resource, validate: review::judge::<K>, has_defaults: false, reads_holders: false }
    }

    fn with_defaults(self) -> Self {
        Self { has_defaults: true, ..self }
    }

    fn reading_holders(self) -> Self {
        Self { reads_holders: true, ..self }
    }

    /// The paths to serve: those of [`configurations`], and any other that a configuration of
    /// CAPM3's calls. Up to v1.12 these say `v1beta1`, and every kind has both phases.
    pub fn routes(&self) -> impl Iterator<Item = (String, Phase)> {
        self.versions().into_iter().flat_map(move |version| {
            [Phase::Mutate, Phase::Validate].map(|phase| (self.path(phase, version), phase))
        })
    }

    fn versions(&self) -> Vec<&str> {
        let older = (self.resource.group == v1beta1::GROUP).then_some(v1beta1::VERSION);
        older.into_iter().chain([self.resource.version.as_str()]).collect()
    }

    fn path(&self, phase: Phase, version: &str) -> String {
        let verb = match phase {
            Phase::Mutate => "mutate",
            Phase::Validate => "validate",
        };
        let ApiResource { group, kind, .. } = &self.resource;
        format!("/{verb}-{}-{version}-{}", group.replace('.', "-"), kind.to_lowercase())
    }

    /// It lists both versions, so that an object arrives as its author wrote it. A mutation by
    /// way of the other version would fill in required fields before the schema had missed them.
    fn configuration(&self, phase: Phase, prefix: &str) -> Value {
        let ApiResource { group, version, kind, plural, .. } = &self.resource;
        let name = format!("{prefix}.{}.{group}", kind.to_lowercase());
        let rules = json!([{
            "apiGroups": [group],
            "apiVersions": self.versions(),
            "operations": ["CREATE", "UPDATE"],
            "resources": [plural],
        }]);
        let mut webhook = webhook(&name, &self.path(phase, version), &rules);
        if self.reads_holders && phase == Phase::Validate {
            webhook["timeoutSeconds"] = json!(in_use::TIMEOUT_SECONDS);
        }
        webhook
    }
}

/// The MutatingWebhookConfiguration and the ValidatingWebhookConfiguration. An installation adds
/// their `caBundle`.
pub fn configurations() -> [Value; 2] {
    let hooks = hooks();
    let mutating = hooks.iter().filter(|hook| hook.has_defaults);
    let mutating = mutating.map(|hook| hook.configuration(Phase::Mutate, "default")).collect();
    let validating = hooks.iter().map(|hook| hook.configuration(Phase::Validate, "validation"));
    let validating = validating.chain(deletion::webhooks()).collect();
    [
        configuration("MutatingWebhookConfiguration", "ferrule-mutating", "webhooks", &mutating),
        configuration(
            "ValidatingWebhookConfiguration",
            "ferrule-validating",
            "webhooks",
            &validating,
        ),
    ]
}

pub(crate) fn configuration(kind: &str, name: &str, field: &str, content: &Value) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": kind,
        "metadata": {"name": name, "labels": {label::PROVIDER: names::INFRASTRUCTURE_PROVIDER}},
        field: content,
    })
}

pub(crate) fn webhook(name: &str, path: &str, rules: &Value) -> Value {
    json!({
        "name": name,
        "admissionReviewVersions": ["v1", "v1beta1"],
        "clientConfig": {
            "service": {"namespace": webhook::NAMESPACE, "name": webhook::SERVICE, "path": path},
        },
        "failurePolicy": "Fail",
        "matchPolicy": "Equivalent",
        "sideEffects": "None",
        "rules": rules,
    })
}
