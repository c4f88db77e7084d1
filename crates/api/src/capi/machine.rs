use super::{ContractRef, Deprecated, GROUP, NameRef, VERSION};
use crate::{
    Condition,
    macros::{kind, objects},
    v1beta2::TemplateMetadata,
};

kind! {
    /// One node of a cluster. The view also reads a v1beta1 Machine.
    Machine(GROUP, VERSION, "machines") { spec: MachineSpec, status: MachineStatus }
}

kind! {
    /// A number of like Machines.
    MachineSet(GROUP, VERSION, "machinesets") { spec: MachineGroupSpec }
}

kind! {
    /// Rolls Machines from one MachineSet to the next.
    MachineDeployment(GROUP, VERSION, "machinedeployments") { spec: MachineGroupSpec }
}

objects! {
    /// The desired state of a Machine.
    pub struct MachineSpec {
        /// The Cluster that it belongs to.
        optional cluster_name: String,
        /// Where its user data comes from.
        optional bootstrap: Bootstrap,
        /// The infrastructure provider's machine, or in a template its machine template.
        optional infrastructure_ref: ContractRef,
        /// The failure domain that it should be placed in.
        nonempty failure_domain: Option<String>,
        /// Ties it to its Node.
        #[serde(rename = "providerID")]
        nonempty provider_id: Option<String>,
    }

    /// Where a Machine's user data comes from.
    pub struct Bootstrap {
        /// The bootstrap provider's object.
        nonempty config_ref: Option<ContractRef>,
        /// The Secret with the user data, once it exists.
        optional data_secret_name: Option<String>,
    }

    /// The observed state of a Machine.
    pub struct MachineStatus {
        /// Its Node in the workload cluster.
        nonempty node_ref: Option<NameRef>,
        /// The current conditions.
        optional conditions: Vec<Condition>,
        /// Status that is kept for older clients.
        nonempty deprecated: Option<Deprecated>,
    }

    /// The desired state of a MachineSet or MachineDeployment.
    pub struct MachineGroupSpec {
        /// The Cluster that it belongs to.
        optional cluster_name: String,
        /// How many Machines it should have.
        optional replicas: Option<i32>,
        /// What each Machine starts from.
        optional template: MachineTemplate,
    }

    /// What a Machine starts from.
    pub struct MachineTemplate {
        /// The Machine's labels and annotations.
        optional metadata: TemplateMetadata,
        /// The Machine's spec.
        optional spec: MachineSpec,
    }
}

impl Machine {
    /// The name of the machine's Node, once it has one.
    pub fn node_name(&self) -> Option<&str> {
        Some(&self.status.as_ref()?.node_ref.as_ref()?.name)
    }
}
