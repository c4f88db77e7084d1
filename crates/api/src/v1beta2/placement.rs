//! What a machine asks of its host's hardware, and of its place among the others.

use crate::macros::{objects, text_enums};

objects! {
    /// Tests on what inspection found. A host that lacks a fact fails the test on it.
    pub struct HardwareSelector {
        /// The CPU architecture, such as `x86_64` or `aarch64`. `amd64` and `arm64` mean the same.
        nonempty architecture: Option<String>,
        /// The least number of logical CPUs.
        #[serde(rename = "minCPUs")]
        #[schemars(range(min = 1))]
        optional min_cpus: Option<i32>,
        /// The least memory, as a quantity such as `128Gi`.
        nonempty min_memory: Option<String>,
        /// CPU flags that the host must all have, such as `avx512f`.
        optional cpu_flags: Vec<String>,
        /// Text that the name of the system's manufacturer must contain, in any case.
        nonempty vendor: Option<String>,
        /// Disks that the host must have. No disk counts for two entries.
        #[schemars(length(max = 8))]
        optional disks: Vec<DiskSelector>,
        /// NICs that the host must have. No NIC counts for two entries.
        #[schemars(length(max = 8))]
        optional nics: Vec<NicSelector>,
    }

    /// A number of like disks.
    pub struct DiskSelector {
        /// The least number of such disks. Unset means 1.
        #[schemars(range(min = 1))]
        optional count: Option<i32>,
        /// The least size of each, as a quantity such as `900G`.
        nonempty min_size: Option<String>,
        /// The type of each. An NVMe disk is not of the type `SSD`.
        #[serde(rename = "type")]
        nonempty type_: Option<DiskType>,
    }

    /// A number of like NICs.
    pub struct NicSelector {
        /// The least number of such NICs. Unset means 1.
        #[schemars(range(min = 1))]
        optional count: Option<i32>,
        /// The least speed of each, in gigabits per second.
        #[schemars(range(min = 1))]
        optional min_speed_gbps: Option<i32>,
        /// The system name that the switch at the other end announces over LLDP.
        nonempty switch_name: Option<String>,
    }

    /// Where a machine goes, among the hosts that its selector allows.
    pub struct Placement {
        /// Spreads the machines of one control plane or MachineDeployment over a host label.
        nonempty spread: Option<Spread>,
        /// Waits for a host in the machine's failure domain, and never takes one outside it.
        optional strict_failure_domain: bool,
    }

    /// Puts each machine where its control plane or MachineDeployment has the fewest.
    pub struct Spread {
        /// The key of the host label whose values to spread over, such as the rack's.
        #[schemars(length(min = 1))]
        required host_label: String,
        /// With no host free there, `Required` waits and `Preferred` takes the next best. Unset
        /// means `Preferred`.
        nonempty policy: Option<SpreadPolicy>,
    }
}

text_enums! {
    /// The sort of a disk.
    pub enum DiskType {
        Hdd = "HDD",
        Ssd = "SSD",
        Nvme = "NVME",
    }

    /// How firmly machines are spread.
    pub enum SpreadPolicy {
        Preferred = "Preferred",
        Required = "Required",
    }
}
