//! Partial views of the baremetal operator's kinds, `metal3.io/v1alpha1`.

mod disks;
mod facts;
mod policy;

use serde::{Deserialize, Serialize};

use crate::{
    ObjectRef, ObjectReference, Time,
    macros::{kind, objects, text_enums},
    schema,
    v1beta2::{ChecksumType, CleaningMode, CustomDeploy, DiskFormat, DiskType},
};

pub use self::{
    disks::DiskLayout,
    facts::{NamedHost, hetzner_server, local_host, named_host},
    policy::{AllowedNamespaces, HostDeployPolicy, HostDeployPolicySpec, RequiredLabel},
};

/// The API group.
pub const GROUP: &str = "metal3.io";
/// The API version.
pub const VERSION: &str = "v1alpha1";

kind! {
    /// A physical server.
    BareMetalHost(GROUP, VERSION, "baremetalhosts") {
        spec: BareMetalHostSpec,
        status: BareMetalHostStatus,
    }
}

kind! {
    /// What inspection found on the host of the same name. Unlike a status, it survives a move.
    HardwareData(GROUP, VERSION, "hardwaredata") { spec: HardwareDataSpec }
}

objects! {
    /// The desired state of a host.
    pub struct BareMetalHostSpec {
        /// Whether the host should be powered on.
        required online: bool,
        /// The MAC address of the NIC that the host boots from.
        #[serde(rename = "bootMACAddress")]
        nonempty boot_mac_address: Option<String>,
        /// The CPU architecture, which may be known before inspection.
        nonempty architecture: Option<String>,
        /// The host's management controller.
        nonempty bmc: Option<Bmc>,
        /// Who uses the host.
        nonempty consumer_ref: Option<ObjectReference>,
        /// The image to provision. Removing it deprovisions the host.
        optional image: Option<HostImage>,
        /// The deploy step to run. Removing it deprovisions the host.
        optional custom_deploy: Option<CustomDeploy>,
        /// The Secret with user data.
        optional user_data: Option<ObjectRef>,
        /// The Secret with metaData.
        optional meta_data: Option<ObjectRef>,
        /// The Secret with networkData.
        optional network_data: Option<ObjectRef>,
        /// How the disks are cleaned.
        nonempty automated_cleaning_mode: Option<CleaningMode>,
        /// Whether the host must never be powered off.
        optional disable_power_off: bool,
        /// Whether something other than the baremetal operator installed the host.
        optional externally_provisioned: bool,
        /// `disabled` if the host is never inspected.
        nonempty inspection_mode: Option<String>,
        // These two are untyped, so that any value at all counts as the host's own.
        /// Which disk the image goes to.
        #[schemars(schema_with = "schema::any")]
        optional root_device_hints: Option<serde_json::Value>,
        /// The RAID volumes to build.
        #[schemars(schema_with = "schema::any")]
        optional raid: Option<serde_json::Value>,
    }

    /// A management controller.
    pub struct Bmc {
        /// Its URL.
        optional address: String,
        /// The Secret with its user name and password.
        optional credentials_name: String,
    }

    /// An image as a host names it.
    pub struct HostImage {
        /// Where it is fetched from.
        required url: String,
        /// Its checksum, or a URL that serves it.
        nonempty checksum: Option<String>,
        /// The checksum's algorithm.
        nonempty checksum_type: Option<ChecksumType>,
        /// Its format.
        nonempty format: Option<DiskFormat>,
    }

    /// The observed state of a host.
    pub struct BareMetalHostStatus {
        /// Where the host is in its life cycle.
        optional provisioning: Provisioning,
        /// The last error.
        nonempty error_message: Option<String>,
        /// The class of the last error.
        nonempty error_type: Option<String>,
        /// How often the current operation has failed. Deprovisioning resets it.
        optional error_count: u32,
        /// How often this image has failed in a row. Older operators do not count that.
        optional provisioning_fail_count: u32,
        /// `OK`, `error`, `detached` and the like.
        nonempty operational_status: Option<String>,
        /// Whether the host was last seen powered on.
        required powered_on: bool,
        /// What inspection found.
        optional hardware: Option<Hardware>,
        /// What was last done to the host.
        optional operation_history: OperationHistory,
    }

    /// The last run of each operation on a host.
    pub struct OperationHistory {
        /// The last attempt at provisioning.
        optional provision: Operation,
        /// The last deprovisioning.
        optional deprovision: Operation,
    }

    /// One run of an operation.
    pub struct Operation {
        /// When it began, if it ever did.
        optional start: Option<Time>,
    }

    /// Where a host is in its life cycle.
    pub struct Provisioning {
        /// The state.
        optional state: HostState,
        /// The image that was last written.
        nonempty image: Option<ProvisionedImage>,
        /// The custom deploy that was last run.
        nonempty custom_deploy: Option<CustomDeploy>,
    }

    /// The image that a host runs.
    pub struct ProvisionedImage {
        /// Where it was fetched from.
        optional url: String,
    }

    /// What inspection found on a host.
    pub struct Hardware {
        /// The host name that the inspection ramdisk had.
        nonempty hostname: Option<String>,
        /// The NICs. One with several addresses is listed once for each.
        optional nics: Vec<Nic>,
        /// The processors.
        optional cpu: Cpu,
        /// The memory, in MiB.
        optional ram_mebibytes: i64,
        /// The disks.
        optional storage: Vec<Disk>,
        /// Who made the host.
        optional system_vendor: SystemVendor,
    }

    /// A host's processors.
    pub struct Cpu {
        /// Their architecture, such as `x86_64`.
        optional arch: String,
        /// The number of logical CPUs.
        optional count: i64,
        /// Their feature flags.
        optional flags: CpuFlags,
    }

    /// A disk.
    pub struct Disk {
        /// Its size.
        optional size_bytes: i64,
        /// Its type, which older inspections did not record.
        #[serde(rename = "type")]
        nonempty type_: Option<DiskType>,
        /// Whether it spins.
        optional rotational: bool,
    }

    /// Who made a host.
    pub struct SystemVendor {
        /// The maker's name, such as `Dell Inc.`.
        optional manufacturer: String,
    }

    /// A network interface.
    pub struct Nic {
        /// Its name, such as `eno1`.
        optional name: String,
        /// Its MAC address.
        optional mac: String,
        /// The IP address that it had during inspection.
        nonempty ip: Option<String>,
        /// Its speed, in gigabits per second.
        optional speed_gbps: i64,
        /// Its vendor's and product's id, such as `0x8086 0x1572`.
        optional model: String,
        /// Whether the host can boot from it over the network.
        optional pxe: bool,
        /// What the switch at the other end announced.
        optional lldp: Lldp,
    }

    /// What a switch announces over LLDP.
    pub struct Lldp {
        /// The switch's name.
        optional switch_system_name: String,
        /// The switch's port.
        #[serde(rename = "portID")]
        optional port_id: String,
    }

    /// The content of a HardwareData.
    pub struct HardwareDataSpec {
        /// What inspection found.
        optional hardware: Option<Hardware>,
    }
}

text_enums! {
    /// A host's provisioning state. A host that has none yet is `Other("")`.
    pub enum HostState {
        Unmanaged = "unmanaged",
        Registering = "registering",
        MatchProfile = "match profile",
        Inspecting = "inspecting",
        Preparing = "preparing",
        Ready = "ready",
        Available = "available",
        Provisioning = "provisioning",
        Provisioned = "provisioned",
        ExternallyProvisioned = "externally provisioned",
        Deprovisioning = "deprovisioning",
        PoweringOffBeforeDelete = "powering off before delete",
        Deleting = "deleting",
    }
}

/// A list of CPU flags. It is held as one string, as a server has some 150 and a cache holds
/// thousands of servers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct CpuFlags(String);

impl CpuFlags {
    /// Each flag.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }
}

impl From<Vec<String>> for CpuFlags {
    fn from(flags: Vec<String>) -> Self {
        Self(flags.join(" "))
    }
}

impl From<CpuFlags> for Vec<String> {
    fn from(flags: CpuFlags) -> Self {
        flags.iter().map(str::to_owned).collect()
    }
}
