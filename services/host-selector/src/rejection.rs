//! Why a machine was left without a host.

use std::collections::BTreeMap;

use ferrule_proto::selector::v1::{Host, Rejection, RejectionReason};

use crate::{fleet::Fleet, host, selector::Selector};

/// What narrows a reason.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Detail<'a> {
    None,
    /// A position in the selector.
    Requirement(usize),
    State(&'a str),
}

/// Counts each host once, for a machine with this selector that could take none of them.
pub fn count(fleet: &Fleet<'_>, selector: &Selector<'_>) -> Vec<Rejection> {
    let mut counts = BTreeMap::new();
    for (host, claimed) in fleet.hosts() {
        *counts.entry(first_reason(host, claimed, selector)).or_insert(0) += 1;
    }
    let rejections = counts.into_iter().map(|((reason, detail), count)| {
        let detail = match detail {
            Detail::None => String::new(),
            Detail::Requirement(position) => selector.requirements()[position].to_string(),
            Detail::State(state) => state.to_owned(),
        };
        Rejection { reason: reason.into(), detail, count }
    });
    rejections.collect()
}

fn first_reason<'a>(
    host: &'a Host,
    claimed: bool,
    selector: &Selector<'_>,
) -> (RejectionReason, Detail<'a>) {
    if claimed {
        (RejectionReason::Claimed, Detail::None)
    } else if let Some(position) = selector.first_unmet(&host.labels) {
        (RejectionReason::LabelMismatch, Detail::Requirement(position))
    } else if let Some(fault) = host::fault(host) {
        (fault, Detail::None)
    } else if !host::is_ready(host) {
        (RejectionReason::NotReady, Detail::State(&host.state))
    } else {
        // Nothing else would have kept the machine from taking it.
        (RejectionReason::Reserved, Detail::None)
    }
}
