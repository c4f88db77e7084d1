//! Limits that a burst cannot monopolize.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::key::hash;

/// Lets a number of callers into each lane at a time, in order of arrival.
pub(crate) struct Lanes {
    width: usize,
    /// The lanes that are in use, by their hash.
    open: Mutex<HashMap<u64, Arc<Semaphore>>>,
}

/// Held by a caller in a lane, or in the queue for it. The last to leave removes the lane.
pub(crate) struct Ticket<'a> {
    lanes: &'a Lanes,
    lane: u64,
    permit: Option<OwnedSemaphorePermit>,
}

impl Lanes {
    pub fn new(width: usize) -> Self {
        Self { width, open: Mutex::default() }
    }

    pub async fn enter(&self, lane: impl Hash) -> Ticket<'_> {
        let mut ticket = Ticket { lanes: self, lane: hash(lane), permit: None };
        let new = || Arc::new(Semaphore::new(self.width));
        let semaphore = self.open.lock().entry(ticket.lane).or_insert_with(new).clone();
        ticket.permit = semaphore.acquire_owned().await.ok();
        ticket
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.permit = None;
        let mut open = self.lanes.open.lock();
        if open.get(&self.lane).is_some_and(|semaphore| Arc::strong_count(semaphore) == 1) {
            open.remove(&self.lane);
        }
    }
}

/// Hands its permits to the waiting lanes in turn, and within a lane in order of arrival.
///
/// Only the head of each lane queues for a permit. So a caller with a lane of its own waits for one
/// permit per other lane, however long those lanes are.
pub(crate) struct FairSemaphore {
    permits: Semaphore,
    heads: Lanes,
}

impl FairSemaphore {
    pub fn new(permits: usize) -> Self {
        Self { permits: Semaphore::new(permits), heads: Lanes::new(1) }
    }

    /// Waits for a permit. It is never `None`, as nothing closes the semaphore.
    pub async fn acquire(&self, lane: impl Hash) -> Option<SemaphorePermit<'_>> {
        let _at_the_head = self.heads.enter(lane).await;
        self.permits.acquire().await.ok()
    }

    /// Waits until `count` permits are free, and takes them for good.
    pub async fn withdraw(&self, count: u32) {
        if let Ok(permits) = self.permits.acquire_many(count).await {
            permits.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::future::join_all;
    use tokio::time::{sleep, timeout};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn lanes_take_turns_and_leave_nothing_behind() {
        let (semaphore, order) = (FairSemaphore::new(1), Mutex::new(String::new()));
        let work = async |lane: char| {
            let _permit = semaphore.acquire(lane).await;
            order.lock().push(lane);
            sleep(SECOND).await;
        };
        join_all("aaaaabbc".chars().map(work)).await;
        assert_eq!(*order.lock(), "aabcabaa");
        assert!(semaphore.heads.open.lock().is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_full_lane_holds_up_no_other() {
        let lanes = Lanes::new(2);
        let _full = [lanes.enter("a").await, lanes.enter("a").await];
        assert!(timeout(SECOND, lanes.enter("a")).await.is_err());
        assert!(timeout(SECOND, lanes.enter("b")).await.is_ok());
        assert_eq!(lanes.open.lock().len(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_caller_that_gives_up_does_not_block_its_lane() {
        let semaphore = FairSemaphore::new(1);
        let held = semaphore.acquire("a").await;
        assert!(timeout(SECOND, semaphore.acquire("a")).await.is_err());
        assert!(semaphore.heads.open.lock().is_empty());
        drop(held);
        assert!(timeout(SECOND, semaphore.acquire("a")).await.is_ok());
    }
}
