//! A BareMetalHost as the driver sees it.

use ferrule_api::{
    bmo::{BareMetalHost, BareMetalHostSpec},
    names::annotation,
    v1beta2::CleaningMode,
};
use ferrule_controller::Meta;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, kube::Resource)]
#[resource(inherit = "BareMetalHost")]
pub struct Host {
    pub metadata: ObjectMeta,
    pub spec: BareMetalHostSpec,
    /// Untyped, as the driver writes more of it than the reconciler reads.
    #[serde(default)]
    pub status: Value,
}

impl Host {
    pub fn server(&self) -> Option<u32> {
        ferrule_api::bmo::hetzner_server(&self.metadata)
    }

    pub fn has_deployment(&self) -> bool {
        self.spec.image.as_ref().is_some_and(|it| !it.url.is_empty())
            || self.spec.custom_deploy.is_some()
    }

    /// Whether a person has agreed that it is rebooted, and that its disks are used.
    pub fn is_enrolled(&self) -> bool {
        self.annotation(annotation::HETZNER_ENROLL)
            .is_some_and(|it| it.eq_ignore_ascii_case("true"))
    }

    pub fn is_cleaned(&self) -> bool {
        matches!(self.spec.automated_cleaning_mode, None | Some(CleaningMode::Metadata))
    }
}
