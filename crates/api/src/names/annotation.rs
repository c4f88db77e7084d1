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
/// The value of [`HOST_PAUSED`] on a host that is paused because its Cluster is.
pub const HOST_PAUSED_VALUE: &str = "metal3.io/capm3";
/// A host's status as JSON, because a move does not copy status.
pub const HOST_STATUS: &str = "baremetalhost.metal3.io/status";
/// Marks a host that the baremetal operator no longer manages.
pub const HOST_DETACHED: &str = "baremetalhost.metal3.io/detached";
/// On an available host: asks for another inspection, unless it is `disabled`. The baremetal
/// operator removes the request.
pub const INSPECT: &str = "inspect.metal3.io";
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
/// Pauses the reconciliation of one object.
pub const PAUSED: &str = "cluster.x-k8s.io/paused";
/// On a Machine: health checks leave it alone.
pub const SKIP_REMEDIATION: &str = "cluster.x-k8s.io/skip-remediation";
/// On a Machine: it is to be treated as unhealthy. With the value [`MAINTENANCE`], it is evacuated.
pub const REMEDIATE_MACHINE: &str = "cluster.x-k8s.io/remediate-machine";
/// On a Machine: a scale-down deletes it first.
pub const DELETE_MACHINE: &str = "cluster.x-k8s.io/delete-machine";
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
/// Makes `clusterctl move` wait until it is removed.
pub const BLOCK_MOVE: &str = "clusterctl.cluster.x-k8s.io/block-move";
/// Marks an object that is deleted only because it has moved.
pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
/// Makes clusterctl accept a CRD whose plural it would spell otherwise.
pub const SKIP_CRD_NAME_CHECK: &str = "clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check";
/// On an IP claim: the random key that makes allocation and release safe to repeat.
pub const LEASE: &str = "ferrule.io/lease";
/// On an IPAddress: the IPAM provider that last confirmed it.
pub const PROVIDER: &str = "ferrule.io/provider";
/// On an IPAddress whose provider keeps its own records: a digest of that provider's URL and of the
/// pool's parameters when it confirmed the address.
pub const PROVIDER_DIGEST: &str = "ferrule.io/provider-digest";
/// On an IP claim: the providers that may hold a lease under its [`LEASE`] key, joined by commas.
/// If it is missing, the default provider may.
pub const PROVIDERS_ASKED: &str = "ferrule.io/providers-asked";
/// Keeps a host from being deprovisioned.
pub const PROTECTED: &str = "ferrule.io/protected";
/// On a released IPAddress that is kept for the reuse delay: when the delay ends, in RFC 3339.
pub const REUSABLE_AFTER: &str = "ferrule.io/reusable-after";
/// On a host that was deprovisioned without being cleaned or switched off: the addresses that its
/// old system may still use, joined by commas.
pub const STILL_RUNNING: &str = "ferrule.io/still-running";
/// On a control-plane host with [`STILL_RUNNING`]: the cluster endpoint that it may still announce.
pub const STILL_SERVING: &str = "ferrule.io/still-serving";
/// On an IP claim whose machine is gone: the host that has its address in [`STILL_RUNNING`].
pub const KEPT_FOR_HOST: &str = "ferrule.io/kept-for-host";
/// On a Metal3Machine whose deletion may be due to the removal of a CRD: the user sets it to `true`
/// to confirm that the deletion is intended.
pub const DELETION_CONFIRMED: &str = "ferrule.io/deletion-confirmed";
/// On a stored object that was written in v1beta1: a JSON patch from its converted spec to the
/// spec as it was written.
pub const V1BETA1_SPELLING: &str = "ferrule.io/v1beta1-spelling";
/// On an IP claim: the Metal3Data that it is for. A restore may strip that from its ownerRefs.
pub const DATA: &str = "ferrule.io/data";
/// On an IP claim: the full name of its Metal3Machine. The label with this key may be shortened.
pub const MACHINE: &str = "ferrule.io/machine";
/// On an IP claim: the address that it was bound to. Its status has that too, but a move drops
/// status.
pub const ADDRESS: &str = "ferrule.io/address";
/// On an IP claim: its slot in the pool.
pub const SLOT: &str = "ferrule.io/slot";
/// On a new IPAddress, an endpoint's new IP claim, or a host that was just claimed: nothing relies
/// on it yet.
///
/// A write can take effect after its sender has timed out, and this marks such a write as safe to
/// undo. It is removed by compare-and-swap before any use. On a host, the value is the host's UID
/// at the time of the claim, so a different UID shows that the host was restored.
pub const UNUSED: &str = "ferrule.io/unused";
/// On a host: the user's own Secret references that provisioning replaced, as JSON. Deprovisioning
/// restores them.
pub const DISPLACED: &str = "ferrule.io/displaced";
/// On a claimed host: the node reuse group for which it was reserved before the claim.
pub const REUSED: &str = "ferrule.io/reused";
/// On a host that has no image yet: the selector chose it, so it may be exchanged for another.
pub const SELECTED: &str = "ferrule.io/selected";
/// On a reserved host: its UID when its group was last seen to exist. A different UID shows that
/// the host was restored.
pub const RESERVED_AS: &str = "ferrule.io/reserved-as";
/// On a host or Metal3Machine whose cleaning is disabled: whether that is `inherited` or its `own`.
pub const CLEANING_DISABLED: &str = "ferrule.io/cleaning-disabled";
/// On a deleted Metal3Machine: the kind whose CRD was removed, which may have caused the deletion.
pub const HELD_BY_CRD: &str = "ferrule.io/held-by-crd";
/// On a host that must not be powered off: the `<remediation UID>/<attempt>` that has already
/// requested a reboot.
pub const REBOOTED_FOR: &str = "ferrule.io/rebooted-for";
/// On a Machine or Node: the labels copied from its host, and the values they replaced, as JSON.
pub const SYNCED_LABELS: &str = "ferrule.io/synced-labels";
/// On a Metal3Remediation: the remediation may have tainted the Node.
pub const FENCED: &str = "ferrule.io/fenced";
/// On a Metal3Data: the renderer's warnings. The data is rendered only once, and a move would drop
/// them from the status.
pub const RENDER_WARNINGS: &str = "ferrule.io/render-warnings";
/// On an IPPool: a record of its allocations, as JSON, so that a restored pool knows which are
/// still to be restored.
pub const HELD: &str = "ferrule.io/held";
/// On a restored IPPool: the allocations from [`HELD`] that have not been restored yet, as JSON.
pub const AWAITED: &str = "ferrule.io/awaited";
/// On an IPAddress: `<provider>@<digest of its URL>` for each provider server that has a lease for
/// it, joined by commas.
pub const SERVERS: &str = "ferrule.io/servers";
/// On an IPPool, set by the user: the digests of provider servers that are gone for good, joined by
/// commas. Ferrule no longer waits to release leases there.
pub const SERVERS_GONE: &str = "ferrule.io/servers-gone";
/// On a host, set by the user: it is being serviced, for this reason.
pub const MAINTENANCE: &str = "ferrule.io/maintenance";
/// On a claimed host: the user asked for it by name, so its machine never takes another.
pub const REQUESTED: &str = "ferrule.io/requested";
/// On a host that is being provisioned: its failed attempts with the current image, as JSON.
pub const FAILED_ATTEMPTS: &str = "ferrule.io/failed-attempts";
/// On a host that was marked [`UNHEALTHY`] because it would not provision: a digest of the image. It
/// is removed once another host is provisioned with that image.
pub const FAILED_IMAGE: &str = "ferrule.io/failed-image";
/// On a host: the `rootDeviceHints` and `raid` that were copied from a machine, as JSON.
pub const COPIED_LAYOUT: &str = "ferrule.io/copied-layout";
/// On a host that was not cleaned: the reuse group whose data is on its disks.
pub const KEPT_DISKS: &str = "ferrule.io/kept-disks";
/// On a host that has left that group: its disks are cleaned before its next image is written.
pub const CLEANING_DUE: &str = "ferrule.io/cleaning-due";
/// On a host that a machine of another namespace has claimed: the UIDs of the host, of the machine's
/// CRD and of the machine, joined by slashes. They tell a deleted machine from one that a restore
/// has yet to bring.
pub const CLAIMED_AS: &str = "ferrule.io/claimed-as";
/// On such a host: that machine's cluster. As a label, it would tie the host to a cluster of that
/// name in the host's own namespace.
pub const TENANT_CLUSTER: &str = "ferrule.io/tenant-cluster";
/// On a host that is reserved for a group of another namespace: when that ends, in RFC 3339.
pub const RESERVED_UNTIL: &str = "ferrule.io/reserved-until";
/// On an IPClaim on a shared pool: the claim of another namespace that it holds an address for, as
/// `<namespace>/<kind>/<name>/<lease key>`.
pub const CLAIMED_FOR: &str = "ferrule.io/claimed-for";
/// On a Hetzner host: its server's number.
pub const HETZNER_SERVER: &str = "ferrule.io/hetzner-server";
/// On a Hetzner host: the Secret with Robot's credentials and the SSH key.
pub const HETZNER_SECRET: &str = "ferrule.io/hetzner-secret";
/// On a Hetzner host: `true` agrees that it is rebooted, and that its disks are used.
pub const HETZNER_ENROLL: &str = "ferrule.io/hetzner-enroll";
/// On a Hetzner host: the ConfigMap with its partitions.
pub const HETZNER_LAYOUT: &str = "ferrule.io/hetzner-layout";
/// On a Hetzner host: the driver's record of it, as JSON.
pub const HETZNER_STATE: &str = "ferrule.io/hetzner-state";
