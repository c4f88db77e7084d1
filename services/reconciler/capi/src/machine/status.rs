//! A machine's status. It is derived again on each pass, because a move does not copy status.

use ferrule_api::{
    Condition, ObjectRef, Time,
    bmo::HostState,
    names::{
        annotation,
        condition_type::{self, PAUSED, READY},
        label, phrase, reason,
    },
    progress,
    v1beta2::{Initialization, Metal3Machine, Metal3MachineStatus},
};
use ferrule_common::{ConditionValue, condition, event};
use ferrule_controller::{Meta, Plan, Write};
use ferrule_hosts::cleaning;
use jiff::Timestamp;

use super::{
    addresses, boot,
    observed::Observed,
    secrets,
    stage::{self, Class, Phase, Stage, Wait},
};
use crate::{data::warnings, workload::Workload};

/// The status write for `stage`, and an Event if there is a new error.
pub fn report(observed: &Observed, stage: &Stage, failure: Option<&str>, now: Timestamp) -> Plan {
    let machine = &*observed.metal3_machine;
    let before = machine.status.clone().unwrap_or_default();
    let mut draft = Draft { observed, status: before.clone(), now };
    let blocker = match (stage, failure) {
        (Stage::Paused, _) => {
            draft.pause(failure);
            None
        }
        (Stage::Undecided | Stage::NeedsHost, _) => match failure {
            Some(cause) if !machine.is_provisioned() || machine.is_deleting() => {
                let wait = if machine.is_deleting() { Wait::Releasing } else { Wait::Claiming };
                Some((wait.failed(false), cause.to_owned()))
            }
            _ => return Plan::default(),
        },
        (Stage::Ready, _) => None,
        (Stage::Waiting(wait), Some(cause)) => {
            Some((wait.failed(machine.is_provisioned()), cause.to_owned()))
        }
        (Stage::Waiting(wait), None) => Some((wait.class(), draft.describe(wait))),
    };
    if *stage != Stage::Paused {
        draft.facts();
        let is_unfit = matches!(stage, Stage::Waiting(Wait::Unfit(_)));
        draft.conditions(blocker.as_ref(), is_unfit, failure);
        draft.date_the_wait(&before.conditions);
    }

    let status = draft.status;
    let event =
        blocker.as_ref().filter(|(class, _)| class.is_fault).and_then(|(class, message)| {
            let cause = ConditionValue::no(class.reason, message);
            let said = before.conditions.iter().any(|said| is_same_cause(said, &cause));
            (!said).then(|| event::warning(machine, class.reason, message, now))
        });
    let can_delay = blocker.is_some_and(|(class, _)| !class.is_fault)
        && status.initialization == before.initialization;
    let write =
        Write::status("update the status", machine, |machine| machine.status = Some(status));
    let event = event.filter(|_| write.is_some());
    Plan::of(write.into_iter().chain(event)).reporting(can_delay.then_some(stage))
}

/// Whether the condition already reports this cause. Two "no host" messages count as the same,
/// since their counts of rejected hosts change with every host.
fn is_same_cause(said: &Condition, cause: &ConditionValue) -> bool {
    let is_shortage = |message: &str| message.starts_with(phrase::NO_HOST);
    said.reason == cause.reason
        && (said.message == cause.message
            || is_shortage(&said.message) && is_shortage(&cause.message))
}

struct Draft<'a> {
    observed: &'a Observed,
    status: Metal3MachineStatus,
    now: Timestamp,
}

impl Draft<'_> {
    /// The wait's message. A wait for a Node includes its start, which the `Ready` condition's own
    /// time does not show.
    fn describe(&self, wait: &Wait) -> String {
        let text = wait.to_string();
        if !matches!(wait, Wait::Node(_)) {
            return text;
        }
        let text = format!("{text}, since ");
        match condition::find(
            &self.status.conditions,
            condition_type::ASSOCIATE_METAL3_MACHINE_META_DATA,
        ) {
            Some(said) if said.message.starts_with(&text) => said.message.clone(),
            _ => format!("{text}{:.0}", self.now),
        }
    }

    fn facts(&mut self) {
        let (observed, status) = (self.observed, &mut self.status);
        let machine = &observed.metal3_machine;
        if machine.is_deleting() {
            return;
        }
        let host = observed.binding.paired();
        let data = observed.data();
        status.rendered_data = data.map(|data| ObjectRef::new(data.namespace(), data.name()));
        let Some(host) = host else { return };
        if machine.spec.provider_id.is_some() && *host.state() == HostState::Provisioned {
            status.initialization = Some(Initialization { provisioned: Some(true) });
        }
        status.failure_domain = host.label(label::FAILURE_DOMAIN).map(str::to_owned);
        // Once the host has an image, these fields name the Secrets that it was given, so that
        // deletion can remove them from the host. A later edit of the machine must not change them.
        let wanted = boot::secrets(observed);
        for (reported, wanted, given) in [
            (&mut status.user_data, wanted.user_data, &host.spec.user_data),
            (&mut status.meta_data, wanted.meta_data, &host.spec.meta_data),
            (&mut status.network_data, wanted.network_data, &host.spec.network_data),
        ] {
            // A shared host has copies, which follow the machine's Secrets until it is provisioned.
            let is_copied = host.tenant().is_some()
                && (reported.is_none() || *host.state() != HostState::Provisioned);
            let is_given = |wanted: &ObjectRef| {
                given.as_ref().is_some_and(|it| is_copied || it.name == wanted.name)
            };
            if !host.has_deployment() || wanted.as_ref().is_some_and(is_given) {
                *reported = wanted;
            }
        }

        // While the workload cluster is unreachable, keep the addresses that its Node last
        // reported.
        if observed.nodes.is_some() || !machine.is_provisioned() {
            let addresses = addresses::of(observed);
            if addresses != status.addresses {
                status.addresses = addresses;
                status.last_updated = Some(Time(self.now));
            }
        }
    }

    fn pause(&mut self, failure: Option<&str>) {
        self.set(
            PAUSED,
            &failure.map_or(ConditionValue::paused(true), |cause| {
                ConditionValue::no(reason::BARE_METAL_HOST_PAUSE_ANNOTATION_SET_FAILED, cause)
            }),
        );
        if let Some(cause) = failure {
            self.set_deprecated(
                condition_type::ASSOCIATE_BMH,
                &ConditionValue::no(reason::BARE_METAL_HOST_PAUSE_ANNOTATION_SET_FAILED, cause),
                "Info",
            );
        } else if self.observed.binding.claimed().is_some() {
            self.set_deprecated(condition_type::ASSOCIATE_BMH, &self.associated(None), "Info");
        }
        // A pause does not change the readiness of a machine that has a host.
        if self.observed.binding.claimed().is_none() {
            let paused = ConditionValue::no(reason::PAUSED, "the machine or its Cluster is paused");
            self.set(condition_type::ASSOCIATE_BARE_METAL_HOST, &paused);
            self.set(READY, &ConditionValue::no(reason::NOT_READY, &paused.message));
            self.set_deprecated(condition_type::ASSOCIATE_BMH, &paused, "Info");
            self.set_deprecated(READY, &paused, "Info");
        }
    }

    /// Sets the conditions. `is_unfit` means that the wait for a host is due to the data template,
    /// so `Metal3DataReady` reports it too.
    fn conditions(
        &mut self,
        blocker: Option<&(Class, String)>,
        is_unfit: bool,
        failure: Option<&str>,
    ) {
        let machine = &self.observed.metal3_machine;
        let phase = blocker.map(|(class, _)| class.phase);
        let blocked = blocker.map(|(class, message)| ConditionValue::no(class.reason, message));
        let blocked_in = |wanted: &[Phase]| {
            blocked.clone().filter(|_| phase.is_some_and(|it| wanted.contains(&it)))
        };
        let has_booted = self.observed.binding.claimed().is_some_and(|host| host.has_deployment());

        let host = blocked_in(&[Phase::Host]).unwrap_or_else(|| self.associated(failure));
        let data_phase = if is_unfit { Phase::Host } else { Phase::Data };
        let data = match (&machine.spec.data_template, blocked_in(&[data_phase])) {
            (_, Some(blocked)) => {
                ConditionValue { reason: reason::WAITING_FOR_METAL3_DATA, ..blocked }
            }
            (None, _) => ConditionValue::yes(reason::SECRETS_SET_EXTERNALLY),
            (Some(_), _) if phase == Some(Phase::Host) && !has_booted => {
                ConditionValue::no(reason::WAITING_FOR_METAL3_DATA, "")
            }
            (Some(_), _) => {
                let warnings = self.observed.data().and_then(|data| warnings::of(data));
                ConditionValue::yes(reason::METAL3_DATA_SECRETS_READY)
                    .saying(warnings.unwrap_or_default())
            }
        };
        let boot = match (blocked_in(&[Phase::Data, Phase::Boot, Phase::Deletion]), phase) {
            (Some(blocked), _) => blocked,
            (None, Some(_)) => ConditionValue::no(reason::WAITING_FOR_HOST, ""),
            (None, None) => self.booted(),
        };
        let severity = match blocker {
            Some((class, _)) if class.is_fault && class.phase == Phase::Host => "Error",
            Some((class, _)) if class.is_fault => "Warning",
            _ => "Info",
        };
        // A deletion leaves the host and data conditions alone: the machine may never have had
        // either.
        if phase != Some(Phase::Deletion) {
            self.set(condition_type::ASSOCIATE_BARE_METAL_HOST, &host);
            self.set(condition_type::METAL3_DATA_READY, &data);
            self.set_deprecated(condition_type::ASSOCIATE_BMH, &host, severity);
            self.set_deprecated(condition_type::METAL3_DATA_READY, &data, "Info");
        }
        self.set(condition_type::ASSOCIATE_METAL3_MACHINE_META_DATA, &boot);
        self.set_deprecated(condition_type::KUBERNETES_NODE_READY, &boot, severity);
        let ready = blocked.unwrap_or(ConditionValue::yes(reason::READY));
        self.set_deprecated(READY, &ready, severity);
        self.set(
            READY,
            &if ready.holds {
                ready
            } else {
                ConditionValue { reason: reason::NOT_READY, ..ready }
            },
        );
        self.set(PAUSED, &ConditionValue::paused(false));
        match secrets::wait(self.observed) {
            Some(wait) => self.set(
                condition_type::SECRETS_FOUND,
                &ConditionValue::no(wait.class().reason, wait.to_string()),
            ),
            None => self.status.conditions.retain(|it| it.type_ != condition_type::SECRETS_FOUND),
        }

        if let Some(old) = self.status.deprecated.as_mut().and_then(|it| it.v1beta1.as_mut()) {
            (old.failure_reason, old.failure_message) = (None, None);
        }
    }

    /// Several stages share a condition that stays false throughout. Reset its `lastTransitionTime`
    /// when the stage changes or, during deletion, when the reason changes.
    fn date_the_wait(&mut self, before: &[Condition]) {
        let machine = &*self.observed.metal3_machine;
        let stage = progress::Stage::of(&Metal3Machine {
            metadata: machine.metadata.clone(),
            status: Some(self.status.clone()),
            ..Metal3Machine::default()
        });
        let type_ = stage.condition();
        let Some(new) = self.status.conditions.iter_mut().find(|it| it.type_ == type_) else {
            return;
        };
        let has_begun = if stage == progress::Stage::Deleting {
            condition::find(before, type_).is_none_or(|old| old.reason != new.reason)
        } else {
            stage != progress::Stage::of(machine)
        };
        if has_begun {
            new.last_transition_time = Time(self.now);
        }
    }

    /// The `AssociateBareMetalHost` condition, with remarks on problems that do not block the
    /// machine.
    fn associated(&self, failure: Option<&str>) -> ConditionValue {
        let Some(host) = self.observed.binding.claimed() else {
            return ConditionValue::no(reason::WAITING_FOR_HOST, "");
        };
        let name = host.name();
        let wanted = self.observed.metal3_machine.spec.failure_domain.as_deref();
        let outside = wanted.filter(|wanted| host.label(label::FAILURE_DOMAIN) != Some(wanted));
        let wants_cleaning = self.observed.metal3_machine.spec.automated_cleaning_mode.as_ref();
        let is_kept = wants_cleaning.is_some_and(|mode| !cleaning::is_disabled(Some(mode)))
            && cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref())
            && host.kept_disks().is_none();
        let is_overruled = host.tenant().is_some()
            && cleaning::is_disabled(wants_cleaning)
            && !cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref());
        let remarks = [
            is_overruled.then(|| {
                format!("host {name} will be cleaned all the same, as its owner decides that")
            }),
            is_kept.then(|| {
                format!(
                    "host {name} will not be cleaned, as its own automatedCleaningMode is disabled"
                )
            }),
            outside.map(|wanted| {
                format!(
                    "host {name} is outside the failure domain {wanted}, which had no free host"
                )
            }),
            host.error().map(|error| format!("host {name} reports an error: {error}")),
            failure.map(str::to_owned),
        ];
        let reason = if host.has_annotation(annotation::REUSED) {
            reason::ASSOCIATE_BARE_METAL_HOST_VIA_NODE_REUSE_SUCCESS
        } else {
            reason::ASSOCIATE_BARE_METAL_HOST_SUCCESS
        };
        ConditionValue::yes(reason)
            .saying(remarks.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }

    /// The condition of a machine whose Node has joined. It stays true if the workload cluster
    /// becomes unreachable, but its message then says why the Node is no longer updated.
    fn booted(&self) -> ConditionValue {
        let booted = ConditionValue::yes(reason::ASSOCIATE_METAL3_MACHINE_META_DATA_SUCCESS);
        match &self.observed.workload {
            Some(Workload::Failed(cause, _)) => booted.saying(Wait::Workload(cause.clone())),
            _ => booted,
        }
    }

    fn set(&mut self, type_: &str, condition: &ConditionValue) {
        condition.set(
            type_,
            &mut self.status.conditions,
            &self.observed.metal3_machine.metadata,
            self.now,
        );
    }

    fn set_deprecated(&mut self, type_: &str, condition: &ConditionValue, severity: &str) {
        let old = self.status.deprecated.get_or_insert_default().v1beta1.get_or_insert_default();
        let condition = ConditionValue {
            reason: stage::deprecated_reason(condition.reason),
            ..condition.clone()
        };
        condition.set_deprecated(type_, severity, &mut old.conditions, self.now);
    }
}
