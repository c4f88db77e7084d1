//! Everything on which a machine's next step depends.

use std::{net::IpAddr, sync::Arc};

use ferrule_api::{
    bmo::{BareMetalHost, Hardware, HardwareData},
    names::annotation,
    v1beta2::{Metal3Data, Metal3DataClaim, Metal3Machine},
};
use ferrule_common::{Lifecycle, SecretMeta};
use ferrule_controller::{Key, Meta};
use ferrule_hosts::{Binding, BindingState, LimitUse, copies::Copies, failures};
use k8s_openapi::api::core::v1::Node;

use crate::{owners::Owners, reuse::Group, workload::Workload};

pub struct Observed {
    pub metal3_machine: Arc<Metal3Machine>,
    pub lifecycle: Lifecycle,
    pub fast_track: bool,
    pub owners: Owners,

    pub binding: Binding,
    /// Whether the namespace that the machine wants a host from lets it claim one.
    pub may_claim: bool,
    /// For a shared host that is not provisioned yet: how the copies of the Secrets stand.
    pub copies: Copies,
    /// For a deleted machine's shared host, once that is idle: the copies that are left.
    pub leftover_copies: Vec<Arc<SecretMeta>>,
    /// Hosts with an ownerRef to the machine.
    pub owned: Vec<Arc<BareMetalHost>>,
    pub hardware_data: Option<Arc<HardwareData>>,
    /// The host's BMC Secret.
    pub credentials: Option<Arc<SecretMeta>>,
    /// Another host of the cluster has the same BMC Secret.
    pub credentials_shared: bool,
    /// Another machine that has already run on the unclaimed host that this machine names.
    pub earlier_user: Option<Key>,
    /// Checked only for a host that is to be claimed by name, or whose data has failed to render.
    pub fit: Fit,
    /// The host's status, to save in an annotation before a pause, as a move does not copy status.
    pub host_status: Option<String>,
    /// Known only if the machine keeps disks within it, or its host has kept disks.
    pub group: Option<Group>,
    /// The hosts that are marked for failing with this host's image. Known only if this host has
    /// failed for good too, or has just been provisioned.
    pub failed_with_image: Vec<Arc<BareMetalHost>>,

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
    pub disks: Disks,
    /// The group for which to reserve the host.
    pub reserve_for: Option<Group>,
}

/// What spares the disks of a deleted machine.
#[derive(Default)]
pub struct Disks {
    /// The machine or its template has cleaning disabled.
    pub is_cleaning_disabled: bool,
    /// The group that `keepDisks` keeps them for.
    pub kept_for: Option<Group>,
}

impl Observed {
    /// The cluster whose limit on deprovisioning this pass may have to respect.
    pub fn limited_cluster(&self) -> Option<Key> {
        self.deprovision_limit()?;
        let is_leaving = self.lifecycle == Lifecycle::Deleting || self.hopeless_host().is_some();
        self.binding.claimed().filter(|host| host.has_deployment() && is_leaving)?;
        Some(self.metal3_machine.key().sibling(self.owners.cluster_name.as_deref()?))
    }

    pub fn limit_use(&self) -> Option<LimitUse> {
        self.deprovision_limit().map(|limit| LimitUse { limit, used: self.deletion.deprovisions })
    }

    /// Whether a Secret has to come or go before the host can boot.
    pub fn awaits_a_secret(&self) -> bool {
        !self.missing_secrets.is_empty()
            || matches!(self.copies, Copies::NoOriginal(_) | Copies::NameTaken(_))
    }

    /// Whether the machine has ever had a Node.
    pub fn has_run(&self) -> bool {
        let owner = self.owners.machine.as_ref();
        self.metal3_machine.spec.provider_id.is_some()
            || owner.is_some_and(|it| it.spec.provider_id.is_some() || it.node_name().is_some())
    }

    /// The machine's host, if it has used up the machine's `provisioningAttempts` and may be left.
    pub fn hopeless_host(&self) -> Option<&BareMetalHost> {
        let (host, attempts) =
            (self.binding.paired()?, self.metal3_machine.spec.provisioning_attempts()?);
        let is_hopeless = failures::count(host) >= attempts
            && self.lifecycle == Lifecycle::Live
            && !self.has_run()
            // Any host would fail without them.
            && !self.awaits_a_secret()
            && !host.has_annotation(annotation::REQUESTED)
            // The machine is there for that data.
            && host.kept_disks().is_none()
            && host.maintenance().is_none();
        is_hopeless.then_some(host)
    }

    fn deprovision_limit(&self) -> Option<usize> {
        let limit = self.owners.metal3_cluster.as_ref()?.spec.max_concurrent_deprovisions?;
        Some(usize::try_from(limit).unwrap_or(0))
    }

    pub fn credentials_name(&self) -> Option<&str> {
        let host = match &self.binding.state {
            // The host was just released, and the Secret's label may still have to be removed.
            BindingState::Unclaimed(host) if self.metal3_machine.is_deleting() => host,
            _ => self.binding.claimed()?,
        };
        // A shared host's Secret is its owner's alone.
        let is_own = host.namespace() == self.metal3_machine.namespace();
        Some(&host.spec.bmc.as_ref().filter(|_| is_own)?.credentials_name)
    }

    /// The Metal3Data to which the claim is bound.
    pub fn data(&self) -> Option<&Arc<Metal3Data>> {
        let bound = self.claim.as_ref()?.bound_to()?;
        self.all_data.iter().find(|data| data.name() == bound)
    }

    /// The host's inspection results. After a move they are only in the HardwareData.
    pub fn hardware(&self) -> Option<&Hardware> {
        let in_status = self.binding.claimed()?.hardware(None);
        in_status.or_else(|| self.hardware_data.as_ref()?.spec.hardware.as_ref())
    }
}
