//! The words that tell apart causes which share a reason.
//!
//! CAPM3 gives several causes one reason, such as `AssociateBareMetalHostFailed`, and Ferrule keeps
//! those reasons. Code that writes such a message and code that needs its cause both use the
//! constant here, so a message can be reworded without changing any decision.

/// A Cluster, Metal3Cluster, Machine or host has a deletion timestamp.
pub const BEING_DELETED: &str = "is being deleted";
/// An object that the machine needs is missing.
pub const NOT_FOUND: &str = "does not exist";
/// host-selector found no host. A count of the rejected ones follows.
pub const NO_HOST: &str = "no host is available";
/// There was no host to reject.
pub const NO_HOSTS_AT_ALL: &str = "no hosts in the namespace";
/// The API server refused the write that claims a host.
pub const REFUSED_CLAIM: &str = "refused a claim";
/// A selector that matches nothing may be mistyped.
pub const NEAREST_LABEL: &str = "the nearest is";
/// The host that a user chose cannot be claimed.
pub const NAMED_HOST: &str = "named in the annotation";
/// That host is in the wrong state.
pub const NOT_CLAIMABLE: &str = "must be available";
/// Another machine names that host.
pub const KEPT_FOR_ANOTHER: &str = "is kept for";
/// The pool of an IP claim is paused.
pub const POOL_PAUSED: &str = "which is paused";
/// A pool names a provider that no flag registers.
pub const UNKNOWN_PROVIDER: &str = "no IPAM provider named";
/// A full pool has an address in its reuse delay.
pub const REUSE_DELAY: &str = "rests until";
/// A missing Secret is named only by the host.
pub const HOST_SECRET: &str = "the host's spec";
/// The host gets no image because of this field.
pub const EXTERNALLY_PROVISIONED: &str = "externallyProvisioned";
/// The Node is to get its providerID from a cloud provider.
pub const CLOUD_PROVIDER: &str = "from the cloud provider";
/// A deletion may be due to the removal of a CRD.
pub const CRD_REMOVED: &str = "CRD is being removed";
/// A second host may be running as the machine.
pub const SECOND_HOST: &str = "also names this machine";
/// Nothing can stop the host because of this field.
pub const CANNOT_POWER_OFF: &str = "disablePowerOff";
/// A deletion waits for the Metal3DataClaim or its Metal3Data to go.
pub const DATA_RELEASE: &str = "waiting for Metal3Data";
/// The owner of hosts or of a pool has not consented, or the reconciler does not share.
pub const NOT_SHARED: &str = "is not shared with";
/// A Secret beside a shared host has the name that a copy needs.
pub const NAME_TAKEN: &str = "its owner must rename or delete it";
/// A deletion for a move, which cannot take a shared host along.
pub const CANNOT_MOVE: &str = "cannot be moved";
/// A field of the Metal3Machine is invalid. Its path starts the message.
pub const FIELD: &str = "spec.";

/// The name of the service that chooses hosts.
pub const HOST_SELECTOR: &str = "host-selector";
/// The name of the default IPAM provider. The name of any other provider ends with it.
pub const IPAM: &str = "ipam";
/// The name of the service that renders cloud-init data.
pub const DATA_RENDERER: &str = "data-renderer";
/// What follows each of those names.
pub const SERVICE: &str = "service";

/// The subject of a message about a service, such as "the ipam service".
pub fn service(name: &str) -> String {
    format!("the {name} {SERVICE}")
}

/// Why a namespace may not use `what`. It is the same whether that is absent or closed, so that a
/// tenant cannot probe for namespaces.
pub fn not_shared(what: &str, tenant: &str, consent: &str) -> String {
    format!(
        "{what} {NOT_SHARED} namespace {tenant}; that takes {consent}, and the reconciler's flag --shared-hosts"
    )
}

/// [`not_shared`], for the hosts of the namespace `owner`.
pub fn hosts_not_shared(owner: &str, tenant: &str) -> String {
    let what = format!("the hardware of namespace {owner}");
    not_shared(&what, tenant, "a HostDeployPolicy there that allows it")
}

/// [`not_shared`], for an IPPool.
pub fn pool_not_shared(owner: &str, pool: &str, tenant: &str) -> String {
    not_shared(&format!("IPPool {owner}/{pool}"), tenant, "an entry in that pool's spec.sharedWith")
}
