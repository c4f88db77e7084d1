//! What a pass has found that a Machine needs or waits for.

use std::time::Duration;

use ferrule_controller::Requeue;
use ferrule_wire::openshift::Wanted;

#[derive(Debug)]
pub enum Stage {
    /// There is nothing new to report.
    Undecided,
    Paused,
    NeedsHost(Box<Wanted>),
    /// With a reason and a message.
    Waiting(&'static str, String),
    /// It waits for this, and perhaps for no longer than this.
    Remediating(String, Option<Duration>),
    Running,
    Failed(String),
    /// The drain may not begin yet.
    DrainBlocked(String),
    /// The Node is cordoned, and its Pods are to be evicted.
    Draining,
    /// These Pods are still there.
    DrainRequeued(String),
    /// With the reason of its Event, and a message.
    Drained(&'static str, String),
}

impl Stage {
    pub fn requeue(&self) -> Requeue {
        match self {
            // Pods are not watched.
            Self::DrainRequeued(_) => Requeue::Retry,
            Self::Remediating(_, Some(left)) => Requeue::After(*left),
            _ => Requeue::Idle,
        }
    }
}
