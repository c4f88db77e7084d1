//! The steps of a deleted Machine: drain its Node, deprovision its host, delete the Node, release the host.

use ferrule_api::{
    bmo::BareMetalHost,
    names::annotation,
    openshift::names::{self, condition, phase, reason},
};
use ferrule_controller::{Edit, Meta, Plan, View, Write};
use ferrule_hosts::{Blocked, LimitUse, Teardown};
use jiff::Timestamp;

use super::{drain, provision, stage::Stage, status::hooks_in_words};
use crate::{
    observed::{HOST_IS_NEW, Observed},
    remediation::by_annotation,
};

pub fn decide(
    view: View<'_>,
    observed: &Observed,
    limit: Option<LimitUse>,
    plan: &mut Plan,
    now: Timestamp,
) -> Stage {
    let Observed { machine, binding, .. } = observed;
    if !machine.has_finalizer(names::FINALIZER) {
        return Stage::Undecided;
    }
    if machine.phase() != Some(phase::DELETING) {
        return Stage::Waiting(reason::DEPROVISIONING, "the Machine is being deleted".into());
    }
    if let Some(write) = binding.claimed().and_then(|host| by_annotation::power_on(machine, host)) {
        plan.add([write]);
        return Stage::Undecided;
    }
    if machine.condition(condition::DRAINED).is_none_or(|it| it.status != "True") {
        return drain::begin(view, observed, plan, now);
    }
    if let Some(hooks) = hooks_in_words("preTerminate", &machine.spec.lifecycle_hooks.pre_terminate)
    {
        return Stage::Waiting(reason::HOOK_PRESENT, hooks);
    }
    if let Some(stage) = provision::free_duplicates(observed, plan) {
        return stage;
    }
    if let Some(host) = binding.claimed() {
        return give_back(observed, host, limit, plan);
    }
    if plan.is_empty() {
        let unguard = Write::patch("remove the finalizer", &**machine, |it| {
            it.metadata.remove_finalizer(names::FINALIZER)
        });
        plan.add(delete_node(observed).into_iter().chain(unguard));
    }
    Stage::Undecided
}

fn delete_node(observed: &Observed) -> Option<Write> {
    Write::delete("delete the Node", observed.node.as_deref()?)
}

fn give_back(
    observed @ Observed { machine, binding, .. }: &Observed,
    host: &BareMetalHost,
    limit: Option<LimitUse>,
    plan: &mut Plan,
) -> Stage {
    let about = |fact: &str| format!("host {} {fact}", host.name());
    let blocked = |fact: &str| Stage::Waiting(reason::DEPROVISIONING_BLOCKED, about(fact));
    let user_data = Vec::from_iter(host.spec.user_data.as_ref().map(|it| it.name.clone()));
    // Nothing that a Machine sets has made it run, so it is not for a Machine to stop.
    let is_anothers =
        host.spec.externally_provisioned && !host.has_deployment() && user_data.is_empty();
    if is_anothers && host.spec.online && !host.is_idle() {
        let fields =
            if host.spec.disable_power_off { "disablePowerOff and online" } else { "online" };
        return blocked(&format!(
            "is externally provisioned and on; set {fields} to false in its spec"
        ));
    }
    if machine.is_host_new(host) && host.has_deployment() {
        return blocked(HOST_IS_NEW);
    }
    let protected = || blocked(&format!("has the annotation {}", annotation::PROTECTED));
    let is_bare = user_data.is_empty();
    let teardown = Teardown { secrets: user_data, has_no_pools: true, ..Teardown::default() };
    match binding.deprovision(&teardown, limit) {
        Err(Blocked::Detached) => return blocked("is detached"),
        Err(Blocked::Paused) => return blocked("is paused"),
        Err(Blocked::Protected) => return protected(),
        Err(Blocked::Limit(limit)) => {
            return blocked(&format!("waits its turn: at most {limit} are deprovisioned at once"));
        }
        Ok(Some(write)) => _ = plan.add([write]),
        Ok(None) if !host.is_idle() => {}
        // Its release would switch it off.
        Ok(None) if !is_bare && host.has_annotation(annotation::PROTECTED) => return protected(),
        // The Node goes first: once the host is another Machine's, so may its Node be.
        Ok(None) => {
            let unguard = Write::patch("remove an old finalizer", host, |it| {
                it.metadata.remove_finalizer(names::FINALIZER)
            });
            let release = if is_bare { binding.disown() } else { binding.release(&teardown, None) };
            plan.add(delete_node(observed).or(unguard).or(release));
        }
    }
    let error = host.error().map(|it| format!(", and reports: {it}")).unwrap_or_default();
    Stage::Waiting(reason::DEPROVISIONING, about(&format!("is {}{error}", host.state_in_words())))
}
