//! The way up: host, data, image, Node. Each step stops at the first thing that is missing.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::finalizer,
};
use jiff::Timestamp;

use super::{
    claim, data_claim, holding,
    host_edits::{self, DataRefs},
    node,
    observe::Observed,
    prerequisites, secrets,
    stage::{Stage, Wait},
};
use crate::{
    condition,
    engine::{Plan, Write},
    host,
    meta::{Edit, Meta},
    note,
};

pub fn decide(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Result<Stage, Wait> {
    guard(observed, plan)?;
    let spare = holding::free_spare_hosts(observed, plan);
    claim::let_go_if_unfit(observed, plan, now)?;
    let Some(host) = holding::pair(observed, plan)? else {
        return prerequisites::check(observed).map(|()| Stage::NeedsHost);
    };
    holding::unpause(observed, host, plan)?;
    holding::label_credentials(observed, plan);
    let stage = if host.has_deployment() {
        data_claim::adopt(observed, plan);
        boot(observed, host, plan)
    } else {
        deploy(observed, host, plan, now)
    };
    // After the image, which includes this, so that a pass writes the host once.
    plan.patch("update the host", host, |host| host_edits::keep(host, observed));
    spare.map_err(Wait::HostConflict).and(stage)
}

/// Stores the finalizer before anything that it guards, and the Machine's failure domain with it.
fn guard(observed: &Observed, plan: &mut Plan) -> Result<(), Wait> {
    let (machine, owner) = (&*observed.metal3_machine, observed.lineage.machine.as_deref());
    if owner.is_none() && observed.hosts.held().is_none() {
        return Ok(());
    }
    let domain = owner.and_then(|owner| owner.spec.failure_domain.clone());
    let is_guarded = machine.has_finalizer(finalizer::MACHINE);
    let purpose = if is_guarded { "copy the failure domain" } else { "add the finalizer" };
    plan.patch(purpose, machine, |machine| {
        machine.metadata.add_finalizer(finalizer::MACHINE);
        machine.spec.failure_domain = domain.or(machine.spec.failure_domain.take());
    });
    if is_guarded { Ok(()) } else { Err(Wait::Claiming) }
}

/// Gives a paired host its image, once its data is rendered.
fn deploy(
    observed: &Observed,
    host: &BareMetalHost,
    plan: &mut Plan,
    now: Timestamp,
) -> Result<Stage, Wait> {
    prerequisites::check(observed)?;
    if !host::is_idle(host) || host.is_deleting() {
        return Err(provisioning(host));
    }
    // Two hosts would answer to one name, and on the same addresses.
    if let Some(lost) = &observed.lost_host {
        return Err(Wait::HostConflict(format!(
            "host {} still runs as this machine, so host {} gets no image until that one is deprovisioned",
            lost.name(),
            host.name()
        )));
    }
    data_claim::render(observed, host, plan)?;
    // A host that another has claimed lacks the mark by which a late image is ruled out.
    if !host.has_annotation(note::UNUSED) {
        plan.patch("mark the host as unused", host, host_edits::mark_unused);
        return Err(provisioning(host));
    }
    let machine = &*observed.metal3_machine;
    let used = DataRefs::of(observed).user_data.unwrap_or_default().name;
    let overridden = machine.spec.user_data.as_ref().filter(|own| own.name != used).map(|own| {
        let message = format!(
            "the host boots with the bootstrap data in Secret {used}, not with spec.userData ({})",
            own.name
        );
        condition::warning(machine, "UserDataOverridden", &message, now)
    });
    let image =
        Write::patch("give the host its image", host, |host| host_edits::provision(host, observed));
    plan.add(image.into_iter().chain(overridden));
    Err(provisioning(host))
}

fn boot(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Result<Stage, Wait> {
    if *host.state() != HostState::Provisioned {
        secrets::correct(observed, host, plan);
        return Err(secrets::wait(observed).unwrap_or_else(|| provisioning(host)));
    }
    // No Node comes from a host that is off, nor an API server.
    node::decide(observed, host, plan).map_err(|wait| match (&wait, host::is_powered_on(host)) {
        (Wait::Node(_) | Wait::Workload(_), Some(false)) => trouble(host).unwrap_or(wait),
        _ => wait,
    })
}

/// What is wrong with the host itself.
fn trouble(host: &BareMetalHost) -> Option<Wait> {
    let name = host.name().to_owned();
    match host::error(host) {
        Some(message) => Some(Wait::HostError { host: name, message: message.to_owned() }),
        None => (host.has_deployment() && !host.spec.online).then_some(Wait::HostOffline(name)),
    }
}

fn provisioning(host: &BareMetalHost) -> Wait {
    let (name, state) = (host.name(), host::state(host));
    trouble(host).unwrap_or_else(|| {
        Wait::Provisioning(if host.is_deleting() {
            format!("host {name} is being deleted")
        } else if host::is_unattended(host) {
            format!("host {name} is {state}, and stays so while it is paused or detached")
        } else if host.spec.externally_provisioned {
            format!("host {name} gets no image while it has externallyProvisioned: true")
        } else if !host.has_deployment() && !host::is_idle(host) {
            format!("waiting for host {name} to lose its earlier system first; it is {state}")
        } else {
            format!("waiting for host {name} to be provisioned; it is {state}")
        })
    })
}
