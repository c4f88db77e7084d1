//! Everything on which a machine's next step depends.

use std::{net::IpAddr, sync::Arc};

use ferrule_api::{
    bmo::{BareMetalHost, Hardware, HardwareData},
    v1beta2::{Metal3Data, Metal3DataClaim, Metal3Machine},
};
use ferrule_common::{Lifecycle, SecretMeta};
use ferrule_controller::{Key, Meta};
use ferrule_hosts::{Binding, BindingState};
use k8s_openapi::api::core::v1::Node;

use crate::{owners::Owners, reuse::Group, workload::Workload};

pub struct Observed {
    pub metal3_machine: Arc<Metal3Machine>,
    pub lifecycle: Lifecycle,
    pub fast_track: bool,
    pub owners: Owners,

    pub binding: Binding,
    /// Hosts with an ownerRef to the machine.
    pub owned: Vec<Arc<BareMetalHost>>,
    pub hardware_data: Option<Arc<HardwareData>>,
    /// The host's BMC Secret.
    pub credentials: Option<Arc<SecretMeta>>,
    /// Another host of the cluster has the same BMC Secret.
    pub credentials_shared: bool,
    /// Another machine that has already run on the unclaimed host that this machine names.
    pub earlier_user: Option<String>,
    /// Checked only for a host that is to be claimed by name, or whose data has failed to render.
    pub fit: Fit,
    /// The host's status, to save in an annotation before a pause, as a move does not copy status.
    pub host_status: Option<String>,

    pub claim: Option<Arc<Metal3DataClaim>>,
    /// Every Metal3Data made for a claim of the machine's name.
    pub all_data: Vec<Arc<Metal3Data>>,
    pub allocated: Vec<IpAddr>,
    pub missing_secrets: Vec<MissingSecret>,
    /// Rendered Secrets of an earlier machine that the host still names, and that are gone.
    pub stale_secrets: Vec<String>,
    /// Another host that still runs as this machine, or on its data.
    pub lost_host: Option<Arc<BareMetalHost>>,

    /// The connection to the workload cluster, requested only once the host is provisioned.
    pub workload: Option<Workload>,
    pub nodes: Option<Nodes>,

    pub deletion: Deletion,
}

/// A Secret that the host is to boot with, and that does not exist.
#[derive(Clone, Debug)]
pub struct MissingSecret {
    /// Its position among the host's userData, metaData and networkData.
    pub field: usize,
    pub name: String,
}

/// The Nodes that could be the machine's: by providerID, by host UID label, and by hostname.
pub struct Nodes {
    pub with_id: Vec<Arc<Node>>,
    pub labelled: Vec<Arc<Node>>,
    pub named: Vec<Arc<Node>>,
}

/// Whether the data template can be rendered on the host.
pub enum Fit {
    Yes,
    No(String),
    /// The call to data-renderer failed with this error.
    Unknown(String),
}

/// What only a deletion needs to know.
#[derive(Default)]
pub struct Deletion {
    /// An owner kind whose CRD was removed, if that may be why the machine is being deleted.
    pub removed_crd: Option<String>,
    /// How many of the cluster's hosts are being deprovisioned.
    pub deprovisions: usize,
    /// The machine or its template has cleaning disabled.
    pub keeps_disks: bool,
    /// The group for which to reserve the host.
    pub reserve_for: Option<Group>,
}

impl Observed {
    /// The cluster whose limit on deprovisioning this pass may have to respect.
    pub fn limited_cluster(&self) -> Option<Key> {
        self.deprovision_limit()?;
        let host = self
            .binding
            .claimed()
            .filter(|host| host.has_deployment() && self.lifecycle == Lifecycle::Deleting)?;
        Some(host.key().sibling(self.owners.cluster_name.as_deref()?))
    }

    pub fn deprovision_limit(&self) -> Option<usize> {
        let limit = self.owners.metal3_cluster.as_ref()?.spec.max_concurrent_deprovisions?;
        Some(usize::try_from(limit).unwrap_or(0))
    }

    pub fn credentials_name(&self) -> Option<&str> {
        let host = match &self.binding.state {
            // The host was just released, and the Secret's label may still have to be removed.
            BindingState::Unclaimed(host) if self.metal3_machine.is_deleting() => host,
            _ => self.binding.claimed()?,
        };
        Some(&host.spec.bmc.as_ref()?.credentials_name)
    }

    /// The Metal3Data to which the claim is bound.
    pub fn data(&self) -> Option<&Arc<Metal3Data>> {
        let bound = self.claim.as_ref()?.bound_to()?;
        self.all_data.iter().find(|data| data.name() == bound)
    }

    /// The host's inspection results. After a move they are only in the HardwareData.
    pub fn hardware(&self) -> Option<&Hardware> {
        let in_status =
            self.binding.claimed()?.status.as_ref().and_then(|status| status.hardware.as_ref());
        in_status.or_else(|| self.hardware_data.as_ref()?.spec.hardware.as_ref())
    }
}
