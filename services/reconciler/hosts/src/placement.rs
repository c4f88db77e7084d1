//! Asks host-selector for hosts, in one batch per namespace.
//!
//! A machine's pass posts a request on the `board` and later finds the answer there. The claim is
//! its own write, so a host cannot be claimed for a machine whose deletion has already run.

mod batch;
mod board;
pub mod fit;
mod refusals;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrule_api::{bmo::BareMetalHost, capi::Machine, v1beta2::Metal3Machine};
use ferrule_proto::selector::v1::{Host, HostRequest};
use ferrule_service::{MAX_BATCH_ITEMS, trace};
use ferrule_wire::selector::{self as wire, Subject};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use self::batch::Batch;
pub use self::{batch::hardware_data, board::Placement};
use crate::{
    cache::View,
    context::Context,
    engine::{Key, Next, Pass},
    index,
    lineage::Lineage,
    meta::Meta,
    reuse::Group,
    telemetry,
};

/// What a machine needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub wanted: HostRequest,
    pub template: Option<fit::Template>,
    /// When hosts are short, the longest wait is served first.
    pub since: Option<Timestamp>,
}

impl Request {
    pub fn observe(view: View<'_>, metal3_machine: &Arc<Metal3Machine>, lineage: &Lineage) -> Self {
        let machine: Arc<Machine> = lineage.machine.clone().unwrap_or_default();
        let template = fit::Template::observe(view, metal3_machine, lineage);
        let wanted = wire::request(Subject {
            metal3_machine,
            machine: &machine,
            reuse_group: Group::of(view, &machine).as_ref().map(Group::label).unwrap_or_default(),
            data_template: template.as_ref().map(|it| it.trial().template),
        });
        let wanted = HostRequest {
            cluster_name: lineage.cluster_name.clone().unwrap_or_default(),
            unfit_hosts: template.as_ref().map(|it| it.id.clone()).unwrap_or_default(),
            ..wanted
        };
        Self { wanted, template, since: metal3_machine.created() }
    }
}

/// What it gets. `H` is the host.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer<H = Arc<BareMetalHost>> {
    Host(H),
    /// A host that is kept for the machine's group will soon be ready.
    Soon(String),
    /// There is no host, the selector is invalid, or the service failed.
    Refused(String),
    /// The same, where the data template or its renderer is a cause.
    Unfit(String),
}

/// Whether no burst can follow: one machine of the namespace lacks a host, and it is not so new that
/// others are still being created with it.
fn is_alone(view: View<'_>, now: Timestamp) -> bool {
    // Creation times are in whole seconds.
    const NEW: SignedDuration = SignedDuration::from_secs(2);
    // Reading them all would have each of a burst's machines bring on a pass.
    let machines = &view.cache.metal3_machines;
    let only = machines.peek_only(&view.pass.key.namespace, index::HOSTLESS, "");
    only.and_then(|it| it.created()).is_some_and(|created| now.duration_since(created) > NEW)
}

/// They join a later batch, as each machine that gets a host brings on another pass.
fn turn_away_excess(placement: &Placement, namespace: &Key, requests: &mut Vec<Request>) {
    let excess = requests.split_off(requests.len().min(MAX_BATCH_ITEMS));
    let refusal = format!("more than {MAX_BATCH_ITEMS} machines of this namespace wait for a host");
    placement.answer(namespace, excess.iter().zip(std::iter::repeat(Answer::Refused(refusal))));
}

pub async fn reconcile(context: &Context, pass: &Pass) -> Next {
    let (placement, view) = (&context.placement, context.view(pass));
    if let Some(rest) = placement.gathering(&pass.key, Instant::now())
        && !is_alone(view, Timestamp::now())
    {
        return Next::After(rest);
    }
    let Some(mut batch) = placement.batch(view) else { return Next::Idle };
    turn_away_excess(placement, &pass.key, &mut batch.requests);
    let machines = batch.requests.iter().map(|request| &*request.wanted.machine_name);
    let traces = telemetry::of_machines(view.cache, &pass.key.namespace, machines);
    let (answers, next) = trace::serving(traces, place(context, view, &mut batch)).await;
    let is_short = answers.iter().any(|it| matches!(it, Answer::Refused(_) | Answer::Unfit(_)));
    placement.answer(&pass.key, batch.requests.iter().zip(answers));
    placement.remember(&pass.key, batch.misfits);
    let retry = is_short.then(|| placement.lift_refusals(&pass.key)).flatten();
    next.and(retry.map_or(Next::Idle, Next::After))
}

/// Asks the selector until every host that it offers fits its machine's data template. Each further
/// round knows all the misfits of at least one more template.
async fn place(context: &Context, view: View<'_>, batch: &mut Batch) -> (Vec<Answer<Host>>, Next) {
    loop {
        let (mut answers, next) = match context.services.select(batch.call(view)).await {
            Ok(outcomes) => batch.vet(outcomes),
            Err(error) => {
                let refusal = Answer::Refused(error.to_string());
                return (vec![refusal; batch.requests.len()], Next::Failed(error.to_string()));
            }
        };
        match batch.find_misfits(&context.services, view, &answers).await {
            Ok(false) => return (answers, next),
            Ok(true) => {}
            Err(error) => {
                for (request, answer) in batch.requests.iter().zip(&mut answers) {
                    if request.template.is_some() && matches!(answer, Answer::Host(_)) {
                        *answer = Answer::Unfit(error.to_string());
                    }
                }
                return (answers, Next::Failed(error.to_string()));
            }
        }
    }
}
