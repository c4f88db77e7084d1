use std::collections::BTreeMap;

use super::{GROUP, Metal3MachineSpec, TemplateMetadata, VERSION};
use crate::macros::{kind, objects, text_enums};

kind! {
    /// A pattern for the Metal3Machines of a control plane or a MachineDeployment.
    #[schemars(extend("required" = ["spec"]))]
    Metal3MachineTemplate(GROUP, VERSION, "metal3machinetemplates") {
        spec: Metal3MachineTemplateSpec,
        status: Metal3MachineTemplateStatus,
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

    /// What the cluster autoscaler needs to know to scale a group up from no machines.
    pub struct Metal3MachineTemplateStatus {
        /// The least `cpu` and the least `memory` among the hosts that the template matches.
        optional capacity: BTreeMap<String, String>,
        /// What the Nodes on those hosts have in common.
        nonempty node_info: Option<NodeInfo>,
    }

    /// The platform of a Node.
    pub struct NodeInfo {
        /// The CPU architecture. Unset if the hosts differ in it.
        nonempty architecture: Option<NodeArchitecture>,
        /// The operating system.
        nonempty operating_system: Option<String>,
    }
}

text_enums! {
    /// A CPU architecture, as Kubernetes names it.
    pub enum NodeArchitecture {
        Amd64 = "amd64",
        Arm64 = "arm64",
        S390x = "s390x",
        Ppc64le = "ppc64le",
    }
}
