use std::collections::BTreeMap;

use super::{
    Deprecated, GROUP, HardwareSelector, Initialization, KeepDisks, Placement, Raid,
    RootDeviceHints, VERSION,
};
use crate::{
    Condition, ObjectRef, Time,
    macros::{Named, kind, objects, text_enums},
    schema,
};

kind! {
    /// The bare-metal side of a Machine: it claims one BareMetalHost and has it provisioned.
    Metal3Machine(GROUP, VERSION, "metal3machines") {
        spec: Metal3MachineSpec,
        status: Metal3MachineStatus,
    }
}

objects! {
    /// The desired state of a Metal3Machine.
    pub struct Metal3MachineSpec {
        /// Ties the machine to its Node. Ferrule sets it once the host is provisioned.
        #[serde(rename = "providerID")]
        #[schemars(length(max = 512))]
        nonempty provider_id: Option<String>,
        /// The image to write to the host.
        named image: Option<Image>,
        /// A deploy step of the host's ramdisk to run in place of writing an image.
        nonempty custom_deploy: Option<CustomDeploy>,
        /// Limits the hosts that the machine may claim. Unset means any.
        nonempty host_selector: Option<HostSelector>,
        /// Where the machine goes, among the hosts that it may claim.
        nonempty placement: Option<Placement>,
        /// The Metal3DataTemplate that the host's metaData and networkData are rendered from.
        nonempty data_template: Option<ObjectRef>,
        /// A Secret with user data. The Machine's bootstrap data takes precedence.
        nonempty user_data: Option<ObjectRef>,
        /// A Secret with metaData, used in place of the rendered one.
        nonempty meta_data: Option<ObjectRef>,
        /// A Secret with networkData, used in place of the rendered one.
        nonempty network_data: Option<ObjectRef>,
        /// Whether the host's disks are cleaned around provisioning. Unset keeps the host's mode.
        nonempty automated_cleaning_mode: Option<CleaningMode>,
        /// `WithinGroup` keeps the host, uncleaned, for the next machine of the same control plane or
        /// MachineDeployment. It is cleaned before any other machine runs on it.
        nonempty keep_disks: Option<KeepDisks>,
        /// The disk to write the image to, unless the host has hints of its own.
        nonempty root_device_hints: Option<RootDeviceHints>,
        /// The RAID volumes to build, unless the host has a `raid` of its own.
        nonempty raid: Option<Raid>,
        /// How often provisioning may fail on a host before the machine takes another. Unset means
        /// 3. With 0, the machine keeps its host.
        #[schemars(range(min = 0))]
        optional provisioning_attempts: Option<i32>,
        /// The failure domain to look for a host in first. Copied from the Machine.
        #[schemars(length(max = 256))]
        nonempty failure_domain: Option<String>,
    }

    /// An operating system image.
    pub struct Image {
        /// Where the image is fetched from: an HTTP, file or `oci://` URL.
        // Admission requires it, not the schema: beside `customDeploy`, CAPM3 stores an image that
        // has only an empty checksum, and a move has to create that again.
        #[schemars(length(min = 1), extend("format" = "uri"))]
        optional url: String,
        /// The image's checksum, or a URL that serves it. Not for OCI images and live ISOs.
        optional checksum: Option<String>,
        /// The checksum's algorithm.
        nonempty checksum_type: Option<ChecksumType>,
        /// The image's format. A `live-iso` is booted and not written to disk.
        nonempty disk_format: Option<DiskFormat>,
    }

    /// A deploy step that the host's ramdisk provides.
    pub struct CustomDeploy {
        /// The step's name.
        #[schemars(length(min = 1))]
        required method: String,
    }

    /// Chooses hosts by label, name and hardware. A host must meet every term.
    pub struct HostSelector {
        /// Labels that the host must have, with these values.
        optional match_labels: BTreeMap<String, String>,
        /// Further tests on the host's labels.
        optional match_expressions: Vec<HostSelectorRequirement>,
        /// The names of the hosts that will do. Unset means any.
        optional names: Vec<String>,
        /// Tests on the host's hardware.
        nonempty hardware: Option<HardwareSelector>,
        /// The namespace whose hosts to choose from. Unset means the machine's own. Another one must
        /// share its hosts, by a HostDeployPolicy. It cannot change once the machine has a host.
        #[schemars(length(max = 63), pattern(schema::DNS_LABEL))]
        nonempty in_namespace: Option<String>,
    }

    /// A test on one label.
    pub struct HostSelectorRequirement {
        /// The label's key.
        #[schemars(length(min = 1))]
        required key: String,
        /// One of `=`, `==`, `!=`, `in`, `notin`, `exists`, `!`, `gt` and `lt`, in any case.
        required operator: String,
        /// The operands: none for `exists` and `!`, one or more for `in` and `notin`, else one.
        required values: Vec<String>,
    }

    /// The observed state of a Metal3Machine.
    pub struct Metal3MachineStatus {
        /// The current conditions.
        #[schemars(schema_with = "schema::conditions")]
        optional conditions: Vec<Condition>,
        /// What Cluster API waits for before it counts the machine as provisioned.
        nonempty initialization: Option<Initialization>,
        /// The machine's addresses and host names.
        #[schemars(length(max = 32))]
        optional addresses: Vec<MachineAddress>,
        /// The failure domain of the host that the machine got.
        nonempty failure_domain: Option<String>,
        /// The Metal3Data that was rendered for the machine.
        nonempty rendered_data: Option<ObjectRef>,
        /// The Secret that the host gets as user data.
        nonempty user_data: Option<ObjectRef>,
        /// The Secret that the host gets as metaData.
        nonempty meta_data: Option<ObjectRef>,
        /// The Secret that the host gets as networkData.
        nonempty network_data: Option<ObjectRef>,
        /// When the addresses last changed.
        optional last_updated: Option<Time>,
        /// Status that is kept for older clients.
        nonempty deprecated: Option<Deprecated>,
    }

    /// An address or name that a machine is reached by.
    pub struct MachineAddress {
        /// What sort of address it is.
        #[serde(rename = "type")]
        required type_: AddressType,
        /// The address or name.
        #[schemars(length(min = 1, max = 256))]
        required address: String,
    }
}

text_enums! {
    /// How a host's disks are cleaned.
    pub enum CleaningMode {
        Metadata = "metadata",
        Disabled = "disabled",
    }

    /// The algorithm of an image's checksum.
    pub enum ChecksumType {
        Md5 = "md5",
        Sha256 = "sha256",
        Sha512 = "sha512",
    }

    /// The format of an image.
    pub enum DiskFormat {
        Raw = "raw",
        Qcow2 = "qcow2",
        Vdi = "vdi",
        Vmdk = "vmdk",
        LiveIso = "live-iso",
    }

    /// The sort of a machine's address.
    pub enum AddressType {
        Hostname = "Hostname",
        ExternalIp = "ExternalIP",
        InternalIp = "InternalIP",
        ExternalDns = "ExternalDNS",
        InternalDns = "InternalDNS",
    }
}

impl Named for Image {
    fn name(&self) -> &str {
        &self.url
    }
}

impl Metal3Machine {
    /// The namespace that it takes its host from, unless that is its own.
    pub fn shared_namespace(&self) -> Option<&str> {
        self.spec.shared_namespace(self.metadata.namespace.as_deref().unwrap_or_default())
    }
}

impl Metal3MachineSpec {
    /// `hostSelector.inNamespace`, unless that is `own`.
    pub fn shared_namespace(&self, own: &str) -> Option<&str> {
        self.host_selector.as_ref()?.in_namespace.as_deref().filter(|it| *it != own)
    }

    /// After how many failures the machine takes another host. `None` if it never does.
    pub fn provisioning_attempts(&self) -> Option<u32> {
        const DEFAULT: i32 = 3;
        u32::try_from(self.provisioning_attempts.unwrap_or(DEFAULT)).ok().filter(|it| *it > 0)
    }

    /// Whether `keepDisks` is `WithinGroup`.
    pub fn keeps_disks_within_group(&self) -> bool {
        self.keep_disks == Some(KeepDisks::WithinGroup)
    }

    /// Whether `automatedCleaningMode` is `disabled`.
    pub fn disables_cleaning(&self) -> bool {
        self.automated_cleaning_mode == Some(CleaningMode::Disabled)
    }
}

impl Metal3Machine {
    /// Whether `status.initialization.provisioned` is true.
    pub fn is_provisioned(&self) -> bool {
        self.status.as_ref().and_then(|status| status.initialization.as_ref()?.provisioned)
            == Some(true)
    }
}
