//! What a Metal3Data depends on.

use std::{collections::HashMap, sync::Arc};

use ferrule_api::{
    ObjectRef,
    bmo::BareMetalHost,
    names::{finalizer, label, reason},
    v1beta2::{Metal3Data, Metal3DataTemplate, Metal3Machine},
};
use ferrule_common::{ClusterState, Lifecycle, SecretMeta};
use ferrule_controller::Meta;
use ferrule_pools::Claim;

use super::Stop;

pub struct Observed {
    pub data: Arc<Metal3Data>,
    pub lifecycle: Lifecycle,
    pub cluster: ClusterState,
    pub machine_name: String,
    pub metal3_machine: Option<Arc<Metal3Machine>>,
    pub template: Option<Arc<Metal3DataTemplate>>,
    /// A host that may be running on this data.
    pub running: Option<Arc<BareMetalHost>>,
    /// The IP claims that were made for a Metal3Data of this name.
    pub claims: Vec<Claim>,
    /// Deprovisioned hosts whose old system still uses an IP claim's address, by the claim's UID.
    pub left_on: HashMap<String, Arc<BareMetalHost>>,
    pub secrets: Vec<Slot>,
}

#[derive(Clone, Copy)]
pub enum Document {
    MetaData,
    NetworkData,
}

/// A Secret that the data is to have.
pub struct Slot {
    pub document: Document,
    pub reference: ObjectRef,
    pub existing: Option<Arc<SecretMeta>>,
}

impl Observed {
    pub fn is_ready(&self) -> bool {
        self.data.status.as_ref().is_some_and(|status| status.ready)
    }

    pub fn template_name(&self) -> &str {
        self.data.spec.template.as_ref().map_or("", |template| &template.name)
    }

    /// What would keep the data's addresses and Secrets from being released.
    pub fn holder(&self) -> Option<String> {
        match &self.running {
            Some(host) => Some(format!("in use until host {} is deprovisioned", host.name())),
            None if self.data.has_finalizer(finalizer::DATA_CLAIM) => {
                Some(format!("in use until Metal3DataClaim {} lets go", self.machine_name))
            }
            None => None,
        }
    }

    /// Waits while the Cluster is missing: a restore may be under way, with no Cluster to pause it.
    pub fn require_cluster(&self) -> Result<(), Stop> {
        if self.cluster == ClusterState::Missing { Err(waiting_for_cluster()) } else { Ok(()) }
    }
}

pub(super) fn waiting_for_cluster() -> Stop {
    Stop::Waiting(
        reason::WAITING_FOR_CLUSTER,
        format!("the label {} names no Cluster", label::CLUSTER_NAME),
    )
}
