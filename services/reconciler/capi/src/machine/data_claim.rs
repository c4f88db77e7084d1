//! The machine's Metal3DataClaim, through which it gets rendered data and holds addresses.

use ferrule_api::{
    Condition, ObjectRef,
    bmo::BareMetalHost,
    names::{self, annotation, finalizer, label, phrase::DATA_RELEASE},
    v1beta2::{Metal3DataClaim, Metal3DataClaimSpec, Metal3Machine},
};
use ferrule_common::{condition, some_of};
use ferrule_controller::{Edit, Meta, Plan, Write, metadata};

use super::{observed::Observed, stage::Wait};

/// Gets the template, if there is one, rendered for an idle host.
pub fn render(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) -> Result<(), Wait> {
    let machine = &*observed.metal3_machine;
    let waiting = || Wait::Data(format!("waiting for Metal3DataClaim {}", machine.name()));
    let Some(claim) = observed.claim.as_deref() else {
        let Some(template) = &machine.spec.data_template else { return Ok(()) };
        plan.create("claim data", &new_claim(observed, host, &template.name));
        return Err(waiting());
    };
    // Nothing runs on this data yet, so it is safe to start again.
    if is_outdated(observed, host, claim) {
        return Err(Wait::Data(let_go(machine, claim, Some(host), plan)));
    }
    adopt(observed, plan);
    let wait = match observed.data().map(|data| data.status.as_ref()) {
        Some(Some(status)) if status.ready => return Ok(()),
        Some(status) => status.and_then(|it| relay(&it.conditions, it.error_message.is_some())),
        None => {
            claim.status.as_ref().and_then(|it| relay(&it.conditions, it.error_message.is_some()))
        }
    };
    Err(wait.unwrap_or_else(waiting))
}

/// Whether the claim is being deleted, or was made for another template, host or machine.
fn is_outdated(observed: &Observed, host: &BareMetalHost, claim: &Metal3DataClaim) -> bool {
    let machine = &*observed.metal3_machine;
    let [claimed, wanted] = [&claim.spec.template, &machine.spec.data_template]
        .map(|it| it.as_ref().map(|it| &it.name));
    claim.is_deleting()
        || observed.data().is_some_and(|data| data.is_deleting())
        || claimed != wanted
        || claim.label(label::HOST).is_some_and(|name| name != names::label_value(host.name()))
        || claim.label(label::HOST_NAMESPACE) != host.tenant().map(|_| host.namespace())
        || claim.owner::<Metal3Machine>().is_some_and(|owner| owner.uid != machine.uid())
}

/// The wait that a data claim or its Metal3Data reports in its conditions.
fn relay(conditions: &[Condition], failed: bool) -> Option<Wait> {
    let message = condition::unready(conditions)?.message.clone();
    Some(if failed { Wait::DataFailed(message) } else { Wait::Data(message) })
}

fn new_claim(observed: &Observed, host: &BareMetalHost, template: &str) -> Metal3DataClaim {
    let machine = &*observed.metal3_machine;
    let finalizers = [finalizer::MACHINE, finalizer::DATA_CLAIM];
    let mut metadata = metadata::child_of(
        machine,
        machine.name(),
        [metadata::controlled_by(machine)],
        &finalizers,
    );
    metadata.set_label(label::MACHINE, &names::label_value(machine.name()));
    metadata.set_label(label::HOST, &names::label_value(host.name()));
    // The data and its IP claims inherit this, and so find the host even once the machine is gone.
    match host.tenant() {
        Some(_) => metadata.set_label(label::HOST_NAMESPACE, host.namespace()),
        None => metadata.remove_label(label::HOST_NAMESPACE),
    }
    if let Some(cluster) = &observed.owners.cluster_name {
        metadata.set_label(label::CLUSTER_NAME, cluster);
    }
    let template = Some(ObjectRef::new(machine.namespace(), template));
    Metal3DataClaim { metadata, spec: Metal3DataClaimSpec { template }, status: None }
}

/// Puts the ownerRef and finalizer back on the claim, for example after a restore.
pub fn adopt(observed: &Observed, plan: &mut Plan) {
    if let Some(claim) = observed.claim.as_deref() {
        plan.patch("adopt the data claim", claim, |claim| {
            claim.metadata.set_owner(metadata::controlled_by(&*observed.metal3_machine));
            claim.metadata.add_finalizer(finalizer::MACHINE);
        });
    }
}

/// Frees the data and addresses of a deleted machine whose host is idle.
pub fn release(observed: &Observed, plan: &mut Plan) -> Result<(), Wait> {
    let claim = observed.claim.as_deref();
    // The machine may go, but a host that it no longer holds still uses these addresses. The
    // deleted claim stays, and reports why, until that host is deprovisioned.
    if observed.lost_host.is_some() {
        plan.add(claim.and_then(|claim| Write::delete("delete the data claim", claim)));
        return Ok(());
    }
    if let Some(claim) = claim {
        let host = observed.binding.claimed().map(|it| &**it);
        return Err(Wait::DataRelease(let_go(&observed.metal3_machine, claim, host, plan)));
    }
    if observed.all_data.is_empty() {
        return Ok(());
    }
    for data in &observed.all_data {
        plan.add(Write::delete("delete data that has no claim", &**data));
    }
    let names = some_of(observed.all_data.iter().map(|data| data.name()));
    Err(Wait::DataRelease(format!("{DATA_RELEASE} {names} to go")))
}

/// A delayed patch that gives the host its image could arrive after the data is released. Any write
/// to the host makes that compare-and-swap fail, so write once for each claim. Write again if the
/// machine has changed since, as it may have returned to the claim and sent another image.
fn rule_out_an_image(
    machine: &Metal3Machine,
    host: &BareMetalHost,
    claim: &Metal3DataClaim,
) -> Option<Write> {
    let host = Some(host).filter(|host| host.has_annotation(annotation::UNUSED))?;
    let generation = machine.metadata.generation.unwrap_or(0);
    Write::patch("rule out a late image", host, |host| {
        host.metadata.set_annotation(annotation::UNUSED, &format!("{}/{generation}", claim.uid()));
    })
}

/// Releases the claim, and with it the addresses. Returns what is left to wait for.
fn let_go(
    machine: &Metal3Machine,
    claim: &Metal3DataClaim,
    host: Option<&BareMetalHost>,
    plan: &mut Plan,
) -> String {
    const PURPOSE: &str = "release the data claim";
    // Delete first, so that a crash between the writes cannot leave a live claim without a
    // finalizer.
    let release = Write::delete(PURPOSE, claim).or_else(|| {
        Write::patch(PURPOSE, claim, |claim| claim.metadata.remove_finalizer(finalizer::MACHINE))
    });
    plan.add(host.and_then(|host| rule_out_an_image(machine, host, claim)).or(release));
    let waiting = format!("{DATA_RELEASE}Claim {} to go", claim.name());
    match claim.status.as_ref().and_then(|status| condition::unready(&status.conditions)) {
        Some(ready) => format!("{waiting}: {}", ready.message),
        None => waiting,
    }
}
