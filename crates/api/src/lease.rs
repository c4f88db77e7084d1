//! Leader-election Leases, as an onlooker reads them.

use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// The reconciler's Lease. That of a shard has a suffix.
pub const NAME: &str = "ferrule";

/// How long past its end a term still counts: for a change of leader, and clocks that differ.
const GRACE: SignedDuration = SignedDuration::from_secs(30);

/// Whether a Lease of this name is a reconciler's.
pub fn is_ferrules(name: &str) -> bool {
    name.strip_prefix(NAME).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// Whether this `holderIdentity` is a reconciler's. On OpenShift another program shares the Lease.
pub fn is_ferrule(holder: &str) -> bool {
    holder.starts_with(NAME)
}

/// Whether a term of so many `seconds` has been over for too long for its controller to be running.
pub fn has_lapsed(renewed: Timestamp, seconds: i64, now: Timestamp) -> bool {
    now.duration_since(renewed) > SignedDuration::from_secs(seconds).saturating_add(GRACE)
}
