//! Where a machine stands, and how each wait is worded and classed.

#[derive(Debug, PartialEq)]
pub enum Stage {
    Ready,
    Paused,
    /// All is set for a host, which the selector is to choose.
    NeedsHost,
    Waiting(Wait),
    /// An answer is on its way, and what was last reported stands until then.
    Undecided,
}

/// What keeps a machine from being ready, or from being gone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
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
    Held(String),
    #[error("{0}")]
    Deprovisioning(String),
    #[error("{0}")]
    DataRelease(String),
    #[error("releasing the host")]
    Releasing,
}

/// The parts of a machine's life, in order. Each has its own condition.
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
    /// It is unlikely to end unless someone acts, so it gets an Event.
    pub is_fault: bool,
}

/// CAPM3's reason for every failure to get a host, a want of free ones included.
const HOST_FAILED: &str = "AssociateBareMetalHostFailed";

impl Wait {
    pub fn class(&self) -> Class {
        use Phase::{Boot, Data, Deletion, Host};
        let (phase, reason, is_fault) = match self {
            Self::Owner(_) => (Host, "WaitingForMetal3MachineOwnerRef", false),
            Self::Cluster(_) => (Host, "WaitingForClusterInfrastructureReady", false),
            Self::Metal3Cluster(_) => (Host, "WaitingforMetal3Cluster", false),
            Self::Bootstrap(_) => (Host, "WaitingForBootstrapData", false),
            Self::Invalid(_) => (Host, "InvalidConfiguration", true),
            Self::NoHost(_) | Self::Unfit(_) => (Host, HOST_FAILED, true),
            Self::ReusedHost(_) => (Host, "WaitingForReusedHost", false),
            Self::Claiming | Self::Unpausing => (Host, "WaitingForHost", false),
            Self::HostMissing(_) => (Host, "HostNotFound", true),
            Self::HostConflict(_) => (Host, "HostConflict", true),
            Self::Data(_) => (Data, "WaitingForMetal3Data", false),
            Self::DataFailed(_) => (Data, "WaitingForMetal3Data", true),
            Self::Provisioning(_) => (Boot, "WaitingForHostProvisioning", false),
            Self::BootstrapSecret(_) => (Boot, "BootstrapSecretNotFound", true),
            Self::Secret(_) => (Boot, "SecretNotFound", true),
            Self::HostOffline(_) => (Boot, "HostOffline", true),
            Self::HostError { .. } => (Boot, "HostError", true),
            Self::Workload(_) => (Boot, "WorkloadClusterUnavailable", true),
            Self::Node(_) => (Boot, "WaitingForNode", false),
            Self::NodeConflict(_) => (Boot, "NodeConflict", true),
            Self::Protected(_) => (Deletion, "HostProtected", true),
            Self::Limited { .. } => (Deletion, "DeprovisionLimitReached", false),
            Self::Detached(_) => (Deletion, "HostDetached", true),
            Self::Held(_) => (Deletion, "DeletionHeld", true),
            Self::Deprovisioning(_) | Self::DataRelease(_) | Self::Releasing => {
                (Deletion, "Deleting", false)
            }
        };
        Class { phase, reason, is_fault }
    }

    /// How it shows when a request that was made during this wait has failed.
    pub fn failed(&self, provisioned: bool) -> Class {
        let (phase, reason) = match (self, self.class().phase) {
            (Self::Unpausing, phase) => (phase, "BareMetalHostPauseAnnotationRemoveFailed"),
            (Self::DataRelease(_), phase) => (phase, "DisassociateM3MetaDataFailed"),
            (_, Phase::Host) => (Phase::Host, HOST_FAILED),
            (_, Phase::Data) => (Phase::Data, "AssociateMetal3MachineMetaDataFailed"),
            (_, Phase::Boot) => {
                (Phase::Boot, if provisioned { "UpdateError" } else { "CreateError" })
            }
            (_, Phase::Deletion) => (Phase::Deletion, "DeletionFailed"),
        };
        Class { phase, reason, is_fault: true }
    }
}

/// The spelling of a reason in the deprecated conditions.
pub fn deprecated_reason(reason: &'static str) -> &'static str {
    match reason {
        "WaitingForMetal3MachineOwnerRef" => "WaitingForM3MachineOwnerRef",
        "WaitingForClusterInfrastructureReady" => "WaitingForClusterInfrastructure",
        "WaitingForBootstrapData" => "WaitingForBootstrapReady",
        HOST_FAILED => "AssociateBMHFailed",
        "Paused" => "Metal3MachinePaused",
        "BareMetalHostPauseAnnotationSetFailed" => "PauseAnnotationSetFailedReason",
        "BareMetalHostPauseAnnotationRemoveFailed" => "PauseAnnotationRemoveFailed",
        "AssociateMetal3MachineMetaDataFailed" => "AssociateM3MetaDataFailed",
        same => same,
    }
}
