//! Annotation keys, and the fixed values of some.

/// On a Metal3Machine: its host, as `<namespace>/<name>`.
pub const HOST: &str = "metal3.io/BareMetalHost";
/// On a Metal3Cluster: the prefixes of host labels to copy, separated by commas.
pub const LABEL_SYNC_PREFIXES: &str = "metal3.io/metal3-label-sync-prefixes";
/// Bars a host from selection.
pub const UNHEALTHY: &str = "capm3.metal3.io/unhealthy";
/// [`UNHEALTHY`] as CAPM3 spelled it up to v1.12.
pub const UNHEALTHY_LEGACY: &str = "capi.metal3.io/unhealthy";
/// The value of [`UNHEALTHY`] after remediation has given up.
pub const UNHEALTHY_VALUE: &str = "capm3/UnhealthyNode";
/// Makes the baremetal operator leave a host alone.
pub const HOST_PAUSED: &str = "baremetalhost.metal3.io/paused";
/// The value of [`HOST_PAUSED`] when the pause is that of the host's Cluster.
pub const HOST_PAUSED_VALUE: &str = "metal3.io/capm3";
/// A host's status as JSON, which carries it through a move.
pub const HOST_STATUS: &str = "baremetalhost.metal3.io/status";
/// Marks a host that the baremetal operator no longer manages.
pub const HOST_DETACHED: &str = "baremetalhost.metal3.io/detached";
/// Asks for one reboot of a host. The baremetal operator removes it.
pub const REBOOT: &str = "reboot.metal3.io";
/// With a remediation's UID appended, holds a host powered off.
pub const REMEDIATION_REBOOT_PREFIX: &str = "reboot.metal3.io/metal3-remediation-";
/// On a Metal3Remediation: the deleted Node's annotations, as JSON.
pub const NODE_ANNOTATIONS_BACKUP: &str = "remediation.metal3.io/node-annotations-backup";
/// On a Metal3Remediation: the deleted Node's labels, as JSON.
pub const NODE_LABELS_BACKUP: &str = "remediation.metal3.io/node-labels-backup";
/// On an IP claim: the address that it asks for.
pub const REQUESTED_ADDRESS: &str = "ipAddress";
/// Stops work on one object.
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
/// Marks a Metal3Cluster that another controller manages.
pub const MANAGED_BY: &str = "cluster.x-k8s.io/managed-by";
/// The name of the template that an object was made from.
pub const CLONED_FROM_NAME: &str = "cluster.x-k8s.io/cloned-from-name";
/// The `<kind>.<group>` of the template that an object was made from.
pub const CLONED_FROM_GROUP_KIND: &str = "cluster.x-k8s.io/cloned-from-groupkind";
/// On a v1beta1 object: what only v1beta2 can express, as JSON.
pub const CONVERSION_DATA: &str = "cluster.x-k8s.io/conversion-data";
/// Marks a ClusterClass's dry run.
pub const TOPOLOGY_DRY_RUN: &str = "topology.cluster.x-k8s.io/dry-run";
/// On a CRD: the generation whose objects have been migrated.
pub const CRD_MIGRATION_GENERATION: &str = "crd-migration.cluster.x-k8s.io/observed-generation";
/// Makes a move wait.
pub const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";
/// Marks an object that is deleted only because it has moved.
pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
/// Makes clusterctl accept a CRD whose plural it would spell otherwise.
pub const SKIP_CRD_NAME_CHECK: &str = "clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check";
/// On an IP claim: the random key that makes allocation and release safe to repeat.
pub const LEASE: &str = "ferrule.io/lease";
/// On an IPAddress: the IPAM provider that last confirmed it.
pub const PROVIDER: &str = "ferrule.io/provider";
/// On an IPAddress: a digest of that provider's URL and of the pool's parameters at the time, if
/// it keeps records.
pub const PROVIDER_DIGEST: &str = "ferrule.io/provider-digest";
/// Beside [`LEASE`]: the providers that may hold a lease under that key, joined by commas. If it is
/// missing, the default one may.
pub const PROVIDERS_ASKED: &str = "ferrule.io/providers-asked";
/// Keeps a host from being deprovisioned.
pub const PROTECTED: &str = "ferrule.io/protected";
/// On a released IPAddress that is kept as a hold-down: when that ends, in RFC 3339.
pub const REUSABLE_AFTER: &str = "ferrule.io/reusable-after";
/// On a host that was deprovisioned without being cleaned or switched off: the addresses that its
/// old system may still use, joined by commas.
pub const STILL_RUNNING: &str = "ferrule.io/still-running";
/// Beside [`STILL_RUNNING`], on a control-plane host: its cluster's endpoint.
pub const STILL_SERVING: &str = "ferrule.io/still-serving";
/// On an IP claim whose machine is gone: the host that has its address in [`STILL_RUNNING`].
pub const KEPT_FOR_HOST: &str = "ferrule.io/kept-for-host";
/// On a Metal3Machine whose deletion may be due to the removal of a CRD: `true` if it is meant.
pub const DELETION_CONFIRMED: &str = "ferrule.io/deletion-confirmed";
/// On a stored object that was written in v1beta1: a JSON patch from its converted spec to the
/// spec as it was written.
pub const V1BETA1_SPELLING: &str = "ferrule.io/v1beta1-spelling";
