use super::{
    GROUP, Metal3MachineSpec, VERSION,
    shared::{save, take_saved},
};
use crate::{
    ConversionError,
    macros::{kind, objects},
    v1beta2,
};

kind! {
    /// A pattern for the Metal3Machines of a control plane or a MachineDeployment.
    Metal3MachineTemplate(GROUP, VERSION, "metal3machinetemplates") {
        spec: Metal3MachineTemplateSpec,
        status: v1beta2::Metal3MachineTemplateStatus,
    }
}

objects! {
    /// The content of a Metal3MachineTemplate.
    pub struct Metal3MachineTemplateSpec {
        /// What each Metal3Machine starts from.
        required template: Metal3MachineTemplateResource,
        /// Whether a released host is reserved for the next machine of the same group.
        // Defaults are not applied after a conversion, and a manifest that says `false` would differ
        // from what is read for ever.
        #[schemars(extend("default" = false))]
        always node_reuse: bool,
    }

    /// What a Metal3Machine starts from.
    pub struct Metal3MachineTemplateResource {
        /// The Metal3Machine's spec.
        required spec: Metal3MachineSpec,
    }
}

impl TryFrom<Metal3MachineTemplate> for v1beta2::Metal3MachineTemplate {
    type Error = ConversionError;

    fn try_from(object: Metal3MachineTemplate) -> Result<Self, Self::Error> {
        let Metal3MachineTemplate { mut metadata, spec, status } = object;
        let saved = take_saved::<Self>(&mut metadata)?.unwrap_or_default().spec.template;
        let template = v1beta2::Metal3MachineTemplateResource {
            spec: spec.template.spec.up(&saved.spec),
            metadata: saved.metadata,
        };
        let spec = v1beta2::Metal3MachineTemplateSpec { template, node_reuse: spec.node_reuse };
        Ok(Self { metadata, spec, status })
    }
}

impl From<v1beta2::Metal3MachineTemplate> for Metal3MachineTemplate {
    fn from(mut object: v1beta2::Metal3MachineTemplate) -> Self {
        let (metadata, spec) = (save(&mut object), object.spec);
        let template = Metal3MachineTemplateResource { spec: spec.template.spec.into() };
        let spec = Metal3MachineTemplateSpec { template, node_reuse: spec.node_reuse };
        Self { metadata, spec, status: object.status }
    }
}
