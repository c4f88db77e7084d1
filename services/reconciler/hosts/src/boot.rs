//! A front end's input for provisioning a host and for deprovisioning it.

use std::net::IpAddr;

use ferrule_api::{
    ObjectRef,
    bmo::{BareMetalHost, DiskLayout, HostImage},
    v1beta2::{CleaningMode, CustomDeploy},
};
use serde::{Deserialize, Serialize};

/// What a machine wants its host to run.
#[derive(Clone, Debug, Default)]
pub struct BootSpec {
    /// The image to write.
    pub image: Option<HostImage>,
    /// The deploy step to run.
    pub custom_deploy: Option<CustomDeploy>,
    /// The Secrets for cloud-init.
    pub secrets: SecretRefs,
    /// How the disks are to be cleaned.
    pub cleaning: Option<CleaningMode>,
    /// The root disk and RAID, unless the host has its own.
    pub layout: DiskLayout,
    /// The machine's reuse group. Needed only if it keeps disks, or its host has kept disks.
    pub group: Option<String>,
    /// Whether the machine's disks are kept within that group.
    pub keeps_disks_within_group: bool,
}

impl BootSpec {
    /// The other group whose data is on the host's disks, which this machine must not see.
    pub fn foreign_data<'a>(&self, host: &'a BareMetalHost) -> Option<&'a str> {
        host.kept_disks().filter(|group| Some(*group) != self.group.as_deref())
    }
}

/// How to deprovision the host of a deleted machine.
#[derive(Clone, Debug, Default)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Teardown {
    /// The Secrets that the machine may have set on the host. References to any others are kept.
    pub secrets: Vec<String>,
    /// Whether the name of the machine's user data Secret is lost, so that the host's reference
    /// must be cleared whatever it names.
    pub has_forgotten_user_data: bool,
    /// Whether the machine or its template has cleaning disabled.
    pub disables_cleaning: bool,
    /// The reuse group for which to keep the disks' data.
    pub keep_disks_for: Option<String>,
    /// Whether to leave the host powered on, unless its cleaning is disabled.
    pub fast_track: bool,
    /// The machine's addresses. A host that is neither cleaned nor powered off keeps using them.
    pub addresses: Vec<IpAddr>,
    /// Whether the front end gives out no addresses at all, so that such a host needs no mark.
    pub has_no_pools: bool,
    /// The control-plane endpoint that such a host may go on announcing.
    pub endpoint: Option<IpAddr>,
}

/// The Secrets that a host boots with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(clippy::struct_field_names, reason = "they are the host's field names")]
pub struct SecretRefs {
    /// The host's `spec.userData`: the bootstrap data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_data: Option<ObjectRef>,
    /// The host's `spec.metaData`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta_data: Option<ObjectRef>,
    /// The host's `spec.networkData`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_data: Option<ObjectRef>,
}

impl SecretRefs {
    /// The references that are in the host's spec now.
    pub fn given_to(host: &BareMetalHost) -> Self {
        let spec = host.spec.clone();
        Self {
            user_data: spec.user_data,
            meta_data: spec.meta_data,
            network_data: spec.network_data,
        }
    }

    /// The references in the order user data, metaData, networkData.
    pub fn into_array(self) -> [Option<ObjectRef>; 3] {
        [self.user_data, self.meta_data, self.network_data]
    }

    pub(crate) fn fields_of(host: &mut BareMetalHost) -> [&mut Option<ObjectRef>; 3] {
        [&mut host.spec.user_data, &mut host.spec.meta_data, &mut host.spec.network_data]
    }
}
