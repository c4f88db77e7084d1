//! The selector's answers in words.

use ferrule_api::names::phrase::{FIELD, NEAREST_LABEL, NO_HOSTS_AT_ALL, REFUSED_CLAIM};
use ferrule_proto::selector::v1::{InvalidSelector, NoHost, Rejection, RejectionReason};

/// Why a machine has no host, such as "40 hosts: 31 claimed, 6 lack label tier=gold, 3 in error".
pub fn explain(no_host: &NoHost) -> String {
    if let Some(host) = &no_host.awaited_host {
        return format!("waiting for reuse host {}, still {}", host.name, state(&host.state));
    }
    let counts: Vec<_> = no_host.rejections.iter().map(count).collect();
    match no_host.total_hosts {
        0 => format!("there are {NO_HOSTS_AT_ALL}"),
        1 => format!("1 host: {}", counts.join(", ")),
        total => format!("{total} hosts: {}", counts.join(", ")),
    }
}

fn count(rejection: &Rejection) -> String {
    let Rejection { count, detail, nearest, .. } = rejection;
    let verb = |one, several| if *count == 1 { one } else { several };
    let words = match rejection.reason() {
        RejectionReason::NotNamed => "not named",
        RejectionReason::Claimed => "claimed",
        // "Lack label !spare" would say the opposite of what is wrong.
        RejectionReason::LabelMismatch if detail.contains('!') || detail.contains(" notin ") => {
            &format!("{} not match {detail}", verb("does", "do"))
        }
        RejectionReason::LabelMismatch | RejectionReason::NoSpreadLabel => {
            &format!("{} label {detail}", verb("lacks", "lack"))
        }
        RejectionReason::HardwareMismatch => &format!("{} not have {detail}", verb("does", "do")),
        RejectionReason::HardwareUnknown => {
            &format!("{} the inspection data to show {detail}", verb("lacks", "lack"))
        }
        RejectionReason::Unfit => &format!("{} not fit the data template", verb("does", "do")),
        RejectionReason::NamedByMachine => "named by another machine",
        RejectionReason::RefusedClaim => REFUSED_CLAIM,
        RejectionReason::Deleting => "being deleted",
        RejectionReason::InMaintenance => "in maintenance",
        RejectionReason::AwaitsCleaning => "waiting to be cleaned",
        RejectionReason::HoldsOwnersData => &format!("{} the owner's data", verb("holds", "hold")),
        RejectionReason::InError => "in error",
        RejectionReason::Unhealthy => "marked unhealthy",
        RejectionReason::Paused => "paused",
        RejectionReason::Detached => "detached",
        RejectionReason::HasImage => "with an image already set",
        RejectionReason::NotReady => state(detail),
        RejectionReason::Reserved => "reserved for another group",
        RejectionReason::OutsideFailureDomain => &format!("outside the failure domain {detail}"),
        RejectionReason::Spread => &format!("ruled out by the spread, which needs {detail}"),
        RejectionReason::Unspecified => "not eligible",
    };
    match &**nearest {
        "" => format!("{count} {words}"),
        _ => format!("{count} {words} ({NEAREST_LABEL} {nearest})"),
    }
}

fn state(state: &str) -> &str {
    if state.is_empty() { "unregistered" } else { state }
}

/// What is wrong with a selector, with the field's path in the Metal3Machine.
pub fn explain_invalid(invalid: &InvalidSelector) -> String {
    let mut words = invalid.field.split('_');
    let first = words.next().unwrap_or_default();
    let capitalized = words.flat_map(|word| {
        let mut letters = word.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters)
    });
    let parent = if first.starts_with("spread.") { "placement" } else { "hostSelector" };
    format!("{FIELD}{parent}.{first}{}: {}", capitalized.collect::<String>(), invalid.message)
}

/// An amount of memory as a Kubernetes quantity, in the largest binary unit that divides it.
pub fn memory(bytes: u64) -> String {
    let units = [(40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")];
    let unit = units.into_iter().find(|&(bits, _)| bytes > 0 && bytes.trailing_zeros() >= bits);
    let (bits, suffix) = unit.unwrap_or_default();
    format!("{}{suffix}", bytes >> bits)
}
