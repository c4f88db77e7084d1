//! Sends the writes of a [`Plan`], and turns their results into a [`Requeue`].

use futures::{
    StreamExt,
    future::{BoxFuture, join_all, ready},
    stream,
};

use crate::{
    error::ApiError,
    plan::{Op, Plan, Write},
    requeue::Requeue,
    subscriptions::{Pass, WRITES_PER_PASS},
    writer::Writer,
};

/// Sends the writes of one pass, each to the management or the workload cluster.
#[derive(Clone, Copy)]
pub struct Executor<'a> {
    /// The pass whose writes these are.
    pub pass: &'a Pass,
    /// The client of the management cluster.
    pub management: &'a Writer,
    /// The client of the workload cluster. Without one, a write to that cluster is retried later.
    pub workload: Option<&'a Writer>,
}

impl Executor<'_> {
    /// Applies `plan`. If it is empty or fails, applies the status update that `report` builds from
    /// the failure's cause, if any. After a successful write, the next pass updates the status.
    pub async fn apply_and_report(
        self,
        plan: Plan,
        report: impl FnOnce(Option<&str>) -> Plan,
    ) -> Requeue {
        match self.apply(plan).await {
            Requeue::Idle => {
                let report = report(None);
                match report.wait {
                    Some(wait) if self.postpones(&report) => Requeue::Postponed(wait),
                    _ => self.apply(report).await,
                }
            }
            Requeue::Failed(cause) => self.fail(cause, report).await,
            next => next,
        }
    }

    fn postpones(self, report: &Plan) -> bool {
        let Some(write) = report.writes().next() else { return false };
        // A batch is due for its summary's sake, even while one of its clusters is in a burst.
        let is_due = self.pass.due && !self.management.status_delay.is_busy(write.scope);
        !is_due && self.pass.overdue != report.wait
    }

    /// Applies the status update that `report` builds for a failure, and requeues with a backoff.
    pub async fn fail(self, cause: String, report: impl FnOnce(Option<&str>) -> Plan) -> Requeue {
        self.apply(report(Some(&cause))).await;
        Requeue::Failed(cause)
    }

    /// Runs the sequences of `plan` concurrently. A failure stops only its own sequence, and the
    /// result names every failure.
    pub async fn apply(self, plan: Plan) -> Requeue {
        let mut next = if plan.is_empty() { Requeue::Idle } else { Requeue::Again };
        let mut causes = Vec::new();
        let runs = plan.sequences.iter().map(|writes| self.run(writes, plan.wait.is_some()));
        for outcome in join_all(runs).await {
            match outcome {
                Ok(()) => {}
                Err((_, ApiError::Stale)) => next = Requeue::Retry,
                Err((write, error)) => causes.push(write.failure(&error)),
            }
        }
        if causes.is_empty() { next } else { Requeue::Failed(causes.join("; ")) }
    }

    /// Makes one write, for a caller whose next step depends on how it failed.
    pub async fn attempt(self, write: &Write) -> Result<(), ApiError> {
        self.run(std::slice::from_ref(write), false).await.map_err(|(_, error)| error)
    }

    /// Runs the parts of a large pass a few at a time, so that their plans are not all in memory
    /// while they wait to write.
    pub fn each<'p>(
        parts: impl Iterator<Item = impl Future<Output = Requeue> + Send + 'p> + Send + 'p,
    ) -> BoxFuture<'p, Requeue> {
        let outcomes = stream::iter(parts).buffer_unordered(2 * WRITES_PER_PASS);
        Box::pin(outcomes.fold(Requeue::Idle, |next, outcome| ready(next.and(outcome))))
    }

    async fn run(self, writes: &[Write], is_report: bool) -> Result<(), (&Write, ApiError)> {
        let first = writes.first().filter(|it| !matches!(it.op, Op::PatchStatus(_)));
        if let Some(first) = first.filter(|_| self.pass.must_wait_its_turn()) {
            // To the controller it is a conflict: nothing was written, and another pass follows.
            return Err((first, ApiError::Stale));
        }
        // Writes to a workload cluster take no permit and do not count as pending, so that a
        // cluster that hangs delays only the passes that write to it.
        let _place = match writes.first() {
            Some(first) if !writes.iter().any(|write| write.is_for_workload) => {
                // Reports of waits make no burst, or they would postpone each other.
                let pending = (!is_report).then(|| self.management.status_delay.add(first.scope));
                Some((pending, self.pass.writes.acquire().await))
            }
            _ => None,
        };
        for write in writes {
            let writer = if write.is_for_workload { self.workload } else { Some(self.management) };
            let Some(writer) = writer else { return Err((write, ApiError::Stale)) };
            // Boxed, because a pass over a large batch holds thousands of these futures.
            Box::pin(writer.write(write)).await.map_err(|error| (write, error))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
