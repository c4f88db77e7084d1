//! Which disk a machine's image goes to, how its host's disks are combined, and whether their data
//! outlasts the machine. The hints and the RAID have the same fields as on a BareMetalHost.

use crate::macros::{objects, text_enums};

objects! {
    /// Describes a disk. It must meet every hint.
    pub struct RootDeviceHints {
        /// Its name, such as `/dev/sda`, or a link to it under `/dev/disk/by-path/`.
        nonempty device_name: Option<String>,
        /// Its SCSI address, such as `0:0:0:0`.
        nonempty hctl: Option<String>,
        /// Text that its model must contain.
        nonempty model: Option<String>,
        /// Text that its vendor's name must contain.
        nonempty vendor: Option<String>,
        /// Its serial number.
        nonempty serial_number: Option<String>,
        /// Its least size, in gigabytes.
        #[schemars(range(min = 0))]
        optional min_size_gigabytes: Option<i32>,
        /// Its World Wide Name.
        nonempty wwn: Option<String>,
        /// Its World Wide Name, followed by the vendor's extension.
        nonempty wwn_with_extension: Option<String>,
        /// The vendor's extension of its World Wide Name.
        nonempty wwn_vendor_extension: Option<String>,
        /// Whether it spins.
        optional rotational: Option<bool>,
    }

    /// RAID volumes to build before the image is written. Building them destroys what the disks hold.
    pub struct Raid {
        /// Volumes of the RAID controller. An empty list removes those that it has.
        #[serde(rename = "hardwareRAIDVolumes")]
        optional hardware_raid_volumes: Option<Vec<HardwareRaidVolume>>,
        /// Linux software RAID volumes, in place of the controller's. The first must have level `1`.
        #[serde(rename = "softwareRAIDVolumes")]
        #[schemars(length(max = 2))]
        optional software_raid_volumes: Option<Vec<SoftwareRaidVolume>>,
    }

    /// A volume of a RAID controller.
    pub struct HardwareRaidVolume {
        /// The RAID level.
        required level: HardwareRaidLevel,
        /// The volume's name.
        #[schemars(length(max = 64))]
        nonempty name: Option<String>,
        /// Its size, in GiB. Unset means all the room there is.
        #[schemars(range(min = 0))]
        optional size_gibibytes: Option<i32>,
        /// Whether to use only disks that spin, or only those that do not.
        optional rotational: Option<bool>,
        /// How many disks to use. Unset means the fewest that the level needs.
        #[schemars(range(min = 1))]
        optional number_of_physical_disks: Option<i32>,
        /// The name of the controller.
        nonempty controller: Option<String>,
        /// The disks to use, as that controller names them.
        optional physical_disks: Vec<String>,
    }

    /// A software RAID volume.
    pub struct SoftwareRaidVolume {
        /// The RAID level.
        required level: SoftwareRaidLevel,
        /// Its size, in GiB. Unset means all the room there is.
        #[schemars(range(min = 0))]
        optional size_gibibytes: Option<i32>,
        /// The disks to use: two or more. Unset means all.
        optional physical_disks: Vec<RootDeviceHints>,
        /// Whether the image goes to this volume.
        optional root_volume: bool,
    }
}

text_enums! {
    /// The level of a RAID controller's volume.
    pub enum HardwareRaidLevel {
        Raid0 = "0",
        Raid1 = "1",
        Raid2 = "2",
        Raid5 = "5",
        Raid6 = "6",
        Raid10 = "1+0",
        Raid50 = "5+0",
        Raid60 = "6+0",
    }

    /// The level of a software RAID volume.
    pub enum SoftwareRaidLevel {
        Raid0 = "0",
        Raid1 = "1",
        Raid10 = "1+0",
    }

    /// Who may get a host's disks with a deleted machine's data on them.
    pub enum KeepDisks {
        WithinGroup = "WithinGroup",
    }
}

impl Raid {
    /// Whether it has software volumes. The baremetal operator takes those apart as soon as an idle
    /// host's spec no longer asks for them, whereas it leaves a controller's volumes as they are.
    pub fn is_software(&self) -> bool {
        self.software_raid_volumes.as_ref().is_some_and(|volumes| !volumes.is_empty())
    }
}
