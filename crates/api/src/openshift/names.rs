//! The names that OpenShift's controllers and Ferrule share. `docs/reference/openshift.md` says what
//! each is for.

#![allow(missing_docs, reason = "the manual has them")]

pub const NAMESPACE: &str = "openshift-machine-api";
/// That of the provider that Ferrule replaces, so that the two never both write.
pub const LEASE: &str = "controller-leader-election-capbm";
pub const MACHINE_API: &str = "MachineAPI";

pub const FINALIZER: &str = "machine.machine.openshift.io";
/// Old versions of that provider left this on Nodes.
pub const NODE_FINALIZER: &str = "metal3.io/capbm";

pub const CLUSTER_LABEL: &str = "machine.openshift.io/cluster-api-cluster";
pub const OLD_CLUSTER_LABEL: &str = "sigs.k8s.io/cluster-api-cluster";
pub const ROLE_LABEL: &str = "machine.openshift.io/cluster-api-machine-role";
pub const OLD_ROLE_LABEL: &str = "sigs.k8s.io/cluster-api-machine-role";

pub const PLACEMENT: &str = "ferrule.io/placement";
pub const INSTANCE_STATE: &str = "machine.openshift.io/instance-state";
pub const EXCLUDE_DRAINING: &str = "machine.openshift.io/exclude-node-draining";
pub const SCALE_TO_HOSTS: &str = "metal3.io/autoscale-to-hosts";
pub const EXTERNAL_REMEDIATION: &str = "host.metal3.io/external-remediation";
pub const POWER_OFF: &str = "reboot.metal3.io/capbm-requested-power-off";
pub const POWERED_OFF: &str = "remediation.metal3.io/powered-off-for-remediation";
pub const POWER_ON_DEADLINE: &str = "remediation.metal3.io/power-on-will-timeout-at";

pub mod phase {
    pub const PROVISIONING: &str = "Provisioning";
    pub const PROVISIONED: &str = "Provisioned";
    pub const RUNNING: &str = "Running";
    pub const DELETING: &str = "Deleting";
    pub const FAILED: &str = "Failed";
}

pub mod condition {
    pub const READY: &str = "Ready";
    pub const INSTANCE_EXISTS: &str = "InstanceExists";
    pub const DRAINABLE: &str = "Drainable";
    pub const TERMINABLE: &str = "Terminable";
    pub const DRAINED: &str = "Drained";
    pub const PAUSED: &str = "Paused";
}

pub mod reason {
    pub const INSTANCE_NOT_CREATED: &str = "InstanceNotCreated";
    pub const INSTANCE_MISSING: &str = "InstanceMissing";
    pub const ERROR_CHECKING_PROVIDER: &str = "ErrorCheckingProvider";
    pub const HOOK_PRESENT: &str = "HookPresent";
    pub const AUTHORITATIVE: &str = "AuthoritativeAPIMachineAPI";
    pub const NOT_AUTHORITATIVE: &str = "AuthoritativeAPINotMachineAPI";
    pub const FAILED_VALIDATE: &str = "FailedValidate";
    pub const INVALID_CONFIGURATION: &str = "InvalidConfiguration";
    pub const INSUFFICIENT_RESOURCES: &str = "InsufficientResources";
    pub const HOST_CONFLICT: &str = "HostConflict";
    pub const WAITING_FOR_HOST: &str = "WaitingForHost";
    pub const WAITING_FOR_NODE: &str = "WaitingForNode";
    pub const REMEDIATING: &str = "Remediating";
    pub const DEPROVISIONING_BLOCKED: &str = "DeprovisioningBlocked";
    pub const DEPROVISIONING: &str = "Deprovisioning";
    pub const REQUEST_FAILED: &str = "RequestFailed";
    pub const DRAIN_BLOCKED: &str = "DrainBlocked";
    pub const DRAIN_PROCEEDS: &str = "DrainProceeds";
    pub const DRAIN_REQUEUED: &str = "DrainRequeued";
    pub const DRAIN_SUCCEEDED: &str = "DrainSucceeded";
    pub const DRAIN_SKIPPED: &str = "DrainSkipped";
}

/// Whether a Machine whose `Ready` condition has this reason waits for a person.
pub fn is_fault(why: &str) -> bool {
    [
        reason::INVALID_CONFIGURATION,
        reason::INSUFFICIENT_RESOURCES,
        reason::HOST_CONFLICT,
        reason::ERROR_CHECKING_PROVIDER,
        reason::INSTANCE_MISSING,
        reason::DEPROVISIONING_BLOCKED,
        reason::REQUEST_FAILED,
    ]
    .contains(&why)
}
