//! Asks host-selector for hosts, in one batch for each namespace of hosts, so that tenants never race.
//!
//! A machine's pass adds a request to [`Requests`], and a later pass finds the answer there. The
//! machine's own pass then claims the host, so a claim cannot race with the machine's deletion.

mod batch;
mod front_end;
mod misfits;
mod refusals;
mod requests;
mod selector;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrule_controller::{Cached, Controller, Executor, Key, Manager, Meta, Mode, Requeue, View};
use ferrule_proto::selector::v1::Host;
use ferrule_service::{MAX_BATCH_ITEMS, trace};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use self::batch::Batch;
pub use self::{
    front_end::{Answer, FrontEnd, Hardware, Request, hardware_data},
    requests::Requests,
    selector::Selector,
};
use crate::index;

/// Starts the placement controller. Machines ask for hosts through the returned [`Requests`].
pub fn start<F: FrontEnd>(manager: &Manager, front_end: F, selector: Selector) -> Arc<Requests<F>> {
    let requests = Arc::new(Requests::default());
    requests.connect(
        manager.start(Placement { front_end, selector, requests: requests.clone() }).queue,
    );
    requests
}

/// Whether there is no point in waiting for more requests: only one machine in the namespace lacks
/// a host, and it is too old for others to be still being created with it.
fn is_alone<C: Cached>(view: View<'_>, now: Timestamp) -> bool {
    // Creation times are in whole seconds.
    const NEW: SignedDuration = SignedDuration::from_secs(2);
    // Do not subscribe, or every machine in a burst would trigger a pass.
    let machines = view.cache.store::<C>();
    let only = machines.peek_only(&view.pass.key.namespace, index::HOSTLESS, "");
    only.and_then(|it| it.created()).is_some_and(|created| now.duration_since(created) > NEW)
}

/// Refuses the requests that do not fit in one call. They join a later batch, because each machine
/// that gets a host triggers another pass.
fn turn_away_excess<F: FrontEnd>(
    open: &Requests<F>,
    namespace: &Key,
    requests: &mut Vec<Request<F::Template>>,
) {
    let excess = requests.split_off(requests.len().min(MAX_BATCH_ITEMS));
    let refusal = format!("more than {MAX_BATCH_ITEMS} machines wait for a host of this namespace");
    open.answer(namespace, excess.iter().zip(std::iter::repeat(Answer::Refused(refusal))));
}

/// Runs one pass for each namespace in which machines wait for hosts.
struct Placement<F: FrontEnd> {
    front_end: F,
    selector: Selector,
    requests: Arc<Requests<F>>,
}

impl<F: FrontEnd> Controller for Placement<F> {
    const NAME: &'static str = "placement";
    const MODE: Mode = Mode::Batch;

    async fn reconcile(&self, view: View<'_>, _: Executor<'_>) -> Requeue {
        let pass = view.pass;
        let open = &*self.requests;
        if let Some(rest) = open.gathering(&pass.key, Instant::now())
            && !is_alone::<F::Consumer>(view, Timestamp::now())
        {
            return Requeue::After(rest);
        }
        let Some(mut batch) = open.batch(view) else { return Requeue::Idle };
        turn_away_excess(open, &pass.key, &mut batch.requests);
        let machines = batch.requests.iter().map(|request| &*request.wanted.machine_name);
        let traces =
            ferrule_common::trace::of_machines(view.cache, F::trace, &pass.key.namespace, machines);
        let (answers, next) = trace::serving(traces, self.place(view, &mut batch)).await;
        let is_short = answers.iter().any(|it| matches!(it, Answer::Refused(_) | Answer::Unfit(_)));
        open.answer(&pass.key, batch.requests.iter().zip(answers));
        open.remember(&pass.key, batch.misfits);
        let retry = is_short.then(|| open.lift_refusals(&pass.key)).flatten();
        next.and(retry.map_or(Requeue::Idle, Requeue::After))
    }
}

impl<F: FrontEnd> Placement<F> {
    /// Calls the selector until every host that it offers fits its machine's data template. The
    /// loop ends, because each round finds all the unfit hosts of at least one more template.
    async fn place(&self, view: View<'_>, batch: &mut Batch<F>) -> (Vec<Answer<Host>>, Requeue) {
        loop {
            let (mut answers, next) =
                match self.selector.select(batch.call(&self.front_end, view)).await {
                    Ok(outcomes) => batch.validate(outcomes),
                    Err(error) => {
                        let refusal = Answer::Refused(error.to_string());
                        return (
                            vec![refusal; batch.requests.len()],
                            Requeue::Failed(error.to_string()),
                        );
                    }
                };
            match batch.find_misfits(&self.front_end, view, &answers).await {
                Ok(false) => return (answers, next),
                Ok(true) => {}
                Err(error) => {
                    for (request, answer) in batch.requests.iter().zip(&mut answers) {
                        if request.template.is_some() && matches!(answer, Answer::Host(_)) {
                            *answer = Answer::Unfit(error.to_string());
                        }
                    }
                    return (answers, Requeue::Failed(error.to_string()));
                }
            }
        }
    }
}
