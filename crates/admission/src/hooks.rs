//! The table of webhooks, and the configurations that have an API server call them.

use ferrule_api::{ipam, v1beta1, v1beta2};
use kube::{Resource, core::ApiResource};
use serde_json::{Value, json};

use crate::{
    Fault, Request, Verdict, deletion, in_use,
    manifest::{configuration, webhook},
    review::{self, is_exempt, refuse},
    rules::Rules,
};

/// One kind's webhooks.
pub struct Hook {
    /// The kind, in its stored version.
    pub(crate) resource: ApiResource,
    pub(crate) validate: fn(&Request<'_>, &str) -> Verdict,
    has_defaults: bool,
    /// Whether validation may have to read who holds which address.
    reads_holders: bool,
    /// Whether a rule reads the annotation that requests an address.
    reads_annotation: bool,
}

/// When a webhook is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Before the schema is checked, for [`defaults`](crate::defaults).
    Mutate,
    /// After it, for [`validate`].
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
        Hook { reads_annotation: true, ..Hook::of::<ipam::IPClaim>() },
        Hook::of::<ipam::IPAddress>(),
    ]
}

impl Hook {
    fn of<K: Rules + Resource<DynamicType = ()>>() -> Self {
        let resource = ApiResource::erase::<K>(&());
        Self {
            resource,
            validate: review::judge::<K>,
            has_defaults: false,
            reads_holders: false,
            reads_annotation: false,
        }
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
        if phase == Phase::Validate {
            webhook["matchConditions"] = review::match_conditions(self.reads_annotation);
        }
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

/// Judges a request. A kind that is not Ferrule's is refused.
pub fn validate(request: &Request<'_>) -> Verdict {
    let kind = &request.object["kind"];
    let version = request.object["apiVersion"].as_str().unwrap_or_default();
    let group = version.split_once('/').map(|(group, _)| group);
    let hook = hooks()
        .into_iter()
        .find(|hook| *kind == hook.resource.kind && group == Some(hook.resource.group.as_str()));
    let Some(hook) = hook else {
        let detail = format!("{kind} of {version:?} is not one of Ferrule's kinds");
        return refuse(Fault::unreadable("kind", detail));
    };
    if request.old.is_some_and(|old| is_exempt(request.object, old)) {
        return Verdict::default();
    }
    let mut verdict = (hook.validate)(request, &hook.resource.api_version);
    if version != hook.resource.api_version && group == Some(v1beta2::GROUP) {
        // The one field with a rule that v1beta1 names otherwise.
        for fault in &mut verdict.faults {
            fault.field = fault.field.replace(".timeoutSeconds", ".timeout");
        }
    }
    verdict
}
