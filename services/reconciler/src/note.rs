//! Annotations in which the reconciler records, on an object, what it has done to it.
//!
//! They are metadata, so they survive a move, and each is written with the change that it records.

/// On an IP claim: the Metal3Data that it is for, which a restore may strip from its ownerRefs.
pub const DATA: &str = "ferrule.io/data";
/// On an IP claim: the name of its Metal3Machine, which the label of this key may have to shorten.
pub const MACHINE: &str = "ferrule.io/machine";
/// On an IP claim: the address that it was bound to. Its status says so too, but a move drops that.
pub const ADDRESS: &str = "ferrule.io/address";
/// On an IP claim: its slot in the pool.
pub const SLOT: &str = "ferrule.io/slot";
/// On a new IPAddress, an endpoint's new IP claim, or a host that was just claimed: nothing relies on
/// it yet. The write that made it so may have arrived after its sender gave up, and can be undone.
/// Removing this is a compare-and-swap that comes before any use. On a host, the claim makes its
/// value the host's UID, which tells it from a claim that was restored.
pub const UNUSED: &str = "ferrule.io/unused";
/// On a host: the user's own data references that the machine's replaced, as JSON, to be put back.
pub const DISPLACED: &str = "ferrule.io/displaced";
/// On a host: it was claimed from this reuse group's reservation.
pub const REUSED: &str = "ferrule.io/reused";
/// On a host that has no image yet: the selector chose it, so it may be exchanged for another.
pub const SELECTED: &str = "ferrule.io/selected";
/// On a reserved host: its UID when its group was last seen. Another shows that it was restored.
pub const RESERVED_AS: &str = "ferrule.io/reserved-as";
/// On a host or Metal3Machine whose cleaning is disabled: whether that is `inherited` or its `own`.
pub const CLEANING_DISABLED: &str = "ferrule.io/cleaning-disabled";
/// On a deleted Metal3Machine: the kind whose CRD was removed, and may have caused the deletion.
pub const HELD_BY_CRD: &str = "ferrule.io/held-by-crd";
/// On a host: `<remediation UID>/<attempt>`, for which one plain reboot has been requested.
pub const REBOOTED_FOR: &str = "ferrule.io/rebooted-for";
/// On a Machine or Node: the labels that were copied from its host, and what they replaced, as JSON.
pub const SYNCED_LABELS: &str = "ferrule.io/synced-labels";
/// On a Metal3Remediation: it may have tainted the Node.
pub const FENCED: &str = "ferrule.io/fenced";
