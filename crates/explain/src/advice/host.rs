//! Getting a host, writing its image, and letting go of it.

use ferrule_api::{
    bmo::BareMetalHost,
    names::{annotation, finalizer, label, phrase, reason},
};
use serde_json::json;

use super::{
    Action, Case, Remedy, allow_write,
    cluster::{correct_field, create_secret},
    mend_cause,
};
use crate::objects::{Kind, Meta};

const RAISE: &str =
    "Raise the limit, on which every deletion that it holds wipes its host in turn.";

impl Case<'_> {
    pub(super) fn host(&self) -> Vec<Remedy> {
        let has_run = self.chain.metal3.is_some_and(|it| it.spec.provider_id.is_some());
        match self.reason() {
            reason::WAITING_FOR_METAL3_DATA => self.misfit(),
            reason::ASSOCIATE_BARE_METAL_HOST_FAILED => self.no_host(),
            reason::WAITING_FOR_REUSED_HOST => vec![Action::Wait.by("Wait for that host."), self.end_reservation()],
            reason::WAITING_FOR_HOST => vec![Action::Wait.by("Wait: this takes a moment.")],
            reason::HOST_CONFLICT if self.chain.host().is_some() => vec![self.on_host().clear_second()],
            reason::HOST_NOT_FOUND | reason::HOST_CONFLICT if has_run => vec![
                self.on_host().restore(),
                self.replace("If the server that ran this machine is off for good, have the machine replaced."),
            ],
            reason::HOST_NOT_FOUND | reason::HOST_CONFLICT => vec![self.forget_host()],
            reason::HOST_OFFLINE | reason::HOST_POWERED_OFF | reason::HOST_ERROR => vec![self.power()],
            reason::HOST_PROTECTED | reason::DEPROVISION_LIMIT_REACHED | reason::HOST_DETACHED | reason::DELETION_HELD
            | reason::DELETING => self.deletion(),
            _ => vec![mend_cause()],
        }
    }

    fn no_host(&self) -> Vec<Remedy> {
        let namespace = self.chain.host_namespace();
        let add = Action::AddHost.by(format!("Add a BareMetalHost to namespace {namespace}."));
        if self.says(phrase::NO_HOSTS_AT_ALL) {
            vec![add]
        } else if self.says(phrase::REFUSED_CLAIM) {
            vec![allow_write(), add]
        } else if self.says(phrase::NO_HOST) {
            let selects = self.chain.metal3.is_some_and(|it| it.spec.host_selector.is_some());
            let text = "Correct or loosen spec.hostSelector, here and in the \
                         Metal3MachineTemplate if there is one.";
            let correct = selects.then(|| Action::CorrectSelector.by(text));
            let add =
                Action::AddHost.by("Add a host that matches, or free or fix an existing one.");
            let mut remedies: Vec<_> = [add].into_iter().chain(correct).collect();
            if self.says(phrase::NEAREST_LABEL) {
                remedies.reverse();
            }
            remedies
        } else if self.says(phrase::NOT_CLAIMABLE) || self.says(phrase::KEPT_FOR_ANOTHER) {
            vec![self.forget_host()]
        } else if self.says(phrase::NAMED_HOST) {
            vec![mend_cause(), self.forget_host()]
        } else if self.blocker.message.starts_with(phrase::FIELD) {
            vec![correct_field()]
        } else {
            vec![allow_write()]
        }
    }

    fn end_reservation(&self) -> Remedy {
        let patch = json!({"metadata": {"labels": {label::NODE_REUSE: null}}, "spec": {"consumerRef": null}});
        let patch = self.kubectl(
            "patch",
            Kind::Host,
            "HOST",
            &["--type", "merge", "-p", &patch.to_string()],
        );
        let remedy = Action::EndReservation
            .by("End its reservation, so that any host will do.")
            .run([patch]);
        let has_data = self.chain.metal3.is_some_and(|it| it.spec.keeps_disks_within_group());
        if has_data { remedy.wiping("that host") } else { remedy }
    }

    fn forget_host(&self) -> Remedy {
        Action::ForgetHost.by("Let any host do.").run([self.unannotate(
            Kind::Metal3Machine,
            self.metal3_name(),
            annotation::HOST,
        )])
    }

    fn replace(&self, text: &str) -> Remedy {
        let delete = self.kubectl("delete", Kind::Machine, self.chain.name, &["--wait=false"]);
        let remedy = Action::ReplaceMachine.by(text).run([delete]);
        let has_host = self.chain.host().is_some() || self.chain.has_hidden_host();
        if has_host { remedy.wiping(self.host_name()) } else { remedy }
    }

    /// For a host that is off, or in error.
    pub(super) fn power(&self) -> Remedy {
        match (self.chain.host(), self.on_host().resume()) {
            (_, Some(resume)) => resume,
            (Some(host), _) if !host.spec.online => self.on_host().switch_on(),
            _ if self.reason() == reason::HOST_OFFLINE => self.on_host().switch_on(),
            _ if self.blocker.fault => self.on_host().mend(),
            _ => Action::Wait.by("Wait. If the power does not change, check the host's BMC."),
        }
    }

    fn deletion(&self) -> Vec<Remedy> {
        let mut remedies = self.ways_to_end_a_deletion();
        // Without the owner's protection, a shared host is wiped once its machine's finalizer is gone.
        let is_unsafe = self.chain.is_tenant() && self.reason() != reason::HOST_PROTECTED;
        remedies.retain(|it| !is_unsafe || it.action != Action::KeepHost);
        remedies
    }

    fn ways_to_end_a_deletion(&self) -> Vec<Remedy> {
        let (host, machine) = (self.host_name(), self.metal3_name());
        match (self.reason(), self.on_host().resume()) {
            (reason::HOST_PROTECTED, _) => vec![self.keep_host(), self.on_host().unprotect()],
            (reason::DEPROVISION_LIMIT_REACHED, _) => {
                let cluster = self.chain.metal3_cluster();
                let limit = cluster.and_then(|it| it.spec.max_concurrent_deprovisions).unwrap_or(0);
                let raised = json!({"maxConcurrentDeprovisions": limit.saturating_add(1)});
                let raise =
                    self.patch(Kind::Metal3Cluster, cluster.map_or("NAME", Meta::name), &raised);
                let wait = (limit > 0).then(|| Action::Wait.by("Wait for its turn."));
                wait.into_iter().chain([Action::RaiseLimit.by(RAISE).run([raise])]).collect()
            }
            (reason::DELETION_HELD, _) if self.says(phrase::CRD_REMOVED) => {
                let confirmed = format!("{}=true", annotation::DELETION_CONFIRMED);
                let confirm = self.kubectl("annotate", Kind::Metal3Machine, machine, &[&confirmed]);
                let confirm = Action::ConfirmDeletion.by("Confirm the deletion.").run([confirm]);
                vec![self.keep_host(), confirm.wiping(host)]
            }
            (reason::DELETION_HELD, _) if self.says(phrase::CANNOT_MOVE) => {
                let delete =
                    self.unannotate(Kind::Metal3Machine, machine, annotation::DELETE_FOR_MOVE);
                vec![
                    Action::ConfirmDeletion
                        .by("Make it an ordinary deletion.")
                        .run([delete])
                        .wiping(host),
                ]
            }
            (reason::DELETION_HELD, _) if self.says(phrase::SECOND_HOST) => {
                vec![self.on_host().clear_second()]
            }
            (reason::DELETION_HELD, _) if self.says(phrase::CANNOT_POWER_OFF) => {
                let off = self.patch(Kind::Host, host, &json!({"disablePowerOff": false}));
                vec![Action::AllowPowerOff.by(format!("Let {host} be switched off.")).run([off])]
            }
            (_, Some(resume)) => {
                let can_be_kept = self.chain.host().is_some_and(BareMetalHost::has_deployment);
                let keep = can_be_kept.then(|| self.keep_host());
                [resume.wiping(host)].into_iter().chain(keep).collect()
            }
            _ if self.blocker.fault => vec![self.on_host().mend().wiping(host)],
            _ => vec![
                Action::Wait
                    .by("Wait for the baremetal operator. Cleaning disks can take an hour."),
            ],
        }
    }

    fn keep_host(&self) -> Remedy {
        let host = self.host_name();
        let is_protected = self.reason() == reason::HOST_PROTECTED && self.chain.has_hidden_host()
            || self.chain.host().is_some_and(|it| it.annotation(annotation::PROTECTED).is_some());
        let protected = format!("{}=", annotation::PROTECTED);
        let protect =
            (!is_protected).then(|| self.kubectl("annotate", Kind::Host, host, &[&protected]));
        let target = self.target(Kind::Metal3Machine, self.metal3_name());
        Action::KeepHost
            .by(format!("Keep {host} running for good, with its addresses and without a machine."))
            .run(protect)
            .run(
                self.chain
                    .metal3
                    .map(|it| target.remove_finalizer(&it.metadata, finalizer::MACHINE)),
            )
    }

    pub(super) fn image(&self) -> Vec<Remedy> {
        match (self.reason(), self.on_host().resume()) {
            (reason::SECRET_NOT_FOUND, _) if self.says(phrase::HOST_SECRET) => {
                vec![create_secret(), self.replace("Have the machine replaced.")]
            }
            (reason::SECRET_NOT_FOUND, _) => vec![correct_field(), create_secret()],
            (_, Some(resume)) => vec![resume],
            (reason::HOST_ERROR, _) => [self.on_host().mend()].into_iter().chain(self.correct_image()).collect(),
            (reason::IMAGE_SUSPECTED, _) => self.correct_image().into_iter().chain([self.blame_the_hosts()]).collect(),
            _ if self.says(phrase::BEING_DELETED) => vec![self.replace("Have the machine replaced.")],
            _ if self.says(phrase::EXTERNALLY_PROVISIONED) => vec![mend_cause().wiping(self.host_name())],
            _ => vec![Action::Wait.by(
                "Wait for the baremetal operator. If this lasts, read its log and the server's console.",
            )],
        }
    }

    /// The reconciler passes the correction on to a host that is failing, unless the machine has run.
    fn correct_image(&self) -> Option<Remedy> {
        let host = self.chain.host()?;
        host.status.as_ref().filter(|it| it.error_type.as_deref() == Some("provisioning error"))?;
        let image = match host.spec.image.as_ref()?.checksum {
            Some(_) => json!({"image": {"url": "URL", "checksum": "CHECKSUM"}}),
            None => json!({"image": {"url": "URL"}}),
        };
        let has_run = self.chain.metal3.is_some_and(|it| it.spec.provider_id.is_some());
        let on_host = has_run.then(|| self.patch(Kind::Host, host.name(), &image));
        let remedy = Action::CorrectImage.by("If the image is wrong, correct it.");
        let remedy = self.correct(remedy, &image).run(on_host);
        Some(if host.kept_disks().is_some() { remedy } else { remedy.wiping(host.name()) })
    }

    fn blame_the_hosts(&self) -> Remedy {
        Action::TrustImage
            .by("If the image is right, blame the other host, so that the machine leaves this one too.")
            .run([self.unannotate(Kind::Host, "HOST", annotation::FAILED_IMAGE)])
            .wiping(self.host_name())
    }
}
