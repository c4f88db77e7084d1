//! What to do about each wait of one of OpenShift's Machines.

use ferrule_api::{
    bmo::BareMetalHost,
    names::{annotation, phrase, reason as common},
    openshift::{
        ProviderId,
        names::{self, reason},
    },
    progress::Stage,
};
use serde_json::json;

use super::{Action, Remedy, allow_write, on_host::OnHost, remedy::Target};
use crate::{
    blocker::Blocker,
    chain::OpenShiftChain,
    objects::{Kind, Meta},
};

pub(crate) struct OpenShiftCase<'a> {
    pub chain: OpenShiftChain<'a>,
    pub blocker: &'a Blocker,
    pub is_stopped: bool,
}

impl OpenShiftCase<'_> {
    /// The ways out, of which any one will do. There is at least one.
    pub fn remedies(&self) -> Vec<Remedy> {
        let runs = self.chain.host().is_some_and(|host| !host.is_idle());
        let is_leaving = self.chain.machine.stage() == Stage::Deleting;
        let wipes = |it: &Remedy| match it.action {
            Action::KeepHost => false,
            action => runs && (is_leaving || action == Action::ReplaceMachine),
        };
        let all = self.by_cause().into_iter();
        all.map(|it| if wipes(&it) { it.wiping(self.on_host().name) } else { it }).collect()
    }

    fn by_cause(&self) -> Vec<Remedy> {
        let (host, has_run) = (self.on_host(), self.chain.machine.spec.provider_id.is_some());
        let wait = |text| Action::Wait.by(text);
        match &*self.blocker.reason {
            common::PAUSED => vec![wait("Nothing is done for it until that is MachineAPI again.")],
            common::HELD_BY_FINALIZER => {
                vec![Action::ClearFinalizer.by("Have that finalizer's controller finish.")]
            }
            common::HOST_POWERED_OFF | common::HOST_ERROR | common::HOST_IN_MAINTENANCE => {
                vec![self.for_the_host("Wait. If the power does not change, check the host's BMC.")]
            }
            why if self.is_stopped || why == common::NOT_RECONCILED => {
                vec![Action::StartReconciler.by(
                    "Have the reconciler run, and hold the Lease. Until then the cause may be out of date.",
                )]
            }
            reason::REQUEST_FAILED => vec![allow_write()],
            reason::INVALID_CONFIGURATION if self.names_a_missing_host() => vec![self.forget_host()],
            reason::INVALID_CONFIGURATION => vec![
                Action::CorrectField.by("Correct that field, in its MachineSet's template too."),
            ],
            reason::INSUFFICIENT_RESOURCES => self.no_host(),
            reason::HOST_CONFLICT if self.chain.host().is_some() => vec![host.clear_second()],
            reason::HOST_CONFLICT => vec![self.forget_host()],
            reason::WAITING_FOR_HOST if self.chain.host().is_none() && !has_run => {
                vec![self.for_the_host("Wait for that host."), self.forget_host()]
            }
            reason::WAITING_FOR_NODE if self.chain.node().is_some() => vec![Action::CheckKubelet.by(format!("On {}, have the kubelet run.", host.name))],
            reason::WAITING_FOR_NODE => vec![Action::CheckKubelet.by(format!(
                "On {}, have the kubelet join. See whether `oc get csr` has a pending request of its.",
                host.name
            ))],
            reason::REMEDIATING => vec![self.remediation()],
            reason::ERROR_CHECKING_PROVIDER => self.in_doubt(),
            reason::INSTANCE_MISSING => vec![self.replace("A failed Machine never runs again. Delete it.")],
            reason::DRAIN_BLOCKED | reason::DRAIN_REQUEUED | reason::HOOK_PRESENT => {
                vec![Action::FinishDrain.by("Have the hook, Node, Pod or budget in the cause let go.")]
            }
            reason::DEPROVISIONING_BLOCKED => self.deprovisioning(),
            _ => vec![self.for_the_host("Wait for the baremetal operator. Cleaning disks can take an hour.")],
        }
    }

    fn on_host(&self) -> OnHost<'_> {
        let (namespace, host) = (self.chain.machine.namespace(), self.chain.named_host());
        OnHost { namespace, name: self.chain.host_name().unwrap_or("HOST"), host }
    }

    fn own(&self) -> Target<'_> {
        let machine = self.chain.machine;
        Target {
            namespace: machine.namespace(),
            kind: Kind::OpenShiftMachine,
            name: machine.name(),
        }
    }

    /// What keeps the baremetal operator from getting on with the host, or else `waiting`.
    fn for_the_host(&self, waiting: &str) -> Remedy {
        let on = self.on_host();
        let is_live = self.chain.machine.stage() != Stage::Deleting;
        match (on.host, on.resume()) {
            (Some(host), _) if is_live && host.maintenance().is_some() => on.uncordon(),
            (_, Some(resume)) => resume,
            _ if is_live && on.is_switched_off() => on.switch_on(),
            (Some(host), _) if host.error().is_some() => on.mend(),
            _ => Action::Wait.by(waiting),
        }
    }

    fn names_a_missing_host(&self) -> bool {
        self.chain.host_name().is_some() && self.blocker.message.contains(annotation::HOST)
    }

    fn forget_host(&self) -> Remedy {
        Action::ForgetHost.by("Let any host do.").run([self.own().unannotate(annotation::HOST)])
    }

    fn replace(&self, text: &str) -> Remedy {
        Action::ReplaceMachine.by(text).run([self.own().kubectl("delete", &["--wait=false"])])
    }

    fn no_host(&self) -> Vec<Remedy> {
        if self.blocker.message.contains(&phrase::service(phrase::HOST_SELECTOR)) {
            let text = "Start ferrule-host-selector, or let the reconciler reach it.";
            return vec![Action::StartService.by(text)];
        }
        let add = Action::AddHost.by("Add a host that matches, or free or fix an existing one.");
        let loosen = Action::CorrectSelector.by(format!(
            "Correct or loosen its hostSelector or its annotation {}, in its MachineSet's template too.",
            names::PLACEMENT
        ));
        match &self.blocker.message {
            cause if cause.contains(phrase::NO_HOSTS_AT_ALL) => vec![add],
            cause if cause.contains(phrase::REFUSED_CLAIM) => vec![allow_write(), add],
            cause if cause.contains(phrase::NEAREST_LABEL) => vec![loosen, add],
            _ => vec![add, loosen],
        }
    }

    fn remediation(&self) -> Remedy {
        match self.chain.remediation().filter(|_| self.blocker.fault) {
            Some(failed) => {
                let target =
                    Target { kind: Kind::OpenShiftRemediation, name: failed.name(), ..self.own() };
                Action::EndRemediation
                    .by(format!("Mend the server, end the remediation, and remove any annotation {} from the host.", annotation::UNHEALTHY_LEGACY))
                    .run([target.kubectl("delete", &[])])
            }
            None => self.for_the_host("Wait. If the power does not change, check the host's BMC."),
        }
    }

    /// If the host has been created again.
    fn accept_new_host(&self) -> Option<Remedy> {
        let host = self.chain.host().filter(|it| self.chain.machine.is_host_new(it))?;
        let id = json!({"providerID": ProviderId::of(host).to_string()});
        let text = format!("If {} is the same server as before, say so.", host.name());
        Some(Action::CorrectField.by(text).run([self.own().patch(&id)]))
    }

    fn in_doubt(&self) -> Vec<Remedy> {
        match (self.accept_new_host(), self.chain.host()) {
            (Some(accept), _) => vec![accept],
            _ if self.chain.machine.provider_id().is_none() || self.chain.host_name().is_none() => {
                vec![Action::CorrectField.by("Correct spec.providerID.")]
            }
            // Resumed without its status, it would be wiped.
            (_, Some(host))
                if host.is_unattended() && host.annotation(annotation::HOST_STATUS).is_none() =>
            {
                vec![self.on_host().restore()]
            }
            (_, Some(_)) => {
                vec![self.for_the_host("Wait for the baremetal operator to register it.")]
            }
            (_, None) => vec![
                self.on_host().restore(),
                self.replace(
                    "If the server that ran this Machine is off for good, delete the Machine.",
                ),
            ],
        }
    }

    fn deprovisioning(&self) -> Vec<Remedy> {
        let (on, machine) = (self.on_host(), self.chain.machine);
        let is_anothers = |host: &BareMetalHost| {
            host.spec.externally_provisioned
                && !host.has_deployment()
                && host.spec.user_data.is_none()
        };
        match (on.host, self.accept_new_host().or_else(|| on.resume())) {
            (Some(host), _) if is_anothers(host) && host.spec.online => {
                let off = on.target().patch(&json!({"disablePowerOff": null, "online": false}));
                vec![Action::AllowPowerOff.by(format!("Switch {} off.", on.name)).run([off])]
            }
            (_, Some(remedy)) => vec![remedy],
            (Some(host), _) if host.annotation(annotation::PROTECTED).is_some() => {
                let keep = Action::KeepHost
                    .by(format!(
                        "Keep {} running for good, without a Machine. Its Node stays cordoned, and no MachineSet scales to hosts meanwhile.",
                        on.name
                    ))
                    .run([self.own().remove_finalizer(&machine.metadata, names::FINALIZER)]);
                vec![keep, on.unprotect()]
            }
            _ => vec![Action::Wait.by("Wait for its turn.")],
        }
    }
}
