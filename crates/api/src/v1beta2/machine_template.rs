use super::{GROUP, Metal3MachineSpec, TemplateMetadata, VERSION};
use crate::macros::{kind, objects};

kind! {
    /// A pattern for the Metal3Machines of a control plane or a MachineDeployment.
    #[schemars(extend("required" = ["spec"]))]
    Metal3MachineTemplate(GROUP, VERSION, "metal3machinetemplates") {
        spec: Metal3MachineTemplateSpec,
    }
}

objects! {
    /// The content of a Metal3MachineTemplate.
    pub struct Metal3MachineTemplateSpec {
        /// What each Metal3Machine starts from.
        required template: Metal3MachineTemplateResource,
        /// Whether a released host is reserved for the next machine of the same group.
        #[schemars(extend("default" = false))]
        optional node_reuse: bool,
    }

    /// What a Metal3Machine starts from.
    pub struct Metal3MachineTemplateResource {
        /// The Metal3Machine's labels and annotations.
        nonempty metadata: Option<TemplateMetadata>,
        /// The Metal3Machine's spec.
        required spec: Metal3MachineSpec,
    }
}
