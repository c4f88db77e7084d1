//! Metal3Data: a machine's addresses, and the Secrets that are rendered from them.

#[cfg(test)]
pub mod fixture;
mod leases;
mod observe;
mod secrets;
#[cfg(test)]
mod tests;
pub mod warnings;

use ferrule_api::{
    names::{finalizer, label},
    v1beta2::{Metal3Data, Metal3DataClaim},
};
use ferrule_proto::renderer::v1::{LeasedItem, render_result, requirements_result};
use ferrule_wire::renderer as wire;
use jiff::Timestamp;

use self::observe::Observed;
use crate::{
    address::{self, Claim},
    cache::{ClusterState, View},
    condition::{self, READY, Verdict},
    context::Context,
    data_template::{is_blank, running_host},
    engine::{Next, Pass, Plan, Write},
    host::still_running,
    index,
    life::Life,
    meta::{Edit, Meta},
    note,
    services::ServiceError,
    telemetry::{Route, Step, Track},
};

/// Why the Secrets are not there.
#[derive(Debug, PartialEq)]
enum Stop {
    /// Something is on its way.
    Waiting(&'static str, String),
    /// Someone has to mend something.
    Failed(&'static str, String),
    Service(ServiceError),
    /// Another pass follows, or there is nothing to say.
    Silent,
}

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let (view, effects) = (context.view(pass), context.effects(pass));
    let claims = Claim::find(view, index::DATA, &pass.key.name);
    let Some(data) = view.subject::<Metal3Data>() else {
        context.journeys.follow(Track::Data, &pass.key, None, None);
        if claims.is_empty() {
            pass.forget();
        }
        let ours = claims.iter().filter(|claim| context.settings.acts_on(*claim));
        return effects.apply(release_abandoned(view, ours)).await;
    };
    if !context.settings.acts_on(&*data) || data.is_paused() {
        return Next::Idle;
    }
    let cluster = view.cluster_state(data.label(label::CLUSTER_NAME));
    if cluster == ClusterState::Paused || is_premature(view, &data, cluster) {
        return Next::Idle;
    }
    let mut observed = Observed::from_cache(view, data, cluster, claims);
    if let Err(error) = observed.complete(context, pass).await {
        return Next::Failed(error.to_string());
    }

    // An earlier machine's claim that arrived late may have the name that this data needs.
    let earlier = observed.claims.iter().filter(|claim| leases::is_anothers(&observed, claim));
    let (mut plan, now) = (release_abandoned(view, earlier), Timestamp::now());
    let outcome = match decide(&observed, &mut plan) {
        Ok(Need::Nothing) => Ok(()),
        Ok(Need::Rendering) => render(context, view, &observed, &mut plan, now).await,
        Err(stop) => Err(stop),
    };
    trace_wait(context, &observed, &outcome);
    let retry = match &outcome {
        Err(Stop::Service(error)) => Next::Failed(error.to_string()),
        // A Secret without a cluster label is not watched.
        Err(Stop::Failed(secrets::IN_USE, _)) => Next::Retry,
        _ => Next::Idle,
    };
    effects.conclude(plan, |failure| report(&observed, outcome, failure, now)).await.and(retry)
}

/// Whether the data has yet to be chosen by its claim. A create that arrives late gives a claim two,
/// and the other one must take neither addresses nor the Secrets' names.
fn is_premature(view: View<'_>, data: &Metal3Data, cluster: ClusterState) -> bool {
    let is_released = data.is_deleting() && !data.has_finalizer(finalizer::DATA_CLAIM);
    let claim = data.spec.claim.as_ref().and_then(|it| view.get::<Metal3DataClaim>(&it.name));
    let is_awaiting_choice = match claim {
        Some(claim) => claim.bound_to() != Some(data.name()),
        // A restore may yet bring the claim, and even a status would make a spare look used.
        None => !data.is_deleting() && cluster == ClusterState::Missing,
    };
    !is_released && is_awaiting_choice && is_blank(view, data)
}

/// Shows a wait for addresses in the machine's trace.
fn trace_wait(context: &Context, observed: &Observed, outcome: &Result<(), Stop>) {
    const STEP: Step = Step::Named("address");
    let is_for_address = |reason: &str| [leases::WAITING, leases::FAILED].contains(&reason);
    let (journeys, key) = (&context.journeys, observed.data.key());
    let fault = match outcome {
        Err(Stop::Waiting(reason, _)) if is_for_address(reason) => None,
        Err(Stop::Failed(reason, message)) if is_for_address(reason) => {
            Some((*reason, message.clone()))
        }
        Err(Stop::Silent | Stop::Service(_)) => return,
        _ => return journeys.follow(Track::Data, &key, None, None),
    };
    let mut conditions = observed.data.status.iter().flat_map(|status| &status.conditions);
    let reported = conditions.find(|it| is_for_address(&it.reason));
    let mut route = observed.metal3_machine.as_deref().and_then(Route::of_machine);
    if let Some(route) = &mut route {
        route.reported = reported.map(|it| (STEP, it.last_transition_time.0));
    }
    journeys.follow(Track::Data, &key, route, None);
    journeys.wait(Track::Data, &key, Some(STEP), fault);
}

#[derive(Debug, PartialEq)]
enum Need {
    Nothing,
    Rendering,
}

/// All that needs no service. Data that is complete stays so while the services are down.
fn decide(observed: &Observed, plan: &mut Plan) -> Result<Need, Stop> {
    let data = &*observed.data;
    let unguard = |plan: &mut Plan| {
        plan.patch("remove the finalizer", data, |data| {
            data.metadata.remove_finalizer(finalizer::DATA);
        });
        Err(Stop::Silent)
    };
    match observed.life {
        Life::Leaving => return unguard(plan),
        Life::Deleting if observed.holder().is_none() => {
            secrets::delete(observed, plan);
            leases::release(observed, plan)?;
            return if plan.is_empty() { unguard(plan) } else { Err(Stop::Silent) };
        }
        Life::Deleting | Life::Live => {}
    }
    if plan.patch("prepare the data", data, |data| {
        data.metadata.add_finalizer(finalizer::DATA);
        secrets::record(observed, data);
    }) {
        return Err(Stop::Silent);
    }
    // Under foreground deletion, the garbage collector is removing what would be made here.
    if observed.metal3_machine.iter().any(|machine| machine.is_deleting()) {
        return if observed.is_ready() { Ok(Need::Nothing) } else { Err(Stop::Silent) };
    }
    leases::adopt(observed, plan);
    let has_secrets = secrets::keep(observed, plan)?;
    // A Secret that was there already does not excuse a new machine from holding its addresses.
    let is_proven = observed.running.is_some() || observed.is_ready();
    Ok(if has_secrets && is_proven { Need::Nothing } else { Need::Rendering })
}

async fn render(
    context: &Context,
    view: View<'_>,
    observed: &Observed,
    plan: &mut Plan,
    now: Timestamp,
) -> Result<(), Stop> {
    let refused = |faults: &[_]| {
        Stop::Failed(
            "RenderFailed",
            format!("Metal3DataTemplate {}: {}", observed.template_name(), wire::explain(faults)),
        )
    };
    let mut inputs = observed.inputs(view)?;
    // A refusal would keep a running host from getting back a lost Secret or IP claim.
    inputs.item.facts.get_or_insert_default().is_provisioned = observed.running.is_some();
    let needs =
        match context.services.requirements(inputs.item.clone()).await.map_err(Stop::Service)? {
            requirements_result::Outcome::Needs(needs) => needs,
            requirements_result::Outcome::Refusal(refusal) => return Err(refused(&refusal.faults)),
        };
    let wants = leases::Wants {
        observed,
        host: &inputs.host,
        host_named: context.settings.host_named_claims,
    };
    let leases = wants.gather(view, &needs.pools, address::new_lease_key, plan)?;
    let item = LeasedItem { item: Some(inputs.item), leases };
    let documents = match context.services.render(item).await.map_err(Stop::Service)? {
        render_result::Outcome::Documents(documents) => documents,
        render_result::Outcome::Refusal(refusal) => return Err(refused(&refusal.faults)),
    };
    // First, so that no Secret is there without them.
    if plan.add(warnings::record(observed, &documents.warnings)) {
        return Err(Stop::Silent);
    }
    if secrets::create(observed, &documents, plan)? && !documents.warnings.is_empty() {
        plan.add([condition::warning(
            &*observed.data,
            "RenderWarning",
            &wire::explain(&documents.warnings),
            now,
        )]);
    }
    Ok(())
}

/// Lets go of deleted IP claims that have outlived their Metal3Data, once nothing runs on them.
/// One that does not say whose it was is left for a person to judge.
fn release_abandoned<'a>(view: View<'_>, claims: impl Iterator<Item = &'a Claim>) -> Plan {
    let mut plan = Plan::default();
    for claim in claims.filter(|it| it.is_deleting() && !view.is_cluster_paused(it.cluster_name()))
    {
        let machine = claim.annotation(note::MACHINE);
        if machine.is_some_and(|machine| running_host(view, machine, &[]).is_none())
            && still_running::user(view, claim).is_none()
        {
            plan.add(claim.release(finalizer::DATA));
        }
    }
    plan
}

fn report(
    observed: &Observed,
    outcome: Result<(), Stop>,
    failure: Option<&str>,
    now: Timestamp,
) -> Plan {
    let data = &*observed.data;
    let is_ready = outcome.is_ok();
    let holder = observed.holder().filter(|_| data.is_deleting());
    let (verdict, is_error) = match (outcome, failure, holder) {
        (_, Some(cause), _) => (Verdict::no("WriteFailed", cause), true),
        (Ok(()), _, None) => (Verdict::yes("Ready"), false),
        (Ok(()), _, Some(holder)) => (Verdict::no("Deleting", holder), false),
        (Err(Stop::Silent), ..) => return Plan::default(),
        (Err(Stop::Waiting(reason, message)), ..) => (Verdict::no(reason, message), false),
        (Err(Stop::Failed(reason, message)), ..) => (Verdict::no(reason, message), true),
        (Err(Stop::Service(error)), ..) => (Verdict::no("ServiceUnavailable", error), true),
    };
    let mut plan = Plan::of(Write::status("update the status", data, |data| {
        let status = data.status.get_or_insert_default();
        status.ready = is_ready && failure.is_none();
        status.error_message = is_error.then(|| verdict.message.clone());
        verdict.set(READY, &mut status.conditions, &data.metadata, now);
    }));
    plan.can_linger = !is_ready && !is_error;
    plan
}
