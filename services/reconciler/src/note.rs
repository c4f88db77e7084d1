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
/// Removing this is a compare-and-swap that comes before any use. The value does not matter.
pub const UNUSED: &str = "ferrule.io/unused";
/// On a host: the user's own data references that the machine's replaced, as JSON, to be put back.
pub const DISPLACED: &str = "ferrule.io/displaced";
/// On a host: it was claimed from this reuse group's reservation.
pub const REUSED: &str = "ferrule.io/reused";
/// On a host: `<remediation UID>/<attempt>`, for which one plain reboot has been requested.
pub const REBOOTED_FOR: &str = "ferrule.io/rebooted-for";
/// On a Machine: the keys of the labels that were copied from its host, joined by commas.
pub const SYNCED_LABELS: &str = "ferrule.io/synced-labels";
/// On a Metal3Remediation: it may have tainted the Node.
pub const FENCED: &str = "ferrule.io/fenced";
