//! Telling that the reconciler has nothing more to do.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::time::sleep;

use super::*;

/// No test's, and one that a shared sandbox's reconciler has to watch.
pub const PROBE_NAMESPACE: &str = "probes";
/// Longer than the second for which the reconciler gathers changes to a summary.
const MOMENT: Duration = Duration::from_millis(1500);

impl T {
    /// Waits until the reconciler has neither written nor logged for a moment.
    pub async fn settled(&self) {
        let moment = async || {
            if self.is_shared {
                self.outlast_held_reports().await;
            }
            sleep(MOMENT).await;
        };
        eventually("the reconciler to settle", async || self.activity_during(moment()).await).await;
    }

    /// Lets the reconciler settle, then requires that it neither writes nor logs for another while.
    pub async fn stays_quiet(&self) {
        self.settled().await;
        self.activity_during(sleep(2 * MOMENT))
            .await
            .unwrap_or_else(|activity| panic!("the reconciler made {activity}"));
    }

    /// Another test's burst holds back the reports of plain waits, for however long it lasts. They
    /// then take their turns in order, so one that is provoked now comes after all of them.
    async fn outlast_held_reports(&self) {
        static PROBES: AtomicUsize = AtomicUsize::new(0);
        let name = format!("probe-{}", PROBES.fetch_add(1, Ordering::Relaxed));
        let probes = self.in_namespace(PROBE_NAMESPACE).await;
        probes.apply(metal3_machine(&name)).await;
        probes.blocked(&name, "WaitingForMetal3MachineOwnerRef", "").await;
        probes.delete(METAL3_MACHINE, &name).await;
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
