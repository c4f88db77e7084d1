//! Finalizers.

/// On a Metal3Cluster.
pub const CLUSTER: &str = "metal3cluster.infrastructure.cluster.x-k8s.io";
/// On a Metal3Machine and its Metal3DataClaim.
pub const MACHINE: &str = "metal3machine.infrastructure.cluster.x-k8s.io";
/// On a Metal3DataTemplate.
pub const DATA_TEMPLATE: &str = "metal3datatemplate.infrastructure.cluster.x-k8s.io";
/// On a Metal3DataClaim and its Metal3Data.
pub const DATA_CLAIM: &str = "metal3dataclaim.infrastructure.cluster.x-k8s.io";
/// On a Metal3Data and its IP claims.
pub const DATA: &str = "metal3data.infrastructure.cluster.x-k8s.io";
/// On a Metal3Remediation, from before power-off until the Node is restored.
pub const REMEDIATION: &str = "metal3remediation.infrastructure.cluster.x-k8s.io";
/// On an IPPool.
pub const IP_POOL: &str = "ippool.ipam.metal3.io";
/// On an IPClaim.
pub const IP_CLAIM: &str = "ipclaim.ipam.metal3.io";
/// On a Metal3 IPAddress.
pub const IP_ADDRESS: &str = "ipaddress.ipam.metal3.io";
/// On an IPAddressClaim that an IPPool serves.
pub const CAPI_IP_ADDRESS_CLAIM: &str = "ipam.metal3.io/ipaddressclaim";
/// On a Cluster API IPAddress from an IPPool.
pub const CAPI_IP_ADDRESS: &str = "ipam.metal3.io/ipaddress";
/// On an IPClaim that holds an address for a claim of another namespace.
pub const SHARED_ADDRESS: &str = "ferrule.io/shared-address";
/// The garbage collector's, during a foreground deletion.
pub const FOREGROUND_DELETION: &str = "foregroundDeletion";
/// The garbage collector's, during a deletion that keeps dependants.
pub const ORPHAN: &str = "orphan";
