//! Carries out plans.

use std::time::Duration;

use futures::{
    StreamExt,
    future::{BoxFuture, join_all, ready},
    stream,
};
use k8s_openapi::api::core::v1::Node;

use super::{ApiError, Kind, Next, Pass, Plan, Write, Writer, bus::WRITES_PER_PASS};

/// How long a plain wait goes unreported. Most end sooner, and then cost no write.
const LINGER: Duration = Duration::from_millis(300);

/// Where the writes of a pass go: Nodes to a workload cluster, all else to the management cluster.
#[derive(Clone, Copy)]
pub struct Effects<'a> {
    pub pass: &'a Pass,
    pub management: &'a Writer,
    pub workload: Option<&'a Writer>,
}

impl Effects<'_> {
    /// Carries out `plan`. If it is empty or fails, carries out the `report` of that, which is given
    /// the cause of a failure. If it succeeds, the next pass has more to say.
    pub async fn conclude(self, plan: Plan, report: impl FnOnce(Option<&str>) -> Plan) -> Next {
        match self.apply(plan).await {
            Next::Idle => match report(None) {
                report if report.can_linger && !report.is_empty() && !self.pass.due => {
                    Next::Linger(LINGER)
                }
                report => self.apply(report).await,
            },
            Next::Failed(cause) => self.fail(cause, report).await,
            next => next,
        }
    }

    /// Carries out the `report` of a failure, and has the pass retried.
    pub async fn fail(self, cause: String, report: impl FnOnce(Option<&str>) -> Plan) -> Next {
        self.apply(report(Some(&cause))).await;
        Next::Failed(cause)
    }

    /// Runs every sequence of `plan`, whatever becomes of the others, and names all that failed.
    pub async fn apply(self, plan: Plan) -> Next {
        let mut next = if plan.is_empty() { Next::Idle } else { Next::Again };
        let mut causes = Vec::new();
        for outcome in join_all(plan.sequences.iter().map(|writes| self.run(writes))).await {
            match outcome {
                Ok(()) => {}
                Err((_, ApiError::Stale)) => next = Next::Retry,
                Err((write, error)) => causes.push(write.failure(&error)),
            }
        }
        if causes.is_empty() { next } else { Next::Failed(causes.join("; ")) }
    }

    /// Makes one write, for a caller whose next step depends on how it failed.
    pub async fn attempt(self, write: &Write) -> Result<(), ApiError> {
        self.run(std::slice::from_ref(write)).await.map_err(|(_, error)| error)
    }

    /// Runs the parts of a large pass, and takes up each only when it can soon write. So they do not
    /// all hold their plans at once.
    pub fn each<'p>(
        parts: impl Iterator<Item = impl Future<Output = Next> + Send + 'p> + Send + 'p,
    ) -> BoxFuture<'p, Next> {
        let outcomes = stream::iter(parts).buffer_unordered(2 * WRITES_PER_PASS);
        Box::pin(outcomes.fold(Next::Idle, |next, outcome| ready(next.and(outcome))))
    }

    async fn run(self, writes: &[Write]) -> Result<(), (&Write, ApiError)> {
        let is_node = |write: &Write| write.kind == Kind::of::<Node>();
        // A workload cluster that hangs must hold up no pass but those that write to it.
        let _place = if writes.iter().any(is_node) {
            None
        } else {
            Some((self.management.backlog.add(), self.pass.writes.acquire().await))
        };
        for write in writes {
            let writer = if is_node(write) { self.workload } else { Some(self.management) };
            let Some(writer) = writer else { return Err((write, ApiError::Stale)) };
            // Boxed, as a pass over a large batch holds thousands of these.
            Box::pin(writer.write(write)).await.map_err(|error| (write, error))?;
        }
        Ok(())
    }
}
