//! Telling that the reconciler has nothing more to do.

use std::time::Duration;

use tokio::time::sleep;

use super::*;

/// Longer than the second for which the reconciler gathers changes to a summary.
const MOMENT: Duration = Duration::from_millis(1500);

impl T {
    /// Waits until the reconciler has neither written nor logged for a moment.
    pub async fn settled(&self) {
        eventually("the reconciler to settle", async || self.activity_during(sleep(MOMENT)).await)
            .await;
    }

    /// Lets the reconciler settle, then requires that it neither writes nor logs for another while.
    pub async fn stays_quiet(&self) {
        self.settled().await;
        self.activity_during(sleep(2 * MOMENT))
            .await
            .unwrap_or_else(|activity| panic!("the reconciler made {activity}"));
    }

    async fn activity_during(&self, time: impl Future<Output = ()>) -> Result<(), String> {
        let (writes, lines) = (self.writes().len(), self.log().len());
        time.await;
        let (mut writes, lines) = (self.writes().split_off(writes), self.log().split_off(lines));
        writes.retain(|it| !it.is(LEADER_LEASE));
        if writes.is_empty() && lines.is_empty() {
            return Ok(());
        }
        let writes = writes
            .iter()
            .take(5)
            .map(|w| format!("{} {} {}: {} {}", w.verb, w.resource, w.name, w.code, w.body));
        Err(format!(
            "these writes and log lines:\n{}",
            writes.chain(lines.into_iter().take(5)).collect::<Vec<_>>().join("\n")
        ))
    }
}
