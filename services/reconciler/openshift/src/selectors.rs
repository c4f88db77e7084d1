//! The label selectors of MachineSets and health checks.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::Deserialize;
use serde_json::Value;

/// `None` if the selector is missing or makes no sense.
pub fn parse(selector: Option<&Value>) -> Option<Selector> {
    LabelSelector::deserialize(selector?).ok()?.try_into().ok()
}
