//! How the owner of a namespace's hosts consents to their use by other namespaces.

use std::collections::BTreeMap;

use regex::bytes::{Regex, RegexBuilder};

use super::{GROUP, VERSION};
use crate::macros::{kind, objects};

/// The most memory that a compiled `nameMatches` may take.
const MAX_EXPRESSION_BYTES: usize = 256 << 10;

kind! {
    /// Opens all hosts of its namespace to the namespaces that it allows.
    HostDeployPolicy(GROUP, VERSION, "hostdeploypolicies") { spec: HostDeployPolicySpec }
}

objects! {
    /// The content of a HostDeployPolicy.
    pub struct HostDeployPolicySpec {
        /// Who is allowed. Unset means nobody, and `{}` everybody.
        optional host_claim_namespaces: Option<AllowedNamespaces>,
    }

    /// Tests on a namespace. It must pass all that are set.
    pub struct AllowedNamespaces {
        /// Its name is one of these. An empty list allows nobody.
        optional names: Option<Vec<String>>,
        /// A regular expression that matches any part of its name.
        optional name_matches: String,
        /// It has all these labels.
        optional has_labels: Vec<RequiredLabel>,
    }

    /// A label of a namespace.
    pub struct RequiredLabel {
        /// Its key.
        required name: String,
        /// Its value. Empty means any.
        optional value: String,
    }
}

impl HostDeployPolicy {
    /// Whether it allows the namespace with this name and these labels. A policy that has a
    /// [fault](Self::fault), or is being deleted, allows nobody.
    pub fn allows(&self, namespace: &str, labels: &BTreeMap<String, String>) -> bool {
        let Some(tests) = &self.spec.host_claim_namespaces else { return false };
        let has = |label: &RequiredLabel| {
            labels.get(&label.name).is_some_and(|it| label.value.is_empty() || *it == label.value)
        };
        self.metadata.deletion_timestamp.is_none()
            && tests.names.as_ref().is_none_or(|names| names.iter().any(|it| it == namespace))
            && tests.has_labels.iter().all(has)
            && (tests.name_matches.is_empty()
                || compile(&tests.name_matches).is_ok_and(|it| it.is_match(namespace.as_bytes())))
    }

    /// Why the policy cannot be used.
    pub fn fault(&self) -> Option<String> {
        let error = compile(&self.spec.host_claim_namespaces.as_ref()?.name_matches).err()?;
        // The lines before the last only quote the expression.
        let error = error.to_string();
        let cause = error.lines().last()?.trim_start_matches("error: ");
        Some(format!("spec.hostClaimNamespaces.nameMatches cannot be used: {cause}"))
    }
}

/// Classes such as `\d` are ASCII, as they are in the baremetal operator.
fn compile(expression: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(expression).unicode(false).size_limit(MAX_EXPRESSION_BYTES).build()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn policy(tests: &Value) -> HostDeployPolicy {
        from_value(json!({"spec": {"hostClaimNamespaces": tests}})).unwrap()
    }

    #[test]
    fn a_namespace_must_pass_every_test_that_is_set() {
        let labels = [("tier".to_owned(), "gold".to_owned())].into();
        for (tests, expected) in [
            (Value::Null, false),
            (json!({}), true),
            (json!({"names": []}), false),
            (json!({"names": ["not-prod-1"]}), true),
            (json!({"names": ["prod"]}), false),
            (json!({"nameMatches": r"prod-\d"}), true),
            (json!({"nameMatches": "^prod"}), false),
            (json!({"nameMatches": "("}), false),
            (json!({"hasLabels": [{"name": "tier"}]}), true),
            (json!({"hasLabels": [{"name": "tier", "value": "gold"}]}), true),
            (json!({"hasLabels": [{"name": "tier", "value": "tin"}]}), false),
            (json!({"hasLabels": [{"name": "tier"}, {"name": "paid"}]}), false),
            (json!({"names": ["not-prod-1"], "nameMatches": "^prod"}), false),
        ] {
            assert_eq!(policy(&tests).allows("not-prod-1", &labels), expected, "{tests}");
        }
    }

    #[test]
    fn an_expression_that_is_invalid_or_huge_is_a_fault() {
        let fault = |text: &str| policy(&json!({"nameMatches": text})).fault().unwrap_or_default();
        assert_eq!(fault("^team-.*$"), "");
        assert!(fault("team-(").ends_with("cannot be used: unclosed group"));
        assert!(fault("((a{1000}){1000}){1000}").contains("size limit"));
    }
}
