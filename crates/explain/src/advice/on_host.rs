//! Remedies that touch only a host, whichever API its machine is of.

use ferrule_api::{bmo::BareMetalHost, names::annotation};
use serde_json::json;

use super::{Action, Remedy, remedy::Target};
use crate::objects::{Kind, Meta};

pub(super) struct OnHost<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// Unless it cannot be read.
    pub host: Option<&'a BareMetalHost>,
}

impl OnHost<'_> {
    pub fn target(&self) -> Target<'_> {
        Target { namespace: self.namespace, kind: Kind::Host, name: self.name }
    }

    /// Whether it has a system, which its spec keeps from running.
    pub fn is_switched_off(&self) -> bool {
        self.host.is_some_and(|it| {
            (it.has_deployment() || it.spec.externally_provisioned) && !it.spec.online
        })
    }

    pub fn uncordon(&self) -> Remedy {
        Action::Uncordon
            .by(format!("When the work on {} is done, end its maintenance.", self.name))
            .run(self.is_switched_off().then(|| self.target().patch(&json!({"online": true}))))
            .run([self.target().unannotate(annotation::MAINTENANCE)])
    }

    pub fn mend(&self) -> Remedy {
        let name = self.name;
        Action::MendHost
            .by(format!("Mend what {name} reports. The baremetal operator tries again by itself."))
    }

    pub fn switch_on(&self) -> Remedy {
        let name = self.name;
        Action::SwitchOn
            .by(format!("Switch {name} on, and in Git too if its manifest is applied from there."))
            .run([self.target().patch(&json!({"online": true}))])
    }

    /// If an annotation has the baremetal operator leave the host alone.
    pub fn resume(&self) -> Option<Remedy> {
        let host = self.host?;
        let holds = [annotation::HOST_DETACHED, annotation::HOST_PAUSED].into_iter();
        let holds = holds.filter(|key| host.annotation(key).is_some());
        let commands: Vec<_> = holds.map(|key| self.target().unannotate(key)).collect();
        let text = format!("Hand {} back to the baremetal operator.", self.name);
        (!commands.is_empty()).then(|| Action::ResumeHost.by(text).run(commands))
    }

    pub fn unprotect(&self) -> Remedy {
        Action::Unprotect
            .by("Let the deletion go on.")
            .run([self.target().unannotate(annotation::PROTECTED)])
            .wiping(self.name)
    }

    pub fn restore(&self) -> Remedy {
        Action::RestoreHost.by(format!(
            "Restore {} from a backup, with its consumerRef, its image and its status. Without the status, the baremetal operator would wipe it.",
            self.name
        ))
    }

    /// For another host than this, which names the same machine.
    pub fn clear_second(&self) -> Remedy {
        let spec = json!({"image": null, "customDeploy": null, "userData": null, "metaData": null, "networkData": null});
        Action::ClearSecondHost
            .by("Find out what the other host runs. If that can go, remove its image.")
            .run([Target { name: "HOST", ..self.target() }.patch(&spec)])
            .wiping("that host")
    }
}
