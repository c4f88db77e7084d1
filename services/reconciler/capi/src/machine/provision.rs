//! Provisions a machine: host, data, image, Node. A pass stops at the first thing that is missing.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::{
        annotation, finalizer,
        phrase::{BEING_DELETED, EXTERNALLY_PROVISIONED},
        reason,
    },
};
use ferrule_common::event;
use ferrule_controller::{Edit, Meta, Plan};
use jiff::Timestamp;

use super::{
    binding, boot, claim, credentials, data_claim, failures, maintenance, node,
    observed::Observed,
    prerequisites, secrets,
    stage::{Stage, Wait},
};

pub fn decide(observed: &Observed, plan: &mut Plan, now: Timestamp) -> Result<Stage, Wait> {
    guard(observed, plan)?;
    maintenance::follow(observed, plan, now);
    let duplicates = binding::free_duplicates(observed, plan);
    claim::let_go_if_unfit(observed, plan, now)?;
    let Some(host) = binding::pair(observed, plan)? else {
        prerequisites::check(observed)?;
        let machine = &*observed.metal3_machine;
        return match machine.shared_namespace().filter(|_| !observed.may_claim) {
            Some(owner) => Err(Wait::not_shared(owner, machine)),
            None => Ok(Stage::NeedsHost),
        };
    };
    binding::unpause(observed, host, plan)?;
    credentials::label(observed, plan);
    let stage = if host.has_deployment() {
        data_claim::adopt(observed, plan);
        await_boot(observed, host, plan, now)
    } else {
        deploy(observed, host, plan, now)
    };
    // This comes after the image write, which includes these changes, so a pass writes the host
    // once.
    plan.add(observed.binding.update(&boot::spec(observed)));
    duplicates.map_err(Wait::HostConflict).and(stage)
}

/// Stores the finalizer before anything is claimed, and copies the Machine's failure domain.
fn guard(observed: &Observed, plan: &mut Plan) -> Result<(), Wait> {
    let (machine, owner) = (&*observed.metal3_machine, observed.owners.machine.as_deref());
    if owner.is_none() && observed.binding.claimed().is_none() {
        return Ok(());
    }
    let domain = owner.and_then(|owner| owner.spec.failure_domain.clone());
    let is_guarded = machine.has_finalizer(finalizer::MACHINE);
    let purpose = if is_guarded { "copy the failure domain" } else { "add the finalizer" };
    plan.patch(purpose, machine, |machine| {
        machine.metadata.add_finalizer(finalizer::MACHINE);
        machine.spec.failure_domain = domain.or(machine.spec.failure_domain.take());
        binding::block_move(machine);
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
    if !host.is_idle() || host.is_deleting() {
        return Err(provisioning(host));
    }
    claim::check_usable(observed, host)?;
    // Two hosts would have the same hostname and the same addresses.
    if let Some(lost) = &observed.lost_host {
        return Err(Wait::HostConflict(format!(
            "host {} still runs as this machine, so host {} gets no image until that one is deprovisioned",
            lost.name(),
            host.name()
        )));
    }
    data_claim::render(observed, host, plan)?;
    secrets::copy(observed, plan)?;
    let machine = &*observed.metal3_machine;
    let used = boot::secrets(observed).user_data.unwrap_or_default().name;
    let overridden = machine.spec.user_data.as_ref().filter(|own| own.name != used).map(|own| {
        let message = format!(
            "the host boots with the bootstrap data in Secret {used}, not with spec.userData ({})",
            own.name
        );
        event::warning(machine, reason::USER_DATA_OVERRIDDEN, &message, now)
    });
    // The first write only marks the host as unused. Send the Event with the next, the image.
    let overridden = overridden.filter(|_| host.has_annotation(annotation::UNUSED));
    let write = observed.binding.provision(
        &boot::spec(observed),
        &observed.stale_secrets,
        &observed.copies,
    );
    let overridden = overridden.filter(|_| write.is_some());
    plan.add(write.into_iter().chain(overridden));
    Err(provisioning(host))
}

fn await_boot(
    observed: &Observed,
    host: &BareMetalHost,
    plan: &mut Plan,
    now: Timestamp,
) -> Result<Stage, Wait> {
    if *host.state() != HostState::Provisioned {
        secrets::correct(observed, host, plan);
        secrets::copy(observed, plan)?;
        if let Some(wait) = secrets::wait(observed) {
            return Err(wait);
        }
        failures::decide(observed, host, plan, now)?;
        return Err(provisioning(host));
    }
    failures::clear_image(observed, host, plan);
    // A host that is off runs neither a kubelet nor an API server, so report the host's problem.
    node::decide(observed, host, plan).map_err(|wait| match (&wait, host.is_powered_on()) {
        (Wait::Node(_) | Wait::Workload(_), Some(false)) => trouble(host).unwrap_or(wait),
        _ => wait,
    })
}

/// What is wrong with the host itself.
fn trouble(host: &BareMetalHost) -> Option<Wait> {
    let name = host.name().to_owned();
    match host.error() {
        Some(message) => Some(Wait::HostError { host: name, message: message.to_owned() }),
        None => (host.has_deployment() && !host.spec.online).then_some(Wait::HostOffline(name)),
    }
}

fn provisioning(host: &BareMetalHost) -> Wait {
    let (name, state) = (host.name(), host.state_in_words());
    trouble(host).unwrap_or_else(|| {
        Wait::Provisioning(if host.is_deleting() {
            format!("host {name} {BEING_DELETED}")
        } else if host.is_unattended() {
            format!("host {name} is {state}, and stays so while it is paused or detached")
        } else if host.spec.externally_provisioned {
            format!("host {name} gets no image while it has {EXTERNALLY_PROVISIONED}: true")
        } else if !host.has_deployment() && host.has_annotation(annotation::FAILED_IMAGE) {
            format!("host {name} would not provision; another is taken once it is deprovisioned")
        } else if !host.has_deployment() && !host.is_idle() {
            format!("waiting for host {name} to lose its earlier system first; it is {state}")
        } else {
            format!("waiting for host {name} to be provisioned; it is {state}")
        })
    })
}
