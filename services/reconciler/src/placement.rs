//! Asks host-selector for hosts, in one batch per namespace.
//!
//! A machine's pass posts a request on the `board` and later finds the answer there. The claim is
//! its own write, so a host cannot be claimed for a machine whose deletion has already run.

mod batch;
mod board;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrule_api::{
    bmo::BareMetalHost,
    capi::Machine,
    v1beta2::{Metal3DataTemplate, Metal3Machine},
};
use ferrule_proto::selector::v1::HostRequest;
use ferrule_service::{MAX_BATCH_ITEMS, trace};
use ferrule_wire::selector::{self as wire, Subject};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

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
    /// When hosts are short, the longest wait is served first.
    pub since: Option<Timestamp>,
}

impl Request {
    pub fn observe(view: View<'_>, metal3_machine: &Metal3Machine, lineage: &Lineage) -> Self {
        let machine: Arc<Machine> = lineage.machine.clone().unwrap_or_default();
        let template = metal3_machine.spec.data_template.as_ref();
        let template = template.and_then(|it| view.get::<Metal3DataTemplate>(&it.name));
        let wanted = wire::request(Subject {
            metal3_machine,
            machine: &machine,
            reuse_group: Group::of(view, &machine).as_ref().map(Group::label).unwrap_or_default(),
            data_template: template.as_ref().map(|template| &template.spec),
        });
        let cluster_name = lineage.cluster_name.clone().unwrap_or_default();
        Self { wanted: HostRequest { cluster_name, ..wanted }, since: metal3_machine.created() }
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
    let call = trace::serving(traces, context.services.select(batch.call(view)));
    let (answers, next) = match call.await {
        Ok(outcomes) => batch.vet(outcomes),
        Err(error) => {
            let cause = error.to_string();
            (vec![Answer::Refused(cause.clone()); batch.requests.len()], Next::Failed(cause))
        }
    };
    placement.answer(&pass.key, batch.requests.iter().zip(answers));
    next
}
