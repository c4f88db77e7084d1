//! The steps of a Machine that is not being deleted.

use ferrule_api::{
    bmo::{BareMetalHost, HostState},
    names::annotation,
    openshift::{
        ProviderId,
        names::{self, reason},
    },
};
use ferrule_controller::{Edit, Meta, Plan, View};
use ferrule_hosts::{BindingState, BootSpec, ChosenBy, SecretRefs, copies::Copies};
use ferrule_wire::openshift::Wanted;
use jiff::Timestamp;

use super::stage::Stage;
use crate::{observed::Observed, remediation::by_annotation};

/// Claims a host, names it on the Machine, and only then gives it its image. So after any crash, a
/// deletion finds whatever runs.
pub fn create(observed: &Observed, plan: &mut Plan) -> Stage {
    let Observed { machine, binding, .. } = observed;
    if let Some(stage) = free_duplicates(observed, plan) {
        return stage;
    }
    let wait = |host: &BareMetalHost, fact: &str| {
        let error = host.error().map(|it| format!(", and reports: {it}")).unwrap_or_default();
        Stage::Waiting(reason::WAITING_FOR_HOST, format!("host {} {fact}{error}", host.name()))
    };
    let named = |reason, host: &str, fact: &str| {
        let message =
            format!("host {host}, which the annotation {} names, {fact}", annotation::HOST);
        Stage::Waiting(reason, message)
    };
    let conflict = |host, fact| named(reason::HOST_CONFLICT, host, fact);
    // Once the host has its image, an edit of the Machine has no effect.
    if let Some(host) = binding.claimed().filter(|host| host.has_deployment()) {
        annotate(observed, host, plan);
        return wait(host, &format!("is {}", host.state_in_words()));
    }
    let wanted = match Wanted::of(machine.namespace(), machine.annotations(), &machine.spec) {
        Ok(wanted) => wanted,
        Err(fault) => return Stage::Waiting(reason::INVALID_CONFIGURATION, fault),
    };
    match &binding.state {
        BindingState::None => Stage::NeedsHost(wanted.into()),
        // As an error, so that it is this Machine that goes when its MachineSet scales to one host fewer.
        BindingState::Missing(key) => {
            named(reason::INVALID_CONFIGURATION, &key.name, "does not exist")
        }
        BindingState::Foreign(key) => conflict(&key.name, "is in another namespace"),
        BindingState::Taken(host) => conflict(host.name(), "has another consumer"),
        BindingState::Unclaimed(host) if host.is_unhealthy() => wait(host, "is marked unhealthy"),
        BindingState::Unclaimed(host) if !host.is_claimable() || host.error().is_some() => {
            wait(host, &format!("is {}, and cannot be claimed now", host.state_in_words()))
        }
        BindingState::Unclaimed(host) => {
            plan.add(binding.claim(host, &boot(&wanted), ChosenBy::User));
            Stage::Undecided
        }
        BindingState::Claimed(host) | BindingState::Paired(host) => {
            let is_ready = matches!(host.state(), HostState::Available | HostState::Ready);
            if annotate(observed, host, plan) {
                Stage::Undecided
            } else if host.maintenance().is_some() {
                wait(host, "is in maintenance")
            } else if host.spec.externally_provisioned {
                wait(host, "is yet to be seen as externally provisioned")
            } else {
                plan.add(binding.provision(&boot(&wanted), &[], &Copies::Off).filter(|_| is_ready));
                wait(host, &format!("is {}", host.state_in_words()))
            }
        }
    }
}

/// What the Machine's host is given.
pub fn boot(wanted: &Wanted) -> BootSpec {
    BootSpec {
        image: wanted.image.clone(),
        custom_deploy: wanted.custom_deploy.clone(),
        secrets: SecretRefs { user_data: wanted.user_data.clone(), ..SecretRefs::default() },
        ..BootSpec::default()
    }
}

/// Gives the Machine and its Node their providerID. The host is not written, unless it is remediated.
pub fn maintain(
    view: View<'_>,
    observed: &Observed,
    host: &BareMetalHost,
    plan: &mut Plan,
    now: Timestamp,
) -> Stage {
    let machine = &*observed.machine;
    let Some(id) = &machine.spec.provider_id else {
        plan.patch("set the providerID", machine, |it| {
            it.spec.provider_id = Some(ProviderId::of(host).to_string());
            name_host(&mut it.metadata, host);
        });
        return Stage::Undecided;
    };
    annotate(observed, host, plan);
    if let Some(node) = &observed.node {
        plan.patch("set the providerID", &**node, |it| {
            it.spec.get_or_insert_default().provider_id.get_or_insert_with(|| id.clone());
        });
    }
    if let Some((wait, left)) = by_annotation::advance(view, observed, host, plan, now) {
        return Stage::Remediating(wait, left);
    }
    free_duplicates(observed, plan).unwrap_or_else(|| match (machine.node_name(), &observed.node) {
        (_, Some(_)) => Stage::Running,
        (Some(name), None) => Stage::Waiting(
            reason::WAITING_FOR_NODE,
            format!("Node {name} is gone, or has another providerID"),
        ),
        (None, None) => Stage::Waiting(
            reason::WAITING_FOR_NODE,
            format!("host {} runs, and no Node has been linked to it yet", host.name()),
        ),
    })
}

/// Releases a second host that names the Machine. If that one runs, only a person can choose.
pub fn free_duplicates(observed: &Observed, plan: &mut Plan) -> Option<Stage> {
    let running = observed.binding.free_duplicates(plan)?;
    let message = format!("host {} also names this Machine, and is not idle", running.name());
    Some(Stage::Waiting(reason::HOST_CONFLICT, message))
}

fn annotate(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> bool {
    plan.patch("name the host", &*observed.machine, |it| name_host(&mut it.metadata, host))
}

fn name_host(machine: &mut impl Edit, host: &BareMetalHost) {
    machine.set_annotation(annotation::HOST, &host.key().to_string());
    machine.set_annotation(names::INSTANCE_STATE, host.state().as_str());
}
