use super::{GROUP, Metal3RemediationSpec, Metal3RemediationStatus, VERSION};
use crate::macros::{kind, objects};

kind! {
    /// A pattern for the Metal3Remediations that a MachineHealthCheck creates.
    Metal3RemediationTemplate(GROUP, VERSION, "metal3remediationtemplates") {
        spec: Metal3RemediationTemplateSpec,
        status: Metal3RemediationTemplateStatus,
    }
}

objects! {
    /// The content of a Metal3RemediationTemplate.
    pub struct Metal3RemediationTemplateSpec {
        /// What each Metal3Remediation starts from.
        required template: Metal3RemediationTemplateResource,
    }

    /// What a Metal3Remediation starts from.
    pub struct Metal3RemediationTemplateResource {
        /// The Metal3Remediation's spec.
        required spec: Metal3RemediationSpec,
    }

    /// The status of a Metal3RemediationTemplate.
    pub struct Metal3RemediationTemplateStatus {
        /// Never written.
        optional status: Option<Metal3RemediationStatus>,
    }
}
