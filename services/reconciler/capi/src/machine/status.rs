//! A machine's status, derived afresh on each pass: a move drops it.

use ferrule_api::{
    Condition, ObjectRef, Time,
    bmo::HostState,
    names::label,
    progress,
    v1beta2::{Initialization, Metal3Machine, Metal3MachineStatus},
};
use jiff::Timestamp;

use super::{
    addresses, cleaning,
    host_edits::DataRefs,
    observe::Observed,
    secrets,
    stage::{self, Class, Phase, Stage, Wait},
};
use crate::{
    condition::{self, PAUSED, READY, Verdict},
    data::warnings,
    engine::{Plan, Write},
    host,
    meta::Meta,
    note,
    workload::Workload,
};

const HOST: &str = "AssociateBareMetalHost";
const DATA: &str = "Metal3DataReady";
/// It is there only while it is false.
const SECRETS: &str = "SecretsFound";
const BOOT: &str = "AssociateMetal3MachineMetaData";

/// The status write for `stage`, and an Event if a new fault has arisen.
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
            let cause = Verdict::no(class.reason, message);
            let said = before.conditions.iter().any(|said| is_same_cause(said, &cause));
            (!said).then(|| condition::warning(machine, class.reason, message, now))
        });
    let can_linger = blocker.is_some_and(|(class, _)| !class.is_fault)
        && status.initialization == before.initialization;
    let write =
        Write::status("update the status", machine, |machine| machine.status = Some(status));
    let event = event.filter(|_| write.is_some());
    let mut plan = Plan::of(write.into_iter().chain(event));
    plan.can_linger = can_linger;
    plan
}

/// The count of rejected hosts changes with every host, and is not news.
fn is_same_cause(said: &Condition, cause: &Verdict) -> bool {
    let is_shortage = |message: &str| message.starts_with("no host is available");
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
    /// A wait for a Node says when it began, as the `Ready` condition's own time does not.
    fn describe(&self, wait: &Wait) -> String {
        let text = wait.to_string();
        if !matches!(wait, Wait::Node(_)) {
            return text;
        }
        let text = format!("{text}, since ");
        match condition::find(&self.status.conditions, BOOT) {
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
        let host = observed.hosts.paired();
        let data = observed.data();
        status.rendered_data = data.map(|data| ObjectRef::new(data.namespace(), data.name()));
        let Some(host) = host else { return };
        if machine.spec.provider_id.is_some() && *host.state() == HostState::Provisioned {
            status.initialization = Some(Initialization { provisioned: Some(true) });
        }
        status.failure_domain = host.label(label::FAILURE_DOMAIN).map(str::to_owned);
        // Once the host has an image, these name what came with it, which deletion takes back. A
        // later edit of the machine does not change that.
        let wanted = DataRefs::of(observed);
        for (reported, wanted, given) in [
            (&mut status.user_data, wanted.user_data, &host.spec.user_data),
            (&mut status.meta_data, wanted.meta_data, &host.spec.meta_data),
            (&mut status.network_data, wanted.network_data, &host.spec.network_data),
        ] {
            let is_given =
                |wanted: &ObjectRef| given.as_ref().is_some_and(|it| it.name == wanted.name);
            if !host.has_deployment() || wanted.as_ref().is_some_and(is_given) {
                *reported = wanted;
            }
        }

        // While the workload cluster is out of reach, what its Node last said stands.
        if observed.nodes.is_some() || !machine.is_provisioned() {
            let addresses = addresses::of(observed);
            if addresses != status.addresses {
                status.addresses = addresses;
                status.last_updated = Some(Time(self.now));
            }
        }
    }

    fn pause(&mut self, failure: Option<&str>) {
        const FAILED: &str = "BareMetalHostPauseAnnotationSetFailed";
        self.set(
            PAUSED,
            &failure.map_or(Verdict::paused(true), |cause| Verdict::no(FAILED, cause)),
        );
        if let Some(cause) = failure {
            self.set_deprecated("AssociateBMH", &Verdict::no(FAILED, cause), "Info");
        } else if self.observed.hosts.held().is_some() {
            self.set_deprecated("AssociateBMH", &self.associated(None), "Info");
        }
        // A machine that has a host is as ready as it was.
        if self.observed.hosts.held().is_none() {
            let paused = Verdict::no("Paused", "the machine or its Cluster is paused");
            self.set(HOST, &paused);
            self.set(READY, &Verdict::no("NotReady", &paused.message));
            self.set_deprecated("AssociateBMH", &paused, "Info");
            self.set_deprecated(READY, &paused, "Info");
        }
    }

    /// `is_unfit`: the wait for a host is due to the data template, so that condition says it too.
    fn conditions(
        &mut self,
        blocker: Option<&(Class, String)>,
        is_unfit: bool,
        failure: Option<&str>,
    ) {
        let machine = &self.observed.metal3_machine;
        let phase = blocker.map(|(class, _)| class.phase);
        let blocked = blocker.map(|(class, message)| Verdict::no(class.reason, message));
        let blocked_in = |wanted: &[Phase]| {
            blocked.clone().filter(|_| phase.is_some_and(|it| wanted.contains(&it)))
        };
        let has_booted = self.observed.hosts.held().is_some_and(|host| host.has_deployment());

        let host = blocked_in(&[Phase::Host]).unwrap_or_else(|| self.associated(failure));
        let data_phase = if is_unfit { Phase::Host } else { Phase::Data };
        let data = match (&machine.spec.data_template, blocked_in(&[data_phase])) {
            (_, Some(blocked)) => Verdict { reason: "WaitingForMetal3Data", ..blocked },
            (None, _) => Verdict::yes("SecretsSetExternally"),
            (Some(_), _) if phase == Some(Phase::Host) && !has_booted => {
                Verdict::no("WaitingForMetal3Data", "")
            }
            (Some(_), _) => {
                let warnings = self.observed.data().and_then(|data| warnings::of(data));
                Verdict::yes("Metal3DataSecretsReady").saying(warnings.unwrap_or_default())
            }
        };
        let boot = match (blocked_in(&[Phase::Data, Phase::Boot, Phase::Deletion]), phase) {
            (Some(blocked), _) => blocked,
            (None, Some(_)) => Verdict::no("WaitingForHost", ""),
            (None, None) => self.booted(),
        };
        let severity = match blocker {
            Some((class, _)) if class.is_fault && class.phase == Phase::Host => "Error",
            Some((class, _)) if class.is_fault => "Warning",
            _ => "Info",
        };
        // A deletion leaves the first two as they were: it may never have had a host or data.
        if phase != Some(Phase::Deletion) {
            self.set(HOST, &host);
            self.set(DATA, &data);
            self.set_deprecated("AssociateBMH", &host, severity);
            self.set_deprecated(DATA, &data, "Info");
        }
        self.set(BOOT, &boot);
        self.set_deprecated("KubernetesNodeReady", &boot, severity);
        let ready = blocked.unwrap_or(Verdict::yes("Ready"));
        self.set_deprecated(READY, &ready, severity);
        self.set(READY, &if ready.holds { ready } else { Verdict { reason: "NotReady", ..ready } });
        self.set(PAUSED, &Verdict::paused(false));
        match secrets::wait(self.observed) {
            Some(wait) => self.set(SECRETS, &Verdict::no(wait.class().reason, wait.to_string())),
            None => self.status.conditions.retain(|it| it.type_ != SECRETS),
        }

        if let Some(old) = self.status.deprecated.as_mut().and_then(|it| it.v1beta1.as_mut()) {
            (old.failure_reason, old.failure_message) = (None, None);
        }
    }

    /// Several stages share a condition that stays false throughout. Its time is to be that of the
    /// present stage, or in a deletion, of the present reason.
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

    /// The condition of a machine that has its host, with anything amiss that does not hold it up.
    fn associated(&self, failure: Option<&str>) -> Verdict {
        let Some(host) = self.observed.hosts.held() else {
            return Verdict::no("WaitingForHost", "");
        };
        let name = host.name();
        let wanted = self.observed.metal3_machine.spec.failure_domain.as_deref();
        let outside = wanted.filter(|wanted| host.label(label::FAILURE_DOMAIN) != Some(wanted));
        let wants_cleaning = self.observed.metal3_machine.spec.automated_cleaning_mode.as_ref();
        let is_kept = wants_cleaning.is_some_and(|mode| !cleaning::is_disabled(Some(mode)))
            && cleaning::is_disabled(host.spec.automated_cleaning_mode.as_ref());
        let remarks = [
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
            host::error(host).map(|error| format!("host {name} reports an error: {error}")),
            failure.map(str::to_owned),
        ];
        let reason = if host.has_annotation(note::REUSED) {
            "AssociateBareMetalHostViaNodeReuseSuccess"
        } else {
            "AssociateBareMetalHostSuccess"
        };
        Verdict::yes(reason).saying(remarks.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }

    /// The condition of a machine that has joined. It stays ready if its cluster goes out of reach,
    /// but this is where to read why its Node is no longer looked after.
    fn booted(&self) -> Verdict {
        let booted = Verdict::yes("AssociateMetal3MachineMetaDataSuccess");
        match &self.observed.workload {
            Some(Workload::Failed(cause, _)) => booted.saying(Wait::Workload(cause.clone())),
            _ => booted,
        }
    }

    fn set(&mut self, type_: &str, verdict: &Verdict) {
        verdict.set(
            type_,
            &mut self.status.conditions,
            &self.observed.metal3_machine.metadata,
            self.now,
        );
    }

    fn set_deprecated(&mut self, type_: &str, verdict: &Verdict, severity: &str) {
        let old = self.status.deprecated.get_or_insert_default().v1beta1.get_or_insert_default();
        let verdict =
            Verdict { reason: stage::deprecated_reason(verdict.reason), ..verdict.clone() };
        verdict.set_deprecated(type_, severity, &mut old.conditions, self.now);
    }
}
