//! What a host's own status says against a machine that runs on it.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::{annotation, reason},
};

use crate::{
    blocker::{Blocker, StepKind},
    objects::Meta,
};

/// In other states, and so just after a move, `poweredOn` is false merely because nobody has asked.
pub(crate) fn is_off(host: &BareMetalHost) -> bool {
    matches!(host.state(), HostState::Provisioned | HostState::ExternallyProvisioned)
        && host.status.as_ref().is_some_and(|status| !status.powered_on)
}

/// The reconciler leaves a machine ready once its Node has joined, whatever becomes of its host.
pub(crate) fn trouble(host: &BareMetalHost) -> Option<Blocker> {
    let error = host.status.as_ref().and_then(|status| status.error_message.as_deref());
    let mut keys = host.metadata.annotations.iter().flatten().map(|(key, _)| key);
    let off = is_off(host).then(|| match keys.find(|key| key.starts_with(annotation::REBOOT)) {
        _ if !host.spec.online => "is powered off, as it has online: false".to_owned(),
        Some(key) => format!("is powered off, as it has the annotation {key}"),
        None => "is powered off".to_owned(),
    });
    let facts = off.iter().cloned().chain(error.map(|it| format!("reports an error: {it}")));
    let facts: Vec<_> = facts.collect();
    // A host that is being serviced is expected to be off, or to have no answer from its BMC.
    if let Some(why) = host.maintenance().filter(|_| !facts.is_empty()) {
        let why = if why.is_empty() { String::new() } else { format!(" ({why})") };
        return Some(Blocker {
            step: StepKind::Host,
            reason: reason::HOST_IN_MAINTENANCE.to_owned(),
            message: format!(
                "host {} is in maintenance{why}, and {}",
                host.name(),
                facts.join(", and ")
            ),
            fault: false,
            since: None,
        });
    }
    (!facts.is_empty()).then(|| Blocker {
        step: StepKind::Host,
        reason: if off.is_some() { reason::HOST_POWERED_OFF } else { reason::HOST_ERROR }
            .to_owned(),
        message: format!("host {} {}", host.name(), facts.join(", and ")),
        fault: error.is_some() || !host.spec.online,
        since: None,
    })
}
