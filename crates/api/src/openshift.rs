//! Views of OpenShift's Machine API, with only the fields that Ferrule reads or writes.

mod facts;
pub mod names;
mod provider_id;

use serde_json::Value;

pub use self::provider_id::ProviderId;
use crate::{
    DeprecatedCondition, ObjectRef, ObjectReference, Time,
    macros::{kind, objects},
    schema,
    v1beta2::{CustomDeploy, HardwareSelector, HostSelectorRequirement, MachineAddress, Spread},
};

/// The API group.
pub const GROUP: &str = "machine.openshift.io";
/// The version that Ferrule reads.
pub const VERSION: &str = "v1beta1";

kind! {
    /// One Node's infrastructure.
    Machine(GROUP, VERSION, "machines") { spec: MachineSpec, status: MachineStatus }
}

kind! {
    /// Keeps a number of like Machines.
    MachineSet(GROUP, VERSION, "machinesets") { spec: MachineSetSpec, status: MachineSetStatus }
}

kind! {
    /// Has unhealthy Machines remediated.
    MachineHealthCheck(GROUP, VERSION, "machinehealthchecks") { spec: MachineHealthCheckSpec }
}

objects! {
    /// What a Machine is to be.
    pub struct MachineSpec {
        /// What is particular to the platform.
        optional provider_spec: ProviderSpec,
        /// Names the host. It is never rewritten.
        #[serde(rename = "providerID")]
        nonempty provider_id: Option<String>,
        /// Others' holds on its deletion.
        optional lifecycle_hooks: LifecycleHooks,
        /// Which API is meant to act on it. Only behind a feature gate.
        #[serde(rename = "authoritativeAPI")]
        nonempty authoritative_api: Option<String>,
    }

    /// Holds a [`BareMetalSpec`].
    pub struct ProviderSpec {
        /// Untyped, as the API server does not check it, and a bad one must not hide its Machine.
        #[schemars(schema_with = "schema::any")]
        optional value: Option<Value>,
    }

    /// Holds on a Machine's deletion.
    pub struct LifecycleHooks {
        /// These hold up the drain.
        optional pre_drain: Vec<LifecycleHook>,
        /// These hold up the deprovisioning.
        optional pre_terminate: Vec<LifecycleHook>,
    }

    /// One hold.
    pub struct LifecycleHook {
        /// Its name.
        required name: String,
        /// Who will remove it.
        required owner: String,
    }

    /// How a Machine stands.
    pub struct MachineStatus {
        /// One of [`names::phase`].
        nonempty phase: Option<String>,
        /// Its host's addresses, by which it is paired with its Node.
        optional addresses: Vec<MachineAddress>,
        /// Its Node. Another controller sets this, and nothing clears it.
        nonempty node_ref: Option<ObjectReference>,
        /// Its conditions.
        optional conditions: Vec<DeprecatedCondition>,
        /// With this or a message, it is the first to go when its MachineSet shrinks.
        nonempty error_reason: Option<String>,
        /// The error in words.
        nonempty error_message: Option<String>,
        /// A health check counts the time for its Node to appear from this.
        optional last_updated: Option<Time>,
        /// Which API acts on it now.
        #[serde(rename = "authoritativeAPI")]
        nonempty authoritative_api: Option<String>,
    }

    /// What a MachineSet is to be.
    pub struct MachineSetSpec {
        /// How many Machines.
        optional replicas: Option<i32>,
        /// A label selector for its Machines.
        #[schemars(schema_with = "schema::any")]
        optional selector: Option<Value>,
        /// What new Machines are copied from.
        optional template: MachineTemplate,
        /// As on a Machine.
        #[serde(rename = "authoritativeAPI")]
        nonempty authoritative_api: Option<String>,
    }

    /// A MachineSet's template.
    pub struct MachineTemplate {
        /// The Machines' metadata.
        optional metadata: TemplateMetadata,
        /// Their spec.
        optional spec: MachineSpec,
    }

    /// The metadata in a template.
    pub struct TemplateMetadata {
        /// The Machines' labels.
        optional labels: std::collections::BTreeMap<String, String>,
        /// Their annotations.
        optional annotations: std::collections::BTreeMap<String, String>,
    }

    /// How a MachineSet stands.
    pub struct MachineSetStatus {
        /// As on a Machine.
        #[serde(rename = "authoritativeAPI")]
        nonempty authoritative_api: Option<String>,
    }

    /// What a health check covers.
    pub struct MachineHealthCheckSpec {
        /// A label selector for its Machines.
        #[schemars(schema_with = "schema::any")]
        optional selector: Option<Value>,
        /// How long a Node may take to appear, such as `10m`.
        nonempty node_startup_timeout: Option<String>,
    }

    /// A Machine's `spec.providerSpec.value` on bare metal.
    pub struct BareMetalSpec {
        /// Not checked.
        optional api_version: String,
        /// Not checked.
        optional kind: String,
        /// Not checked.
        #[schemars(schema_with = "schema::any")]
        optional metadata: Option<Value>,
        /// The image to write.
        optional image: Image,
        /// The deploy step to run.
        nonempty custom_deploy: Option<CustomDeploy>,
        /// The Ignition Secret.
        nonempty user_data: Option<ObjectRef>,
        /// Which hosts will do.
        optional host_selector: HostSelector,
    }

    /// A disk image.
    pub struct Image {
        /// Where it is.
        optional url: String,
        /// Its checksum, or that checksum's URL.
        optional checksum: String,
    }

    /// Tests on a host's labels.
    pub struct HostSelector {
        /// Labels that it must have.
        optional match_labels: std::collections::BTreeMap<String, String>,
        /// Further tests.
        optional match_expressions: Vec<HostSelectorRequirement>,
    }

    /// Ferrule's own options, in the annotation [`names::PLACEMENT`].
    pub struct Placement {
        /// What the host must have.
        nonempty hardware: Option<HardwareSelector>,
        /// How a MachineSet's hosts are spread.
        nonempty spread: Option<Spread>,
    }
}
