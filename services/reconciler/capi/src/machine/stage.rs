//! A machine's stages, and the message, condition and reason of each wait.

use ferrule_api::{
    names::{phrase, reason},
    v1beta2::Metal3Machine,
};
use ferrule_controller::Meta;

#[derive(Debug, PartialEq, Hash)]
pub enum Stage {
    Ready,
    Paused,
    /// The machine is ready for host-selector to choose a host.
    NeedsHost,
    Waiting(Wait),
    /// An answer is pending, so the status stays as it is.
    Undecided,
}

/// What keeps a machine from becoming ready, or its deletion from finishing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Wait {
    #[error("{0}")]
    Owner(String),
    #[error("{0}")]
    Cluster(String),
    #[error("{0}")]
    Metal3Cluster(String),
    #[error("waiting for the bootstrap data of Machine {0}")]
    Bootstrap(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NoHost(String),
    /// There is no host on which the data template is known to render.
    #[error("{0}")]
    Unfit(String),
    #[error("{0}")]
    ReusedHost(String),
    #[error("claiming a host")]
    Claiming,
    #[error("unpausing the host")]
    Unpausing,
    #[error(
        "host {0} does not exist; no other is taken until it is back or the annotation metal3.io/BareMetalHost is removed"
    )]
    HostMissing(String),
    #[error("{0}")]
    HostConflict(String),
    #[error("host {0} gets no image while it is in maintenance")]
    Maintenance(String),

    #[error("{0}")]
    Data(String),
    #[error("{0}")]
    DataFailed(String),

    #[error("{0}")]
    Provisioning(String),
    #[error("{0}")]
    BootstrapSecret(String),
    #[error("{0}")]
    Secret(String),
    #[error("host {0} has online: false, so it stays switched off")]
    HostOffline(String),
    #[error("host {host} reports an error: {message}")]
    HostError { host: String, message: String },
    #[error("{0}")]
    ImageSuspected(String),
    #[error("the workload cluster cannot be used: {0}")]
    Workload(String),
    #[error("waiting for a Node {0}")]
    Node(String),
    #[error("{0}")]
    NodeConflict(String),

    #[error("host {0} is not deprovisioned while it has the annotation ferrule.io/protected")]
    Protected(String),
    #[error(
        "host {host} is not deprovisioned yet, as the Metal3Cluster's maxConcurrentDeprovisions is {limit}"
    )]
    Limited { host: String, limit: usize },
    #[error(
        "host {0} is detached, so it cannot be deprovisioned and keeps its addresses; remove its annotation baremetalhost.metal3.io/detached"
    )]
    Detached(String),
    #[error("{0}")]
    DeletionBlocked(String),
    #[error("{0}")]
    Deprovisioning(String),
    #[error("{0}")]
    DataRelease(String),
    #[error("releasing the host")]
    Releasing,
}

/// The phases of a machine's lifecycle, in order. The phase decides which condition shows a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Host,
    Data,
    Boot,
    Deletion,
}

/// How a wait shows in conditions.
#[derive(Clone, Copy)]
pub struct Class {
    pub phase: Phase,
    pub reason: &'static str,
    /// The wait is unlikely to end unless someone acts, so it gets an Event.
    pub is_fault: bool,
}

impl Wait {
    pub fn not_shared(owner: &str, machine: &Metal3Machine) -> Self {
        Self::NoHost(phrase::hosts_not_shared(owner, machine.namespace()))
    }

    pub fn class(&self) -> Class {
        use Phase::{Boot, Data, Deletion, Host};
        let (phase, reason, is_fault) = match self {
            Self::Owner(_) => (Host, reason::WAITING_FOR_METAL3_MACHINE_OWNER_REF, false),
            Self::Cluster(_) => (Host, reason::WAITING_FOR_CLUSTER_INFRASTRUCTURE_READY, false),
            Self::Metal3Cluster(_) => (Host, reason::WAITING_FOR_METAL3_CLUSTER, false),
            Self::Bootstrap(_) => (Host, reason::WAITING_FOR_BOOTSTRAP_DATA, false),
            Self::Invalid(_) => (Host, reason::INVALID_CONFIGURATION, true),
            Self::NoHost(_) | Self::Unfit(_) => {
                (Host, reason::ASSOCIATE_BARE_METAL_HOST_FAILED, true)
            }
            Self::ReusedHost(_) => (Host, reason::WAITING_FOR_REUSED_HOST, false),
            Self::Claiming | Self::Unpausing => (Host, reason::WAITING_FOR_HOST, false),
            Self::HostMissing(_) => (Host, reason::HOST_NOT_FOUND, true),
            Self::HostConflict(_) => (Host, reason::HOST_CONFLICT, true),
            Self::Maintenance(_) => (Host, reason::HOST_IN_MAINTENANCE, false),
            Self::Data(_) => (Data, reason::WAITING_FOR_METAL3_DATA, false),
            Self::DataFailed(_) => (Data, reason::WAITING_FOR_METAL3_DATA, true),
            Self::Provisioning(_) => (Boot, reason::WAITING_FOR_HOST_PROVISIONING, false),
            Self::BootstrapSecret(_) => (Boot, reason::BOOTSTRAP_SECRET_NOT_FOUND, true),
            Self::Secret(_) => (Boot, reason::SECRET_NOT_FOUND, true),
            Self::HostOffline(_) => (Boot, reason::HOST_OFFLINE, true),
            Self::HostError { .. } => (Boot, reason::HOST_ERROR, true),
            Self::ImageSuspected(_) => (Boot, reason::IMAGE_SUSPECTED, true),
            Self::Workload(_) => (Boot, reason::WORKLOAD_CLUSTER_UNAVAILABLE, true),
            Self::Node(_) => (Boot, reason::WAITING_FOR_NODE, false),
            Self::NodeConflict(_) => (Boot, reason::NODE_CONFLICT, true),
            Self::Protected(_) => (Deletion, reason::HOST_PROTECTED, true),
            Self::Limited { .. } => (Deletion, reason::DEPROVISION_LIMIT_REACHED, false),
            Self::Detached(_) => (Deletion, reason::HOST_DETACHED, true),
            Self::DeletionBlocked(_) => (Deletion, reason::DELETION_HELD, true),
            Self::Deprovisioning(_) | Self::DataRelease(_) | Self::Releasing => {
                (Deletion, reason::DELETING, false)
            }
        };
        Class { phase, reason, is_fault }
    }

    /// How the wait shows in conditions when a request made during it has failed.
    pub fn failed(&self, provisioned: bool) -> Class {
        let (phase, reason) = match (self, self.class().phase) {
            (Self::Unpausing, phase) => {
                (phase, reason::BARE_METAL_HOST_PAUSE_ANNOTATION_REMOVE_FAILED)
            }
            (Self::DataRelease(_), phase) => (phase, reason::DISASSOCIATE_M3_META_DATA_FAILED),
            (_, Phase::Host) => (Phase::Host, reason::ASSOCIATE_BARE_METAL_HOST_FAILED),
            (_, Phase::Data) => (Phase::Data, reason::ASSOCIATE_METAL3_MACHINE_META_DATA_FAILED),
            (_, Phase::Boot) => {
                (Phase::Boot, if provisioned { reason::UPDATE_ERROR } else { reason::CREATE_ERROR })
            }
            (_, Phase::Deletion) => (Phase::Deletion, reason::DELETION_FAILED),
        };
        Class { phase, reason, is_fault: true }
    }
}

/// The spelling of a reason in the deprecated conditions.
pub fn deprecated_reason(reason: &'static str) -> &'static str {
    match reason {
        reason::WAITING_FOR_METAL3_MACHINE_OWNER_REF => reason::WAITING_FOR_M3_MACHINE_OWNER_REF,
        reason::WAITING_FOR_CLUSTER_INFRASTRUCTURE_READY => {
            reason::WAITING_FOR_CLUSTER_INFRASTRUCTURE
        }
        reason::WAITING_FOR_BOOTSTRAP_DATA => reason::WAITING_FOR_BOOTSTRAP_READY,
        reason::ASSOCIATE_BARE_METAL_HOST_FAILED => reason::ASSOCIATE_BMH_FAILED,
        reason::PAUSED => reason::METAL3_MACHINE_PAUSED,
        reason::BARE_METAL_HOST_PAUSE_ANNOTATION_SET_FAILED => {
            reason::PAUSE_ANNOTATION_SET_FAILED_REASON
        }
        reason::BARE_METAL_HOST_PAUSE_ANNOTATION_REMOVE_FAILED => {
            reason::PAUSE_ANNOTATION_REMOVE_FAILED
        }
        reason::ASSOCIATE_METAL3_MACHINE_META_DATA_FAILED => reason::ASSOCIATE_M3_META_DATA_FAILED,
        same => same,
    }
}
