use super::{
    GROUP, V1Beta2Status, VERSION,
    shared::{
        deprecated_up, initialization_up, reference_down, reference_up, save, take_saved,
        unless_empty,
    },
};
use crate::{
    ConversionError, DeprecatedCondition, ObjectRef, ObjectReference, Time,
    macros::{Named, kind, objects},
    schema,
    v1beta2::{
        self, ChecksumType, CleaningMode, CustomDeploy, DiskFormat, HostSelector, KeepDisks,
        MachineAddress, Placement, Raid, RootDeviceHints,
    },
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
    #[schemars(transform = schema::v1beta1)]
    pub struct Metal3MachineSpec {
        /// Ties the machine to its Node. Ferrule sets it once the host is provisioned.
        #[serde(rename = "providerID")]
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
        nonempty data_template: Option<ObjectReference>,
        /// A Secret with user data. The Machine's bootstrap data takes precedence.
        nonempty user_data: Option<ObjectRef>,
        /// A Secret with metaData, used in place of the rendered one.
        nonempty meta_data: Option<ObjectRef>,
        /// A Secret with networkData, used in place of the rendered one.
        nonempty network_data: Option<ObjectRef>,
        /// Whether the host's disks are cleaned around provisioning. Unset keeps the host's mode.
        #[schemars(transform = schema::or_blank)]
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
        nonempty failure_domain: Option<String>,
    }

    /// An operating system image.
    pub struct Image {
        /// Where the image is fetched from: an HTTP, file or `oci://` URL.
        optional url: String,
        /// The image's checksum, or a URL that serves it. Not for OCI images and live ISOs.
        optional checksum: String,
        /// The checksum's algorithm.
        #[schemars(transform = schema::or_blank)]
        nonempty checksum_type: Option<ChecksumType>,
        /// The image's format. A `live-iso` is booted and not written to disk.
        #[schemars(transform = schema::or_blank)]
        nonempty format: Option<DiskFormat>,
    }

    /// The observed state of a Metal3Machine.
    pub struct Metal3MachineStatus {
        /// True once the machine is provisioned.
        always ready: bool,
        /// Never written.
        nonempty phase: Option<String>,
        /// Conditions in their v1beta1 form.
        optional conditions: Vec<DeprecatedCondition>,
        /// The cause of a failure, as one word.
        nonempty failure_reason: Option<String>,
        /// The cause of a failure, for people.
        nonempty failure_message: Option<String>,
        /// The machine's addresses and host names.
        optional addresses: Vec<MachineAddress>,
        /// The failure domain of the host that the machine got.
        nonempty failure_domain: Option<String>,
        /// The Metal3Data that was rendered for the machine.
        nonempty rendered_data: Option<ObjectReference>,
        /// The Secret that the host gets as user data.
        nonempty user_data: Option<ObjectRef>,
        /// The Secret that the host gets as metaData.
        nonempty meta_data: Option<ObjectRef>,
        /// The Secret that the host gets as networkData.
        nonempty network_data: Option<ObjectRef>,
        /// When the addresses last changed.
        optional last_updated: Option<Time>,
        /// The status fields of v1beta2.
        nonempty v1beta2: Option<V1Beta2Status>,
    }
}

impl Named for Image {
    fn name(&self) -> &str {
        &self.url
    }
}

impl TryFrom<Metal3Machine> for v1beta2::Metal3Machine {
    type Error = ConversionError;

    fn try_from(machine: Metal3Machine) -> Result<Self, Self::Error> {
        let Metal3Machine { mut metadata, spec, status } = machine;
        let saved = take_saved::<Self>(&mut metadata)?.unwrap_or_default();
        let initialization = saved.status.and_then(|status| status.initialization);
        let status = status.map(|status| v1beta2::Metal3MachineStatus {
            conditions: status.v1beta2.unwrap_or_default().conditions,
            initialization: initialization_up(status.ready, initialization),
            addresses: status.addresses,
            failure_domain: status.failure_domain,
            rendered_data: reference_up(status.rendered_data),
            user_data: status.user_data,
            meta_data: status.meta_data,
            network_data: status.network_data,
            last_updated: status.last_updated,
            deprecated: deprecated_up(v1beta2::DeprecatedStatus {
                conditions: status.conditions,
                failure_reason: status.failure_reason,
                failure_message: status.failure_message,
            }),
        });
        Ok(Self { metadata, spec: spec.up(&saved.spec), status })
    }
}

impl From<v1beta2::Metal3Machine> for Metal3Machine {
    fn from(mut machine: v1beta2::Metal3Machine) -> Self {
        let (metadata, ready) = (save(&mut machine), machine.is_provisioned());
        let status = machine.status.map(|status| {
            let old = status.deprecated.and_then(|old| old.v1beta1).unwrap_or_default();
            Metal3MachineStatus {
                ready,
                phase: None,
                conditions: old.conditions,
                failure_reason: old.failure_reason,
                failure_message: old.failure_message,
                addresses: status.addresses,
                failure_domain: status.failure_domain,
                rendered_data: reference_down(status.rendered_data),
                user_data: status.user_data,
                meta_data: status.meta_data,
                network_data: status.network_data,
                last_updated: status.last_updated,
                v1beta2: unless_empty(V1Beta2Status { conditions: status.conditions }),
            }
        });
        Self { metadata, spec: machine.spec.into(), status }
    }
}

impl Metal3MachineSpec {
    /// `saved` is the spec as it was before it came down, or empty if it never did.
    pub(super) fn up(self, saved: &v1beta2::Metal3MachineSpec) -> v1beta2::Metal3MachineSpec {
        let had_no_checksum = saved.image.as_ref().is_some_and(|image| image.checksum.is_none());
        v1beta2::Metal3MachineSpec {
            provider_id: self.provider_id,
            image: self.image.map(|image| v1beta2::Image {
                url: image.url,
                // A checksum that a v1beta1 client has added since must survive.
                checksum: Some(image.checksum).filter(|sum| !(sum.is_empty() && had_no_checksum)),
                checksum_type: image.checksum_type,
                disk_format: image.format,
            }),
            custom_deploy: self.custom_deploy,
            host_selector: self.host_selector,
            placement: self.placement,
            data_template: reference_up(self.data_template),
            user_data: self.user_data,
            meta_data: self.meta_data,
            network_data: self.network_data,
            automated_cleaning_mode: self.automated_cleaning_mode,
            keep_disks: self.keep_disks,
            root_device_hints: self.root_device_hints,
            raid: self.raid,
            provisioning_attempts: self.provisioning_attempts,
            failure_domain: self.failure_domain,
        }
    }
}

impl From<v1beta2::Metal3MachineSpec> for Metal3MachineSpec {
    fn from(spec: v1beta2::Metal3MachineSpec) -> Self {
        Self {
            provider_id: spec.provider_id,
            image: spec.image.map(|image| Image {
                url: image.url,
                checksum: image.checksum.unwrap_or_default(),
                checksum_type: image.checksum_type,
                format: image.disk_format,
            }),
            custom_deploy: spec.custom_deploy,
            host_selector: spec.host_selector,
            placement: spec.placement,
            data_template: reference_down(spec.data_template),
            user_data: spec.user_data,
            meta_data: spec.meta_data,
            network_data: spec.network_data,
            automated_cleaning_mode: spec.automated_cleaning_mode,
            keep_disks: spec.keep_disks,
            root_device_hints: spec.root_device_hints,
            raid: spec.raid,
            provisioning_attempts: spec.provisioning_attempts,
            failure_domain: spec.failure_domain,
        }
    }
}
