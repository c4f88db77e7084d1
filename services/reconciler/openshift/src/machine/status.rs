//! A Machine's status, and the Events that go with a change of it.

use ferrule_api::{
    DeprecatedCondition, Time,
    bmo::BareMetalHost,
    openshift::{
        LifecycleHook, MachineStatus,
        names::{self, condition, phase, reason},
    },
    v1beta2::{AddressType, MachineAddress},
};
use ferrule_common::{condition::shorten, event, some_of};
use ferrule_controller::{Meta, Plan, Write};
use jiff::Timestamp;

use super::stage::Stage;
use crate::observed::{Instance, Observed};

/// The reasons that also go in `errorReason`. A MachineSet deletes such a Machine first.
const ERRORS: [&str; 2] = [reason::INVALID_CONFIGURATION, reason::INSUFFICIENT_RESOURCES];

pub fn report(observed: &Observed, stage: &Stage, failure: Option<&str>, now: Timestamp) -> Plan {
    let machine = &*observed.machine;
    let ready = match (failure, stage) {
        (Some(cause), _) => Some((reason::REQUEST_FAILED, cause)),
        (_, Stage::Undecided | Stage::NeedsHost(_) | Stage::Draining) => return Plan::default(),
        (_, Stage::Paused | Stage::Running) => None,
        (_, Stage::Waiting(reason, message) | Stage::Drained(reason, message)) => {
            Some((*reason, &**message))
        }
        (_, Stage::Remediating(message, _)) => Some((reason::REMEDIATING, &**message)),
        (_, Stage::Failed(message)) => Some((reason::INSTANCE_MISSING, &**message)),
        (_, Stage::DrainBlocked(message)) => Some((reason::DRAIN_BLOCKED, &**message)),
        (_, Stage::DrainRequeued(message)) => Some((reason::DRAIN_REQUEUED, &**message)),
    };
    let write = Write::status("update the status", machine, |it| {
        let mut status = Status { status: it.status.get_or_insert_default(), now };
        status.pause(machine.authoritative_api());
        if !machine.is_paused() {
            status.update(observed, stage, ready, failure.is_some());
        }
    });
    let before = machine.condition(condition::READY).and_then(|it| it.reason.as_deref());
    let event = ready.filter(|(reason, _)| before != Some(reason)).and_then(|(reason, message)| {
        if names::is_fault(reason) {
            return Some(event::warning(machine, reason, message, now));
        }
        let is_of_drain =
            matches!(stage, Stage::DrainBlocked(_) | Stage::DrainRequeued(_) | Stage::Drained(..));
        is_of_drain.then(|| event::normal(machine, reason, message, now))
    });
    Plan::of(write.map(|write| [write].into_iter().chain(event)).into_iter().flatten())
}

/// Who holds the Machine with these hooks, if anyone does.
pub fn hooks_in_words(kind: &str, hooks: &[LifecycleHook]) -> Option<String> {
    let all: Vec<_> = hooks.iter().map(|it| format!("{} of {}", it.name, it.owner)).collect();
    let words = some_of(all.iter().map(String::as_str));
    (!all.is_empty()).then(|| format!("waiting for the {kind} hooks: {words}"))
}

struct Status<'a> {
    status: &'a mut MachineStatus,
    now: Timestamp,
}

impl Status<'_> {
    fn pause(&mut self, api: Option<&str>) {
        let Some(api) = api else { return };
        self.status.authoritative_api = Some(api.to_owned());
        let message = format!("the authoritative API is {api}");
        if api == names::MACHINE_API {
            self.set(
                condition::PAUSED,
                "False",
                Some("Info"),
                Some((reason::AUTHORITATIVE, &message)),
            );
        } else {
            self.set(condition::PAUSED, "True", None, Some((reason::NOT_AUTHORITATIVE, &message)));
        }
    }

    fn update(
        &mut self,
        observed: &Observed,
        stage: &Stage,
        ready: Option<(&str, &str)>,
        has_failed: bool,
    ) {
        let machine = &*observed.machine;
        let before = (self.status.phase.clone(), self.status.error_reason.clone());
        self.unless(condition::READY, ready);
        let hooks = &machine.spec.lifecycle_hooks;
        for (type_, words) in [
            (condition::DRAINABLE, hooks_in_words("preDrain", &hooks.pre_drain)),
            (condition::TERMINABLE, hooks_in_words("preTerminate", &hooks.pre_terminate)),
        ] {
            self.unless(type_, words.as_deref().map(|it| (reason::HOOK_PRESENT, it)));
        }
        if machine.is_deleting() {
            self.status.phase = Some(phase::DELETING.into());
            match stage {
                Stage::DrainBlocked(_) | Stage::DrainRequeued(_) => {
                    self.unless(condition::DRAINED, ready)
                }
                Stage::Drained(..) => self.unless(condition::DRAINED, None),
                _ => {}
            }
        } else if !has_failed {
            self.instance(observed, ready);
        }
        // A health check gives the Node its time from this, so a mere change of words leaves it.
        if before != (self.status.phase.clone(), self.status.error_reason.clone()) {
            self.status.last_updated = Some(Time(self.now));
        }
    }

    fn instance(&mut self, observed: &Observed, ready: Option<(&str, &str)>) {
        let error = ready.filter(|(reason, _)| ERRORS.contains(reason));
        (self.status.error_reason, self.status.error_message) =
            error.map(|(reason, message)| (reason.into(), shorten(message.into()))).unzip();
        let phase = match &observed.instance {
            Instance::Unknown(cause) => {
                let why = Some((reason::ERROR_CHECKING_PROVIDER, &**cause));
                return self.set(condition::INSTANCE_EXISTS, "Unknown", None, why);
            }
            Instance::NotCreated => {
                let why = (reason::INSTANCE_NOT_CREATED, "no host runs for the Machine yet");
                self.unless(condition::INSTANCE_EXISTS, Some(why));
                phase::PROVISIONING
            }
            Instance::Missing(cause) => {
                self.unless(condition::INSTANCE_EXISTS, Some((reason::INSTANCE_MISSING, cause)));
                // They would keep the host's next Machine from being linked to its Node.
                self.status.addresses.clear();
                self.status.error_message = Some(cause.clone());
                phase::FAILED
            }
            Instance::Exists(host) => {
                self.unless(condition::INSTANCE_EXISTS, None);
                self.status.addresses = addresses(host);
                if self.status.node_ref.is_some() { phase::RUNNING } else { phase::PROVISIONED }
            }
        };
        self.status.phase = Some(phase.into());
    }

    /// Makes the condition true, unless there is a reason and a message why it is not.
    fn unless(&mut self, type_: &str, why_not: Option<(&str, &str)>) {
        match why_not {
            None => self.set(type_, "True", None, None),
            Some(_) => self.set(type_, "False", Some("Warning"), why_not),
        }
    }

    fn set(
        &mut self,
        type_: &str,
        status: &str,
        severity: Option<&str>,
        why: Option<(&str, &str)>,
    ) {
        let all = &mut self.status.conditions;
        let at = all.iter().position(|it| it.type_ == type_);
        let since = at.map(|at| &all[at]).filter(|it| it.status == status);
        let (reason, message) =
            why.map(|(reason, message)| (reason.into(), shorten(message.into()))).unzip();
        let new = DeprecatedCondition {
            type_: type_.into(),
            status: status.into(),
            severity: severity.map(Into::into),
            reason,
            message,
            last_transition_time: since
                .and_then(|it| it.last_transition_time.clone())
                .or(Some(Time(self.now))),
        };
        match at {
            Some(at) => all[at] = new,
            None => all.push(new),
        }
    }
}

/// All of them, as a kubelet's serving certificate is approved only for addresses that are listed.
fn addresses(host: &BareMetalHost) -> Vec<MachineAddress> {
    let Some(hardware) = host.hardware(None) else { return Vec::new() };
    let ips = hardware.nics.iter().map(|nic| (AddressType::InternalIp, &nic.ip));
    let names =
        [AddressType::Hostname, AddressType::InternalDns].map(|it| (it, &hardware.hostname));
    let all = ips.chain(names);
    all.filter_map(|(type_, address)| Some(MachineAddress { type_, address: address.clone()? }))
        .collect()
}
