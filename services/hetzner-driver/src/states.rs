//! What is next for a host.
//!
//! ```text
//! unmanaged --> registering --+--> inspecting --> available --> provisioning --> provisioned
//!                             |                       ^                                |
//!                             |                       '------- deprovisioning <--------'
//!                             '--> externally provisioned
//! ```

use ferrule_api::names::annotation;
use ferrule_controller::Meta;

use crate::{
    host::Host,
    record::{Record, State},
};

#[derive(Debug, PartialEq)]
pub enum Task {
    Rest,
    /// Nothing is done until a person has seen to this.
    Refuse(String),
    Enter(State),
    /// Disarm the rescue system, and enter this state.
    Withdraw(State),
    Register,
    Inspect,
    Install,
    Clean,
    Reboot,
    /// Remove the reboot annotation. A boot into the rescue system begins anew.
    Retry,
}

pub fn decide(host: &Host, record: &Record) -> Task {
    let (is_adopted, is_asked_to_reboot) =
        (host.spec.externally_provisioned, host.has_annotation(annotation::REBOOT));
    let is_running = matches!(record.state, State::Provisioned | State::ExternallyProvisioned);
    let wants_inspection = host.annotation(annotation::INSPECT).is_some_and(|it| it != "disabled");
    let mut keys = host.annotations().keys();
    let hold =
        keys.find(|it| it.strip_prefix(annotation::REBOOT).is_some_and(|it| it.starts_with('/')));
    match record.state {
        State::Unmanaged => obstacle(host).map_or(Task::Enter(State::Registering), Task::Refuse),
        State::Registering if obstacle(host).is_some() => Task::Enter(State::Unmanaged),
        State::Registering => Task::Register,
        State::Inspecting | State::Available | State::Deprovisioning if is_adopted => {
            Task::Withdraw(State::ExternallyProvisioned)
        }
        State::Inspecting | State::Available if !host.is_enrolled() => {
            Task::Withdraw(State::Unmanaged)
        }
        State::ExternallyProvisioned if !is_adopted => Task::Enter(State::Unmanaged),
        // Adoption is how a person says that the system is to stay.
        State::Provisioned if is_adopted => Task::Enter(State::ExternallyProvisioned),
        State::Provisioning | State::Provisioned if !host.has_deployment() => {
            Task::Enter(State::Deprovisioning)
        }
        _ if is_running && (is_asked_to_reboot || record.is_rebooting) => Task::Reboot,
        _ if is_asked_to_reboot => Task::Retry,
        State::Inspecting => Task::Inspect,
        State::Available if wants_inspection => Task::Enter(State::Inspecting),
        State::Available if host.has_deployment() => Task::Enter(State::Provisioning),
        State::Provisioning => Task::Install,
        State::Deprovisioning => Task::Clean,
        _ if !host.spec.online && is_running => {
            Task::Refuse("it cannot be switched off; set spec.online".into())
        }
        _ => hold.map_or(Task::Rest, |key| {
            Task::Refuse(format!("it cannot be held off; remove the annotation {key}"))
        }),
    }
}

/// What keeps a host from being registered.
fn obstacle(host: &Host) -> Option<String> {
    if !host.spec.disable_power_off {
        Some("set spec.disablePowerOff: Robot cannot hold a server off".into())
    } else if host.spec.externally_provisioned {
        None
    } else if host.has_deployment() {
        Some("it has an image, but was not provisioned by this driver. To keep its system, set spec.externallyProvisioned. To enroll it, remove the image".into())
    } else {
        (!host.is_enrolled()).then(|| {
            format!("it is not enrolled. To agree that it is rebooted now, and wiped when it is used, annotate it {}=true", annotation::HETZNER_ENROLL)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{State::*, *};

    #[test]
    fn only_an_enrolled_host_or_a_request_leads_to_a_reset() {
        for (state, words, expected) in [
            (Unmanaged, "", None),
            (Unmanaged, "enrolled image", None),
            (Unmanaged, "enrolled", Some(Task::Enter(Registering))),
            (Unmanaged, "adopted image", Some(Task::Enter(Registering))),
            (Registering, "", Some(Task::Enter(Unmanaged))),
            (Inspecting, "reboot", Some(Task::Withdraw(Unmanaged))),
            (Inspecting, "enrolled adopted", Some(Task::Withdraw(ExternallyProvisioned))),
            (Available, "image", Some(Task::Withdraw(Unmanaged))),
            (Available, "enrolled image inspect", Some(Task::Enter(Inspecting))),
            (Provisioned, "image inspect", Some(Task::Rest)),
            (Provisioned, "image reboot", Some(Task::Reboot)),
            (Provisioned, "adopted", Some(Task::Enter(ExternallyProvisioned))),
            (Provisioned, "enrolled", Some(Task::Enter(Deprovisioning))),
            (ExternallyProvisioned, "adopted enrolled image inspect", Some(Task::Rest)),
            (Deprovisioning, "enrolled adopted", Some(Task::Withdraw(ExternallyProvisioned))),
            (ExternallyProvisioned, "", Some(Task::Enter(Unmanaged))),
        ] {
            let mut host = Host::default();
            let keys = [
                ("enrolled", annotation::HETZNER_ENROLL),
                ("reboot", annotation::REBOOT),
                ("inspect", annotation::INSPECT),
            ];
            let set = keys.into_iter().filter(|it| words.contains(it.0));
            host.metadata.annotations =
                Some(set.map(|(_, key)| (key.into(), "true".into())).collect());
            let image = words.contains("image").then(|| json!({"url": "u"}));
            let spec = json!({"online": true, "disablePowerOff": true, "image": image, "externallyProvisioned": words.contains("adopted")});
            host.spec = serde_json::from_value(spec).unwrap();
            let task = Some(decide(&host, &Record { state, ..Record::default() }));
            assert_eq!(
                task.filter(|it| !matches!(it, Task::Refuse(_))),
                expected,
                "{state:?} {words}"
            );
        }
    }
}
