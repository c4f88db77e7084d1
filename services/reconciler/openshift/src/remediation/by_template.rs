//! Metal3Remediations: power cycles until the health check is content, or the retries run out.
//!
//! ```text
//! Running --(off and fenced, or late)--> Waiting --(late)--+--> Running, once more
//!                                                          '--> Deleting machine, or Failed
//! ```

use std::{sync::Arc, time::Duration};

use ferrule_api::{
    Time,
    bmo::BareMetalHost,
    names::{annotation, finalizer},
    openshift::{Machine, names::reason},
    v1beta1::{Metal3Remediation, Metal3RemediationStatus},
};
use ferrule_common::{
    event,
    trace::{OpenTraces, TraceRoot, Track},
};
use ferrule_controller::{
    Cache, Controller, Edit, Executor, Key, Meta, Plan, Requeue, View, Write,
};
use ferrule_hosts::power_cycle;
use ferrule_service::trace::Parent;
use jiff::Timestamp;

use super::fence;
use crate::observed::{Instance, Observed};

const RUNNING: &str = "Running";
const WAITING: &str = "Waiting";
const DELETING_MACHINE: &str = "Deleting machine";
const FAILED: &str = "Failed";
const TIMEOUT: Duration = Duration::from_mins(10);
/// With less, a Machine would be given up before its host could boot. OpenShift's webhook may be down.
const MIN_TIMEOUT: Duration = Duration::from_secs(100);

/// Runs a pass for each Metal3Remediation.
pub struct RemediationController {
    pub traces: Arc<OpenTraces>,
}

impl Controller for RemediationController {
    const NAME: &'static str = "remediation";

    fn trace(cache: &Cache, key: &Key) -> Option<Parent> {
        Some(trace_root(&*cache.store().peek(key)?)?.parent())
    }

    async fn reconcile(&self, view: View<'_>, executor: Executor<'_>) -> Requeue {
        let remediation = view.subject::<Metal3Remediation>();
        let root = remediation.as_deref().and_then(trace_root);
        self.traces.follow(Track::Remediation, &view.pass.key, root, None);
        let Some(remediation) = remediation else { return Requeue::Idle };
        // One with another kind of owner is another controller's.
        let Some(owner) = remediation.owner::<Machine>() else { return Requeue::Idle };
        let machine = view.get::<Machine>(&owner.name).filter(|it| it.uid() == owner.uid);
        let observed = machine.map(|it| Observed::from_cache(view, it));
        let (writes, left) = decide(&remediation, observed.as_ref(), Timestamp::now());
        executor.apply(Plan::of(writes)).await.and(left.map_or(Requeue::Idle, Requeue::After))
    }
}

fn trace_root(remediation: &Metal3Remediation) -> Option<TraceRoot> {
    remediation.owner::<Machine>().map(|_| TraceRoot::of_remediation(remediation, None))
}

/// The next writes, and the time until this attempt is late.
fn decide(
    remediation: &Metal3Remediation,
    observed: Option<&Observed>,
    now: Timestamp,
) -> (Vec<Write>, Option<Duration>) {
    let status = remediation.status.clone().unwrap_or_default();
    let phase = status.phase.as_deref();
    let is_over = remediation.is_deleting() || matches!(phase, Some(DELETING_MACHINE | FAILED));
    let (observed, host) = match observed.map(|it| (it, &it.instance)) {
        Some((it, _)) if it.machine.is_paused() => return (Vec::new(), None),
        Some((it, Instance::Exists(host))) if !is_over && !it.machine.is_deleting() => {
            (it, &**host)
        }
        _ => return (undo(remediation, observed), None),
    };
    let cycle = Cycle { remediation, observed, host, now };
    let Some(strategy) = remediation.spec.strategy.as_ref() else { return (Vec::new(), None) };
    let timeout = strategy.timeout.as_ref().map(|it| it.parse::<kube::core::Duration>());
    let timeout = match timeout.transpose() {
        _ if strategy.type_.as_deref() != Some("Reboot") => {
            return (cycle.fail("spec.strategy.type must be Reboot"), None);
        }
        Err(_) => {
            return (cycle.fail("spec.strategy.timeout is not a duration such as 300s"), None);
        }
        Ok(timeout) => timeout.map_or(TIMEOUT, Duration::from).max(MIN_TIMEOUT),
    };
    if !host.spec.online {
        return (cycle.fail("the host is switched off by its spec.online"), None);
    }
    if fence::obstacle(host).is_some() {
        // It starts again afterwards.
        let mut writes = undo(remediation, Some(observed));
        if writes.is_empty() && phase.is_some() {
            writes.extend(cycle.update(|it| (it.phase, it.last_remediated) = (None, None)));
        }
        return (writes, None);
    }
    let Some(Time(since)) = status.last_remediated.filter(|_| phase.is_some()) else {
        return (cycle.begin(status.retry_count), None);
    };
    let elapsed = now.duration_since(since).try_into().unwrap_or_default();
    let left = timeout.checked_sub(elapsed);
    let writes = match (phase, left) {
        (Some(RUNNING), Some(_)) => Vec::from_iter(cycle.power_off(status.retry_count)),
        (Some(RUNNING), None) => Vec::from_iter(cycle.enter(WAITING)),
        _ => match undo(remediation, Some(observed)) {
            writes if !writes.is_empty() || left.is_some() => writes,
            _ if status.retry_count < strategy.retry_limit.unwrap_or(1).max(1) => {
                cycle.begin(status.retry_count.saturating_add(1))
            }
            _ => cycle.give_up(),
        },
    };
    (writes, left)
}

/// The next writes that let the host power on, restore its Node and release the remediation. The
/// finalizer stays while a Node may yet come back for its backups.
fn undo(remediation: &Metal3Remediation, observed: Option<&Observed>) -> Vec<Write> {
    let host = observed.and_then(|it| it.binding.claimed());
    if let Some(write) = host.and_then(|it| power_cycle::power_on(it, remediation.uid())) {
        return vec![write];
    }
    match observed.filter(|_| fence::has_backups(remediation)).map(|it| it.node.as_deref()) {
        Some(Some(node)) if !node.is_deleting() => fence::restore(remediation, node),
        Some(_) if !remediation.is_deleting() => Vec::new(),
        _ => Vec::from_iter(Write::patch("remove the finalizer", remediation, |it| {
            it.metadata.remove_finalizer(finalizer::REMEDIATION)
        })),
    }
}

struct Cycle<'a> {
    remediation: &'a Metal3Remediation,
    observed: &'a Observed,
    host: &'a BareMetalHost,
    now: Timestamp,
}

impl Cycle<'_> {
    fn update(&self, edit: impl FnOnce(&mut Metal3RemediationStatus)) -> Option<Write> {
        Write::status("update the status", self.remediation, |it| {
            edit(it.status.get_or_insert_default())
        })
    }

    fn enter(&self, phase: &str) -> Option<Write> {
        self.update(|it| it.phase = Some(phase.into()))
    }

    fn begin(&self, retry_count: i32) -> Vec<Write> {
        Vec::from_iter(self.update(|it| {
            (it.phase, it.retry_count) = (Some(RUNNING.into()), retry_count);
            it.last_remediated = Some(Time(self.now));
        }))
    }

    fn fail(&self, why: &str) -> Vec<Write> {
        let event = event::warning(self.remediation, reason::INVALID_CONFIGURATION, why, self.now);
        self.enter(FAILED).into_iter().chain([event]).collect()
    }

    /// The next write towards a host that is off, and whose Node is gone.
    fn power_off(&self, attempt: i32) -> Option<Write> {
        let &Self { remediation, observed, host, .. } = self;
        let guard = Write::patch("add the finalizer", remediation, |it| {
            it.metadata.add_finalizer(finalizer::REMEDIATION)
        });
        guard.or_else(|| {
            if host.spec.disable_power_off {
                let reboot = power_cycle::reboot_once(host, remediation.uid(), attempt);
                return reboot
                    .or_else(|| self.enter(WAITING).filter(|_| !power_cycle::is_rebooting(host)));
            }
            power_cycle::power_off(host, remediation.uid()).or_else(|| {
                host.is_powered_on().filter(|is_on| !is_on)?;
                let node = observed.node.as_ref();
                node.map_or_else(|| self.enter(WAITING), |it| fence::remove(remediation, it))
            })
        })
    }

    /// The mark goes first, so that the Machine's successor cannot get the same host.
    fn give_up(&self) -> Vec<Write> {
        let mark = Write::patch("mark the host unhealthy", self.host, |it| {
            it.metadata.set_annotation(annotation::UNHEALTHY_LEGACY, annotation::UNHEALTHY_VALUE)
        });
        let is_replaceable = self.observed.is_replaceable(self.host);
        let delete =
            Write::delete("replace a Machine that cannot be repaired", &*self.observed.machine);
        let phase = self.enter(if is_replaceable { DELETING_MACHINE } else { FAILED });
        mark.into_iter().chain(delete.filter(|_| is_replaceable)).chain(phase).collect()
    }
}
