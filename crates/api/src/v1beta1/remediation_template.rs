use super::{GROUP, Metal3RemediationSpec, Metal3RemediationStatus, VERSION};
use crate::{
    ConversionError,
    macros::{kind, objects},
    v1beta2,
};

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

impl TryFrom<Metal3RemediationTemplate> for v1beta2::Metal3RemediationTemplate {
    type Error = ConversionError;

    fn try_from(object: Metal3RemediationTemplate) -> Result<Self, Self::Error> {
        let spec = object.spec.template.spec.up("spec.template.spec")?;
        let template = v1beta2::Metal3RemediationTemplateResource { spec };
        Ok(Self {
            metadata: object.metadata,
            spec: v1beta2::Metal3RemediationTemplateSpec { template },
            status: object.status.map(|outer| v1beta2::Metal3RemediationTemplateStatus {
                status: outer.status.map(Into::into),
            }),
        })
    }
}

impl From<v1beta2::Metal3RemediationTemplate> for Metal3RemediationTemplate {
    fn from(object: v1beta2::Metal3RemediationTemplate) -> Self {
        let template = Metal3RemediationTemplateResource { spec: object.spec.template.spec.into() };
        Self {
            metadata: object.metadata,
            spec: Metal3RemediationTemplateSpec { template },
            status: object.status.map(|outer| Metal3RemediationTemplateStatus {
                status: outer.status.map(Into::into),
            }),
        }
    }
}
