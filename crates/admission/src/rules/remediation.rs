//! Metal3Remediations and their templates. v1beta2's schema has these limits; v1beta1's has none.

use ferrule_api::v1beta2::{
    Metal3Remediation, Metal3RemediationSpec, Metal3RemediationTemplate, RemediationType,
};

use super::Rules;
use crate::Fault;

const MIN_TIMEOUT_SECONDS: i32 = 100;

impl Rules for Metal3Remediation {
    fn faults(&self) -> Vec<Fault> {
        faults(&self.spec, "spec")
    }
}

impl Rules for Metal3RemediationTemplate {
    fn faults(&self) -> Vec<Fault> {
        faults(&self.spec.template.spec, "spec.template.spec")
    }
}

fn faults(spec: &Metal3RemediationSpec, at: &str) -> Vec<Fault> {
    let Some(strategy) = &spec.strategy else { return Vec::new() };
    let field = |name| format!("{at}.strategy.{name}");
    let mut faults = Vec::new();
    match &strategy.type_ {
        Some(RemediationType::Reboot) => {}
        Some(other) => faults.push(Fault::invalid(field("type"), other.as_str(), "must be Reboot")),
        None => faults.push(Fault::required(field("type"), "must be Reboot")),
    }
    if strategy.timeout_seconds() < MIN_TIMEOUT_SECONDS {
        let detail = format!("must be at least {MIN_TIMEOUT_SECONDS} seconds");
        faults.push(Fault::invalid(field("timeoutSeconds"), strategy.timeout_seconds(), &detail));
    }
    if strategy.retry_limit() < 1 {
        faults.push(Fault::invalid(
            field("retryLimit"),
            strategy.retry_limit(),
            "must be at least 1",
        ));
    }
    faults
}
