//! Reasons to doubt a report.

use std::collections::BTreeMap;

use ferrule_api::{lease, openshift};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use serde::Serialize;

use crate::objects::{Kind, Meta, Objects, Unseen};

/// Something that a reader should know before trusting the rest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    /// What it is about.
    pub reason: WarningReason,
    /// The same, for people.
    pub message: String,
}

/// What a warning is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum WarningReason {
    /// No reconciler holds its Lease.
    ReconcilerStopped,
    /// A machine has changed since the reconciler last reported on it.
    StaleStatus,
    /// The cluster does not have a kind.
    NotServed,
    /// The user may not read a kind.
    Forbidden,
    /// A request failed.
    ReadFailed,
    /// An object cannot be parsed.
    Unreadable,
    /// Something is amiss that does not hold the machine up.
    Remark,
}

impl Warning {
    pub(crate) fn new(reason: WarningReason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    /// Those that concern the objects as a whole.
    pub fn about(objects: &Objects, now: Timestamp) -> Vec<Self> {
        let mut warnings = Vec::from_iter(stopped(objects, now));
        let (mut absent, mut forbidden, mut failed) = (vec![], vec![], BTreeMap::new());
        for (kind, why) in &objects.unseen {
            match (kind, why) {
                // On OpenShift, only the Lease says whether Ferrule acts at all.
                (Kind::Lease, Unseen::Forbidden) if objects.is_openshift => {
                    forbidden.push(kind.resource())
                }
                // Few may read Leases, and a cluster need not have the other kinds.
                (Kind::Lease, Unseen::Forbidden)
                | (
                    Kind::CapiClaim
                    | Kind::CapiAddress
                    | Kind::HardwareData
                    | Kind::OpenShiftRemediation,
                    Unseen::NotServed,
                ) => {}
                (_, Unseen::NotServed) => absent.push(kind.resource()),
                (_, Unseen::Forbidden) => forbidden.push(kind.resource()),
                (_, Unseen::Failed(error)) => {
                    failed.entry(error).or_insert(vec![]).push(kind.name())
                }
            }
        }
        for (reason, words, kinds) in [
            (WarningReason::NotServed, "the cluster does not serve", absent),
            (WarningReason::Forbidden, "you may not list", forbidden),
        ] {
            if !kinds.is_empty() {
                warnings.push(Self::new(reason, format!("{words} {}", kinds.join(", "))));
            }
        }
        warnings.extend(objects.closed.iter().map(|name| {
            let message =
                format!("you may not read namespace {name}, so what only it knows is not shown");
            Self::new(WarningReason::Forbidden, message)
        }));
        warnings.extend(failed.into_iter().map(|(error, kinds)| {
            let message = format!("may be out of date: {error} (reading {})", kinds.join(", "));
            Self::new(WarningReason::ReadFailed, message)
        }));
        if let Some(((kind, namespace, name), problem)) = objects.unreadable.first_key_value() {
            let more = match objects.unreadable.len() - 1 {
                0 => String::new(),
                count => format!(" (and {count} more)"),
            };
            let message =
                format!("cannot parse {} {namespace}/{name}{more}: {problem}", kind.name());
            warnings.push(Self::new(WarningReason::Unreadable, message));
        }
        warnings
    }
}

/// Without any Lease nothing is known, as leader election may be off. A shard that was given up
/// leaves its Lease behind, so one that is held is enough.
fn stopped(objects: &Objects, now: Timestamp) -> Option<Warning> {
    if objects.unseen.contains_key(&Kind::Lease) {
        return None;
    }
    let is_ours = |it: &&Lease| {
        if objects.is_openshift {
            it.name() == openshift::names::LEASE
        } else {
            lease::is_ferrules(it.name())
        }
    };
    let terms = objects.all::<Lease>().filter(is_ours).filter_map(|lease| {
        let spec = lease.spec.as_ref()?;
        Some((spec.renew_time.as_ref()?.0, spec.lease_duration_seconds?, lease))
    });
    let (renewed, seconds, lease) = terms.max_by_key(|term| term.0)?;
    let name = format!("{}/{}", lease.namespace(), lease.name());
    let holder = lease.spec.as_ref()?.holder_identity.as_deref();
    let message = if lease::has_lapsed(renewed, seconds.into(), now) {
        format!("the reconciler is not running: its Lease {name} was last renewed at {renewed:.0}")
    } else {
        let other = holder.filter(|it| objects.is_openshift && !lease::is_ferrule(it))?;
        format!("{other} holds the Lease {name}, so Ferrule does not act, and no host is protected")
    };
    Some(Warning::new(WarningReason::ReconcilerStopped, message))
}
